//! Systems: their parameters, time, events, groups, order and execution.
//!
//! A [`System`] declares a function and its options. `order` sorts the declarations into a tree of groups, and each
//! becomes a `node` of a [`Schedule`], with the state of its parameters. A frame walks the tree (`run`). Neighbouring
//! nodes that can share the world form a `stage`, in which those that do not conflict may take their `turn` at once.

mod conditions;
mod declaration;
mod events;
mod function;
mod graph;
mod groups;
mod id;
mod kept;
mod lent;
mod node;
mod observer;
mod occasion;
mod order;
mod param;
mod readers;
mod report;
mod run;
mod schedule;
mod stage;
mod state;
mod states;
mod stopwatch;
mod switches;
mod time;
mod timer;
mod turn;
mod watchers;

pub use conditions::Requirement;
pub(crate) use declaration::FrameWork;
pub use declaration::{Checked, Declares, Passes, System, SystemGroup, SystemRegistration};
pub use events::{Event, EventQueue, EventReader, EventWriter};
pub use function::{Condition, SystemFunction, SystemOutput, check_condition};
pub use groups::{
    BakingGroup, FixedStepGroup, InitializationGroup, LateSimulationGroup, PostBakingGroup, PreBakingGroup,
    PresentationGroup, SimulationGroup, TransformBakingGroup, TransformGroup,
};
pub use observer::{
    Add, DeclaresObserver, Despawn, Observer, ObserverRegistration, On, Remove, Replace, Trigger,
};
pub use param::{
    Context, Everything, Local, Lookups, NonSend, NonSendMut, ParamSet, Res, ResMut, Scratch, Setup, Single,
    SystemParam,
};
pub use report::{Ambiguity, SystemInfo};
pub use schedule::Schedule;
pub use state::SystemState;
pub use states::{Current, During, State, StateMachine, StatePattern, Within};
pub use time::Time;
pub use timer::Timer;

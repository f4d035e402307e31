//! Systems: their parameters, time, events, groups, order and execution.
//!
//! From a declaration to a run:
//!
//! 1. `declaration`: a [`System`] is a `function` of `param`eters, with options.
//! 2. `order` sorts the selected declarations into a tree of `groups`.
//! 3. `schedule`: each declaration becomes a `node`, which holds its `conditions`, `locals` and `watchers`.
//! 4. `run` walks the tree in each frame. Neighbouring nodes that can share the world form a `stage`, whose `graph` says
//!    which of them may run in parallel.
//! 5. `turn`: a node asks its conditions, calls its hooks and runs its body.
//!
//! A match gives ticks their `input`, runs presentation apart (`presenting`), and passes events on to it (`relay`).

mod conditions;
mod declaration;
mod events;
mod explaining;
mod function;
mod graph;
mod groups;
mod input;
mod job;
mod locals;
mod node;
mod observer;
mod order;
mod param;
mod presenting;
mod random;
mod relay;
mod report;
mod run;
mod schedule;
mod stage;
mod state;
mod states;
mod switches;
mod time;
mod timer;
mod turn;
mod watch;
mod watchers;
mod world_cell;

pub use conditions::Requirement;
pub(crate) use declaration::TransformHooks;
pub use declaration::{Checked, Declares, Passes, System, SystemGroup, SystemRegistration};
pub use events::{Event, EventQueue, EventReader, EventWriter};
pub use explaining::{Accesses, QueryMatches};
pub use function::{Condition, SystemFunction, SystemOutput, check_condition};
pub use groups::{
    BakingGroup, FixedStepGroup, InitializationGroup, LateSimulationGroup, PostBakingGroup, PreBakingGroup,
    PresentationGroup, SimulationGroup, TransformBakingGroup, TransformGroup,
};
pub use input::{Input, InputType, Inputs, Player, PlayerEvent, PlayerInputs, Tick};
pub use job::{Job, Task};
pub use observer::{
    Add, DeclaresObserver, Despawn, Observer, ObserverRegistration, On, Remove, Replace, Trigger,
};
pub use param::{
    Context, Dice, Everything, Local, Lookups, NonSend, NonSendMut, ParamSet, Res, ResMut, Scratch, Setup,
    Single, SystemParam,
};
pub use presenting::Presenter;
pub use random::{Random, RandomNumber, RandomRange, Seed};
pub use report::{Ambiguity, SystemInfo};
pub use schedule::{BegunFrame, Schedule};
pub use states::{Current, During, State, StateMachine, StatePattern, Within};
pub use time::Time;
pub use timer::Timer;
pub use watch::Trace;

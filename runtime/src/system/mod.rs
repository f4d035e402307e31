//! Systems: their parameters, time, events, groups, order and execution.

mod declaration;
mod events;
mod function;
mod groups;
mod node;
mod order;
mod param;
mod report;
mod requirement;
mod run;
mod schedule;
mod stage;
mod state;
mod time;

pub use declaration::{System, SystemRegistration};
pub use events::{Event, EventQueue, EventReader, EventWriter};
pub use function::{Checked, Declares, SystemFunction, SystemOutput};
pub use groups::{
    BakingGroup, FixedStepGroup, InitializationGroup, LateSimulationGroup, PostBakingGroup, PreBakingGroup,
    PresentationGroup, SimulationGroup, SystemGroup, TransformBakingGroup, TransformGroup,
};
pub use param::{Local, NonSend, NonSendMut, Res, ResMut, Scratch, SystemParam};
pub use report::{Ambiguity, SystemInfo};
pub use requirement::Requirement;
pub use schedule::Schedule;
pub(crate) use state::SystemState;
pub use time::Time;

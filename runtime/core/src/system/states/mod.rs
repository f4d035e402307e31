//! The modes that a game is in, and going from one to another.
//!
//! Each [`State`] type has a resource, [`Current`]. A change is only *requested* during a frame. At the start of the
//! next, every type's `machine` works out what follows from the requests, and the schedule makes the transitions.

mod current;
mod machine;
mod pattern;

pub use current::{Current, During, State, Within};
pub use machine::StateMachine;
pub(super) use machine::{Phase, StateTest, StateTrigger, state_test};
pub use pattern::StatePattern;

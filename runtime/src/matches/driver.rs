//! Deciding when ticks are played, and with which inputs.

use std::any::Any;
use std::time::Duration;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::system::{Player, Tick};
use kiln_ecs_core::world::World;

use super::session::Session;
use crate::app::EncodedInput;

/// Gives the inputs of the players at this machine, for a tick that is about to get them. Call it once for each tick.
pub type LocalInputs<'a> = dyn FnMut(&World, Tick) -> Result<Vec<EncodedInput>> + 'a;

/// What moves a [`Match`](super::Match) on: the local clock, a replay, or a network.
pub trait Driver: Any + Send {
    /// Plays the ticks of a frame that lasts `delta`. Returns how long ago the last tick was due, for interpolation.
    ///
    /// # Errors
    /// Whatever keeps the match from going on. Presentation runs all the same.
    fn advance(
        &mut self,
        session: &mut Session,
        inputs: &mut LocalInputs<'_>,
        delta: Duration,
    ) -> Result<Duration>;

    /// Whether there is nothing left to do.
    fn is_over(&self, session: &Session) -> bool {
        session.has_reached_end()
    }
}

/// Turns the lengths of frames into a number of ticks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pacer {
    owed: Duration,
}

impl Pacer {
    /// Lets time pass.
    pub fn add(&mut self, delta: Duration) {
        self.owed = self.owed.saturating_add(delta);
    }

    /// Whether a tick of this length is due. If so, it counts as played.
    pub fn take(&mut self, tick_length: Duration) -> bool {
        self.owed.checked_sub(tick_length).map(|rest| self.owed = rest).is_some()
    }

    /// Forgets the ticks that were due and not played. Returns how long ago the last tick was due.
    pub fn settle(&mut self, tick_length: Duration) -> Duration {
        self.owed = self.owed.min(tick_length);
        self.owed
    }
}

/// Plays the inputs of those at this machine, as their ticks fall due.
#[derive(Default)]
pub(super) struct Local(Pacer);

impl Driver for Local {
    fn advance(
        &mut self,
        session: &mut Session,
        inputs: &mut LocalInputs<'_>,
        delta: Duration,
    ) -> Result<Duration> {
        self.0.add(delta);
        while !session.has_reached_end() && self.0.take(session.tick_length()) {
            let inputs = inputs(session.app().world(), session.tick())?;
            session.write_tick((0..=u8::MAX).map(Player).zip(inputs).collect())?;
        }
        Ok(self.0.settle(session.tick_length()))
    }
}

//! One machine's clock and inputs.

use std::collections::VecDeque;

use kiln_ecs::matches::{EncodedInput, LocalInputs, Pacer, Session};
use kiln_ecs::{Error, ErrorKind, Result, Tick};

/// The state is compared four times a second, at 60 ticks a second.
pub(crate) const HASH_INTERVAL: u64 = 15;

/// More than the longest delay and prediction together.
const MOST_INPUTS_KEPT: usize = 1024;

/// One player's latest inputs, for ticks in a row.
#[derive(Default)]
pub(crate) struct InputQueue {
    first: Tick,
    inputs: VecDeque<EncodedInput>,
}

impl InputQueue {
    /// The tick that the next input is for.
    pub(crate) fn end(&self) -> Tick {
        self.first.after(self.inputs.len() as u64)
    }

    pub(crate) fn push(&mut self, input: EncodedInput) {
        self.inputs.push_back(input);
        if self.inputs.len() > MOST_INPUTS_KEPT {
            self.inputs.pop_front();
            self.first = self.first.after(1);
        }
    }

    pub(crate) fn skip_to(&mut self, tick: Tick) {
        *self = Self { first: tick, inputs: VecDeque::new() };
    }

    pub(crate) fn get(&self, tick: Tick) -> Option<&EncodedInput> {
        self.inputs.get(usize::try_from(tick.0.checked_sub(self.first.0)?).ok()?)
    }

    /// The input for `tick`, or else the latest before it.
    pub(crate) fn guess(&self, tick: Tick) -> Option<&EncodedInput> {
        self.get(tick).or(self.inputs.back().filter(|_| tick >= self.first))
    }
}

#[derive(Default)]
pub(crate) struct Timeline {
    /// The ticks before this one are due.
    pub(crate) now: Tick,
    pub(crate) pacer: Pacer,
    pub(crate) own: InputQueue,
}

impl Timeline {
    /// Moves on by one tick, if that is due and lies before `limit`.
    pub(crate) fn step(&mut self, session: &Session, limit: Tick) -> bool {
        let is_due = self.now < session.end().map_or(limit, |end| end.min(limit))
            && self.pacer.take(session.tick_length());
        self.now = self.now.after(is_due.into());
        is_due
    }

    /// Asks the game for this machine's inputs up to `delay` ticks from now.
    pub(crate) fn sample(
        &mut self,
        session: &Session,
        inputs: &mut LocalInputs<'_>,
        delay: u64,
    ) -> Result<()> {
        while self.own.end() < self.now.after(delay) {
            let mut given = inputs(session.app().world(), self.own.end())?;
            if given.len() > 1 {
                let message = format!(
                    "a networked match has one player at each machine, but was given {} inputs",
                    given.len()
                );
                return Err(Error::new(ErrorKind::InvalidOperation, message));
            }
            self.own.push(given.pop().unwrap_or_else(|| session.default_input()));
        }
        Ok(())
    }
}

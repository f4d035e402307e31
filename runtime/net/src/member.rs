//! A guest, as the host sees it.

use std::time::Duration;

use kiln_ecs::matches::{EncodedInput, LogEntry, LogWriter};
use kiln_ecs::{Player, Tick};

use crate::link::{Broken, Link};
use crate::message::{self, LONGEST_TO_HOST, ToGuest};
use crate::timeline::InputQueue;
use crate::wire::ConnectionId;

/// The host waits for a player whose inputs are late by fewer ticks than this.
const WORTH_WAITING_FOR: u64 = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// It has not said who it is.
    Greeting,
    /// It is dropped once it knows why.
    Refused,
    Loading,
    Ready,
}

/// Why a guest is to get the whole state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// It has none, or the host's was changed from outside. No tick means anything to it until then.
    Start,
    /// It has been out of step since this tick.
    Mending(Tick),
}

pub(crate) struct Member {
    pub(crate) id: ConnectionId,
    pub(crate) link: Link,
    pub(crate) stage: Stage,
    pub(crate) player: Option<Player>,
    pub(crate) inputs: InputQueue,
    /// Whether no tick becomes final without its input. It is false while it joins, and after it has kept the others waiting.
    pub(crate) is_awaited: bool,
    pub(crate) need: Option<Need>,
    /// The time since it was last sent the state, or else since it connected.
    pub(crate) since_state: Duration,
    /// The desync whose difference it has yet to tell, by its place in the status.
    pub(crate) open_desync: Option<usize>,
    log: LogWriter,
}

impl Member {
    pub(crate) fn new(id: ConnectionId) -> Self {
        Self {
            id,
            link: Link::new(LONGEST_TO_HOST),
            stage: Stage::Greeting,
            player: None,
            inputs: InputQueue::default(),
            is_awaited: false,
            need: None,
            since_state: Duration::ZERO,
            open_desync: None,
            log: LogWriter::default(),
        }
    }

    pub(crate) fn is_admitted(&self) -> bool {
        matches!(self.stage, Stage::Loading | Stage::Ready)
    }

    /// Whether `tick` has to wait for its input.
    pub(crate) fn holds_up(&self, tick: Tick) -> bool {
        self.is_awaited && self.inputs.end() <= tick
    }

    pub(crate) fn take_inputs(&mut self, inputs: &[Vec<u8>], confirmed: Tick) -> Result<(), Broken> {
        for input in inputs {
            self.inputs.push(EncodedInput::from_bytes(input).ok_or(Broken)?);
        }
        self.is_awaited |= confirmed.since(self.inputs.end()) < WORTH_WAITING_FOR;
        Ok(())
    }

    pub(crate) fn tell(&mut self, message: &ToGuest) {
        self.link.send(message::write(message, &[]));
    }

    pub(crate) fn send_entry(&mut self, message: &ToGuest, entry: &LogEntry) {
        self.link.send(message::write(message, &self.log.write(entry)));
    }

    pub(crate) fn refuse(&mut self, reason: String) {
        (self.stage, self.player, self.need, self.is_awaited) = (Stage::Refused, None, None, false);
        self.since_state = Duration::ZERO;
        self.tell(&ToGuest::Refused(reason));
    }
}

//! What hosts and guests tell one another. A message is one of these in `postcard`, and may have a log entry behind it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::link::Broken;

/// What a guest's message may take.
pub(crate) const LONGEST_TO_HOST: usize = 1 << 20;
const LONGEST_TEXT: usize = 2000;

/// A name with a digest of what it stands for.
pub(crate) type Part = (String, u64);

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    AnyPlayer,
    Player(u8),
    Spectator,
}

/// What has to agree between two machines.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub(crate) struct Program {
    pub(crate) rules: Vec<Part>,
    pub(crate) types: Vec<Part>,
    pub(crate) scenes: Vec<Part>,
}

#[derive(Serialize, Deserialize, Debug)]
pub(crate) enum ToHost {
    Hello {
        role: Role,
        program: Program,
    },
    /// The guest has the first state.
    Ready,
    /// The inputs for the next ticks.
    Inputs(Vec<Vec<u8>>),
    /// The next input is for this tick.
    SkipTo(u64),
    /// This tick's hash differed, so the guest needs the state.
    Desynced(u64),
    /// What differed from that state, in words.
    Differed(String),
}

#[derive(Serialize, Deserialize, Debug)]
pub(crate) enum ToGuest {
    /// It comes first, so that other versions of Kiln can read it.
    Refused(String),
    Welcome {
        player: Option<u8>,
    },
    /// How many players the match is waiting for.
    Waiting(u8),
    /// The state before this tick follows.
    State(u64),
    /// So many ticks follow. The host's clock is `lead` ticks past the last.
    Ticks {
        count: u16,
        lead: u8,
    },
}

pub(crate) fn write(message: &impl Serialize, entry: &[u8]) -> Vec<u8> {
    let mut bytes = postcard::to_allocvec(message).expect("any message can be written");
    bytes.extend_from_slice(entry);
    bytes
}

/// Gives the message, and leaves its log entry in `bytes`.
pub(crate) fn read<M: DeserializeOwned>(bytes: &mut Vec<u8>) -> Result<M, Broken> {
    let (message, entry) = postcard::take_from_bytes(bytes).map_err(|_| Broken)?;
    bytes.drain(..bytes.len() - entry.len());
    Ok(message)
}

/// A peer's text, made safe for a terminal.
pub(crate) fn tame(text: &str) -> String {
    text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).take(LONGEST_TEXT).collect()
}

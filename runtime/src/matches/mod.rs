//! Matches: an app that is driven by its players' inputs alone, so that it can be recorded, replayed and rolled back.
//!
//! A game needs only [`Match`] and [`Replay`]. The rest is for a [`Driver`], which decides when ticks are played and where
//! their inputs come from. The crate `kiln-net` is one.
//!
//! A match has one *log*. For each tick it holds a [`TickRecord`]: the inputs, and the scenes that were read or edited. A
//! [`KeyFrame`] is the whole state between two ticks. One [`Session`] writes the log, and any others follow it.

mod blame;
mod driver;
mod game;
mod history;
mod latch;
mod log;

mod recorder;
mod replay;
mod session;

pub use crate::app::{EncodedInput, KeyFrame, TickInputs, TickRecord};
pub use blame::Blame;
pub use driver::{Driver, LocalInputs, Pacer};
pub use game::Match;
pub use log::{LogEntry, LogReader, LogWriter};
pub use replay::Replay;
pub use session::Session;
#[cfg(feature = "explorer")]
pub(crate) use {blame::Inquiry, recorder::Recorder};

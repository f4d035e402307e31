//! Times and messages, for every part of the program.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

/// A frame of 1/60 s.
pub const FRAME: Duration = Duration::from_nanos(16_666_667);

/// Writes to standard error. If that is closed, there is nobody to tell.
pub fn tell(message: impl Display) {
    writeln!(std::io::stderr(), "{message}").ok();
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

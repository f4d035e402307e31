//! Exact changes, observers, relations and conditions.

#[cfg(feature = "peers")]
pub mod bevy;
#[cfg(feature = "peers")]
pub mod flecs;
pub mod kiln;

pub const OBSERVED: usize = 10_000;
pub const SOURCES: usize = 100_000;
pub const TARGETS: usize = 10_000;

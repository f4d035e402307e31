//! Following a scene's files, and patching each save into a running world.
//!
//! An [`App`](crate::App) does this for every scene that it opens live. [`LiveScene`] does it for a bare world.

mod poll;
mod scene;
mod watch;
mod worker;

pub use scene::{LiveScene, Reload, ReloadReport};

pub(crate) mod prelude {
    pub use super::Reload;
}
#[cfg(any(feature = "explorer", feature = "reload"))]
pub(crate) use worker::SharedBake;

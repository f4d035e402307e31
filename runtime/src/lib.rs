//! A declarative entity component system.

extern crate self as kiln_ecs;

mod diagnostic;
mod entity;
pub mod guid;
mod selection;
pub mod simd;

pub mod diff;
pub mod entity_scene;

#[cfg(feature = "baking")]
pub mod authoring;
#[cfg(feature = "baking")]
pub mod baking;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "live")]
pub mod live;

pub use diagnostic::{Diagnostic, Error, ErrorKind, Place, Result, Severity};
pub use entity::Entity;
pub use glam as math;
pub use selection::Selection;

/// What the macros expand to. Not public API: it changes with the macros.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
}

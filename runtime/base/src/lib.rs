//! What Kiln's ECS and its scene files have in common: handles, values, errors, registration and threads.
//!
//! Games depend on `kiln-ecs`, which re-exports the public part. The rest serves Kiln's other crates, and changes freely.

extern crate self as kiln_ecs;

#[doc(hidden)]
pub mod clock;
pub mod data;
pub mod diagnostic;
pub mod entity;
pub mod guid;
#[doc(hidden)]
pub mod multimap;
#[doc(hidden)]
pub mod registration;
pub mod selection;
#[doc(hidden)]
pub mod sorting;
mod tuples;
pub mod workers;

// The derives name these paths.
pub use data::Data;

/// What the macros expand to. Not public API: it changes with the macros.
#[doc(hidden)]
pub mod __private {
    pub use inventory::submit;

    pub use crate::data::{
        Decoder, Encoder, EntityMap, Field, Foreign, Malformed, Plainness, Schema, Shape, ShapeId, Skipped,
        Variant, fill_plainly, type_default,
    };
    pub use crate::registration::Entry;
}

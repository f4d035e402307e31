//! The `entity_scene` module.

pub use crate::packing::{SceneId, SceneSection};

pub(crate) mod prelude {}

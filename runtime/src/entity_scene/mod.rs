//! The `entity_scene` module.

pub(crate) mod prelude {}

//! The `authoring` module.

pub(crate) mod prelude {}

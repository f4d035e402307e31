//! The `baking` module.

pub(crate) mod prelude {}

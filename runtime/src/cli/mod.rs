//! The `cli` module.

pub(crate) mod prelude {}

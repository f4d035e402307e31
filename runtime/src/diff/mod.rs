//! The `diff` module.

pub(crate) mod prelude {}

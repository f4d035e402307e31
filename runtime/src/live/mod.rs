//! The `live` module.

pub(crate) mod prelude {}

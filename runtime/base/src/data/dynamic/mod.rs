//! Walks over encoded values, guided by a shape instead of a type: comparing and merging by field, printing,
//! and migrating from one shape to another.

mod fields;
#[cfg(feature = "json")]
mod json;
mod migrate;
mod print;
mod stored_schema;
mod walk;

pub use fields::{changed_fields, merge};
#[cfg(feature = "json")]
pub use json::{AsJson, JsonStyle};
pub use migrate::{DroppedField, Migration, MigrationTokens};
pub use print::{PrintTokens, print};
pub use stored_schema::{read_schema, take_shape_id, write_schema};
pub use walk::{Token, Walk};

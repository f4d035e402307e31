//! Walks over encoded values, guided by a shape instead of a type: comparing and merging by field, printing,
//! and migrating from one shape to another.

mod fields;
mod migrate;
mod print;
mod stored_schema;
mod walk;

pub use fields::{changed_fields, merge};
pub use migrate::{Migration, MigrationTokens};
pub use print::{Notation, PrintTokens, print};
pub use stored_schema::{read_schema, take_shape_id, write_schema};
pub use walk::{Token, Walk};

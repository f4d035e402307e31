//! The trait that `#[data(serde)]` calls. Without the feature nothing implements it, and the error says why.

use super::{Decoder, Encoder, Malformed, Schema, ShapeId};

/// The type of a `#[data(serde)]` field.
#[cfg_attr(
    feature = "serde",
    diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a `#[data(serde)]` field",
        label = "not `Serialize` and `Deserialize`",
        note = "`Entity` is neither, since Kiln could not remap it there: keep references in fields without `serde`"
    )
)]
#[cfg_attr(
    not(feature = "serde"),
    diagnostic::on_unimplemented(
        message = "`#[data(serde)]` needs Kiln's feature `serde`",
        note = "add `features = [\"serde\"]` to `kiln-ecs` in Cargo.toml"
    )
)]
#[doc(hidden)]
pub trait Foreign: Sized {
    fn describe(schema: &mut Schema) -> ShapeId;
    fn same(&self, other: &Self) -> bool;
    fn encode(&self, encoder: &mut Encoder<'_>);
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed>;
}

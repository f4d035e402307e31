//! What a value can do: be copied, compared by field, encoded, and asked for its entity references.

mod blob;
mod collections;
mod decode;
pub(crate) mod dynamic;
mod encode;
#[cfg(feature = "serde")]
#[doc(hidden)]
pub mod foreign;
mod scalars;
mod scene_bits;
mod shape;
mod vectors;

pub use blob::Blob;
pub(crate) use blob::{AnyBlob, BlobKind};
pub(crate) use decode::DecodeTokens;
pub use decode::{Decoder, Malformed};
pub use encode::Encoder;
pub(crate) use encode::{EncodeTokens, Identity, content_hash};
pub(crate) use scene_bits::SceneBits;
pub use shape::{Field, Schema, ShapeId, Variant};
pub(crate) use shape::{Scalar, Shape};

use crate::entity::Entity;

/// Rewrites one entity reference.
pub type EntityMap<'a> = dyn FnMut(Entity) -> Entity + 'a;

/// A value that Kiln can look inside: to patch it by field, save it, hash it and remap its references.
///
/// Numbers, `bool`, `char`, text, `Duration`, glam's types, [`Entity`], options, boxes, tuples, arrays, `Vec`,
/// `VecDeque`, `BTreeMap`, `BTreeSet` and [`Blob`] are `Data`. Derive it for your own types; it cannot be
/// implemented by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Data`, so Kiln cannot patch, save or hash it",
    label = "not `Data`",
    note = "for a type of your own, add `#[derive(Data, Clone)]`; for a serde type, mark the field `#[data(serde)]`",
    note = "to keep any type at the price of baking and saving, use `#[component(opaque)]` or `#[resource(opaque)]`",
    note = "a tuple holds at most 16 values; for more, use a struct"
)]
pub trait Data: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    fn describe(schema: &mut Schema) -> ShapeId;

    /// Equality with floats compared by their bits.
    #[doc(hidden)]
    fn same(&self, other: &Self) -> bool;

    #[doc(hidden)]
    #[inline]
    fn map_entities(&mut self, _map: &mut EntityMap<'_>) {}

    #[doc(hidden)]
    fn encode(&self, encoder: &mut Encoder<'_>);

    #[doc(hidden)]
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed>;
}

//! What a value can do: be copied, compared by field, encoded, and asked for its entity references.
//!
//! A type that is [`Data`] has one *encoding*, in which equal values give equal bytes, and a *shape* that describes
//! it. An entity or a blob means nothing outside its world, so it is encoded as a 64-bit *token*, which the caller
//! supplies.
//!
//! - `scalars`, `collections`, `blob` and `foreign` implement `Data` for types that are not derived.
//! - `encode` and `decode` write and read the bytes. Reading trusts nothing, and bounds its depth and work.
//! - `shape` describes types. Files hold the shapes that they were written with.
//! - `dynamic` works on bytes by their shape, without the type: it compares, merges, prints and migrates.

mod blob;
mod collections;
mod decode;
pub mod dynamic;
mod encode;
#[cfg(feature = "serde")]
mod foreign;
mod hashing;
mod scalars;
mod serde_field;
mod shape;
pub mod type_default;

pub use blob::{AnyBlob, Blob, BlobKind};
pub use decode::{DecodeTokens, Decoder, Malformed, Mismatch, Unreadable, damaged};
pub use encode::{EncodeTokens, Encoder, Identity, InMemoryTokens, content_hash, exact_hash, sort_by_bytes};
#[cfg(feature = "serde")]
pub use foreign::{SerdeValue, to_serde_value};
pub use hashing::{Plainness, Unhashed, fill_plainly};
pub use scalars::SceneBits;
pub use serde_field::Foreign;
pub use shape::{Convert, EarlierType, Field, FieldStyle, Scalar, Schema, Shape, ShapeId, Variant};

use crate::entity::Entity;

/// Rewrites one entity reference.
pub type EntityMap<'a> = dyn FnMut(Entity) -> Entity + 'a;

/// A value that Kiln can look inside: to patch it by field, save it, hash it and remap its references.
///
/// Numbers, `bool`, `char`, text, `Duration`, glam's types, [`Entity`], options, boxes, tuples, arrays, `Vec`,
/// `VecDeque`, `SmallVec`, the standard maps and sets, and [`Blob`] are `Data`. [Derive it](macro@kiln_ecs_macros::Data) for
/// your own types; it cannot be implemented by hand.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[derive(Data, Clone)]
/// enum Item { Coins(u32), Key { opens: Entity } }
///
/// #[derive(Component, Clone)]
/// struct Inventory(Vec<Item>);
/// ```
///
/// Floats are compared by their bits. Kiln stores, compares and hashes a `HashMap` or `HashSet` in a fixed order, but
/// your own loops over one still go in an order that differs from run to run.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Data`, so Kiln cannot patch, save or hash it",
    label = "not `Data`",
    note = "for a type of your own, add `#[derive(Data, Clone)]`; for a serde type, mark the field `#[data(serde)]`",
    note = "to leave it out of saves, mark the field `#[data(skip)]`, or the whole type `transient` or `opaque`",
    note = "a tuple holds at most 16 values; for more, use a struct"
)]
pub trait Data: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    const PLAINNESS: Plainness<Self> = Plainness::NO;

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

/// The type of a `#[data(skip)]` field that names no default of its own.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `Default`, which a skipped field is given when it is loaded",
    note = "implement `Default`, or write `#[data(skip, default = value)]`"
)]
pub trait Skipped {
    fn skipped() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Skipped for T {
    fn skipped() -> Self {
        Self::default()
    }
}

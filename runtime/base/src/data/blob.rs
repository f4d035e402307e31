//! Immutable data that many components share.

use std::any::{Any, TypeId};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::{Data, Decoder, Encoder, EntityMap, Identity, Malformed, Schema, Shape, ShapeId, content_hash};

/// Immutable data held by reference: a mesh, a path, an animation.
///
/// Cloning copies a pointer. Blobs compare by content, and a file stores equal ones once.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// let path = Blob::new(vec![Vec3::ZERO, Vec3::X]);
/// assert!(Blob::ptr_eq(&path, &path.clone()));
/// assert_eq!(path, Blob::new(vec![Vec3::ZERO, Vec3::X]));
/// assert_eq!(path[1], Vec3::X);
/// ```
pub struct Blob<T>(Arc<BlobContent<T>>);

struct BlobContent<T> {
    hash: u128,
    holds_entities: bool,
    value: T,
}

impl<T: Data> Blob<T> {
    /// Freezes `value`, and reads all of it once to hash it.
    pub fn new(value: T) -> Self {
        let mut tokens = Identity::default();
        let hash = content_hash(&mut tokens, |encoder| value.encode(encoder));
        Self(Arc::new(BlobContent { hash, holds_entities: tokens.saw_entity, value }))
    }

    /// Whether both are one allocation, not merely equal.
    pub fn ptr_eq(left: &Self, right: &Self) -> bool {
        Arc::ptr_eq(&left.0, &right.0)
    }

    pub(crate) fn erased(&self) -> AnyBlob {
        AnyBlob(self.0.clone())
    }
}

impl<T> Clone for Blob<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Blob<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: Data + Default> Default for Blob<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Data> From<T> for Blob<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Data> PartialEq for Blob<T> {
    fn eq(&self, other: &Self) -> bool {
        self.same(other)
    }
}

impl<T: Data> Eq for Blob<T> {}

impl<T: fmt::Debug> fmt::Debug for Blob<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Blob").field(&self.0.value).finish()
    }
}

impl<T: Data> Data for Blob<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::Blob(T::describe(schema)))
    }

    fn same(&self, other: &Self) -> bool {
        Self::ptr_eq(self, other) || (self.0.hash == other.0.hash && self.0.value.same(&other.0.value))
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        if self.0.holds_entities {
            let mut value = self.0.value.clone();
            value.map_entities(map);
            if !value.same(&self.0.value) {
                *self = Self::new(value);
            }
        }
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.put_blob(&self.erased());
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        decoder.take_blob(BlobKind::of::<T>())?.downcast().ok_or(Malformed::Reference)
    }
}

/// The type inside a blob.
#[derive(Clone, Copy, Debug)]
pub struct BlobKind {
    /// The type of the content.
    pub type_id: TypeId,
    /// Describes the content.
    pub describe: fn(&mut Schema) -> ShapeId,
    /// Decodes the content into a new blob.
    pub decode: fn(&mut Decoder<'_>) -> Result<AnyBlob, Malformed>,
}

impl BlobKind {
    fn of<T: Data>() -> Self {
        let decode = |decoder: &mut Decoder<'_>| Ok(Blob::new(T::decode(decoder)?).erased());
        Self { type_id: TypeId::of::<T>(), describe: T::describe, decode }
    }
}

/// A blob of any type.
#[derive(Clone)]
pub struct AnyBlob(Arc<dyn AnyContent>);

trait AnyContent: Any + Send + Sync {
    fn kind(&self) -> BlobKind;
    fn hash(&self) -> u128;
    fn holds_entities(&self) -> bool;
    fn encode(&self, encoder: &mut Encoder<'_>);
}

impl<T: Data> AnyContent for BlobContent<T> {
    fn kind(&self) -> BlobKind {
        BlobKind::of::<T>()
    }

    fn hash(&self) -> u128 {
        self.hash
    }

    fn holds_entities(&self) -> bool {
        self.holds_entities
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        self.value.encode(encoder);
    }
}

impl AnyBlob {
    /// The type inside the blob.
    pub fn kind(&self) -> BlobKind {
        self.0.kind()
    }

    /// The hash of the encoded content; it says nothing of the type.
    pub fn content_hash(&self) -> u128 {
        self.0.hash()
    }

    /// Whether the content refers to any entity.
    pub fn holds_entities(&self) -> bool {
        self.0.holds_entities()
    }

    /// How many handles to the content there are, this one included.
    pub fn handles(&self) -> usize {
        Arc::strong_count(&self.0)
    }

    /// Encodes the content, rather than a token for it.
    pub fn encode_content(&self, encoder: &mut Encoder<'_>) {
        self.0.encode(encoder);
    }

    pub(crate) fn downcast<T: Data>(self) -> Option<Blob<T>> {
        Arc::<dyn Any + Send + Sync>::downcast(self.0).ok().map(Blob)
    }
}

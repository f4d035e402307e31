//! Stepping over encoded values.

use crate::data::{
    AnyBlob, BlobKind, Data, DecodeTokens, Decoder, EncodeTokens, Encoder, Field, Malformed, Schema, Shape,
    ShapeId, Variant,
};
use crate::entity::Entity;

/// A reference inside an encoded value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Token {
    Entity(u64),
    Blob(u64),
}

struct NoReferences;

impl DecodeTokens for NoReferences {
    fn entity(&mut self, _: u64) -> Result<Entity, Malformed> {
        Err(Malformed::Reference)
    }

    fn blob(&mut self, _: u64, _: BlobKind) -> Result<AnyBlob, Malformed> {
        Err(Malformed::Reference)
    }
}

impl EncodeTokens for NoReferences {
    fn entity(&mut self, _: Entity) -> u64 {
        unreachable!("a plain encoder was given an entity")
    }

    fn blob(&mut self, _: &AnyBlob) -> u64 {
        unreachable!("a plain encoder was given a blob")
    }
}

impl<'a> Encoder<'a> {
    /// An encoder for values that hold no references.
    pub(crate) fn plain(bytes: &'a mut Vec<u8>) -> Self {
        Self::new(bytes, Box::leak(Box::new(NoReferences)))
    }
}

impl<'a> Decoder<'a> {
    /// A decoder for bytes that hold no references.
    pub(crate) fn plain(bytes: &'a [u8]) -> Self {
        // Leaking a value of no size allocates nothing.
        Self::new(bytes, Box::leak(Box::new(NoReferences)))
    }

    /// A count, then so many records, each of at least one byte.
    pub(crate) fn take_each<T, E: From<Malformed>>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        (0..self.take_count()?).map(|_| read(self)).collect()
    }

    /// Refuses bytes that are left over.
    pub(crate) fn finish(&self) -> Result<(), Malformed> {
        if self.rest().is_empty() { Ok(()) } else { Err(Malformed::Count) }
    }
}

/// A place in encoded values. The schema may come from a damaged file, so depth and work are bounded.
pub(crate) struct Walk<'a> {
    pub(super) schema: &'a Schema,
    pub(crate) bytes: Decoder<'a>,
    depth: u32,
    steps_left: usize,
}

impl<'a> Walk<'a> {
    const MAX_DEPTH: u32 = 2 * Decoder::MAX_DEPTH;

    pub(crate) fn new(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        let steps_left = bytes.len().saturating_mul(64).saturating_add(1 << 20);
        Self { schema, bytes: Decoder::plain(bytes), depth: 0, steps_left }
    }

    /// Steps over one value and gives its bytes.
    pub(crate) fn take(&mut self, shape: ShapeId) -> Result<&'a [u8], Malformed> {
        let start = self.bytes.rest();
        self.visit(shape, &mut |_| {})?;
        Ok(&start[..start.len() - self.bytes.rest().len()])
    }

    /// Steps over one value and shows each reference in it.
    pub(crate) fn visit(&mut self, shape: ShapeId, seen: &mut dyn FnMut(Token)) -> Result<(), Malformed> {
        self.enter(shape, |walk, shape| match shape {
            Shape::Scalar(scalar) => walk.bytes.take(scalar.size()).map(drop),
            Shape::Vector { scalar, len, .. } => {
                walk.bytes.take(scalar.size().saturating_mul(*len)).map(drop)
            }
            Shape::Text | Shape::Foreign => walk.bytes.take_counted().map(drop),
            Shape::Entity => u64::decode(&mut walk.bytes).map(|token| seen(Token::Entity(token))),
            Shape::Blob(_) => u64::decode(&mut walk.bytes).map(|token| seen(Token::Blob(token))),
            Shape::Option(inner) => match bool::decode(&mut walk.bytes)? {
                true => walk.visit(*inner, seen),
                false => Ok(()),
            },
            Shape::Tuple(members) => members.iter().try_for_each(|&member| walk.visit(member, seen)),
            Shape::Array(element, len) => (0..*len).try_for_each(|_| walk.visit(*element, seen)),
            Shape::List(element) => {
                (0..walk.bytes.take_count()?).try_for_each(|_| walk.visit(*element, seen))
            }
            Shape::Map(key, value) => (0..walk.bytes.take_count()?)
                .try_for_each(|_| walk.visit(*key, seen).and_then(|()| walk.visit(*value, seen))),
            Shape::Struct { fields, .. } => walk.visit_fields(fields, seen),
            Shape::Enum { variants, .. } => {
                let variant = walk.take_variant(variants)?;
                walk.visit_fields(&variant.fields, seen)
            }
        })
    }

    fn visit_fields(&mut self, fields: &[Field], seen: &mut dyn FnMut(Token)) -> Result<(), Malformed> {
        fields.iter().try_for_each(|field| self.visit(field.shape, seen))
    }

    pub(super) fn take_variant(&mut self, variants: &'a [Variant]) -> Result<&'a Variant, Malformed> {
        variants.get(self.bytes.take_count()?).ok_or(Malformed::Variant)
    }

    /// Runs `step` on a shape, one level down.
    #[inline]
    pub(super) fn enter<T>(
        &mut self,
        shape: ShapeId,
        step: impl FnOnce(&mut Self, &'a Shape) -> Result<T, Malformed>,
    ) -> Result<T, Malformed> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(Malformed::Count)?;
        if self.depth == Self::MAX_DEPTH {
            return Err(Malformed::TooDeep);
        }
        self.depth += 1;
        let outcome = step(self, &self.schema[shape]);
        self.depth -= 1;
        outcome
    }
}

//! Stepping over encoded values.

use crate::data::{
    AnyBlob, BlobKind, Data, DecodeTokens, Decoder, EncodeTokens, Encoder, Field, Malformed, Schema, Shape,
    ShapeId, Unreadable, Variant,
};
use crate::entity::Entity;

/// A reference inside an encoded value.
#[derive(Clone, Copy, Debug)]
pub enum Token {
    Entity(u64),
    Blob(u64),
}

struct NoReferences;

impl DecodeTokens for NoReferences {
    fn entity(&mut self, _: u64) -> Result<Entity, Malformed> {
        Err(Malformed::Reference)
    }

    fn blob(&mut self, _: u64, _: BlobKind) -> Result<AnyBlob, Unreadable> {
        Err(Malformed::Reference.into())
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
    #[doc(hidden)]
    pub fn plain(bytes: &'a mut Vec<u8>) -> Self {
        Self::new(bytes, Box::leak(Box::new(NoReferences)))
    }
}

impl<'a> Decoder<'a> {
    /// A decoder for bytes that hold no references.
    #[doc(hidden)]
    pub fn plain(bytes: &'a [u8]) -> Self {
        // Leaking a value of no size allocates nothing.
        Self::new(bytes, Box::leak(Box::new(NoReferences)))
    }

    /// A count, then so many records, each of at least one byte.
    #[doc(hidden)]
    pub fn take_each<T, E: From<Malformed>>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        (0..self.take_count()?).map(|_| read(self)).collect()
    }
}

/// A place in encoded values. The schema may come from a damaged file, so depth and work are bounded.
pub struct Walk<'a> {
    pub(super) schema: &'a Schema,
    pub bytes: Decoder<'a>,
    depth: u32,
    steps_left: usize,
}

impl<'a> Walk<'a> {
    /// A walk counts every shape, where a decoder counts only boxes and lists. A recursive type has a few to a level.
    const MAX_DEPTH: u32 = 3 * Decoder::MAX_DEPTH + 16;
    const STEPS_ALWAYS_ALLOWED: usize = 1 << 20;
    const STEPS_PER_BYTE: usize = 1024;

    pub fn new(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        let steps_left =
            bytes.len().saturating_mul(Self::STEPS_PER_BYTE).saturating_add(Self::STEPS_ALWAYS_ALLOWED);
        Self { schema, bytes: Decoder::plain(bytes), depth: 0, steps_left }
    }

    /// Steps over one value and gives its bytes.
    pub fn take(&mut self, shape: ShapeId) -> Result<&'a [u8], Malformed> {
        let start = self.bytes.rest();
        self.visit(shape, &mut |_| {})?;
        Ok(&start[..start.len() - self.bytes.rest().len()])
    }

    /// Steps over one value and shows each reference in it.
    pub fn visit(&mut self, shape: ShapeId, seen: &mut dyn FnMut(Token)) -> Result<(), Malformed> {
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
            Shape::Array(element, len) => walk.visit_entries(*len, &[*element], seen),
            Shape::List(element) => {
                let len = walk.bytes.take_count()?;
                walk.visit_entries(len, &[*element], seen)
            }
            Shape::Map(key, value) => {
                let len = walk.bytes.take_count()?;
                walk.visit_entries(len, &[*key, *value], seen)
            }
            Shape::Struct { fields, .. } => walk.visit_fields(fields, seen),
            Shape::Enum { variants, .. } => {
                let variant = walk.take_variant(variants)?;
                walk.visit_fields(&variant.fields, seen)
            }
        })
    }

    fn visit_fields(&mut self, fields: &[Field], seen: &mut dyn FnMut(Token)) -> Result<(), Malformed> {
        for field in fields {
            self.visit(field.shape, seen)?;
        }
        Ok(())
    }

    fn visit_entries(
        &mut self,
        len: usize,
        entry: &[ShapeId],
        seen: &mut dyn FnMut(Token),
    ) -> Result<(), Malformed> {
        let bytes_before = self.bytes.rest().len();
        for _ in 0..len {
            for &shape in entry {
                self.visit(shape, seen)?;
            }
            // If one entry takes no bytes, none does.
            if self.bytes.rest().len() == bytes_before {
                break;
            }
        }
        Ok(())
    }

    pub fn take_variant(&mut self, variants: &'a [Variant]) -> Result<&'a Variant, Malformed> {
        variants.get(self.bytes.take_count()?).ok_or(Malformed::Variant)
    }

    /// Runs `step` on a shape, one level down.
    #[inline]
    pub fn enter<T, E: From<Malformed>>(
        &mut self,
        shape: ShapeId,
        step: impl FnOnce(&mut Self, &'a Shape) -> Result<T, E>,
    ) -> Result<T, E> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(Malformed::Count)?;
        if self.depth == Self::MAX_DEPTH {
            return Err(Malformed::TooDeep.into());
        }
        self.depth += 1;
        let outcome = step(self, &self.schema[shape]);
        self.depth -= 1;
        outcome
    }
}

//! Stepping over encoded values.

use crate::data::{
    AnyBlob, BlobKind, Data, DecodeTokens, Decoder, EncodeTokens, Encoder, Field, Malformed, Scalar, Schema,
    Shape, ShapeId, Unreadable, Variant,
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

    /// Reads a count, then that many records. Each record must take at least one byte.
    #[doc(hidden)]
    pub fn take_each<T, E: From<Malformed>>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        let mut records = Vec::new();
        for _ in 0..self.take_count()? {
            records.push(read(self)?);
        }
        Ok(records)
    }
}

/// A cursor over encoded values. The schema may come from a damaged file, so depth and work are bounded.
pub struct Walk<'a> {
    pub(super) schema: &'a Schema,
    /// The bytes from the cursor on.
    pub bytes: Decoder<'a>,
    depth: u32,
    steps_left: usize,
}

impl<'a> Walk<'a> {
    /// A walk counts every shape as a level, while a decoder counts only boxes and lists, so a walk needs more.
    const MAX_DEPTH: u32 = 3 * Decoder::MAX_DEPTH + 16;
    const STEPS_ALWAYS_ALLOWED: usize = 1 << 20;
    const STEPS_PER_BYTE: usize = 1024;

    /// A cursor at the start of `bytes`.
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

    /// Steps over one value, and calls `on_token` for each reference in it.
    pub fn visit(&mut self, shape: ShapeId, on_token: &mut dyn FnMut(Token)) -> Result<(), Malformed> {
        self.enter(shape, |walk, shape| match shape {
            Shape::Scalar(scalar) => walk.bytes.take(scalar.size()).map(drop),
            Shape::Vector { scalar, len, .. } => {
                walk.bytes.take(scalar.size().saturating_mul(*len)).map(drop)
            }
            Shape::Text | Shape::Foreign => walk.bytes.take_counted().map(drop),
            Shape::Entity => u64::decode(&mut walk.bytes).map(|token| on_token(Token::Entity(token))),
            Shape::Blob(_) => u64::decode(&mut walk.bytes).map(|token| on_token(Token::Blob(token))),
            Shape::Option(inner) => match bool::decode(&mut walk.bytes)? {
                true => walk.visit(*inner, on_token),
                false => Ok(()),
            },
            Shape::Tuple(members) => members.iter().try_for_each(|&member| walk.visit(member, on_token)),
            Shape::Array(element, len) => walk.visit_entries(*len, &[*element], on_token),
            Shape::List(element) => {
                let len = walk.bytes.take_count()?;
                walk.visit_entries(len, &[*element], on_token)
            }
            Shape::Map(key, value) => {
                let len = walk.bytes.take_count()?;
                walk.visit_entries(len, &[*key, *value], on_token)
            }
            Shape::Struct { fields, .. } => walk.visit_fields(fields, on_token),
            Shape::Enum { variants, .. } => {
                let variant = walk.take_variant(variants)?;
                walk.visit_fields(&variant.fields, on_token)
            }
        })
    }

    fn visit_fields(&mut self, fields: &[Field], on_token: &mut dyn FnMut(Token)) -> Result<(), Malformed> {
        for field in fields {
            self.visit(field.shape, on_token)?;
        }
        Ok(())
    }

    /// Steps over `len` entries of a list or map.
    pub(super) fn visit_entries(
        &mut self,
        len: usize,
        entry: &[ShapeId],
        on_token: &mut dyn FnMut(Token),
    ) -> Result<(), Malformed> {
        let bytes_before = self.bytes.rest().len();
        for _ in 0..len {
            for &shape in entry {
                self.visit(shape, on_token)?;
            }
            // If one entry takes no bytes, none does.
            if self.bytes.rest().len() == bytes_before {
                break;
            }
        }
        Ok(())
    }

    /// Reads an enum's tag, and returns that variant.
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
        self.descend()?;
        let outcome = step(self, &self.schema[shape]);
        self.ascend();
        outcome
    }

    /// Goes one level down, within the limits on depth and work.
    #[inline]
    pub(super) fn descend(&mut self) -> Result<(), Malformed> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(Malformed::Count)?;
        if self.depth == Self::MAX_DEPTH {
            return Err(Malformed::TooDeep);
        }
        self.depth += 1;
        Ok(())
    }

    #[inline]
    pub(super) fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub(super) fn take_scalar(&mut self, scalar: Scalar) -> Result<ScalarValue, Malformed> {
        let bytes = &mut self.bytes;
        Ok(match scalar {
            Scalar::Bool => ScalarValue::Bool(bool::decode(bytes)?),
            Scalar::Char => ScalarValue::Char(char::decode(bytes)?),
            Scalar::F32 => ScalarValue::F32(f32::decode(bytes)?),
            Scalar::F64 => ScalarValue::F64(f64::decode(bytes)?),
            _ => {
                let narrow = bytes.take(scalar.size())?;
                let is_negative = scalar.is_signed() && narrow[narrow.len() - 1] >= 0x80;
                let mut wide = [if is_negative { 0xff } else { 0 }; size_of::<i128>()];
                wide[..narrow.len()].copy_from_slice(narrow);
                match scalar.is_signed() {
                    true => ScalarValue::Signed(i128::from_le_bytes(wide)),
                    false => ScalarValue::Unsigned(u128::from_le_bytes(wide)),
                }
            }
        })
    }
}

/// A decoded [`Scalar`], with integers at their widest.
pub(super) enum ScalarValue {
    Bool(bool),
    Char(char),
    Unsigned(u128),
    Signed(i128),
    F32(f32),
    F64(f64),
}

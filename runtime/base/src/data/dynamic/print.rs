//! Encoded values as text for people: like RON, on one line, with long lists cut short.

use super::Walk;
use super::walk::ScalarValue;
use crate::data::{Data, Field, FieldStyle, Malformed, Schema, Shape, ShapeId};
use crate::diagnostic::json_text;

/// Says how references are printed.
pub trait PrintTokens {
    /// The text for an entity's token.
    fn entity(&self, token: u64) -> String;
    /// The text for a blob's token.
    fn blob(&self, token: u64) -> String;
}

const MAX_LIST_ELEMENTS: usize = 16;

/// The text of one encoded value.
pub fn print(schema: &Schema, shape: ShapeId, bytes: &[u8], tokens: &dyn PrintTokens) -> String {
    let mut printer = Printer { out: String::new(), tokens };
    match printer.value(&mut Walk::new(schema, bytes), shape) {
        Ok(()) => printer.out,
        Err(fault) => format!("\"unprintable: {fault}\""),
    }
}

struct Printer<'a> {
    out: String,
    tokens: &'a dyn PrintTokens,
}

type Printed = Result<(), Malformed>;

impl Printer<'_> {
    fn value(&mut self, walk: &mut Walk, shape: ShapeId) -> Printed {
        walk.enter(shape, |walk, shape| {
            match shape {
                Shape::Scalar(scalar) => self.scalar(walk.take_scalar(*scalar)?),
                Shape::Text => self.out += &json_text(&String::decode(&mut walk.bytes)?),
                Shape::Entity => self.out += &self.tokens.entity(u64::decode(&mut walk.bytes)?),
                Shape::Blob(_) => self.out += &self.tokens.blob(u64::decode(&mut walk.bytes)?),
                Shape::Foreign => return Err(Malformed::Value),
                Shape::Vector { scalar, len, .. } => {
                    self.tuple(*len, &mut |this, _| walk.take_scalar(*scalar).map(|lane| this.scalar(lane)))?
                }
                Shape::Option(inner) => match bool::decode(&mut walk.bytes)? {
                    true => self.value(walk, *inner)?,
                    false => self.out += "None",
                },
                Shape::Tuple(members) => self.members(walk, members)?,
                Shape::Array(element, len) => self.list(walk, Some(*len), &[*element])?,
                Shape::List(element) => self.list(walk, None, &[*element])?,
                Shape::Map(key, value) => self.list(walk, None, &[*key, *value])?,
                Shape::Struct { fields, .. } => match FieldStyle::of(fields) {
                    FieldStyle::Newtype(inner) => self.value(walk, inner)?,
                    _ => self.fields(walk, fields)?,
                },
                Shape::Enum { variants, .. } => {
                    let variant = walk.take_variant(variants)?;
                    self.out += &variant.name;
                    if !variant.fields.is_empty() {
                        self.fields(walk, &variant.fields)?;
                    }
                }
            }
            Ok(())
        })
    }

    fn fields(&mut self, walk: &mut Walk, fields: &[Field]) -> Printed {
        self.tuple(fields.len(), &mut |this, at| {
            if FieldStyle::of(fields) == FieldStyle::Named {
                this.out += &format!("{}: ", fields[at].name);
            }
            this.value(walk, fields[at].shape)
        })
    }

    fn members(&mut self, walk: &mut Walk, members: &[ShapeId]) -> Printed {
        self.tuple(members.len(), &mut |this, at| this.value(walk, members[at]))
    }

    /// Prints a list whose entries are one value, or a key and a value. Its length is `fixed_len`, or comes first.
    fn list(&mut self, walk: &mut Walk, fixed_len: Option<usize>, entry: &[ShapeId]) -> Printed {
        let len = fixed_len.map_or_else(|| walk.bytes.take_count(), Ok)?;
        let shown = len.min(MAX_LIST_ELEMENTS);
        self.sequence(['[', ']'], shown + usize::from(shown < len), &mut |this, at| match entry {
            _ if at == shown => {
                this.out += &format!("... {} more", len - shown);
                walk.visit_entries(len - shown, entry, &mut |_| {})
            }
            [element] => this.value(walk, *element),
            _ => this.members(walk, entry),
        })
    }

    fn tuple(&mut self, len: usize, member: &mut dyn FnMut(&mut Self, usize) -> Printed) -> Printed {
        self.sequence(['(', ')'], len, member)
    }

    fn sequence(
        &mut self,
        [open, close]: [char; 2],
        len: usize,
        item: &mut dyn FnMut(&mut Self, usize) -> Printed,
    ) -> Printed {
        self.out.push(open);
        for at in 0..len {
            if at > 0 {
                self.out += ", ";
            }
            item(self, at)?;
        }
        self.out.push(close);
        Ok(())
    }

    fn scalar(&mut self, scalar: ScalarValue) {
        self.out += &match scalar {
            ScalarValue::Bool(value) => value.to_string(),
            ScalarValue::Char(value) => json_text(&value.to_string()),
            ScalarValue::Unsigned(value) => value.to_string(),
            ScalarValue::Signed(value) => value.to_string(),
            ScalarValue::F32(value) => format!("{value:?}"),
            ScalarValue::F64(value) => format!("{value:?}"),
        };
    }
}

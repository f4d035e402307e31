//! Encoded values as text.

use std::fmt::Write;

use super::Walk;
use crate::data::{Data, Field, Malformed, Scalar, Schema, Shape, ShapeId};
use crate::diagnostic::json_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// For people: like RON, with long lists cut short.
    Readable,
    Json,
}

/// Says what references look like, already in the notation asked for.
pub trait PrintTokens {
    fn entity(&self, token: u64) -> String;
    fn blob(&self, token: u64) -> String;
}

const MOST_READABLE_ELEMENTS: usize = 16;

pub fn print(
    schema: &Schema,
    shape: ShapeId,
    bytes: &[u8],
    notation: Notation,
    tokens: &dyn PrintTokens,
) -> String {
    let mut printer = Printer { out: String::new(), is_json: notation == Notation::Json, tokens };
    match printer.value(&mut Walk::new(schema, bytes), shape) {
        Ok(()) => printer.out,
        Err(fault) => json_text(&format!("unprintable: {fault}")),
    }
}

struct Printer<'a> {
    out: String,
    is_json: bool,
    tokens: &'a dyn PrintTokens,
}

type Printed = Result<(), Malformed>;

impl Printer<'_> {
    fn value(&mut self, walk: &mut Walk, shape: ShapeId) -> Printed {
        walk.enter(shape, |walk, shape| {
            match shape {
                Shape::Scalar(scalar) => self.scalar(walk, *scalar)?,
                Shape::Text => self.out += &json_text(&String::decode(&mut walk.bytes)?),
                Shape::Entity => self.out += &self.tokens.entity(u64::decode(&mut walk.bytes)?),
                Shape::Blob(_) => self.out += &self.tokens.blob(u64::decode(&mut walk.bytes)?),
                Shape::Foreign => {
                    let digits: String =
                        walk.bytes.take_counted()?.iter().map(|byte| format!("{byte:02x}")).collect();
                    self.out += &json_text(&digits);
                }
                Shape::Vector { scalar, len, .. } => {
                    self.tuple(*len, |this, _| this.scalar(walk, *scalar))?
                }
                Shape::Option(inner) => match bool::decode(&mut walk.bytes)? {
                    true => self.value(walk, *inner)?,
                    false => self.out += if self.is_json { "null" } else { "None" },
                },
                Shape::Tuple(members) => {
                    self.tuple(members.len(), |this, at| this.value(walk, members[at]))?
                }
                Shape::Array(element, len) => self.list(walk, *len, &[*element])?,
                Shape::List(element) => {
                    walk.bytes.take_count().and_then(|len| self.list(walk, len, &[*element]))?
                }
                Shape::Map(key, value) => {
                    walk.bytes.take_count().and_then(|len| self.list(walk, len, &[*key, *value]))?
                }
                Shape::Struct { fields, .. } => self.fields(walk, fields)?,
                Shape::Enum { variants, .. } => {
                    let variant = walk.take_variant(variants)?;
                    self.variant(walk, &variant.name, &variant.fields)?;
                }
            }
            Ok(())
        })
    }

    fn variant(&mut self, walk: &mut Walk, name: &str, fields: &[Field]) -> Printed {
        match (self.is_json, fields) {
            (true, []) => self.out += &json_text(name),
            (true, _) => self.sequence(['{', '}'], 1, |this, _| {
                this.key(name);
                this.fields(walk, fields)
            })?,
            (false, _) => {
                self.out += name;
                match fields {
                    [] => {}
                    [only] if only.name == "0" => self.tuple(1, |this, _| this.value(walk, only.shape))?,
                    _ => self.fields(walk, fields)?,
                }
            }
        }
        Ok(())
    }

    fn fields(&mut self, walk: &mut Walk, fields: &[Field]) -> Printed {
        match fields {
            [only] if only.name == "0" => self.value(walk, only.shape),
            [first, ..] if first.name == "0" => {
                self.tuple(fields.len(), |this, at| this.value(walk, fields[at].shape))
            }
            _ => {
                self.sequence(if self.is_json { ['{', '}'] } else { ['(', ')'] }, fields.len(), |this, at| {
                    this.key(&fields[at].name);
                    this.value(walk, fields[at].shape)
                })
            }
        }
    }

    fn key(&mut self, name: &str) {
        self.out += &if self.is_json { json_text(name) + ":" } else { format!("{name}: ") };
    }

    /// `len` entries, each one value or a key and a value.
    fn list(&mut self, walk: &mut Walk, len: usize, entry: &[ShapeId]) -> Printed {
        let shown = if self.is_json { len } else { len.min(MOST_READABLE_ELEMENTS) };
        self.sequence(['[', ']'], shown + usize::from(shown < len), |this, at| match entry {
            _ if at == shown => {
                this.out += &format!("... {} more", len - shown);
                (shown..len).try_for_each(|_| entry.iter().try_for_each(|&shape| walk.take(shape).map(drop)))
            }
            [element] => this.value(walk, *element),
            _ => this.tuple(entry.len(), |this, at| this.value(walk, entry[at])),
        })
    }

    fn tuple(&mut self, len: usize, member: impl FnMut(&mut Self, usize) -> Printed) -> Printed {
        self.sequence(if self.is_json { ['[', ']'] } else { ['(', ')'] }, len, member)
    }

    fn sequence(
        &mut self,
        [open, close]: [char; 2],
        len: usize,
        mut item: impl FnMut(&mut Self, usize) -> Printed,
    ) -> Printed {
        self.out.push(open);
        for at in 0..len {
            if at > 0 {
                self.out += if self.is_json { "," } else { ", " };
            }
            item(self, at)?;
        }
        self.out.push(close);
        Ok(())
    }

    fn scalar(&mut self, walk: &mut Walk, scalar: Scalar) -> Printed {
        fn number<T: Data + std::fmt::Debug>(walk: &mut Walk, out: &mut String) -> Printed {
            write!(out, "{:?}", T::decode(&mut walk.bytes)?).map_err(|_| Malformed::Value)
        }
        let start = self.out.len();
        let write = match scalar {
            Scalar::Char => {
                return char::decode(&mut walk.bytes).map(|c| self.out += &json_text(&c.to_string()));
            }
            Scalar::Bool => number::<bool>,
            Scalar::U8 => number::<u8>,
            Scalar::U16 => number::<u16>,
            Scalar::U32 => number::<u32>,
            Scalar::U64 => number::<u64>,
            Scalar::U128 => number::<u128>,
            Scalar::I8 => number::<i8>,
            Scalar::I16 => number::<i16>,
            Scalar::I32 => number::<i32>,
            Scalar::I64 => number::<i64>,
            Scalar::I128 => number::<i128>,
            Scalar::F32 => number::<f32>,
            Scalar::F64 => number::<f64>,
        };
        write(walk, &mut self.out)?;
        if self.is_json && matches!(&self.out[start..], "NaN" | "inf" | "-inf") {
            self.out.replace_range(start.., "null");
        }
        Ok(())
    }
}

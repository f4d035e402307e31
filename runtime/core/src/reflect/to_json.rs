//! From encoded values to JSON, losing nothing.

use kiln_ecs_base::data::dynamic::Walk;
use kiln_ecs_base::data::{Data, Decoder, Field, Malformed, Scalar, Schema, Shape, ShapeId};
use serde_json::{Map, Value, json};

use crate::component::DataOps;

/// JavaScript cannot tell larger whole numbers apart.
const LARGEST_EXACT: u128 = 1 << 53;

pub struct ToJson<'a> {
    longest_list: usize,
    entity_text: &'a dyn Fn(u64) -> String,
    /// The length of each list that was cut short, by its path.
    pub(super) cut: Map<String, Value>,
    path: String,
}

type Written = Result<Value, Malformed>;

/// Whether `null` is one of a shape's values.
pub fn can_be_null(schema: &Schema, shape: ShapeId) -> bool {
    match &schema[shape] {
        Shape::Option(_) => true,
        Shape::Struct { fields, .. } => {
            matches!(&fields[..], [only] if only.name == "0" && can_be_null(schema, only.shape))
        }
        _ => false,
    }
}

impl<'a> ToJson<'a> {
    pub fn new(longest_list: usize, entity_text: &'a dyn Fn(u64) -> String) -> Self {
        Self { longest_list, entity_text, cut: Map::new(), path: String::new() }
    }

    /// A value that is nested too deeply to store gives the reason instead, which cannot be read back.
    pub fn write(&mut self, data: &DataOps, bytes: &[u8]) -> Value {
        let written = self.value(&mut Walk::new(&data.schema, bytes), &data.schema, data.shape);
        written.unwrap_or_else(|fault| json!({ "unreadable": fault.to_string() }))
    }

    fn value(&mut self, walk: &mut Walk, schema: &Schema, shape: ShapeId) -> Written {
        walk.enter(shape, |walk, shape| match shape {
            Shape::Scalar(scalar) => number(&mut walk.bytes, *scalar),
            Shape::Text => String::decode(&mut walk.bytes).map(Value::from),
            Shape::Entity => Ok((self.entity_text)(u64::decode(&mut walk.bytes)?).into()),
            Shape::Blob(_) => Ok(format!("blob:{:016x}", u64::decode(&mut walk.bytes)?).into()),
            Shape::Foreign => Err(Malformed::Value),
            Shape::Vector { scalar, len, .. } => {
                (0..*len).map(|_| number(&mut walk.bytes, *scalar)).collect()
            }
            Shape::Option(inner) => match bool::decode(&mut walk.bytes)? {
                false => Ok(Value::Null),
                true if can_be_null(schema, *inner) => self.members(walk, schema, [*inner]),
                true => self.value(walk, schema, *inner),
            },
            Shape::Tuple(members) => self.members(walk, schema, members.iter().copied()),
            Shape::Array(element, len) => self.list(walk, schema, *len, &[*element]),
            Shape::List(element) => {
                walk.bytes.take_count().and_then(|len| self.list(walk, schema, len, &[*element]))
            }
            Shape::Map(key, value) => {
                walk.bytes.take_count().and_then(|len| self.list(walk, schema, len, &[*key, *value]))
            }
            Shape::Struct { fields, .. } => self.fields(walk, schema, fields),
            Shape::Enum { variants, .. } => {
                let variant = walk.take_variant(variants)?;
                if variant.fields.is_empty() {
                    return Ok(variant.name.as_ref().into());
                }
                let fields = self.under(&variant.name, |this| this.fields(walk, schema, &variant.fields))?;
                Ok(json!({ variant.name.as_ref(): fields }))
            }
        })
    }

    fn under(&mut self, step: impl std::fmt::Display, write: impl FnOnce(&mut Self) -> Written) -> Written {
        let length = self.path.len();
        if self.longest_list != usize::MAX {
            self.path += &format!("/{step}");
        }
        let written = write(self);
        self.path.truncate(length);
        written
    }

    fn members(
        &mut self,
        walk: &mut Walk,
        schema: &Schema,
        members: impl IntoIterator<Item = ShapeId>,
    ) -> Written {
        let members = members.into_iter().enumerate();
        members.map(|(at, member)| self.under(at, |this| this.value(walk, schema, member))).collect()
    }

    fn fields(&mut self, walk: &mut Walk, schema: &Schema, fields: &[Field]) -> Written {
        match fields {
            [only] if only.name == "0" => self.value(walk, schema, only.shape),
            [first, ..] if first.name == "0" => {
                self.members(walk, schema, fields.iter().map(|field| field.shape))
            }
            _ => {
                let entries = fields.iter().map(|field| {
                    Ok((
                        field.name.to_string(),
                        self.under(&field.name, |this| this.value(walk, schema, field.shape))?,
                    ))
                });
                entries.collect::<Result<_, _>>().map(Value::Object)
            }
        }
    }

    /// `len` entries, each one value or a key and a value.
    fn list(&mut self, walk: &mut Walk, schema: &Schema, len: usize, entry: &[ShapeId]) -> Written {
        let shown = len.min(self.longest_list);
        let entries = (0..shown).map(|at| {
            self.under(at, |this| match entry {
                [element] => this.value(walk, schema, *element),
                _ => this.members(walk, schema, entry.iter().copied()),
            })
        });
        let entries = entries.collect::<Written>()?;
        if shown < len {
            self.cut.insert(self.path.clone(), len.into());
            (shown..len).try_for_each(|_| entry.iter().try_for_each(|&shape| walk.take(shape).map(drop)))?;
        }
        Ok(entries)
    }
}

fn number(bytes: &mut Decoder, scalar: Scalar) -> Written {
    fn whole<T: Data + Into<i128>>(bytes: &mut Decoder) -> Written {
        let number: i128 = T::decode(bytes)?.into();
        Ok(if number.unsigned_abs() <= LARGEST_EXACT {
            (number as i64).into()
        } else {
            number.to_string().into()
        })
    }
    let real = |number: f64| if number.is_finite() { Value::from(number) } else { number.to_string().into() };
    match scalar {
        Scalar::Bool => bool::decode(bytes).map(Value::from),
        Scalar::Char => char::decode(bytes).map(|letter| letter.to_string().into()),
        Scalar::U8 => whole::<u8>(bytes),
        Scalar::U16 => whole::<u16>(bytes),
        Scalar::U32 => whole::<u32>(bytes),
        Scalar::U64 => whole::<u64>(bytes),
        Scalar::I8 => whole::<i8>(bytes),
        Scalar::I16 => whole::<i16>(bytes),
        Scalar::I32 => whole::<i32>(bytes),
        Scalar::I64 => whole::<i64>(bytes),
        Scalar::I128 => whole::<i128>(bytes),
        Scalar::U128 => u128::decode(bytes).map(|number| {
            if number <= LARGEST_EXACT { (number as u64).into() } else { number.to_string().into() }
        }),
        Scalar::F32 => f32::decode(bytes).map(|number| real(shortest(number))),
        Scalar::F64 => f64::decode(bytes).map(real),
    }
}

/// 0.1 and not 0.10000000149, where that rounds back to the same number.
fn shortest(number: f32) -> f64 {
    number.to_string().parse().ok().filter(|&short: &f64| short as f32 == number).unwrap_or(number.into())
}

//! From JSON to encoded values, refusing whatever does not fit.

use std::fmt::Display;

use kiln_ecs_base::data::{Data, Encoder, Field, Scalar, Shape, ShapeId, Variant};
use kiln_ecs_base::entity::Entity;
use serde_json::Value;

use super::to_json::can_be_null;
use crate::component::DataOps;

pub(super) struct Misfit {
    pub(super) path: String,
    /// Goes on from the path.
    pub(super) problem: String,
}

type Read = Result<(), Misfit>;

fn misfit(problem: String) -> Misfit {
    Misfit { path: String::new(), problem }
}

fn expected(what: impl Display, found: &Value) -> Misfit {
    let found = match found {
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(_) => "named fields".to_owned(),
        _ => found.to_string().chars().take(40).collect(),
    };
    misfit(format!("must be {what}, not {found}"))
}

fn under(step: impl Display, read: Read) -> Read {
    read.map_err(|misfit| Misfit { path: format!("/{step}{}", misfit.path), ..misfit })
}

fn items(json: &Value, len: Option<usize>) -> Result<&[Value], Misfit> {
    match (json.as_array(), len) {
        (Some(items), len) if len.is_none_or(|len| len == items.len()) => Ok(items),
        (_, Some(len)) => Err(expected(format_args!("a list of {len}"), json)),
        (_, None) => Err(expected("a list", json)),
    }
}

pub(super) struct FromJson<'a> {
    data: &'a DataOps,
    read_entity: &'a dyn Fn(&str) -> Option<Entity>,
    bytes: Vec<u8>,
}

impl<'a> FromJson<'a> {
    pub(super) fn new(data: &'a DataOps, read_entity: &'a dyn Fn(&str) -> Option<Entity>) -> Self {
        Self { data, read_entity, bytes: Vec::new() }
    }

    pub(super) fn read(mut self, json: &Value) -> Result<Vec<u8>, Misfit> {
        self.value(self.data.shape, json).map(|()| self.bytes)
    }

    fn out(&mut self) -> Encoder<'_> {
        Encoder::plain(&mut self.bytes)
    }

    fn value(&mut self, shape: ShapeId, json: &Value) -> Read {
        let schema = &self.data.schema;
        match &schema[shape] {
            Shape::Scalar(scalar) => self.scalar(*scalar, json)?,
            Shape::Text => {
                self.out().put_counted(json.as_str().ok_or_else(|| expected("text", json))?.as_bytes())
            }
            Shape::Entity => {
                let entity = if json.is_null() {
                    Some(Entity::NULL)
                } else {
                    json.as_str().and_then(self.read_entity)
                };
                entity
                    .ok_or_else(|| expected("an entity that exists, such as 12v1, or null", json))?
                    .to_bits()
                    .encode(&mut self.out());
            }
            Shape::Blob(_) | Shape::Foreign => {
                let token =
                    json.as_str().and_then(|text| u64::from_str_radix(text.strip_prefix("blob:")?, 16).ok());
                token.ok_or_else(|| expected("a blob that it holds already", json))?.encode(&mut self.out());
            }
            Shape::Vector { scalar, len, .. } => {
                for (at, lane) in items(json, Some(*len))?.iter().enumerate() {
                    under(at, self.scalar(*scalar, lane))?;
                }
            }
            Shape::Option(inner) => {
                (!json.is_null()).encode(&mut self.out());
                match json {
                    Value::Null => {}
                    _ if can_be_null(schema, *inner) => self.members(&[*inner], json)?,
                    _ => self.value(*inner, json)?,
                }
            }
            Shape::Tuple(members) => self.members(members, json)?,
            Shape::Array(element, len) => self.entries(&[*element], items(json, Some(*len))?)?,
            Shape::List(element) => self.list(&[*element], json)?,
            Shape::Map(key, value) => self.list(&[*key, *value], json)?,
            Shape::Struct { fields, .. } => self.fields(fields, json)?,
            Shape::Enum { variants, .. } => self.variant(variants, json)?,
        }
        Ok(())
    }

    fn members(&mut self, members: &[ShapeId], json: &Value) -> Read {
        let mut given = members.iter().zip(items(json, Some(members.len()))?).enumerate();
        given.try_for_each(|(at, (&member, json))| under(at, self.value(member, json)))
    }

    fn list(&mut self, entry: &[ShapeId], json: &Value) -> Read {
        let entries = items(json, None)?;
        self.out().put_count(entries.len());
        self.entries(entry, entries)
    }

    fn entries(&mut self, entry: &[ShapeId], entries: &[Value]) -> Read {
        entries.iter().enumerate().try_for_each(|(at, json)| match entry {
            [element] => under(at, self.value(*element, json)),
            _ => under(at, self.members(entry, json)),
        })
    }

    fn fields(&mut self, fields: &[Field], json: &Value) -> Read {
        match fields {
            [only] if only.name == "0" => return self.value(only.shape, json),
            [first, ..] if first.name == "0" => {
                return self.members(&fields.iter().map(|field| field.shape).collect::<Vec<_>>(), json);
            }
            _ => {}
        }
        let given = json.as_object().ok_or_else(|| expected("named fields", json))?;
        if let Some(unknown) = given.keys().find(|key| fields.iter().all(|field| field.name != **key)) {
            return Err(misfit(format!("has no field `{unknown}`")));
        }
        fields.iter().try_for_each(|field| {
            let json =
                given.get(&*field.name).ok_or_else(|| misfit(format!("needs the field `{}`", field.name)))?;
            under(&field.name, self.value(field.shape, json))
        })
    }

    fn variant(&mut self, variants: &[Variant], json: &Value) -> Read {
        let no_fields = Value::Object(Default::default());
        let given = match json {
            Value::String(name) => Some((name, &no_fields)),
            Value::Object(entries) if entries.len() == 1 => entries.iter().next(),
            _ => None,
        };
        let found = given
            .and_then(|(name, fields)| Some((variants.iter().position(|own| own.name == *name)?, fields)));
        let Some((index, fields)) = found else {
            let names: Vec<_> = variants.iter().map(|variant| &*variant.name).collect();
            return Err(expected(format_args!("one of {}", names.join(", ")), json));
        };
        self.out().put_count(index);
        under(&variants[index].name, self.fields(&variants[index].fields, fields))
    }

    fn scalar(&mut self, scalar: Scalar, json: &Value) -> Read {
        let real = || {
            json.as_f64().or_else(|| json.as_str()?.parse().ok()).ok_or_else(|| expected("a number", json))
        };
        match scalar {
            Scalar::Bool => {
                json.as_bool().ok_or_else(|| expected("true or false", json))?.encode(&mut self.out())
            }
            Scalar::Char => {
                let letter = json.as_str().and_then(|text| text.parse::<char>().ok());
                letter.ok_or_else(|| expected("one character", json))?.encode(&mut self.out());
            }
            Scalar::F64 => real()?.encode(&mut self.out()),
            Scalar::F32 => match real()? {
                wide if wide.is_finite() && (wide as f32).is_infinite() => {
                    return Err(expected("a number that fits 32 bits", json));
                }
                wide => (wide as f32).encode(&mut self.out()),
            },
            _ => self.bytes.extend(&whole(scalar, json)?.to_le_bytes()[..scalar.size()]),
        }
        Ok(())
    }
}

/// The least and the greatest value of a whole number.
pub fn range_of(scalar: Scalar) -> (i128, u128) {
    let spare_bits = 128 - 8 * scalar.size();
    match scalar {
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::I128 => {
            (i128::MIN >> spare_bits, u128::MAX >> (spare_bits + 1))
        }
        _ => (0, u128::MAX >> spare_bits),
    }
}

/// In two's complement.
fn whole(scalar: Scalar, json: &Value) -> Result<u128, Misfit> {
    let (least, greatest) = range_of(scalar);
    let digits = json.as_str().map_or_else(|| json.to_string(), str::to_owned);
    let digits = digits.strip_suffix(".0").unwrap_or(&digits);
    let bits = match digits.parse::<u128>() {
        Ok(number) => (number <= greatest).then_some(number),
        Err(_) => digits.parse::<i128>().ok().filter(|&number| number >= least).map(i128::cast_unsigned),
    };
    bits.ok_or_else(|| expected(format_args!("a whole number from {least} to {greatest}"), json))
}

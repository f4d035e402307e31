//! From JSON to encoded values, refusing whatever does not fit.

use std::fmt::Display;

use kiln_ecs_base::data::{Data, Encoder, Field, FieldStyle, Scalar, Shape, ShapeId, Variant};
use kiln_ecs_base::entity::Entity;
use serde_json::Value;

use crate::component::DataOps;

pub(super) struct JsonError {
    pub(super) path: String,
    /// The rest of a sentence that starts with the path.
    pub(super) problem: String,
}

type Read = Result<(), JsonError>;

fn json_error(problem: String) -> JsonError {
    JsonError { path: String::new(), problem }
}

fn expected(what: impl Display, found: &Value) -> JsonError {
    let found = match found {
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(_) => "named fields".to_owned(),
        _ => found.to_string().chars().take(40).collect(),
    };
    json_error(format!("must be {what}, not {found}"))
}

fn under(step: impl Display, read: Read) -> Read {
    read.map_err(|json_error| JsonError { path: format!("/{step}{}", json_error.path), ..json_error })
}

fn items(json: &Value, len: Option<usize>) -> Result<&[Value], JsonError> {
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

    pub(super) fn read(mut self, json: &Value) -> Result<Vec<u8>, JsonError> {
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
                    _ if schema.can_be_null(*inner) => self.members(&[*inner], json)?,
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
        match FieldStyle::of(fields) {
            FieldStyle::Newtype(inner) => return self.value(inner, json),
            FieldStyle::Tuple => {
                return self.members(&fields.iter().map(|field| field.shape).collect::<Vec<_>>(), json);
            }
            FieldStyle::Named => {}
        }
        let given = json.as_object().ok_or_else(|| expected("named fields", json))?;
        if let Some(unknown) = given.keys().find(|key| fields.iter().all(|field| field.name != **key)) {
            return Err(json_error(format!("has no field `{unknown}`")));
        }
        fields.iter().try_for_each(|field| {
            let json = given
                .get(&*field.name)
                .ok_or_else(|| json_error(format!("needs the field `{}`", field.name)))?;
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
        let float = || {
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
            Scalar::F64 => float()?.encode(&mut self.out()),
            Scalar::F32 => match float()? {
                wide if wide.is_finite() && (wide as f32).is_infinite() => {
                    return Err(expected("a number that fits 32 bits", json));
                }
                wide => (wide as f32).encode(&mut self.out()),
            },
            _ => self.bytes.extend(&integer_bits(scalar, json)?.to_le_bytes()[..scalar.size()]),
        }
        Ok(())
    }
}

/// Reads an integer in the range of `scalar`, and returns its bits in two's complement.
fn integer_bits(scalar: Scalar, json: &Value) -> Result<u128, JsonError> {
    let (min, max) = scalar.range();
    let digits = json.as_str().map_or_else(|| json.to_string(), str::to_owned);
    let digits = digits.strip_suffix(".0").unwrap_or(&digits);
    let bits = match digits.parse::<u128>() {
        Ok(number) => (number <= max).then_some(number),
        Err(_) => digits.parse::<i128>().ok().filter(|&number| number >= min).map(i128::cast_unsigned),
    };
    bits.ok_or_else(|| expected(format_args!("a whole number from {min} to {max}"), json))
}

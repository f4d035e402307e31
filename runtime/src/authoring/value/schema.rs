//! JSON Schema (draft 2020-12) for authoring types.

use std::any::TypeId;

use crate::authoring::syntax::{Entry, Kind, Value};

type Schema = Value<'static>;

/// The named definitions of a schema that is being built.
#[derive(Default)]
pub struct Schemas {
    definitions: Vec<(TypeId, String, Schema)>,
}

/// One named field.
pub struct FieldSchema {
    /// Its key in a file.
    pub name: &'static str,
    /// Its doc comment.
    pub description: &'static str,
    /// What it may hold.
    pub schema: Schema,
    /// What it holds when it is left out.
    pub default: Option<Schema>,
}

pub(crate) fn of_type<const N: usize>(name: &'static str, rules: [(&'static str, Schema); N]) -> Schema {
    Value::map([("type", Value::text(name))].into_iter().chain(rules))
}

pub(crate) fn any_of(choices: impl IntoIterator<Item = Schema>) -> Schema {
    Value::map([("anyOf", Value::list(choices))])
}

fn with(mut schema: Schema, key: &'static str, value: Schema) -> Schema {
    if let Kind::Map(entries) = &mut schema.kind {
        entries.retain(|entry| entry.key != key);
        entries.push(Entry::from((key, value)));
    }
    schema
}

fn described(schema: Schema, description: &'static str) -> Schema {
    if description.is_empty() { schema } else { with(schema, "description", Value::text(description)) }
}

impl Schemas {
    /// A reference to the definition of `T`, which is built on first use. A type may hold itself.
    pub fn define<T: 'static>(
        &mut self,
        name: &str,
        description: &'static str,
        build: impl FnOnce(&mut Self) -> Schema,
    ) -> Schema {
        let known = self.definitions.iter().position(|(id, ..)| *id == TypeId::of::<T>());
        let index = known.unwrap_or_else(|| {
            let index = self.definitions.len();
            let mut key = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            while self.definitions.iter().any(|(_, taken, _)| *taken == key) {
                key.push('_');
            }
            self.definitions.push((TypeId::of::<T>(), key, Kind::Null.into()));
            self.definitions[index].2 = described(build(self), description);
            index
        });
        Value::map([("$ref", Value::text(format!("#/$defs/{}", self.definitions[index].1)))])
    }

    /// Named fields. None is required, because an override names only those that it changes.
    pub fn record(fields: Vec<FieldSchema>) -> Schema {
        let properties = fields.into_iter().map(|field| {
            let schema = described(field.schema, field.description);
            (
                field.name,
                field.default.into_iter().fold(schema, |schema, default| with(schema, "default", default)),
            )
        });
        Value::map([
            ("type", Value::list(["object", "null"].map(Value::text))),
            ("properties", Value::map(properties)),
            ("additionalProperties", Kind::Bool(false).into()),
        ])
    }

    /// Named fields that `null` cannot stand for.
    pub(crate) fn record_only(fields: Vec<FieldSchema>) -> Schema {
        with(Self::record(fields), "type", Value::text("object"))
    }

    /// Unnamed fields. One alone is written bare.
    pub fn tuple(mut items: Vec<Schema>) -> Schema {
        if items.len() == 1 {
            return items.remove(0);
        }
        let length = Value::number(items.len());
        of_type(
            "array",
            [("prefixItems", Value::list(items)), ("minItems", length.clone()), ("maxItems", length)],
        )
    }

    /// An enum, from each variant's name, doc comment and fields.
    pub fn variants(variants: Vec<(&'static str, &'static str, Option<Schema>)>) -> Schema {
        any_of(variants.into_iter().map(|(name, description, fields)| {
            let schema = match fields {
                None => Value::map([("const", Value::text(name))]),
                Some(fields) => of_type(
                    "object",
                    [
                        ("properties", Value::map([(name, fields)])),
                        ("required", Value::list([Value::text(name)])),
                        ("additionalProperties", Kind::Bool(false).into()),
                    ],
                ),
            };
            described(schema, description)
        }))
    }

    /// The whole schema, with `top` as what a file holds.
    pub(crate) fn finish(self, top: Schema) -> Schema {
        let top = with(top, "$schema", Value::text("https://json-schema.org/draft/2020-12/schema"));
        let definitions = self.definitions.into_iter().map(|(_, key, schema)| (key, schema));
        with(top, "$defs", Value::map(definitions))
    }
}

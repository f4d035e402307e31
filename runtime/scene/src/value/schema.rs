//! JSON Schema (draft 2020-12) for authoring types.

use std::any::TypeId;

use crate::syntax::{Entry, Kind, Value, to_ron};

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

fn keyword<'s>(schema: &'s Schema, key: &str) -> Option<&'s Schema> {
    schema.entries()?.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
}

/// Lets the `array` of a vector be written as `{"x": …}` too.
pub(crate) fn or_by_axis(array: Schema) -> Schema {
    let lane = keyword(&array, "items").cloned().unwrap_or(Kind::Bool(true).into());
    let lanes = keyword(&array, "minItems").and_then(|count| to_ron(count).parse().ok());
    let axes = &["x", "y", "z", "w"][..lanes.unwrap_or(4)];
    let keywords = [
        ("type", Value::list(["array", "object"].map(Value::text))),
        ("properties", Value::map(axes.iter().map(|&axis| (axis, lane.clone())))),
        ("required", Value::list(axes.iter().map(|&axis| Value::text(axis)))),
        ("additionalProperties", Kind::Bool(false).into()),
    ];
    keywords.into_iter().fold(array, |schema, (key, value)| with(schema, key, value))
}

/// Whether `schema` came from [`Schemas::record`].
fn is_record(schema: &Schema) -> bool {
    let types = keyword(schema, "type").and_then(Value::items).unwrap_or_default();
    types.iter().any(|name| name.as_text() == Some("null"))
}

/// A struct's bare name stands for it with no field written.
fn or_bare_name(schema: Schema, name: &str) -> Schema {
    if !is_record(&schema) {
        return schema;
    }
    let names = [name, name.trim_start_matches("kiln.")].map(|name| Value::text(name.to_owned()));
    let schema = with(schema, "type", Value::list(["object", "null", "string"].map(Value::text)));
    with(with(schema, "if", of_type("string", [])), "then", Value::map([("enum", Value::list(names))]))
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
            self.definitions[index].2 = described(or_bare_name(build(self), name), description);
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
        let bare = |name| Value::map([("const", Value::text(name))]);
        let wrapped = |name, fields| {
            of_type(
                "object",
                [
                    ("properties", Value::map([(name, fields)])),
                    ("required", Value::list([Value::text(name)])),
                    ("additionalProperties", Kind::Bool(false).into()),
                ],
            )
        };
        // The usual spellings come first, for editors to offer.
        let mut usual = Vec::new();
        let mut others = Vec::new();
        for (name, description, fields) in variants {
            match fields {
                None => {
                    usual.push(described(bare(name), description));
                    others.push(wrapped(name, Self::record(Vec::new())));
                }
                Some(fields) => {
                    others.extend(is_record(&fields).then(|| bare(name)));
                    usual.push(described(wrapped(name, fields), description));
                }
            }
            others.extend(matches!(name, "None" | "null").then(|| of_type("null", [])));
        }
        any_of(usual.into_iter().chain(others))
    }

    /// The whole schema, with `top` as what a file holds.
    pub(crate) fn finish(self, top: Schema) -> Schema {
        let top = with(top, "$schema", Value::text("https://json-schema.org/draft/2020-12/schema"));
        let definitions = self.definitions.into_iter().map(|(_, key, schema)| (key, schema));
        with(top, "$defs", Value::map(definitions))
    }
}

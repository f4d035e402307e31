//! The JSON Schema of scene files.

use glam::Vec3;

use super::definition::Override;
use super::reader::VERSION;
use super::tree::Node;
use crate::syntax::{Value, to_json};
use crate::value::{Authoring, AuthoringTypes, FieldSchema, Schemas};

fn key(name: &'static str, description: &'static str, schema: Value<'static>) -> FieldSchema {
    FieldSchema { name, description, schema, default: None }
}

/// Every key of a file or an object may be `null`, which is the same as leaving it out.
fn optional_keys(keys: Vec<FieldSchema>) -> Value<'static> {
    let or_null =
        |schema| Value::map([("anyOf", Value::list([schema, Value::map([("type", Value::text("null"))])]))]);
    Schemas::record_only(
        keys.into_iter().map(|key| FieldSchema { schema: or_null(key.schema), ..key }).collect(),
    )
}

fn list_of(item: Value<'static>) -> Value<'static> {
    Value::map([("type", Value::text("array")), ("items", item)])
}

pub(crate) fn json_schema(registry: &AuthoringTypes) -> String {
    let mut schemas = Schemas::default();
    let keys = vec![
        key("$schema", "Where editors find this schema.", String::schema(&mut schemas)),
        key("version", "The version of the format.", Value::map([("const", VERSION.encode())])),
        key("objects", "The top-level objects. A prefab has one.", list_of(object(&mut schemas, registry))),
    ];
    to_json(&schemas.finish(optional_keys(keys)))
}

fn object(schemas: &mut Schemas, registry: &AuthoringTypes) -> Value<'static> {
    schemas.define::<Node>("object", "An object of the scene.", |schemas| {
        let mut keys = overridable_keys(schemas, registry);
        let overrides = Value::map([
            ("type", Value::text("object")),
            ("additionalProperties", an_override(schemas, registry)),
        ]);
        keys.extend([
            key(
                "id",
                "Unique in the file. Keeps identity through renames and moves.",
                String::schema(schemas),
            ),
            key("prefab", "A file whose root this object starts as a copy of.", String::schema(schemas)),
            key(
                "overrides",
                "Changes inside the prefab, by id or by path of names below its root.",
                overrides,
            ),
        ]);
        optional_keys(keys)
    })
}

fn an_override(schemas: &mut Schemas, registry: &AuthoringTypes) -> Value<'static> {
    schemas.define::<Override>("override", "Changes to one object inside a prefab.", |schemas| {
        let mut keys = overridable_keys(schemas, registry);
        keys.push(key(
            "removed",
            "If true, the object and its descendants are left out.",
            bool::schema(schemas),
        ));
        optional_keys(keys)
    })
}

fn overridable_keys(schemas: &mut Schemas, registry: &AuthoringTypes) -> Vec<FieldSchema> {
    let names = registry.names();
    let components = names.iter().map(|&(name, index)| key(name, "", (registry.get(index).schema)(schemas)));
    let components = Schemas::record_only(components.collect());
    let type_names =
        list_of(Value::map([("enum", Value::list(names.iter().map(|(name, _)| Value::text(*name))))]));
    vec![
        key("name", "Shown in messages. Need not be unique.", String::schema(schemas)),
        key("position", "Relative to the parent; y is up and +z is forward.", Vec3::schema(schemas)),
        key("rotation", "Degrees about x, y and z, composed as Ry * Rx * Rz.", Vec3::schema(schemas)),
        key("scale", "Along x, y and z.", Vec3::schema(schemas)),
        key("active", "If false, this object and its descendants start disabled.", bool::schema(schemas)),
        key("static", "If true, this object and its descendants never move.", bool::schema(schemas)),
        key("without", "Components from the prefab to leave out.", type_names.clone()),
        key("disabled", "Components that are kept but not baked.", type_names),
        key("components", "Values by the name of their authoring type.", components),
        key("children", "The objects under this one.", list_of(object(schemas, registry))),
    ]
}

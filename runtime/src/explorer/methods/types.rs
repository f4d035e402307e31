//! The shapes of types, from which the page makes its editors.

use std::collections::BTreeSet;

use kiln_ecs_base::data::{Field, FieldStyle, Scalar, Schema, Shape, ShapeId};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::component::ComponentType;
use kiln_ecs_core::reflect::is_writable;
use serde_json::{Value, json};

use super::arguments::Arguments;
use crate::explorer::game::Game;

pub(super) fn types(game: &Game, _: &Arguments) -> Result<Value> {
    let types = game.ask(|app, _| {
        let world = app.world();
        let in_use = world.store().occupied_types().chain(world.resources().map(|resource| resource.ty()));
        Ok(in_use.chain(world.registry().types().iter().copied()).collect::<Vec<_>>())
    })?;
    Ok(json!({ "types": BTreeSet::from_iter(types).into_iter().map(describe_type).collect::<Value>() }))
}

fn describe_type(ty: ComponentType) -> Value {
    let data = ty.try_data();
    json!({
        "name": ty.name(),
        "rust_name": ty.rust_name(),
        "resource": ty.is_resource(),
        "writable": is_writable(ty),
        "enableable": ty.is_enableable(),
        "shared": ty.is_shared(),
        "relation": ty.is_relation(),
        "shape": data.map(|data| data.shape.0),
        "shapes": data.map(|data| data.schema.shapes.iter().map(|shape| describe(&data.schema, shape)).collect::<Value>()),
    })
}

/// Describes one shape. Each nested shape is either written out, or an index into the type's `shapes`.
fn describe(schema: &Schema, shape: &Shape) -> Value {
    match shape {
        Shape::Scalar(scalar) => describe_scalar(*scalar),
        Shape::Text => json!({ "kind": "text" }),
        Shape::Entity => json!({ "kind": "entity" }),
        Shape::Blob(_) | Shape::Foreign => json!({ "kind": "blob" }),
        Shape::Vector { name, scalar, len } => {
            json!({ "kind": "vector", "name": name, "of": describe_scalar(*scalar), "length": len })
        }
        Shape::Option(inner) if schema.can_be_null(*inner) => {
            json!({ "kind": "option", "of": tuple([*inner]) })
        }
        Shape::Option(inner) => json!({ "kind": "option", "of": inner.0 }),
        Shape::Tuple(members) => tuple(members.iter().copied()),
        Shape::Array(element, len) => json!({ "kind": "list", "of": element.0, "length": len }),
        Shape::List(element) => json!({ "kind": "list", "of": element.0 }),
        Shape::Map(key, value) => json!({ "kind": "list", "of": tuple([*key, *value]) }),
        _ if shape.is_duration() => json!({ "kind": "duration" }),
        Shape::Struct { fields, .. } => describe_fields(fields),
        Shape::Enum { variants, .. } => {
            let variants = variants.iter().map(|variant| {
                json!({ "name": variant.name, "of": (!variant.fields.is_empty()).then(|| describe_fields(&variant.fields)) })
            });
            json!({ "kind": "enum", "variants": variants.collect::<Value>() })
        }
    }
}

fn tuple(members: impl IntoIterator<Item = ShapeId>) -> Value {
    json!({ "kind": "tuple", "members": members.into_iter().map(|member| member.0).collect::<Value>() })
}

fn describe_fields(fields: &[Field]) -> Value {
    match FieldStyle::of(fields) {
        FieldStyle::Newtype(inner) => inner.0.into(),
        FieldStyle::Tuple => tuple(fields.iter().map(|field| field.shape)),
        FieldStyle::Named => {
            let fields = fields.iter().map(|field| json!({ "name": field.name, "of": field.shape.0 }));
            json!({ "kind": "struct", "fields": fields.collect::<Value>() })
        }
    }
}

fn describe_scalar(scalar: Scalar) -> Value {
    match scalar {
        Scalar::Bool => json!({ "kind": "bool" }),
        Scalar::Char => json!({ "kind": "char" }),
        Scalar::F32 | Scalar::F64 => json!({ "kind": "real" }),
        _ => {
            let (least, greatest) = scalar.range();
            json!({ "kind": "whole", "least": least.to_string(), "greatest": greatest.to_string() })
        }
    }
}

//! The JSON Schema (draft 2020-12) of scene files, derived from the shapes of the authoring types.

use glam::Vec3;
use kiln_ecs_base::data::{Field, FieldStyle, Scalar, Schema, Shape, ShapeId, Variant};
use kiln_ecs_base::selection::Selection;

use crate::document::VERSION;
use crate::syntax::{AXES, Entry, Kind, Value};
use crate::value::{Authoring, AuthoringIndex, AuthoringTypes};

/// A part of a JSON Schema. Unlike `serde_json`'s tree, it keeps keys in order, which is the order that editors show.
type Rule = Value<'static>;

/// A JSON Schema (draft 2020-12) for scene files that hold the selected authoring types.
pub fn json_schema(selection: &Selection) -> String {
    let types = AuthoringTypes::new(selection);
    let mut builder = Builder::default();
    let names = types.names();
    let components = builder.components(&types, &names);
    let [text, vector, flag] =
        [String::describe, Vec3::describe, bool::describe].map(|describe| builder.of_type(describe));
    let type_names =
        list_of(Value::map([("enum", Value::list(names.iter().map(|(name, _)| Value::text(*name))))]));

    let overridable_keys = [
        ("name", "Shown in messages. Need not be unique.", text.clone()),
        ("position", "Relative to the parent; y is up and +z is forward.", vector.clone()),
        ("rotation", "Degrees about x, y and z, composed as Ry * Rx * Rz.", vector.clone()),
        ("scale", "Along x, y and z.", vector),
        ("active", "If false, this object and its descendants start disabled.", flag.clone()),
        ("static", "If true, this object and its descendants never move.", flag.clone()),
        ("without", "Components from the prefab to leave out.", type_names.clone()),
        ("disabled", "Components that are kept but not baked.", type_names),
        ("components", "Values by the name of their authoring type.", object(components)),
        ("children", "The objects under this one.", list_of(reference(OBJECT))),
    ];
    let object_keys = [
        ("id", "Unique in the file. Keeps identity through renames and moves.", text.clone()),
        ("prefab", "A file whose root this object starts as a copy of.", text.clone()),
        (
            "overrides",
            "Changes inside the prefab, by id or by path of names below its root.",
            map_of(reference(OVERRIDE)),
        ),
    ];
    let override_keys = [("removed", "If true, the object and its descendants are left out.", flag)];
    for (name, doc, own_keys) in [
        (OBJECT, "An object of the scene.", &object_keys[..]),
        (OVERRIDE, "Changes to one object inside a prefab.", &override_keys[..]),
    ] {
        let rule = described(optional_keys(&[&overridable_keys, own_keys].concat()), doc);
        builder.definitions.push(Definition { shape: None, name: name.to_owned(), rule });
    }
    builder.finish(optional_keys(&[
        ("$schema", "Where editors find this schema.", text),
        ("version", "The version of the format.", Value::map([("const", VERSION.encode())])),
        (
            "resources",
            "Values by the name of their authoring type.",
            reference("object/properties/components"),
        ),
        ("objects", "The top-level objects. A prefab has one.", list_of(reference(OBJECT))),
    ]))
}

/// A JSON Schema whose properties are the given components.
#[cfg(feature = "explorer")]
pub(crate) fn components_schema(
    types: &AuthoringTypes,
    components: &[(&'static str, AuthoringIndex)],
) -> String {
    let mut builder = Builder::default();
    let properties = builder.components(types, components);
    builder.finish(Value::map([("properties", properties)]))
}

const OBJECT: &str = "object";
const OVERRIDE: &str = "override";

/// An entry of `$defs`.
struct Definition {
    /// `None` for the definitions of objects and overrides.
    shape: Option<ShapeId>,
    name: String,
    rule: Rule,
}

#[derive(Default)]
struct Builder {
    schema: Schema,
    definitions: Vec<Definition>,
}

impl Builder {
    fn components(&mut self, types: &AuthoringTypes, components: &[(&'static str, AuthoringIndex)]) -> Rule {
        Value::map(components.iter().map(|&(name, index)| (name, self.of_type(types.get(index).describe))))
    }

    fn of_type(&mut self, describe: fn(&mut Schema) -> ShapeId) -> Rule {
        let shape = describe(&mut self.schema);
        self.of_shape(shape)
    }

    fn of_shape(&mut self, id: ShapeId) -> Rule {
        match self.schema[id].clone() {
            Shape::Scalar(scalar) => of_scalar(scalar),
            Shape::Text => match self.schema.doc(id) {
                "" => typed("string"),
                title => with(typed("string"), "title", Value::text(title)),
            },
            Shape::Vector { scalar, len, .. } => of_vector(of_scalar(scalar), len),
            Shape::Option(inner) => any_of(vec![self.of_shape(inner), typed("null")]),
            Shape::Tuple(members) => self.of_tuple(&members),
            Shape::Array(element, len) => with_length(list_of(self.of_shape(element)), len),
            Shape::List(element) => list_of(self.of_shape(element)),
            Shape::Map(_, value) => map_of(self.of_shape(value)),
            // A user's struct may look like `Duration`, so the id decides.
            _ if id == std::time::Duration::describe(&mut self.schema) => {
                let seconds =
                    with(with(typed("number"), "title", Value::text("seconds")), "minimum", Value::number(0));
                any_of(vec![
                    seconds,
                    object(Value::map(["secs", "nanos"].map(|part| (part, of_scalar(Scalar::U64))))),
                ])
            }
            Shape::Struct { name, fields } => self.define(id, &name, &|builder| {
                let rule = builder.of_fields(&fields);
                if FieldStyle::of(&fields) == FieldStyle::Named { or_bare_name(rule, &name) } else { rule }
            }),
            Shape::Enum { name, variants } => self.define(id, &name, &|builder| builder.of_enum(&variants)),
            // Serde does not describe a type, so anything passes.
            Shape::Foreign | Shape::Entity | Shape::Blob(_) => Kind::Map(Vec::new()).into(),
        }
    }

    /// A reference to the definition of `shape`, which is built on first use. A type may hold itself.
    fn define(&mut self, shape: ShapeId, name: &str, build: &dyn Fn(&mut Self) -> Rule) -> Rule {
        if let Some(known) = self.definitions.iter().find(|known| known.shape == Some(shape)) {
            return reference(&known.name);
        }
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while [OBJECT, OVERRIDE].contains(&&*name) || self.definitions.iter().any(|known| known.name == name)
        {
            name.push('_');
        }
        let index = self.definitions.len();
        self.definitions.push(Definition { shape: Some(shape), name, rule: Kind::Null.into() });
        self.definitions[index].rule = described(build(self), self.schema.doc(shape));
        reference(&self.definitions[index].name)
    }

    fn of_tuple(&mut self, members: &[ShapeId]) -> Rule {
        let items = Value::list(members.iter().map(|&member| self.of_shape(member)));
        with_length(with(typed("array"), "prefixItems", items), members.len())
    }

    /// No named field is required, because an override names only the fields that it changes.
    fn of_fields(&mut self, fields: &[Field]) -> Rule {
        match FieldStyle::of(fields) {
            FieldStyle::Newtype(inner) => self.of_shape(inner),
            FieldStyle::Tuple => self.of_tuple(&fields.iter().map(|field| field.shape).collect::<Vec<_>>()),
            FieldStyle::Named => {
                let properties = fields.iter().map(|field| {
                    let rule = described(self.of_shape(field.shape), field.doc);
                    match field.scene_default.and_then(|default| default()?.downcast().ok()) {
                        Some(default) => (field.name.clone(), with(rule, "default", *default)),
                        None => (field.name.clone(), rule),
                    }
                });
                with(object(Value::map(properties)), "type", texts(&["object", "null"]))
            }
        }
    }

    fn of_enum(&mut self, variants: &[Variant]) -> Rule {
        // The usual spellings come first, for editors to offer.
        let mut usual = Vec::new();
        let mut others = Vec::new();
        for Variant { name, doc, fields, .. } in variants {
            let bare = Value::map([("const", Value::text(name.clone()))]);
            let wrapped = object(Value::map([(name.clone(), self.of_fields(fields))]));
            let wrapped = with(wrapped, "required", texts(&[name]));
            let (first, second) = if fields.is_empty() { (bare, wrapped) } else { (wrapped, bare) };
            usual.push(described(first, doc));
            others.extend((FieldStyle::of(fields) == FieldStyle::Named).then_some(second));
            others.extend(matches!(&**name, "None" | "null").then(|| typed("null")));
        }
        usual.append(&mut others);
        any_of(usual)
    }

    /// Prints the whole schema, with `top` as the rule for a file.
    fn finish(self, top: Rule) -> String {
        let top = with(top, "$schema", Value::text("https://json-schema.org/draft/2020-12/schema"));
        let definitions =
            Value::map(self.definitions.into_iter().map(|definition| (definition.name, definition.rule)));
        serde_json::to_string_pretty(&with(top, "$defs", definitions)).expect("every key is text")
    }
}

fn of_scalar(scalar: Scalar) -> Rule {
    match scalar {
        Scalar::Bool => typed("boolean"),
        Scalar::Char => {
            with(with(typed("string"), "minLength", Value::number(1)), "maxLength", Value::number(1))
        }
        Scalar::F32 | Scalar::F64 => typed("number"),
        _ => {
            let (min, max) = scalar.range();
            with(with(typed("integer"), "minimum", Value::number(min)), "maximum", Value::number(max))
        }
    }
}

/// A vector is an array, or an object such as `{"x": 1, "y": 2}`.
fn of_vector(lane: Rule, len: usize) -> Rule {
    let axes = &AXES[..len];
    let by_axis =
        with(object(Value::map(axes.iter().map(|&axis| (axis, lane.clone())))), "required", texts(axes));
    with(with_length(with(by_axis, "items", lane), len), "type", texts(&["array", "object"]))
}

/// A struct's bare name stands for the struct with no field written.
fn or_bare_name(rule: Rule, name: &str) -> Rule {
    let rule = with(with(rule, "type", texts(&["object", "null", "string"])), "if", typed("string"));
    with(rule, "then", Value::map([("enum", texts(&[name, name.trim_start_matches("kiln.")]))]))
}

/// An object from each key's name, description and rule. A key may be `null`, which is the same as leaving it out.
fn optional_keys(keys: &[(&'static str, &'static str, Rule)]) -> Rule {
    let or_null = |rule: &Rule| any_of(vec![rule.clone(), typed("null")]);
    object(Value::map(keys.iter().map(|(name, doc, rule)| (*name, described(or_null(rule), doc)))))
}

/// Sets one keyword of `rule`.
fn with(mut rule: Rule, keyword: &'static str, value: Value<'static>) -> Rule {
    if let Kind::Map(entries) = &mut rule.kind {
        entries.retain(|entry| entry.key != keyword);
        entries.push(Entry::from((keyword, value)));
    }
    rule
}

fn described(rule: Rule, doc: &'static str) -> Rule {
    if doc.is_empty() { rule } else { with(rule, "description", Value::text(doc)) }
}

fn with_length(array: Rule, len: usize) -> Rule {
    with(with(array, "minItems", Value::number(len)), "maxItems", Value::number(len))
}

fn typed(name: &'static str) -> Rule {
    Value::map([("type", Value::text(name))])
}

/// An object with no keys but `properties`.
fn object(properties: Value<'static>) -> Rule {
    with(with(typed("object"), "properties", properties), "additionalProperties", Kind::Bool(false).into())
}

fn map_of(value: Rule) -> Rule {
    with(typed("object"), "additionalProperties", value)
}

fn list_of(item: Rule) -> Rule {
    with(typed("array"), "items", item)
}

fn any_of(choices: Vec<Rule>) -> Rule {
    Value::map([("anyOf", Value::list(choices))])
}

fn reference(name: &str) -> Rule {
    Value::map([("$ref", Value::text(format!("#/$defs/{name}")))])
}

fn texts(texts: &[&str]) -> Value<'static> {
    Value::list(texts.iter().map(|text| Value::text(text.to_string())))
}

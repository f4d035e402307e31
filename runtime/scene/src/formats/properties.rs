//! The classes and properties of Tiled, and the identifiers and fields of LDtk, as components.
//!
//! A property is read as the first of these that fits:
//!
//! 1. a field of the authoring type that the object's class names;
//! 2. a component, by its own name or by the name of its type in the editor;
//! 3. a field whose name differs only in case, since LDtk capitalises;
//! 4. `prefab`;
//! 5. something of another tool's, which is passed over.

use foldhash::HashSet;
use glam::{IVec2, Vec2};
use kiln_ecs_base::data::{Schema, ShapeId};
use kiln_ecs_base::diagnostic::nearest;

use super::expected::Expected;
use super::{near_miss, typed_ron};
use crate::import::{ComponentName, ImportedComponent, ImportedObject, Spot};
use crate::syntax::{Kind, Mark, Value, parse, shortened, to_ron};
use crate::value::AuthoringTypes;

#[derive(Clone, Debug)]
pub(super) struct Property {
    pub(super) name: String,
    /// The name of the property's type in the editor, if the user defined that type.
    pub(super) type_name: Option<String>,
    pub(super) value: PropertyValue,
    pub(super) spot: Spot,
}

/// The value of a property.
#[derive(Clone, Debug)]
pub(super) enum PropertyValue {
    /// The field keeps its default.
    Unset,
    Bool(bool),
    Number(String),
    /// What a person typed: plain text, or RON.
    Typed(String),
    /// Never RON: an object's id, or a path from the imported file.
    Reference(String),
    /// Red, green, blue and alpha, and how the editor wrote them.
    Color([u8; 4], String),
    #[cfg_attr(not(feature = "ldtk"), expect(dead_code))]
    Point {
        cell: IVec2,
        position: Vec2,
    },
    List(Vec<PropertyValue>),
    Members(Vec<Property>),
}

/// Red, green, blue and alpha from `#RRGGBB` or `#AARRGGBB`.
pub(super) fn parse_color(text: &str) -> Option<[u8; 4]> {
    let digits = text.strip_prefix('#').unwrap_or(text);
    let [alpha, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    match digits.len() {
        6 => Some([red, green, blue, u8::MAX]),
        8 => Some([red, green, blue, alpha]),
        _ => None,
    }
}

/// From an editor's pixels, where y is down. It never gives −0.
pub(super) fn y_up(pixels: Vec2) -> Vec2 {
    Vec2::new(pixels.x, 0.0 - pixels.y)
}

fn quoted(text: &str) -> String {
    to_ron(&Value::text(text))
}

fn listed(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

fn field_in_any_case<'s>(expected: Expected<'s>, name: &str) -> Option<&'s str> {
    let exact = expected.field_names().find(|field| *field == name);
    exact.or_else(|| expected.field_names().find(|field| field.eq_ignore_ascii_case(name)))
}

/// A struct's text, and where in it each field starts.
fn record<'p>(
    expected: Expected<'_>,
    fields: impl Iterator<Item = &'p Property>,
) -> (String, Vec<(usize, Spot)>) {
    let mut text = String::from("{");
    let mut starts = Vec::new();
    for property in fields {
        let name = field_in_any_case(expected, &property.name).unwrap_or(&property.name);
        if property.value.keeps_default(expected.field(name)) {
            continue;
        }
        starts.push((text.len(), property.spot.clone()));
        // The line end closes any comment in what was typed.
        text += &format!("{}: {}\n, ", quoted(name), property.value.to_ron(expected.field(name)));
    }
    (text + "}", starts)
}

impl PropertyValue {
    /// A blank property keeps the field's default, unless the field is text or a list: a blank list is Tiled's empty
    /// set of flags.
    fn keeps_default(&self, expected: Expected<'_>) -> bool {
        match self {
            Self::Unset => true,
            Self::Typed(text) => {
                let can_be_empty = expected.is_text() || (expected.is_list() && expected.length().is_none());
                text.trim().is_empty() && !can_be_empty
            }
            _ => false,
        }
    }

    fn to_ron(&self, expected: Expected<'_>) -> String {
        match self {
            Self::Unset => "None".to_owned(),
            Self::Reference(text) => quoted(text),
            Self::Typed(text) | Self::Number(text) | Self::Color(_, text) if expected.is_text() => {
                quoted(text)
            }
            Self::Bool(truth) => truth.to_string(),
            // Tiled writes the flags of an enum as `A,B`.
            Self::Typed(text) if expected.is_list() && !text.contains(['(', '[', '{']) => {
                let items = text.trim().split_terminator(',').enumerate();
                listed(items.map(|(at, item)| Self::Typed(item.trim().to_owned()).to_ron(expected.item(at))))
            }
            Self::Number(text) | Self::Typed(text) => typed_ron(text),
            Self::Color([red, green, blue, _], _) if expected.is_integer() => {
                u32::from_be_bytes([0, *red, *green, *blue]).to_string()
            }
            Self::Color(channels, _) => {
                let full_scale = if expected.item(0).is_integer() { 1.0 } else { 255.0 };
                let channels = channels.iter().take(expected.length().unwrap_or(4));
                listed(channels.map(|&channel| (f32::from(channel) / full_scale).to_string()))
            }
            Self::Point { cell, .. } if expected.is_struct() => format!("(cx: {}, cy: {})", cell.x, cell.y),
            Self::Point { cell, .. } if expected.item(0).is_integer() => format!("({}, {})", cell.x, cell.y),
            Self::Point { position, .. } => {
                let lanes = position.extend(0.0).to_array().into_iter().take(expected.length().unwrap_or(2));
                listed(lanes.map(|lane| lane.to_string()))
            }
            Self::List(items) => {
                listed(items.iter().enumerate().map(|(at, item)| item.to_ron(expected.item(at))))
            }
            Self::Members(members) => record(expected, members.iter()).0,
        }
    }

    /// The text of a whole component, or none if the property says to leave it out.
    fn to_component(&self, expected: Expected<'_>) -> Option<String> {
        match self {
            Self::Unset => None,
            // A tick box switches a marker on.
            Self::Bool(is_ticked) if expected.is_struct() => is_ticked.then(|| "()".to_owned()),
            Self::Typed(text) if parse(text, 0).is_ok_and(|value| matches!(value.kind, Kind::Text(_))) => {
                Some(text.clone())
            }
            _ => Some(self.to_ron(expected)),
        }
    }
}

/// Turns properties into components, for one run of an importer.
pub(super) struct Components<'t> {
    types: &'t AuthoringTypes,
    /// The shapes of the types that have been used so far.
    schema: Schema,
    /// Names that are known to resemble no authoring type. A map repeats a few names thousands of times.
    foreign: HashSet<String>,
}

impl<'t> Components<'t> {
    pub(super) fn new(types: &'t AuthoringTypes) -> Self {
        Self { types, schema: Schema::default(), foreign: HashSet::default() }
    }

    pub(super) fn knows(&self, name: &str) -> bool {
        self.types.knows(name)
    }

    /// The shape of the type called `name`, if there is one.
    fn shape_of(&mut self, name: &str) -> Option<ShapeId> {
        let index = self.types.find(name, Mark::default()).ok()?;
        Some((self.types.get(index).describe)(&mut self.schema))
    }

    fn expected(&self, shape: Option<ShapeId>) -> Expected<'_> {
        shape.map_or(Expected::Unknown, |shape| Expected::new(&self.schema, shape))
    }

    fn ignore(&mut self, what: &str, name: &str, spot: &Spot, object: &mut ImportedObject) {
        if !self.foreign.contains(name) {
            match near_miss(what, name, spot, self.types) {
                Some(warning) => object.problems.push(warning),
                None => drop(self.foreign.insert(name.to_owned())),
            }
        }
    }

    pub(super) fn add_to(
        &mut self,
        object: &mut ImportedObject,
        class: Option<&str>,
        properties: &[Property],
    ) {
        let spot = object.spot.clone();
        if let Some(unknown) = class.filter(|class| !self.knows(class)) {
            self.ignore("class", unknown, &spot, object);
        }
        let class = class.filter(|class| self.knows(class));
        let class_shape = class.and_then(|class| self.shape_of(class));
        let mut fields = Vec::new();
        let mut gives_class_whole = false;
        for property in properties {
            let Property { name, value, spot, .. } = property;
            let by_type = property.type_name.as_ref().filter(|_| matches!(value, PropertyValue::Members(_)));
            let component = [name].into_iter().chain(by_type).find(|name| self.knows(name));
            let component_shape = component.and_then(|component| self.shape_of(component));
            let expected = self.expected(class_shape);
            let field = field_in_any_case(expected, name);
            if field.is_some_and(|field| field == name || component.is_none()) {
                fields.push(property);
            } else if let Some(component) = component {
                gives_class_whole |= class == Some(component);
                if let Some(text) = value.to_component(self.expected(component_shape)) {
                    object.add_component_text(component, text, spot.clone());
                }
            } else if name.eq_ignore_ascii_case("prefab") {
                object.prefab = prefab_path(property, object);
            } else if let Some(field) = nearest(name, expected.field_names()) {
                let warning = spot.warning(format!("the property `{}` is passed over", shortened(name)));
                object.problems.push(warning.with_help(format!("did you mean the field `{field}`?")));
            } else {
                self.ignore("property", name, spot, object);
            }
        }
        if let Some(class) = class.filter(|_| !gives_class_whole || !fields.is_empty()) {
            let (text, fields) = record(self.expected(class_shape), fields.into_iter());
            let name = ComponentName::Written(class.to_owned());
            object.components.push(ImportedComponent { name, text, spot, fields });
        }
    }
}

fn prefab_path(property: &Property, object: &mut ImportedObject) -> Option<String> {
    match &property.value {
        PropertyValue::Unset => None,
        PropertyValue::Typed(path) if path.trim().is_empty() => None,
        PropertyValue::Typed(path) | PropertyValue::Reference(path) => Some(path.trim().to_owned()),
        _ => {
            let error = property.spot.error("`prefab` must be a file or a string");
            object.problems.extend_from_slice(error.diagnostics());
            None
        }
    }
}

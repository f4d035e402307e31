//! The values of Tiled's properties and LDtk's fields: as RON for a component, and as plain text.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use glam::{IVec2, Vec2, Vec4};
use kiln_ecs_base::diagnostic::{Diagnostic, json_text};

use super::expected::Expected;
use super::typed_ron;
use crate::import::{Source, Spot};
use crate::imported::PropertyTexts;
use crate::syntax::{Kind, RelativePoint, Value, parse, shortened, to_ron};

#[derive(Clone, Debug)]
pub(super) struct Property {
    pub(super) name: String,
    /// The name of the property's type in the editor, if the user defined that type.
    pub(super) type_name: Option<String>,
    pub(super) value: PropertyValue,
    pub(super) spot: Spot,
    /// Whether it is only the default that the editor's project gives to a member of a class.
    pub(super) is_default: bool,
}

/// The properties that one thing sets. A class, a tile or a template shares its own with all its objects.
pub(super) type PropertyList = Rc<[Property]>;

/// The value of a property.
#[derive(Clone, Debug)]
#[cfg_attr(not(all(feature = "tiled", feature = "ldtk")), expect(dead_code))]
pub(super) enum PropertyValue {
    /// The field keeps its default.
    Unset,
    Bool(bool),
    Number(String),
    /// What a person typed: plain text, or RON.
    Typed(String),
    /// An enum that is stored as a number, and the names that the number stands for, with commas between them.
    Choice(String, String),
    /// A path from the imported file.
    File(String),
    /// An object's id.
    Object(String),
    /// Red, green, blue and alpha, and how the editor wrote them.
    Color([u8; 4], String),
    Point {
        cell: IVec2,
        /// In the file's own world.
        position: Vec2,
        relative: RelativePoint,
    },
    List(Nested<PropertyValue>),
    Members(Nested<Property>),
}

/// Values within a value. The defaults of classes nest and are shared, so their extent is kept rather than walked.
#[derive(Clone, Debug)]
pub(super) struct Nested<T> {
    pub(super) items: Rc<[T]>,
    bytes: u64,
    levels: u32,
}

impl<T> Nested<T> {
    fn new(items: Vec<T>, extent: impl Fn(&T) -> (u64, u32)) -> Self {
        let (bytes, levels) = (items.iter().map(extent))
            .fold((0_u64, 0), |(sum, most), (bytes, levels)| (sum.saturating_add(bytes), levels.max(most)));
        Self { items: items.into(), bytes, levels: levels + 1 }
    }
}

impl Property {
    pub(super) fn new(name: impl Into<String>, value: PropertyValue, spot: Spot) -> Self {
        Self { name: name.into(), type_name: None, value, spot, is_default: false }
    }

    /// Roughly the memory that it takes when nothing in it is shared.
    pub(super) fn bytes(&self) -> u64 {
        let names = self.name.len() + self.type_name.as_ref().map_or(0, String::len);
        self.value.bytes().saturating_add((size_of::<Self>() + names) as u64)
    }
}

impl PropertyValue {
    pub(super) fn list(items: Vec<Self>) -> Self {
        Self::List(Nested::new(items, |item| {
            (item.bytes().saturating_add(size_of::<Self>() as u64), item.levels())
        }))
    }

    pub(super) fn members(members: Vec<Property>) -> Self {
        Self::Members(Nested::new(members, |member| (member.bytes(), member.value.levels())))
    }

    fn bytes(&self) -> u64 {
        match self {
            Self::List(Nested { bytes, .. }) | Self::Members(Nested { bytes, .. }) => *bytes,
            Self::Number(text) | Self::Typed(text) | Self::File(text) | Self::Object(text) => {
                text.len() as u64
            }
            Self::Choice(number, names) => (number.len() + names.len()) as u64,
            _ => 0,
        }
    }

    pub(super) fn levels(&self) -> u32 {
        match self {
            Self::List(Nested { levels, .. }) | Self::Members(Nested { levels, .. }) => *levels,
            _ => 0,
        }
    }

    /// The value as [`Properties`](crate::imported::Properties) holds it. `imported` is the file that is being imported.
    pub(super) fn to_text(&self, imported: &Source) -> String {
        let as_json = |value: &Self| match value {
            Self::Unset => "null".to_owned(),
            Self::Bool(_) | Self::Number(_) | Self::Point { .. } | Self::List(_) | Self::Members(_) => {
                value.to_text(imported)
            }
            _ => json_text(&value.to_text(imported)),
        };
        match self {
            Self::Unset => String::new(),
            Self::Bool(truth) => truth.to_string(),
            Self::File(path) => imported.path_from_scene(path),
            Self::Number(text) | Self::Typed(text) | Self::Object(text) => text.clone(),
            Self::Choice(_, text) | Self::Color(_, text) => text.clone(),
            Self::Point { cell, .. } => format!("[{}, {}]", cell.x, cell.y),
            Self::List(list) => listed(list.items.iter().map(as_json)),
            Self::Members(members) => {
                let member =
                    |member: &Property| format!("{}: {}", json_text(&member.name), as_json(&member.value));
                format!("{{{}}}", Vec::from_iter(members.items.iter().map(member)).join(", "))
            }
        }
    }
}

/// `None` if there are no properties.
pub(super) fn as_texts<'p>(
    properties: impl IntoIterator<Item = &'p Property>,
    imported: &Source,
) -> Option<Arc<PropertyTexts>> {
    let texts =
        properties.into_iter().map(|property| (property.name.clone(), property.value.to_text(imported)));
    let texts = BTreeMap::from_iter(texts);
    (!texts.is_empty()).then(|| Arc::new(PropertyTexts::new(texts)))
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

/// Each channel from 0 to 1.
pub(super) fn unit_color(channels: [u8; 4]) -> Vec4 {
    Vec4::from_array(channels.map(|channel| f32::from(channel) / 255.0))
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

/// The ids that a file's references name.
#[derive(Default)]
pub(super) struct References {
    pub(super) named: HashSet<String>,
    /// The ones that no object has. The editors leave a reference behind when its target is deleted.
    pub(super) dangling: HashSet<String>,
}

/// Writes properties as the RON that their types expect.
pub(super) struct RonWriter<'w> {
    pub(super) references: &'w mut References,
    pub(super) warnings: &'w mut Vec<Diagnostic>,
    /// Whether the file is a prefab, whose place in the world is not known yet.
    pub(super) is_prefab: bool,
}

impl RonWriter<'_> {
    /// A struct's text, and where in it each field starts.
    pub(super) fn record<'p>(
        &mut self,
        expected: Expected<'_>,
        fields: impl Iterator<Item = &'p Property>,
    ) -> (String, Vec<(usize, Spot)>) {
        let mut text = String::from("{");
        let mut starts = Vec::new();
        for Property { name, value, spot, is_default, .. } in fields {
            let name = expected.field_in_any_case(name).unwrap_or(name);
            let field = expected.field(name);
            if keeps_default(value, field) || *is_default && !field.is_known() {
                continue;
            }
            starts.push((text.len(), spot.clone()));
            // The line end closes any comment in what was typed.
            text += &format!("{}: {}\n, ", quoted(name), self.value(value, field, spot));
        }
        (text + "}", starts)
    }

    /// The text of a whole component, or none if the property says to leave it out.
    pub(super) fn component(&mut self, property: &Property, expected: Expected<'_>) -> Option<String> {
        match &property.value {
            PropertyValue::Unset => None,
            // A tick box switches a marker on.
            PropertyValue::Bool(is_ticked) if expected.is_struct() => is_ticked.then(|| "()".to_owned()),
            PropertyValue::Typed(text)
                if parse(text, 0).is_ok_and(|value| matches!(value.kind, Kind::Text(_))) =>
            {
                Some(text.clone())
            }
            value => Some(self.value(value, expected, &property.spot)),
        }
    }

    /// Whether `value` refers to an object that is gone, which is then reported.
    fn is_dangling(&mut self, value: &PropertyValue, spot: &Spot) -> bool {
        let PropertyValue::Object(id) = value else { return false };
        let is_dangling = self.references.dangling.contains(id);
        if is_dangling {
            let message =
                format!("the reference to \"{}\" is left empty, since that object is gone", shortened(id));
            self.warnings.push(spot.warning(message).with_help("choose another object, or clear it"));
        }
        is_dangling
    }

    fn value(&mut self, value: &PropertyValue, expected: Expected<'_>, spot: &Spot) -> String {
        use PropertyValue::*;
        match value {
            Unset => "None".to_owned(),
            Object(number) | Choice(number, _) if expected.is_integer() => number.clone(),
            Object(_) if expected.is_optional && self.is_dangling(value, spot) => "None".to_owned(),
            Object(id) => {
                self.references.named.insert(id.clone());
                quoted(id)
            }
            File(path) => quoted(path),
            Typed(text) | Number(text) | Choice(_, text) | Color(_, text) if expected.is_text() => {
                quoted(text)
            }
            Bool(truth) => truth.to_string(),
            // Tiled writes the flags of an enum as `A,B`.
            Typed(text) | Choice(_, text) if expected.is_list() && !text.contains(['(', '[', '{']) => {
                let items = text.trim().split_terminator(',').enumerate();
                listed(
                    items.map(|(at, item)| {
                        self.value(&Typed(item.trim().to_owned()), expected.item(at), spot)
                    }),
                )
            }
            Number(text) | Typed(text) | Choice(_, text) => typed_ron(text),
            Color([red, green, blue, _], _) if expected.is_integer() => {
                u32::from_be_bytes([0, *red, *green, *blue]).to_string()
            }
            Color(channels, _) => {
                let full_scale = if expected.item(0).is_integer() { 1.0 } else { 255.0 };
                let channels = channels.iter().take(expected.length().unwrap_or(4));
                listed(channels.map(|&channel| (f32::from(channel) / full_scale).to_string()))
            }
            Point { cell, .. } if expected.is_struct() => format!("(cx: {}, cy: {})", cell.x, cell.y),
            Point { cell, .. } if expected.item(0).is_integer() => format!("({}, {})", cell.x, cell.y),
            Point { relative, .. } if self.is_prefab => relative.to_ron(expected.length().unwrap_or(2)),
            Point { position, .. } => {
                let lanes = position.extend(0.0).to_array().into_iter().take(expected.length().unwrap_or(2));
                listed(lanes.map(|lane| lane.to_string()))
            }
            List(list) => {
                // A list that can hold neither `None` nor gaps closes up.
                let closes_up = expected.length().is_none() && !expected.item(0).is_optional;
                listed(list.items.iter().enumerate().filter_map(|(at, item)| {
                    let is_left_out = closes_up && (matches!(item, Unset) || self.is_dangling(item, spot));
                    (!is_left_out).then(|| self.value(item, expected.item(at), spot))
                }))
            }
            Members(members) => self.record(expected, members.items.iter()).0,
        }
    }
}

/// A blank property keeps the field's default, unless the field is text or a list: a blank list is Tiled's empty set of
/// flags.
fn keeps_default(value: &PropertyValue, expected: Expected<'_>) -> bool {
    match value {
        PropertyValue::Unset => true,
        PropertyValue::Choice(..) if expected.is_integer() => false,
        PropertyValue::Typed(text) | PropertyValue::Choice(_, text) => {
            let can_be_empty = expected.is_text() || (expected.is_list() && expected.length().is_none());
            text.trim().is_empty() && !can_be_empty
        }
        _ => false,
    }
}

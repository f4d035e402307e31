//! Custom properties, and how a layer is shown.

use glam::Vec4;
use kiln_ecs_base::diagnostic::Result;

use super::xml::Element;
use crate::formats::properties::{Property, PropertyValue, parse_color};
use crate::import::ImportedObject;
use crate::imported::Appearance;

fn written(owner: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    owner.all("properties").flat_map(|list| list.all("property"))
}

/// A value with line ends in it is the element's content.
fn value_text(property: Element<'_>) -> String {
    property.text("value").map_or_else(|| property.content(), str::to_owned)
}

pub(super) fn properties(owner: Element<'_>) -> Result<Vec<Property>> {
    let mut properties = Vec::new();
    for property in written(owner) {
        let name = property.text("name").unwrap_or_default();
        let value = match property_value(property)? {
            PropertyValue::Typed(path) if name.eq_ignore_ascii_case("prefab") && !path.trim().is_empty() => {
                PropertyValue::Reference(property.source.path_from_import(path.trim()))
            }
            value => value,
        };
        let type_name = property.text("propertytype").map(str::to_owned);
        properties.push(Property { name: name.to_owned(), type_name, value, spot: property.spot() });
    }
    Ok(properties)
}

/// The names and values of the properties as they are written, with `.` before the members of a class.
pub(super) fn properties_as_text(owner: Element<'_>, prefix: &str, all: &mut impl Extend<(String, String)>) {
    for property in written(owner) {
        let name = format!("{prefix}{}", property.text("name").unwrap_or_default());
        match property.text("type") {
            Some("class") => properties_as_text(property, &format!("{name}."), all),
            _ => all.extend([(name, value_text(property))]),
        }
    }
}

fn property_value(property: Element<'_>) -> Result<PropertyValue> {
    let text = value_text(property);
    Ok(match property.text("type").unwrap_or("string") {
        "class" => PropertyValue::Members(properties(property)?),
        "list" => PropertyValue::List(property.all("item").map(property_value).collect::<Result<_>>()?),
        "bool" => PropertyValue::Bool(property.flag("value")?.unwrap_or(false)),
        "int" | "float" if text.is_empty() => PropertyValue::Number("0".to_owned()),
        "int" | "float" => PropertyValue::Number(text),
        "color" | "file" if text.is_empty() => PropertyValue::Unset,
        "color" => {
            let channels = parse_color(&text).ok_or_else(|| property.mismatch("value", "a colour"))?;
            PropertyValue::Color(channels, text)
        }
        "file" => PropertyValue::Reference(property.source.path_from_import(&text)),
        "object" => match property.integer::<u32>("value")? {
            None | Some(0) => PropertyValue::Unset,
            Some(id) => PropertyValue::Reference(id.to_string()),
        },
        _ => PropertyValue::Typed(text),
    })
}

/// Merges `own` properties into `inherited` ones. The members of a class are inherited one by one.
pub(super) fn overlay(inherited: &mut Vec<Property>, own: Vec<Property>) {
    let count = inherited.len();
    for property in own {
        let Some(old) = inherited[..count].iter_mut().find(|old| old.name == property.name) else {
            inherited.push(property);
            continue;
        };
        match (&mut old.value, property.value) {
            (PropertyValue::Members(old_members), PropertyValue::Members(members)) => {
                overlay(old_members, members)
            }
            (old_value, value) => *old_value = value,
        }
        old.spot = property.spot;
    }
}

/// What `element` does not say comes from `inherited`.
pub(super) fn appearance(element: Element<'_>, inherited: Appearance) -> Result<Appearance> {
    let tint = element.text("tintcolor").map(|text| {
        let channels = parse_color(text).ok_or_else(|| element.mismatch("tintcolor", "a colour"));
        channels.map(|channels| Vec4::from_array(channels.map(|channel| f32::from(channel) / 255.0)))
    });
    Ok(Appearance {
        is_visible: element.flag("visible")?.unwrap_or(inherited.is_visible),
        opacity: element.float("opacity")?.unwrap_or(inherited.opacity),
        tint: tint.transpose()?.unwrap_or(inherited.tint),
        parallax: element.vector("parallaxx", "parallaxy", 1.0)?,
    })
}

pub(super) fn attach_appearance(object: &mut ImportedObject, appearance: Appearance) {
    if appearance != Appearance::default() {
        object.attach(appearance);
    }
}

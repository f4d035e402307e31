//! Custom properties with the project's types, and how a layer is shown.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;

use super::element::{Element, whole};
use crate::formats::properties::{Property, PropertyList, PropertyValue, as_texts, unit_color};
use crate::import::Import;
use crate::imported::{Appearance, BlendMode, Properties};

/// Bounds the recursion through classes whose members are classes.
pub(super) const MAX_CLASS_DEPTH: u32 = 64;
/// Text in a tileset is kept, and printed for the tileset's fingerprint into a string that grows by doubling.
pub(super) const COPIES_IN_TILESET: u64 = 4;

pub(super) struct EnumType {
    pub(super) values: Vec<String>,
    /// Whether a number has a bit for each value, rather than being the place of one.
    pub(super) is_flags: bool,
}

impl EnumType {
    /// The names that `number` stands for, with commas between them.
    fn names(&self, number: u32) -> Option<String> {
        if !self.is_flags {
            return self.values.get(number as usize).cloned();
        }
        let bits = (0..u32::BITS as usize).filter(|bit| number >> bit & 1 == 1);
        Some(bits.map(|bit| self.values.get(bit).map(String::as_str)).collect::<Option<Vec<_>>>()?.join(","))
    }
}

pub(super) struct ClassType {
    pub(super) defaults: PropertyList,
    /// The type of each member, and the name of that type if the user defined it. JSON does not repeat them in a value.
    pub(super) member_types: HashMap<String, (String, Option<String>)>,
}

/// The enums and classes of the project.
#[derive(Default)]
pub(super) struct PropertyTypes {
    pub(super) enums: HashMap<String, EnumType>,
    pub(super) classes: HashMap<String, ClassType>,
    none: PropertyList,
}

impl PropertyTypes {
    /// Tiled does not write a member that has its default.
    pub(super) fn defaults_of(&self, class: Option<&str>) -> &PropertyList {
        class.and_then(|class| self.classes.get(class)).map_or(&self.none, |class| &class.defaults)
    }

    /// The properties that `owner` itself sets.
    pub(super) fn properties(&self, owner: Element<'_>, import: &Import<'_>) -> Result<PropertyList> {
        let list = self.read_all(owner, None, import)?;
        Ok(if list.is_empty() { self.none.clone() } else { list.into() })
    }

    fn read_all(
        &self,
        owner: Element<'_>,
        class: Option<&ClassType>,
        import: &Import<'_>,
    ) -> Result<Vec<Property>> {
        let written = owner.all("properties").flat_map(|list| list.all("property"));
        written.map(|property| self.read(property, class, import)).collect()
    }

    /// Reads a property, an item of a list, or a member of `class`.
    pub(super) fn read(
        &self,
        written: Element<'_>,
        class: Option<&ClassType>,
        import: &Import<'_>,
    ) -> Result<Property> {
        let name = written.text("name").unwrap_or_default();
        let declared =
            class.and_then(|class| class.member_types.get(name)).filter(|_| written.text("type").is_none());
        let kind = written.text("type").or(declared.map(|(kind, _)| &**kind)).or(written.text("jsontype"));
        let type_name = written.text("propertytype").or_else(|| declared?.1.as_deref());
        let value = match self.value(written, kind.unwrap_or("string"), type_name, import)? {
            PropertyValue::Typed(path) if name.eq_ignore_ascii_case("prefab") && !path.trim().is_empty() => {
                PropertyValue::File(written.source.path_from_import(path.trim()))
            }
            value => value,
        };
        if value.levels() > MAX_CLASS_DEPTH {
            return Err(written.error(too_nested()));
        }
        let property = Property {
            type_name: type_name.map(str::to_owned),
            ..Property::new(name, value, written.spot())
        };
        import.reserve(property.bytes(), &property.spot)?;
        Ok(property)
    }

    fn value(
        &self,
        written: Element<'_>,
        kind: &str,
        type_name: Option<&str>,
        import: &Import<'_>,
    ) -> Result<PropertyValue> {
        // A value with line ends in it is the element's content.
        let text = written.text("value").unwrap_or(written.content()).to_owned();
        Ok(match kind {
            "class" => {
                let own =
                    self.read_all(written, type_name.and_then(|name| self.classes.get(name)), import)?;
                let is_set = HashSet::from_iter(own.iter().map(|member| &member.name));
                let defaults =
                    self.defaults_of(type_name).iter().filter(|member| !is_set.contains(&member.name));
                let mut members = Vec::from_iter(defaults.cloned());
                members.extend(own);
                PropertyValue::members(members)
            }
            "list" => {
                let items = written.all("item").map(|item| Ok(self.read(item, None, import)?.value));
                PropertyValue::list(items.collect::<Result<_>>()?)
            }
            "bool" => PropertyValue::Bool(written.flag("value")?.unwrap_or(false)),
            "int" | "float" => {
                let number = if text.is_empty() { "0".to_owned() } else { text };
                let names = type_name.and_then(|name| self.enums.get(name)?.names(whole(&number)?));
                match names {
                    Some(names) => PropertyValue::Choice(number, names),
                    None => PropertyValue::Number(number),
                }
            }
            "color" => written
                .color("value")?
                .map_or(PropertyValue::Unset, |color| PropertyValue::Color(color, text)),
            "file" if text.is_empty() => PropertyValue::Unset,
            "file" => PropertyValue::File(written.source.path_from_import(&text)),
            "object" => match written.integer::<u32>("value")? {
                None | Some(0) => PropertyValue::Unset,
                Some(id) => PropertyValue::Object(id.to_string()),
            },
            _ => PropertyValue::Typed(text),
        })
    }

    /// A class with its defaults, and `lists` over those, for what does not become an object.
    pub(super) fn as_text(
        &self,
        class: Option<Arc<str>>,
        lists: &[&PropertyList],
        owner: Element<'_>,
        import: &Import<'_>,
    ) -> Result<Properties> {
        let all = [self.defaults_of(class.as_deref())]
            .into_iter()
            .chain(lists.iter().copied())
            .flat_map(|list| &**list);
        import.reserve(all.clone().map(Property::bytes).fold(0, u64::saturating_add), &owner.spot())?;
        Ok(Properties { layers: Vec::from_iter(as_texts(all, &import.source())), class, tags: Vec::new() })
    }
}

pub(super) fn too_nested() -> String {
    format!("classes are nested deeper than the limit of {MAX_CLASS_DEPTH} levels")
}

/// Adds each property as text, and each member of a class under `name.member`.
pub(super) fn flatten<'p>(
    properties: impl IntoIterator<Item = &'p Property>,
    prefix: &str,
    import: &Import<'_>,
    all: &mut BTreeMap<String, String>,
) -> Result<()> {
    for Property { name, value, spot, .. } in properties {
        // Each member repeats the names above it.
        import.reserve(prefix.len() as u64 * COPIES_IN_TILESET, spot)?;
        match value {
            PropertyValue::Members(members) => {
                flatten(&*members.items, &format!("{prefix}{name}."), import, all)?
            }
            value => drop(all.insert(format!("{prefix}{name}"), value.to_text(&import.source()))),
        }
    }
    Ok(())
}

/// What `element` does not say comes from `inherited`.
pub(super) fn appearance(element: Element<'_>, inherited: Appearance) -> Result<Appearance> {
    use BlendMode::*;
    let modes = [
        ("normal", Normal),
        ("add", Add),
        ("multiply", Multiply),
        ("screen", Screen),
        ("overlay", Overlay),
        ("darken", Darken),
        ("lighten", Lighten),
        ("color-dodge", ColorDodge),
        ("color-burn", ColorBurn),
        ("hard-light", HardLight),
        ("soft-light", SoftLight),
        ("difference", Difference),
        ("exclusion", Exclusion),
    ];
    Ok(Appearance {
        is_visible: element.flag("visible")?.unwrap_or(inherited.is_visible),
        opacity: element.float("opacity")?.unwrap_or(inherited.opacity),
        tint: element.color("tintcolor")?.map_or(inherited.tint, unit_color),
        parallax: element.vector("parallaxx", "parallaxy", 1.0)?,
        blend: element.choice("mode", &modes)?,
        ..inherited
    })
}

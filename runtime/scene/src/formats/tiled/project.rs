//! The `.tiled-project` above a map, which holds its enums and the defaults of its classes.

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;

use super::element::Element;
use super::json;
use super::settings::{ClassType, EnumType, MAX_CLASS_DEPTH, PropertyTypes, too_nested};
use crate::formats::json::{Json, Origin};
use crate::formats::properties::Property;
use crate::import::{Import, Source};

/// Without a project there are no types.
pub(super) fn read(import: &mut Import<'_>) -> Result<PropertyTypes> {
    let Some(source) = import.open_above("tiled-project")? else { return Ok(PropertyTypes::default()) };
    let origin = Origin { source: &source, is_text: true };
    let value = origin.parse(source.text()?, import)?;
    let project = Json::new(&value, origin);
    if let Some(path) = project.get("objectTypesFile").filter(|path| path.value.as_text() != Some("")) {
        let warning = path.spot().warning("the defaults in the object types file are passed over");
        import.report(
            warning.with_help("save the project with Tiled 1.9 or later, which turns them into classes"),
        );
    }
    let mut reader =
        Classes { types: PropertyTypes::default(), unread: HashMap::default(), source: &source, import };
    let mut names = Vec::new();
    for written in project.list("propertyTypes")? {
        let name = written.require("name")?.text()?;
        if written.optional::<String>("type")?.as_deref() == Some("class") {
            reader.unread.insert(name, written);
            names.push(name);
        } else {
            let values = written.optional("values")?.unwrap_or_default();
            let is_flags = written.optional("valuesAsFlags")?.unwrap_or(false);
            reader.types.enums.insert(name.to_owned(), EnumType { values, is_flags });
        }
    }
    names.into_iter().try_for_each(|name| reader.read(name, 0))?;
    Ok(reader.types)
}

struct Classes<'v, 's> {
    types: PropertyTypes,
    unread: HashMap<&'v str, Json<'v>>,
    source: &'v Source,
    import: &'v Import<'s>,
}

impl Classes<'_, '_> {
    /// Reads a class after the classes of its members, whose defaults become part of its own.
    fn read(&mut self, name: &str, depth: u32) -> Result<()> {
        let Some(class) = self.unread.remove(name) else { return Ok(()) };
        if depth > MAX_CLASS_DEPTH {
            return Err(class.fault(too_nested()));
        }
        let node = class.get("members").map(|members| json::properties(members, None)).transpose()?;
        let node = node.unwrap_or_default();
        let mut defaults = Vec::new();
        let mut member_types = HashMap::default();
        for member in (Element { node: &node, source: self.source }).children() {
            member.text("propertytype").map_or(Ok(()), |inner| self.read(inner, depth + 1))?;
            let default = Property { is_default: true, ..self.types.read(member, None, self.import)? };
            let kind = member.text("type").unwrap_or("string").to_owned();
            member_types.insert(default.name.clone(), (kind, default.type_name.clone()));
            defaults.push(default);
        }
        self.types.classes.insert(name.to_owned(), ClassType { defaults: defaults.into(), member_types });
        Ok(())
    }
}

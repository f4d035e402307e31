//! The `.tiled-project` above a map, which holds its enums and the defaults of its classes.

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;

use super::element::{Element, Node};
use super::settings::{ClassType, EnumType, MAX_CLASS_DEPTH, PropertyTypes, too_nested};
use super::{json, xml};
use crate::formats::json::{Json, Origin};
use crate::formats::properties::Property;
use crate::import::{Import, Source};

/// Without a project there are no types.
pub(super) fn read(import: &mut Import<'_>) -> Result<PropertyTypes> {
    let Some(source) = import.open_above("tiled-project")? else { return Ok(PropertyTypes::default()) };
    let origin = Origin::new(&source, true);
    let value = origin.parse(source.text()?, import)?;
    let project = Json::new(&value, &origin);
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
    let mut types = reader.types;
    // Tiled writes this path whether or not there is such a file.
    if let Some(path) = project.get("objectTypesFile").filter(|path| path.value.as_text() != Some(""))
        && let Ok(file) = import.open(path.text()?, &path.spot())
    {
        read_object_types(&file, &mut types, import)?;
    }
    Ok(types)
}

/// Before 1.9, the classes of objects were in a file of their own, in XML or JSON.
fn read_object_types(source: &Source, types: &mut PropertyTypes, import: &Import<'_>) -> Result<()> {
    let mut add = |name: &str, members: &Node<'_>| {
        let class = class_of(Element { node: members, source }, types, import)?;
        types.classes.entry(name.to_owned()).or_insert(class);
        Ok(())
    };
    if source.text()?.trim_start().starts_with('<') {
        let document = xml::parse(source, import)?;
        return xml::node(document.root_element()).children.into_iter().try_for_each(|mut class| {
            let attributes = class.children.iter_mut().flat_map(|member| &mut member.attributes);
            attributes
                .filter(|attribute| attribute.name == "default")
                .for_each(|default| default.name = "value");
            add(Element { node: &class, source }.text("name").unwrap_or_default(), &class)
        });
    }
    let origin = Origin::new(source, true);
    let value = origin.parse(source.text()?, import)?;
    let mut classes = Json::new(&value, &origin).items()?;
    classes.try_for_each(|class| add(class.require("name")?.text()?, &members_of(class, "properties")?))
}

fn members_of<'x>(class: Json<'x>, key: &str) -> Result<Node<'x>> {
    class.get(key).map_or(Ok(Node::default()), |members| json::properties(members, None))
}

fn class_of(members: Element<'_>, types: &PropertyTypes, import: &Import<'_>) -> Result<ClassType> {
    let mut defaults = Vec::new();
    let mut member_types = HashMap::default();
    for member in members.children() {
        let default = Property { is_default: true, ..types.read(member, None, import)? };
        let kind = member.text("type").unwrap_or("string").to_owned();
        member_types.insert(default.name.clone(), (kind, default.type_name.clone()));
        defaults.push(default);
    }
    Ok(ClassType { defaults: defaults.into(), member_types })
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
        let members = Element { node: &members_of(class, "members")?, source: self.source };
        for inner in members.children().filter_map(|member| member.text("propertytype")) {
            self.read(inner, depth + 1)?;
        }
        let class = class_of(members, &self.types, self.import)?;
        self.types.classes.insert(name.to_owned(), class);
        Ok(())
    }
}

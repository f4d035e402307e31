//! The classes and properties of Tiled, and the identifiers and fields of LDtk, as components.
//!
//! A property is read as the first of these that fits:
//!
//! 1. a field of the authoring type that the object's class names;
//! 2. a component, by its own name or by the name of its type in the editor;
//! 3. a field whose name differs only in case, since LDtk capitalises;
//! 4. `prefab`;
//! 5. text in the object's [`Properties`].

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::data::{Schema, ShapeId};
use kiln_ecs_base::diagnostic::Result;

use super::expected::Expected;
use super::properties::{Property, PropertyList, PropertyValue, References, RonWriter, as_texts};
use super::{near_miss, slip_for};
use crate::handles::FileId;
use crate::import::{ComponentName, Import, ImportedComponent, ImportedObject, Source, Spot};
use crate::imported::{Appearance, HasProperties, Properties, PropertyTexts};
use crate::syntax::{Mark, shortened};
use crate::value::AuthoringTypes;

/// Calls `read` for the objects of a file. Only then is it known which references dangle, so if any does, it is called
/// once more.
pub(super) fn read_objects<'s>(
    import: &mut Import<'s>,
    read: impl Fn(&mut Import<'s>, &mut Components<'s>) -> Result<ImportedObject>,
) -> Result<ImportedObject> {
    let mut first = Components::new(import);
    let root = read(import, &mut first)?;
    let mut dangling = first.references.named;
    dangling.retain(|id| !first.ids.contains_key(id));
    if dangling.is_empty() {
        return Ok(root);
    }
    drop(root);
    import.take_back_charges();
    let mut second = Components::new(import);
    second.references.dangling = dangling;
    read(import, &mut second)
}

pub(super) fn attach_appearance(object: &mut ImportedObject, appearance: Appearance) {
    if appearance != Appearance::default() {
        object.attach(appearance);
    }
}

/// What the editor says about one object.
#[derive(Default)]
pub(super) struct Written<'w> {
    /// The name that may be an authoring type's.
    pub(super) type_name: Option<&'w str>,
    /// Its Tiled class.
    pub(super) class: Option<&'w Arc<str>>,
    pub(super) tags: Vec<String>,
    /// Later lists override earlier ones, a whole property at a time.
    pub(super) lists: &'w [&'w PropertyList],
}

enum Role {
    /// With the field's own name.
    Field(String),
    Component(String),
    Prefab,
}

impl Role {
    /// The name by which a later property replaces `property`.
    fn name<'r>(&'r self, property: &'r Property) -> &'r str {
        if let Self::Field(field) = self { field } else { &property.name }
    }
}

/// One list of properties, sorted out for one class.
struct Sorted {
    list: PropertyList,
    /// The properties that are used, by their place in the list.
    roles: Vec<(usize, Role)>,
    others: Option<Arc<PropertyTexts>>,
}

/// Turns properties into components, for one run of an importer.
pub(super) struct Components<'t> {
    types: &'t AuthoringTypes,
    imported: Source,
    /// The shapes of the types that have been used so far.
    schema: Schema,
    /// Names that are known to resemble no authoring type. A map repeats a few names thousands of times.
    foreign: HashSet<String>,
    /// The shared lists, by address. An object then costs only what it uses of them.
    sorted: HashMap<(*const Property, Option<ShapeId>), Rc<Sorted>>,
    /// How many objects have had each of the editor's ids.
    ids: HashMap<String, u32>,
    references: References,
}

impl<'t> Components<'t> {
    fn new(import: &Import<'t>) -> Self {
        Self {
            types: import.types,
            imported: import.source(),
            schema: Schema::default(),
            foreign: HashSet::default(),
            sorted: HashMap::default(),
            ids: HashMap::default(),
            references: References::default(),
        }
    }

    #[cfg(feature = "ldtk")]
    pub(super) fn knows(&self, name: &str) -> bool {
        self.types.knows(name)
    }

    /// The `id` of the next object that the editor calls `id`. Merging and pasting leave repeats, which the editors
    /// accept. A reference means the first, and the later ones are numbered.
    pub(super) fn unique_id(&mut self, id: String) -> String {
        let count = self.ids.entry(id.clone()).or_default();
        *count += 1;
        if *count == 1 { id } else { format!("{id}#{count}") }
    }

    /// The shape of the type called `name`, if there is one.
    fn shape_of(&mut self, name: &str) -> Option<ShapeId> {
        let index = self.types.find(name, Mark::default()).ok()?;
        Some((self.types.get(index).describe)(&mut self.schema))
    }

    fn warn_if_slip(&mut self, what: &str, name: &str, spot: &Spot, object: &mut ImportedObject) {
        if !self.foreign.contains(name) {
            match near_miss(what, name, spot, self.types) {
                Some(warning) => object.problems.push(warning),
                None => drop(self.foreign.insert(name.to_owned())),
            }
        }
    }

    /// Warnings go to `object`, which is the first to have this list.
    fn sort(
        &mut self,
        list: &PropertyList,
        class: Option<ShapeId>,
        object: &mut ImportedObject,
    ) -> Rc<Sorted> {
        if let Some(known) = self.sorted.get(&(list.as_ptr(), class)) {
            return known.clone();
        }
        let is_shared = Rc::strong_count(list) > 1;
        let mut roles = Vec::new();
        let mut others = Vec::new();
        for (at, property) in list.iter().enumerate() {
            let Property { name, value, spot, .. } = property;
            let by_type = property.type_name.as_ref().filter(|_| matches!(value, PropertyValue::Members(_)));
            let component = [name].into_iter().chain(by_type).find(|name| self.types.knows(name));
            let expected = expected(&self.schema, class);
            let field = expected.field_in_any_case(name).filter(|field| field == name || component.is_none());
            if let Some(field) = field {
                roles.push((at, Role::Field(field.to_owned())));
            } else if let Some(component) = component {
                roles.push((at, Role::Component(component.clone())));
            } else if name.eq_ignore_ascii_case("prefab") {
                roles.push((at, Role::Prefab));
            } else if let Some(field) = slip_for(name, expected.field_names()) {
                let warning = spot.warning(format!("the property `{}` is passed over", shortened(name)));
                object.problems.push(warning.with_help(format!("did you mean the field `{field}`?")));
            } else {
                self.warn_if_slip("property", name, spot, object);
                others.push(property);
            }
        }
        // Only the last of a name counts, and every object that shares the list would walk the others.
        let mut names = HashSet::default();
        roles.reverse();
        roles.retain(|(at, role)| names.insert(role.name(&list[*at]).to_owned()));
        roles.reverse();
        let sorted = Rc::new(Sorted { list: list.clone(), roles, others: as_texts(others, &self.imported) });
        if is_shared {
            self.sorted.insert((list.as_ptr(), class), sorted.clone());
        }
        sorted
    }

    pub(super) fn add_to(&mut self, object: &mut ImportedObject, written: Written<'_>) {
        let spot = object.spot.clone();
        let class = written.type_name.filter(|class| self.types.knows(class));
        if let (Some(unknown), None) = (written.type_name, class) {
            self.warn_if_slip("class", unknown, &spot, object);
        }
        let class_shape = class.and_then(|class| self.shape_of(class));
        let lists = written.lists.iter().filter(|list| !list.is_empty());
        let sorted: Vec<_> = lists.map(|list| self.sort(list, class_shape, object)).collect();
        let mut fields = Vec::new();
        let mut gives_class_whole = false;
        for (property, role) in overlaid(&sorted) {
            match role {
                Role::Field(_) => fields.push(property),
                Role::Prefab => object.prefab = prefab_path(property, object),
                Role::Component(component) => {
                    gives_class_whole |= class == Some(component);
                    let shape = self.shape_of(component);
                    let (mut writer, schema) = self.writer(object);
                    if let Some(text) = writer.component(property, expected(schema, shape)) {
                        object.add_component_text(component, text, property.spot.clone());
                    }
                }
            }
        }
        if let Some(class) =
            class.filter(|_| !gives_class_whole || fields.iter().any(|field| !field.is_default))
        {
            let (mut writer, schema) = self.writer(object);
            let (text, fields) = writer.record(expected(schema, class_shape), fields.into_iter());
            let name = ComponentName::Written(class.to_owned());
            object.components.push(ImportedComponent { name, text, spot, fields });
        }
        let others = Properties {
            class: written.class.filter(|_| class.is_none()).cloned(),
            tags: written.tags,
            layers: sorted.iter().filter_map(|sorted| sorted.others.clone()).collect(),
        };
        if others != Properties::default() {
            object.attach_with_marker(others, &HasProperties);
        }
    }

    fn writer<'w>(&'w mut self, object: &'w mut ImportedObject) -> (RonWriter<'w>, &'w Schema) {
        let is_prefab = self.imported.file() != FileId::SCENE;
        (
            RonWriter { references: &mut self.references, warnings: &mut object.problems, is_prefab },
            &self.schema,
        )
    }
}

fn expected(schema: &Schema, shape: Option<ShapeId>) -> Expected<'_> {
    shape.map(|shape| Expected::new(schema, shape)).unwrap_or_default()
}

/// The properties in use, without those that a later one replaces.
fn overlaid(sorted: &[Rc<Sorted>]) -> Vec<(&Property, &Role)> {
    let all =
        sorted.iter().flat_map(|sorted| sorted.roles.iter().map(|(at, role)| (&sorted.list[*at], role)));
    let mut seen = HashSet::default();
    let mut kept: Vec<_> = all.rev().filter(|(property, role)| seen.insert(role.name(property))).collect();
    kept.reverse();
    kept
}

fn prefab_path(property: &Property, object: &mut ImportedObject) -> Option<String> {
    match &property.value {
        PropertyValue::Unset => None,
        PropertyValue::Typed(path) if path.trim().is_empty() => None,
        PropertyValue::Typed(path) | PropertyValue::File(path) => Some(path.trim().to_owned()),
        _ => {
            let error = property.spot.error("`prefab` must be a file or a string");
            object.problems.extend_from_slice(error.diagnostics());
            None
        }
    }
}

//! What an `<object>` says of itself, over what its template says.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use glam::Vec2;
use kiln_ecs_base::diagnostic::Result;

use super::element::Element;
use super::file::with_root;
use super::outline::Outline;
use super::settings::{PropertyTypes, appearance};
use crate::formats::properties::PropertyList;
use crate::import::Import;
use crate::imported::Appearance;

/// All that an `<object>` can inherit from a template. Cloning it copies only pointers.
#[derive(Clone, Default)]
pub(super) struct ObjectValues {
    pub(super) name: Option<Arc<str>>,
    pub(super) class: Option<Arc<str>>,
    pub(super) size: Vec2,
    /// The rotation, clockwise.
    pub(super) degrees: f32,
    pub(super) outline: Option<Rc<Outline>>,
    pub(super) appearance: Appearance,
    /// The global id of its template's tile, among the template's own tilesets.
    pub(super) inherited_tile: u32,
    pub(super) inherited_properties: PropertyList,
    pub(super) own_properties: PropertyList,
}

/// The templates read so far, by their path from the map, and the project's types that they are read with.
pub(super) struct Templates {
    pub(super) types: PropertyTypes,
    known: HashMap<String, ObjectValues>,
    blank: ObjectValues,
}

impl Templates {
    pub(super) fn new(types: PropertyTypes) -> Self {
        Self { types, known: HashMap::default(), blank: ObjectValues::default() }
    }

    pub(super) fn values_of(&mut self, object: Element<'_>, import: &mut Import<'_>) -> Result<ObjectValues> {
        let Some(path) = object.text("template") else {
            return self.overlay(self.blank.clone(), object, import);
        };
        let key = object.source.path_from_import(path);
        if !self.known.contains_key(&key) {
            let source = import.open(path, &object.spot_of("template"))?;
            let values = with_root(&source, "template", import, |template, import| {
                let object = template
                    .child("object")
                    .ok_or_else(|| template.error("the template has no `<object>`"))?;
                let values = self.overlay(self.blank.clone(), object, import)?;
                let inherited_tile = object.integer("gid")?.unwrap_or(0);
                Ok(ObjectValues {
                    inherited_tile,
                    inherited_properties: values.own_properties.clone(),
                    ..values
                })
            })?;
            self.known.insert(key.clone(), values);
        }
        self.overlay(self.known[&key].clone(), object, import)
    }

    fn overlay(
        &self,
        inherited: ObjectValues,
        object: Element<'_>,
        import: &Import<'_>,
    ) -> Result<ObjectValues> {
        let size = object.vector("width", "height", 0.0)?;
        // Tiled takes a size without area for one that is left to the template.
        let inherits_size = size.min_element() <= 0.0 && inherited.size != Vec2::ZERO;
        Ok(ObjectValues {
            name: object.text("name").map(Arc::from).or(inherited.name),
            class: object.class().map(Arc::from).or(inherited.class),
            size: if inherits_size { inherited.size } else { size },
            degrees: object.float("rotation")?.unwrap_or(inherited.degrees),
            outline: Outline::of(object)?.map(Rc::new).or(inherited.outline),
            appearance: appearance(object, inherited.appearance)?,
            own_properties: self.types.properties(object, import)?,
            ..inherited
        })
    }
}

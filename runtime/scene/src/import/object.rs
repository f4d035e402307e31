//! What an importer makes.

use std::any::{Any, TypeId};
use std::fmt::Debug;
use std::sync::Arc;

use glam::{Quat, Vec3};
use kiln_ecs_base::diagnostic::Diagnostic;

use super::source::Spot;
use crate::imported::Imported;
use crate::syntax::to_ron;
use crate::value::Authoring;

/// An object, with the keys that it would have in a scene file. What is `None` comes from its prefab, or the default.
///
/// The object that an importer returns stands for the whole file:
///
/// - In a scene, its children are the top-level objects. If it has a prefab, components or attachments, it is one more
///   object after them.
/// - In a prefab, it is the root. But if it has no `id` and only one child, that child is the root, and also gets
///   the returned object's components, unless it has its own of the same type.
#[derive(Clone, Debug)]
pub struct ImportedObject {
    /// Shown in messages. Without an `id`, identity goes by it.
    pub name: Option<String>,
    /// Unique in the file, and the same from save to save: the editor's own id, if it has one.
    pub id: Option<String>,
    /// Relative to the parent.
    pub position: Option<Vec3>,
    /// Relative to the parent.
    pub rotation: Option<Quat>,
    /// Along each axis.
    pub scale: Option<Vec3>,
    /// If false, it and its descendants start disabled.
    pub is_active: Option<bool>,
    /// If true, it and its descendants never move.
    pub is_static: Option<bool>,
    /// The path of a prefab to start as a copy of, from the imported file.
    pub prefab: Option<String>,
    /// The objects under it.
    pub children: Vec<ImportedObject>,
    pub(crate) spot: Spot,
    pub(crate) components: Vec<ImportedComponent>,
    pub(crate) attachments: Imported,
    /// Problems, which are reported with the object's path of names.
    pub(crate) problems: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub(crate) struct ImportedComponent {
    pub(crate) name: ComponentName,
    pub(crate) text: String,
    pub(crate) spot: Spot,
    /// For each field that was written in a place of its own: its offset in `text`, and that place. In order of
    /// offset.
    pub(crate) fields: Vec<(usize, Spot)>,
}

impl ImportedComponent {
    pub(crate) fn new(name: ComponentName, text: String, spot: Spot) -> Self {
        Self { name, text, spot, fields: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ComponentName {
    Written(String),
    OfType(TypeId),
}

impl ImportedObject {
    /// An empty object. Errors about the object, including its bakers' errors, will point at `spot`.
    pub fn new(spot: Spot) -> Self {
        Self {
            name: None,
            id: None,
            position: None,
            rotation: None,
            scale: None,
            is_active: None,
            is_static: None,
            prefab: None,
            children: Vec::new(),
            spot,
            components: Vec::new(),
            attachments: Imported::default(),
            problems: Vec::new(),
        }
    }

    /// Adds a component, unless the program's `Selection` leaves its type out.
    pub fn add_component<T: Authoring>(&mut self, value: &T) {
        let name = ComponentName::OfType(TypeId::of::<T>());
        self.components.push(ImportedComponent::new(name, to_ron(&value.encode()), self.spot.clone()));
    }

    /// Adds a component by the name of its type, from RON or JSON. A mistake in either is reported at `spot`.
    pub fn add_component_text(&mut self, name: &str, text: impl Into<String>, spot: Spot) {
        let name = ComponentName::Written(name.to_owned());
        self.components.push(ImportedComponent::new(name, text.into(), spot));
    }

    /// Attaches data that is too large or too rich to be a component, in the place of any earlier `T`. A baker reads it
    /// with `Baker::imported`, and runs again when it is no longer equal.
    pub fn attach<T: Any + Debug + PartialEq + Send + Sync>(&mut self, data: T) {
        self.attach_shared(Arc::new(data));
    }

    /// As [`attach`](Self::attach), for data that many objects have in common. A baker asks for the `T`.
    pub fn attach_shared<T: Any + Debug + PartialEq + Send + Sync>(&mut self, data: Arc<T>) {
        self.attachments.insert(data);
    }

    /// What it is charged, without its children and its attachments.
    #[cfg(any(feature = "gltf", feature = "tiled", feature = "ldtk"))]
    pub(crate) fn cost(&self) -> u64 {
        use crate::budget::cost;
        let texts = self.components.iter().map(|component| component.text.len());
        let labels = [&self.name, &self.id, &self.prefab].into_iter().flatten().map(String::len);
        let parts = self.components.len() + self.problems.len();
        cost::OBJECT
            + parts as u64 * cost::COMPONENT
            + texts.chain(labels).sum::<usize>() as u64 * cost::VALUE_BYTE
    }

    /// Attaches `data`, and adds the marker component that makes bakers run for it.
    #[cfg(any(feature = "gltf", feature = "tiled", feature = "ldtk"))]
    pub(crate) fn attach_with_marker(
        &mut self,
        data: impl Any + Debug + PartialEq + Send + Sync,
        marker: &impl Authoring,
    ) {
        self.attach(data);
        self.add_component(marker);
    }
}

//! The scene as bakers see it: prefabs expanded, overrides merged and components decoded.
//!
//! An object keeps its handle for as long as its guid lasts, and every update notes what really changed.
//!
//! An object is made from *layers*: the overrides that `descent` carries down to it, its own node, the root of its
//! prefab, and the root of that prefab's prefab. Each key comes from the first layer that has it. An update
//! (`update`) has three steps:
//!
//! 1. `expand` makes objects of the nodes that the document's log names, and of the instances of changed prefabs.
//! 2. `components` decodes their components. `names` finds the objects that fields refer to, and `links` remembers
//!    every name and file that was used, so that a change to one has its users decoded again.
//! 3. A prefab that a field names is expanded as a *template*, and decoded in turn.
//!
//! Between updates, baking adds the objects of `placed`.

mod components;
mod descent;
mod expand;
mod links;
mod names;
mod placed;
mod record;
#[cfg(feature = "explorer")]
mod references;
mod update;

use std::collections::BTreeSet;
use std::ops::Index;

use foldhash::HashMap;
use hashbrown::HashTable;
use kiln_ecs_base::diagnostic::{Diagnostic, Place};
use kiln_ecs_base::guid::Guid;
pub use links::PrefabGraph;
pub use placed::Placing;
pub use record::{Changed, ExpandedObject};

use super::assets::Assets;
use super::document::{NodeId, path_of_names};
use super::handles::{FileId, Object};
use super::overrides::Problems;
use super::sources::{Origin, Sources};
use super::syntax::Fault;
use super::value::AuthoringIndex;

/// What happened to the objects since the changes were last taken.
#[derive(Default)]
pub struct Changes {
    /// Each object that changed, and how.
    #[doc(hidden)]
    pub objects: Vec<(Object, Changed)>,
    /// Components that came, went, or were edited, enabled or disabled, on objects that are not new.
    #[doc(hidden)]
    pub components: Vec<(Object, AuthoringIndex)>,
    /// The files whose contents changed.
    #[doc(hidden)]
    pub files: BTreeSet<FileId>,
}

/// Every object of a scene, with prefabs expanded.
pub struct Objects {
    records: Vec<ExpandedObject>,
    /// Keeps removed objects until the changes are taken, so that a bad save in between loses no handle. The guids
    /// themselves stay in the records, so that the table fits in the cache.
    by_guid: HashTable<Object>,
    free: Vec<Object>,
    /// Handles that become free at the next update, so that a handle means one object throughout a pass.
    free_later: Vec<Object>,
    /// How many objects are alive.
    alive_count: u64,
    placed: placed::PlacedRoots,
    /// The object of each node of the scene's own file, and the node's generation.
    of_node: Vec<Option<(u32, Object)>>,
    /// The root of each prefab that a field names.
    templates: HashMap<FileId, Object>,
    links: links::LinkIndex,
    names: names::NameIndex,
    assets: Assets,
    pending: update::Pending,
    faults: HashMap<Object, Vec<(AuthoringIndex, Fault)>>,
    /// What is wrong with the overrides and children of instances in the scene's own file.
    instance_problems: HashMap<Object, Problems>,
    changes: Changes,
    last_revision: u64,
}

/// A guid is a hash already.
fn hash_of(guid: Guid) -> u64 {
    guid.to_bits() as u64
}

impl Default for Objects {
    fn default() -> Self {
        Self {
            records: vec![ExpandedObject::top()],
            by_guid: HashTable::new(),
            free: Vec::new(),
            free_later: Vec::new(),
            alive_count: 0,
            placed: Default::default(),
            of_node: Vec::new(),
            templates: HashMap::default(),
            links: Default::default(),
            names: Default::default(),
            assets: Assets::default(),
            pending: Default::default(),
            faults: HashMap::default(),
            instance_problems: HashMap::default(),
            changes: Changes::default(),
            last_revision: 0,
        }
    }
}

impl Index<Object> for Objects {
    type Output = ExpandedObject;

    fn index(&self, object: Object) -> &ExpandedObject {
        &self.records[object.index()]
    }
}

impl Objects {
    /// One more than the highest index of an object.
    pub fn capacity(&self) -> usize {
        self.records.len()
    }

    /// Whether `object` is in the scene.
    pub fn is_alive(&self, object: Object) -> bool {
        object != Object::TOP && self.records.get(object.index()).is_some_and(|record| record.alive)
    }

    /// The objects that are alive, in order of handle.
    pub fn all(&self) -> impl Iterator<Item = Object> {
        (0..self.capacity()).map(Object::from_index).filter(|&object| self.is_alive(object))
    }

    /// The object with `guid`, if it is alive.
    pub fn with_guid(&self, guid: Guid) -> Option<Object> {
        self.with_guid_even_if_removed(guid).filter(|&object| self[object].alive)
    }

    fn with_guid_even_if_removed(&self, guid: Guid) -> Option<Object> {
        self.by_guid.find(hash_of(guid), |&object| self[object].guid == guid).copied()
    }

    /// The root of the template of `prefab`, if a field names that prefab.
    pub fn template(&self, prefab: FileId) -> Option<Object> {
        self.templates.get(&prefab).copied()
    }

    /// The parent, or `None` for a top-level object or a template's root.
    pub fn parent(&self, object: Object) -> Option<Object> {
        Some(self[object].parent).filter(|&parent| parent != Object::TOP)
    }

    /// `object` and its ancestors, innermost first.
    pub fn lineage(&self, object: Object) -> impl Iterator<Item = Object> {
        std::iter::successors(Some(object), |&object| self.parent(object))
    }

    /// `object` and its descendants, each before its children.
    pub fn subtree(&self, object: Object) -> impl Iterator<Item = Object> {
        let mut first = Some(object);
        let mut levels = Vec::<std::slice::Iter<'_, Object>>::new();
        std::iter::from_fn(move || {
            let next = first.take().or_else(|| {
                loop {
                    match levels.last_mut()?.next() {
                        Some(&child) => return Some(child),
                        None => levels.pop(),
                    };
                }
            })?;
            levels.extend(Some(self[next].children.iter()).filter(|children| children.len() > 0));
            Some(next)
        })
    }

    /// The path of names, for messages.
    pub fn path(&self, object: Object) -> String {
        path_of_names(self.lineage(object).map(|object| self[object].name.as_deref()))
    }

    pub(super) fn layers(&self, sources: &Sources, object: Object) -> impl Iterator<Item = Origin> {
        self[object].extra.overrides.iter().copied().chain(sources.layers(object, self[object].origin))
    }

    /// Where `object` was written, or its component of the given type.
    pub(super) fn place(&self, sources: &Sources, object: Object, of_type: Option<AuthoringIndex>) -> Place {
        let own = self[object].origin;
        let mut layers = self.layers(sources, object);
        let written =
            layers.find_map(|layer| Some((layer, sources.definition(layer).component(of_type?)?.offset())));
        let (layer, offset) = written.unwrap_or((own, Some(0)));
        sources.document(layer.file).place(&sources.files.path(layer.file), layer.node, offset)
    }

    /// The object that a node of the scene's own file became in the last update, or for an override its target.
    pub(super) fn of_node(&self, node: NodeId, generation: u32) -> Option<Object> {
        let (made_from, object) = (*self.of_node.get(node.index())?)?;
        // An override is not expanded while its target is missing, so the entry may be out of date.
        let record = &self[object];
        let is_this_node = |layer: &Origin| layer.file == FileId::SCENE && layer.node == node;
        let is_current = is_this_node(&record.origin) || record.extra.overrides.iter().any(is_this_node);
        (made_from == generation && record.alive && is_current).then_some(object)
    }

    /// Takes the changes so far. The next update may then reuse the handles of removed objects.
    pub(crate) fn take_changes(&mut self) -> Changes {
        let mut changes = std::mem::take(&mut self.changes);
        for (object, changed) in &mut changes.objects {
            let record = &mut self.records[object.index()];
            *changed = std::mem::take(&mut record.changed);
            if !record.alive {
                if let Ok(entry) = self.by_guid.find_entry(hash_of(record.guid), |listed| listed == object) {
                    entry.remove();
                }
                record.components = Default::default();
                if let Some(extra) = record.extra.edited() {
                    extra.imported = None;
                }
                self.free_later.push(*object);
            }
        }
        changes
    }

    fn mark_changed(&mut self, object: Object, changed: Changed) {
        let record = &mut self.records[object.index()];
        if record.changed.is_empty() && !changed.is_empty() && object != Object::TOP {
            self.changes.objects.push((object, changed));
        }
        record.changed |= changed;
    }

    fn next_revision(&mut self) -> u64 {
        self.last_revision += 1;
        self.last_revision
    }

    fn located(
        &self,
        sources: &Sources,
        object: Object,
        of_type: AuthoringIndex,
        fault: &Fault,
    ) -> Diagnostic {
        let diagnostic = (*fault.diagnostic).clone();
        let layer = self.layers(sources, object).nth(fault.mark.layer.into());
        let Some(layer) = layer.filter(|_| diagnostic.place().is_none()) else { return diagnostic };
        let start = sources.definition(layer).component(of_type).and_then(|written| written.offset());
        let offset = start.map(|start| start + fault.mark.offset);
        sources.document(layer.file).blame(diagnostic, &sources.files.path(layer.file), layer.node, offset)
    }
}

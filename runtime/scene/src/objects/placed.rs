//! The copies of prefabs that bakers place.
//!
//! The root of a placed copy hangs from the baker's object in a separate list, not among its children. So no baker
//! finds the copy by looking down the tree, and the copy cannot affect the baker that asked for it. A copy lasts no
//! longer than the template of its prefab, which the baker's `PrefabRef` keeps expanded.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::multimap::MultiMap;

use super::{Changed, Objects};
use crate::handles::{FileId, Object};
use crate::limits::{MAX_DEPTH, too_deep};
use crate::pose::Pose;
use crate::sources::{Origin, Scope, Sources};

/// One copy that a baker asks for.
#[derive(Clone, Copy)]
pub struct Placing {
    /// The guid of the copy's root.
    pub guid: Guid,
    /// The prefab to copy.
    pub prefab: FileId,
    /// The root's pose, relative to the baker's object.
    pub pose: Pose,
}

#[derive(Default)]
pub(super) struct PlacedRoots {
    by_parent: HashMap<Object, Vec<Object>>,
    by_prefab: MultiMap<FileId, Object>,
}

impl Objects {
    /// The roots of the copies that bakers have placed under `parent`.
    pub fn placed_under(&self, parent: Object) -> &[Object] {
        self.placed.by_parent.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// The children of `parent`, then the copies placed under it.
    pub fn all_children(&self, parent: Object) -> impl Iterator<Item = Object> {
        self[parent].children.iter().chain(self.placed_under(parent)).copied()
    }

    /// As [`Self::subtree`], including placed copies.
    pub fn whole_subtree(&self, root: Object) -> impl Iterator<Item = Object> {
        let mut waiting = vec![root];
        std::iter::from_fn(move || {
            let next = waiting.pop()?;
            waiting.extend(self[next].children.iter().chain(self.placed_under(next)).rev());
            Some(next)
        })
    }

    /// The objects that have anything placed under them.
    pub fn placers(&self) -> impl Iterator<Item = Object> {
        self.placed.by_parent.keys().copied()
    }

    /// Replaces the copies under `parent` with `placings`, or with none if they are refused. Call
    /// [`Self::decode_pending`] afterwards.
    pub(crate) fn place_under(
        &mut self,
        sources: &Sources,
        parent: Object,
        placings: &[Placing],
    ) -> Result<(), String> {
        let outcome = self.check_placings(sources, parent, placings);
        let placings = if outcome.is_ok() { placings } else { &[] };
        let mut roots = Vec::with_capacity(placings.len());
        for placing in placings {
            let root = self.get_or_create(placing.guid);
            let record = &mut self.records[root.index()];
            let old_prefab = record.alive.then_some(record.origin.file);
            if !record.pose.same(&placing.pose) {
                record.pose = placing.pose;
                self.mark_changed(root, Changed::PLACEMENT);
                self.invalidate_points(root);
            }
            if old_prefab != Some(placing.prefab) {
                if let Some(old) = old_prefab {
                    self.placed.by_prefab.remove(old, root);
                }
                self.placed.by_prefab.insert(placing.prefab, root);
                self.expand_placed(sources, root, parent, placing.prefab);
            }
            roots.push(root);
        }
        self.set_placed(parent, roots);
        outcome
    }

    fn check_placings(&self, sources: &Sources, parent: Object, placings: &[Placing]) -> Result<(), String> {
        let placed_above = self.lineage(parent).filter(|&above| self.is_placed_root(above));
        let prefabs_above: Vec<_> = placed_above.map(|above| self[above].origin.file).collect();
        let mut new_objects = 0;
        for placing in placings {
            let path = || sources.files.relative_path(placing.prefab);
            let size = self.template(placing.prefab).and(sources.prefabs.size(placing.prefab));
            let size = size.ok_or_else(|| format!("the prefab `{}` is not named by the scene", path()))?;
            if prefabs_above.contains(&placing.prefab) {
                return Err(format!("the prefab `{}` is placed inside itself, without end", path()));
            }
            if u32::from(self[parent].depth) + size.levels > MAX_DEPTH {
                return Err(too_deep());
            }
            if self.with_guid(placing.guid).is_none() {
                new_objects += size.footprint.objects;
            }
        }
        sources.object_limit.admit(self.alive_count + new_objects)
    }

    pub(super) fn copies_of(&self, prefab: FileId) -> u64 {
        self.placed.by_prefab.get(prefab).count() as u64
    }

    pub(super) fn is_placed_root(&self, object: Object) -> bool {
        self[object].is_placed && self[object].origin.scope.root == object
    }

    fn expand_placed(&mut self, sources: &Sources, root: Object, parent: Object, file: FileId) {
        let node = sources.prefabs.root(file).expect("it has a template");
        self.expand(sources, root, parent, Origin { file, node, scope: Scope { root, layer: 0 } }, &[]);
    }

    /// Replaces the placed roots of `parent`, and removes the old roots that are not in the new list.
    pub(super) fn set_placed(&mut self, parent: Object, roots: Vec<Object>) {
        if self.placed_under(parent) == roots {
            return;
        }
        let staying: HashSet<_> = roots.iter().copied().collect();
        let old = match roots.is_empty() {
            true => self.placed.by_parent.remove(&parent),
            false => self.placed.by_parent.insert(parent, roots),
        };
        for root in old.into_iter().flatten().filter(|root| !staying.contains(root)) {
            self.placed.by_prefab.remove(self[root].origin.file, root);
            self.remove_from(root, parent);
        }
        self.mark_changed(parent, Changed::CHILDREN);
    }

    /// Removes all placed copies from each object that has a copy of `prefab`. Baking places again the ones that are
    /// still wanted.
    pub(super) fn remove_copies(&mut self, prefab: FileId) {
        for root in self.placed.by_prefab.get(prefab).collect::<Vec<_>>() {
            self.set_placed(self[root].parent, Vec::new());
        }
    }

    /// Brings the copies of a changed prefab up to date.
    pub(super) fn expand_copies(&mut self, sources: &Sources, prefab: FileId) {
        let levels = sources.prefabs.size(prefab).map_or(0, |size| size.levels);
        for root in self.placed.by_prefab.get(prefab).collect::<Vec<_>>() {
            let parent = self[root].parent;
            if u32::from(self[parent].depth) + levels > MAX_DEPTH {
                self.set_placed(parent, Vec::new());
            } else if self[root].alive {
                self.expand_placed(sources, root, parent, prefab);
            }
        }
    }
}

//! The copies of prefabs that bakers place.
//!
//! A *placed root* hangs from the baker's object in a list of its own, apart from the children. So no baker finds it
//! from above, and what is placed cannot change what asked for it. It lasts no longer than the template of its prefab,
//! which the baker's `PrefabRef` keeps expanded and reports the problems of.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::guid::Guid;

use super::{Changed, Objects};
use crate::handles::{FileId, Object};
use crate::limits::{MAX_DEPTH, too_deep};
use crate::pose::Pose;
use crate::sources::{Origin, Scope, Sources};

/// One copy that a baker asks for.
#[derive(Clone, Copy)]
pub struct Placing {
    pub guid: Guid,
    pub prefab: FileId,
    pub pose: Pose,
}

#[derive(Default)]
pub(super) struct PlacedRoots {
    by_parent: HashMap<Object, Vec<Object>>,
    by_prefab: BTreeSet<(FileId, Object)>,
}

impl PlacedRoots {
    fn of_prefab(&self, prefab: FileId) -> Vec<Object> {
        let from = self.by_prefab.range((prefab, Object::TOP)..);
        from.take_while(|(file, _)| *file == prefab).map(|&(_, root)| root).collect()
    }
}

impl Objects {
    /// The roots of what bakers have placed under `parent`.
    pub fn placed_under(&self, parent: Object) -> &[Object] {
        self.placed.by_parent.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// The children of `parent`, then what is placed under it.
    pub fn all_children(&self, parent: Object) -> impl Iterator<Item = Object> {
        self[parent].children.iter().chain(self.placed_under(parent)).copied()
    }

    /// As [`Self::subtree`], with what is placed.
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

    /// Makes `placings` all that is placed under `parent`; or if they cannot be, nothing. [`Self::decode_pending`]
    /// has to follow.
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
            let root = self.claim(placing.guid);
            let record = &mut self.records[root.index()];
            let old_prefab = record.alive.then_some(record.origin.file);
            if !record.pose.same(&placing.pose) {
                record.pose = placing.pose;
                self.note(root, Changed::PLACEMENT);
            }
            if old_prefab != Some(placing.prefab) {
                if let Some(old) = old_prefab {
                    self.placed.by_prefab.remove(&(old, root));
                }
                self.placed.by_prefab.insert((placing.prefab, root));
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
            let extent = self.template(placing.prefab).and(sources.prefabs.extent(placing.prefab));
            let extent =
                extent.ok_or_else(|| format!("the prefab `{}` is not named by the scene", path()))?;
            if prefabs_above.contains(&placing.prefab) {
                return Err(format!("the prefab `{}` is placed inside itself, without end", path()));
            }
            if u32::from(self[parent].depth) + extent.levels > MAX_DEPTH {
                return Err(too_deep());
            }
            if self.with_guid(placing.guid).is_none() {
                new_objects += extent.objects;
            }
        }
        sources.object_limit.admit(self.living, self.living + new_objects)
    }

    pub(super) fn is_placed_root(&self, object: Object) -> bool {
        self[object].is_placed && self[object].origin.scope.root == object
    }

    fn expand_placed(&mut self, sources: &Sources, root: Object, parent: Object, file: FileId) {
        let node = sources.prefabs.root(file).expect("it has a template");
        self.expand(sources, root, parent, Origin { file, node, scope: Scope { root, layer: 0 } }, &[]);
    }

    /// Replaces the list, and removes those that have left it.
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
            self.placed.by_prefab.remove(&(self[root].origin.file, root));
            self.remove_from(root, parent);
        }
        self.note(parent, Changed::CHILDREN);
    }

    /// Removes what is placed under every object that has a copy of `prefab`. Baking puts back what is still asked for.
    pub(super) fn remove_copies(&mut self, prefab: FileId) {
        for root in self.placed.of_prefab(prefab) {
            self.set_placed(self[root].parent, Vec::new());
        }
    }

    /// Brings the copies of a changed prefab up to date.
    pub(super) fn expand_copies(&mut self, sources: &Sources, prefab: FileId) {
        let levels = sources.prefabs.extent(prefab).map_or(0, |extent| extent.levels);
        for root in self.placed.of_prefab(prefab) {
            let parent = self[root].parent;
            if u32::from(self[parent].depth) + levels > MAX_DEPTH {
                self.set_placed(parent, Vec::new());
            } else if self[root].alive {
                self.expand_placed(sources, root, parent, prefab);
            }
        }
    }
}

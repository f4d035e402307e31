//! The links whose sources are [`Transient`](crate::Transient).
//!
//! They lie in indexes of their own, and never in the child list of an entity of the state, so the state is the same
//! with them and without. While the view is hidden nothing follows them, and it catches up when it is shown again.
//! In a match the consequences wait for presentation, where the observers that they set off cannot change the state.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;

use super::{Orphan, RelationIndex, Relations};
use crate::component::{ComponentType, Disabled, Parent};
use crate::storage::{Strangers, Survival, Version};
use crate::world::World;

#[derive(Default)]
pub(in crate::world) struct ViewLinks {
    pub(super) indexes: Relations,
    /// The parents that were switched off when the view was hidden.
    inactive_parents: HashSet<Entity>,
    /// For each target, the first restore that it has lived through as one.
    known_since: HashMap<Entity, Version>,
    /// The sources whose targets have gone.
    orphans: Vec<Orphan>,
    /// The children whose parents were switched, and whether those are now active.
    switches: Vec<(Entity, bool)>,
}

impl World {
    /// `None` while the view is hidden.
    #[inline]
    pub(in crate::world) fn view_index_of(&self, ty: ComponentType) -> Option<&RelationIndex> {
        self.view_links.indexes.of(ty).filter(|_| !self.store.is_view_hidden())
    }

    pub(super) fn view_indexes(&self) -> impl Iterator<Item = &RelationIndex> {
        self.view_links.indexes.indexes().filter(|_| !self.store.is_view_hidden())
    }

    /// The index that has the links of `source`.
    #[inline]
    pub(in crate::world) fn index_for(&self, source: Entity, ty: ComponentType) -> Option<&RelationIndex> {
        if source.is_transient() { self.view_index_of(ty) } else { self.index_of(ty) }
    }

    /// The entities of the state that have `Transient` children.
    fn parents_of_view(&self) -> impl Iterator<Item = Entity> {
        let index = self.view_links.indexes.of(ComponentType::of::<Parent>());
        let parents = index.into_iter().flat_map(|index| index.by_target.iter().map(|(parent, _)| parent));
        parents.filter(|parent| !parent.is_transient())
    }

    /// The `Transient` children of an entity of the state.
    #[doc(hidden)]
    pub fn transient_children(&self, parent: Entity) -> impl Iterator<Item = Entity> {
        self.view_index_of(ComponentType::of::<Parent>())
            .into_iter()
            .flat_map(move |index| index.sources_of(parent))
    }

    /// Adds to `strangers` the targets whose handles may mean other entities after a restore at `now`.
    pub(in crate::world) fn doubt_view_targets(
        &mut self,
        survival: Survival,
        now: Version,
        strangers: &mut Strangers,
    ) {
        let Strangers::These(strangers) = strangers else { return };
        let ViewLinks { indexes, known_since, .. } = &mut self.view_links;
        let earlier = std::mem::take(known_since);
        let targets = indexes.indexes().flat_map(|index| index.by_target.iter().map(|(target, _)| target));
        for target in targets.filter(|target| !target.is_transient()) {
            let since = earlier.get(&target).copied().unwrap_or(now);
            if survival.keeps(since) && !strangers.contains(&target) {
                known_since.insert(target, since);
            } else {
                strangers.insert(target);
            }
        }
    }

    /// Called before the view is hidden.
    pub(in crate::world) fn leave_view_links(&mut self) {
        self.view_links.inactive_parents =
            self.parents_of_view().filter(|&parent| self.has::<Disabled>(parent)).collect();
    }

    /// Makes the view follow what became of its targets while it was hidden. `strangers` count as gone.
    pub(in crate::world) fn follow_view_links(&mut self, strangers: &Strangers) {
        if matches!(strangers, Strangers::All) {
            self.view_links.known_since.clear();
        }
        let types: Vec<_> = self.view_indexes().map(|index| index.ty).collect();
        if types.is_empty() {
            return;
        }
        self.journal.links.has_hidden_targets = true;
        self.batch(|world| {
            let earlier = world.journal.orphans.len();
            for ty in types {
                let targets = world.view_index_of(ty).into_iter().flat_map(|index| index.by_target.iter());
                let is_gone = |&target: &Entity| {
                    !target.is_transient() && (strangers.has(target) || !world.is_alive(target))
                };
                let gone: Vec<_> = targets.map(|(target, _)| target).filter(is_gone).collect();
                world.view_lists(ty).unlink_despawned(&gone);
            }
            world.view_links.orphans.extend(world.journal.orphans.drain(earlier..));
        });
        let inactive = std::mem::take(&mut self.view_links.inactive_parents);
        let is_switched = |parent: &Entity| self.has::<Disabled>(*parent) != inactive.contains(parent);
        let mut switches = Vec::new();
        for parent in self.parents_of_view().filter(is_switched) {
            switches.extend(self.transient_children(parent).map(|child| (child, inactive.contains(&parent))));
        }
        self.view_links.switches.append(&mut switches);
        if !self.is_in_match {
            self.settle_view();
        }
    }

    /// Despawns and switches the `Transient` entities whose targets have gone or were switched.
    pub(crate) fn settle_view(&mut self) {
        let orphans = std::mem::take(&mut self.view_links.orphans);
        if !orphans.is_empty() {
            self.batch(|world| world.journal.orphans.extend(orphans));
        }
        for (child, is_active) in std::mem::take(&mut self.view_links.switches) {
            // This fails only if the child has been despawned meanwhile.
            _ = self.set_active(child, is_active);
        }
    }
}

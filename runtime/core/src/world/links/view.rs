//! The links whose sources are [`Transient`](crate::Transient).
//!
//! They lie in indexes of their own, and never in the child list of an entity of the state, so the state is the same
//! with them and without. While the view is hidden nothing follows them, and it catches up when it is shown again.

use foldhash::HashSet;
use kiln_ecs_base::entity::Entity;

use super::{RelationIndex, Relations};
use crate::component::{ComponentType, Disabled, Parent};
use crate::storage::Strangers;
use crate::world::World;

#[derive(Default)]
pub(in crate::world) struct ViewLinks {
    pub(super) indexes: Relations,
    /// The parents that were switched off when the view was hidden.
    inactive_parents: HashSet<Entity>,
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

    /// Called before the view is hidden.
    pub(in crate::world) fn leave_view_links(&mut self) {
        self.view_links.inactive_parents =
            self.parents_of_view().filter(|&parent| self.has::<Disabled>(parent)).collect();
    }

    /// Makes the view follow what became of its targets while it was hidden. `strangers` count as gone.
    pub(in crate::world) fn follow_view_links(&mut self, strangers: &Strangers) {
        let types: Vec<_> = self.view_indexes().map(|index| index.ty).collect();
        if types.is_empty() {
            return;
        }
        self.journal.links.has_hidden_targets = true;
        self.batch(|world| {
            for ty in types {
                let targets = world.view_index_of(ty).into_iter().flat_map(|index| index.by_target.iter());
                let is_gone = |&target: &Entity| {
                    !target.is_transient() && (strangers.has(target) || !world.is_alive(target))
                };
                let gone: Vec<_> = targets.map(|(target, _)| target).filter(is_gone).collect();
                world.view_lists(ty).unlink_despawned(&gone);
            }
        });
        let inactive = std::mem::take(&mut self.view_links.inactive_parents);
        let is_switched = |parent: &Entity| self.has::<Disabled>(*parent) != inactive.contains(parent);
        for parent in self.parents_of_view().filter(is_switched).collect::<Vec<_>>() {
            for child in self.children(parent).filter(|child| child.is_transient()).collect::<Vec<_>>() {
                // This fails only if an observer has despawned the child meanwhile.
                _ = self.set_active(child, inactive.contains(&parent));
            }
        }
    }
}

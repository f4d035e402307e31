//! What has to be done before watched entities are despawned.

use kiln_ecs_base::entity::Entity;

use super::World;
use super::journal::Duty;
use super::observed::{Lifecycle, Notice};
use crate::component::ComponentType;

impl World {
    /// Tells the observers, and then takes the entities out of every relation. Remnants have been through this.
    pub(super) fn prepare_despawns(&mut self, entities: &[Entity]) {
        if !self.reactions.observed.is_empty() {
            for &entity in entities {
                if self.is_alive(entity) {
                    self.announce(entity, Lifecycle::Despawn, |_| true);
                    self.announce(entity, Lifecycle::Remove, |ty| !ty.is_cleanup());
                }
            }
        }
        for &entity in entities {
            if let Some(listing) = self.reactions.child_lists.take_listing(entity, &self.store) {
                self.reactions.duties.push_back(Duty::Unlist(entity, listing));
            }
        }
        if self.reactions.has_targets {
            self.unlink_despawned(entities);
        }
    }

    /// Tells the observers that every entity is about to go outright.
    pub(super) fn announce_clearing(&mut self) {
        for entity in self.entities().collect::<Vec<_>>() {
            if self.is_alive(entity) {
                self.announce(entity, Lifecycle::Despawn, |_| true);
            }
            self.announce(entity, Lifecycle::Remove, |_| true);
        }
    }

    /// Gives notice of each of the entity's components that `is_meant`, by name.
    fn announce(&mut self, entity: Entity, kind: Lifecycle, is_meant: fn(ComponentType) -> bool) {
        let Some(archetype) = self.store.row_of(entity).map(|(table, _)| table.archetype()) else { return };
        // By place, since the world is lent to the observers in between.
        for place in 0..self.store.archetype(archetype).types().len() {
            let ty = self.store.archetype(archetype).types()[place];
            if is_meant(ty) {
                self.notify(Notice { kind, entity, ty, previous: None });
            }
        }
    }
}

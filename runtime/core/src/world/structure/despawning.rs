//! Despawning: telling the observers, and taking the entities out of every relation.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use crate::component::ComponentType;
use crate::storage::{Archetype, TableId};
use crate::world::{Lifecycle, Notice, Relations, World};

impl World {
    /// Whether despawning an entity of this archetype needs follow-up work. Targets of relations are checked
    /// separately.
    #[inline(always)]
    pub(in crate::world) fn watches_despawn(&self, archetype: &Archetype) -> bool {
        let observed = &self.journal.observed;
        let is_observed = || archetype.all_types().iter().any(|&ty| observed.watches(ty));
        (archetype.has_relations | archetype.has_children || !observed.is_empty() && is_observed())
            && !self.journal.is_off
    }

    /// Despawns distinct entities. An observer of one can still see the others. Their children and parts follow when
    /// the batch ends; their linked groups do not.
    #[inline(never)]
    #[doc(hidden)]
    pub fn despawn_each(&mut self, entities: &[Entity]) {
        self.batch(|world| {
            world.announce_despawns(entities);
            world.unlink_despawned(entities, |_| true);
            for &entity in entities {
                world.holding_panic(|world| world.store.0.despawn(entity));
            }
        });
    }

    /// As [`World::despawn_each`], for every entity of a table.
    pub(crate) fn despawn_table(&mut self, table: TableId) -> Result<()> {
        let archetype = self.store.archetype(self.store.table(table).archetype());
        let is_watched = self.watches_despawn(archetype) || self.journal.links.has_hidden_targets;
        self.batch(|world| {
            if is_watched {
                let entities = world.store.table(table).entities().to_vec();
                world.announce_despawns(&entities);
                world.unlink_despawned(&entities, |_| true);
            }
            let mut outcome = Ok(());
            world.holding_panic(|world| outcome = world.store.0.despawn_table(table));
            outcome
        })
    }

    /// Removes every entity at once, even those with cleanup components. Resources stay.
    pub fn clear(&mut self) {
        self.batch(|world| {
            world.announce_clearing();
            world.journal.reset();
            world.remove_resource::<Relations>();
            if !world.store.is_view_hidden() {
                world.view_links = Default::default();
            }
            let tables: Vec<_> = world.store.tables_in_order().map(|(id, _)| id).collect();
            for table in tables {
                world.holding_panic(|world| world.store.0.destroy_table(table));
            }
        });
    }

    /// Tells the observers that these entities are about to be despawned. Remnants have been announced before.
    pub(super) fn announce_despawns(&mut self, entities: &[Entity]) {
        if !self.journal.observed.is_empty() {
            for &entity in entities {
                if self.is_alive(entity) {
                    self.announce(entity, Lifecycle::Despawn, |_| true);
                    self.announce(entity, Lifecycle::Remove, |ty| !ty.is_cleanup());
                }
            }
        }
    }

    /// Tells the observers that every entity is about to go outright.
    fn announce_clearing(&mut self) {
        if !self.journal.observed.is_empty() {
            for entity in self.entities().collect::<Vec<_>>() {
                if self.is_alive(entity) {
                    self.announce(entity, Lifecycle::Despawn, |_| true);
                }
                self.announce(entity, Lifecycle::Remove, |_| true);
            }
        }
    }

    /// Tells the `Remove` observers that the app ends. The entities stay, for whoever looks at the world afterwards.
    pub(crate) fn announce_end(&mut self) {
        self.scene_batch(Self::announce_clearing);
    }

    /// Notifies the observers of each of the entity's components that `is_meant` picks, in order of name.
    fn announce(&mut self, entity: Entity, kind: Lifecycle, is_meant: fn(ComponentType) -> bool) {
        // `Despawn` is for what the game despawns.
        if kind == Lifecycle::Despawn && self.journal.is_scene_work() {
            return;
        }
        let Some(archetype) = self.store.row_of(entity).map(|(table, _)| table.archetype()) else { return };
        // By index, since the observers borrow the world in between.
        for place in 0..self.store.archetype(archetype).all_types().len() {
            let ty = self.store.archetype(archetype).all_types()[place];
            if is_meant(ty) {
                self.journal.observed.dying = Some(entity);
                self.notify(Notice { kind, entity, ty, previous: None });
                self.journal.observed.dying = None;
            }
        }
    }
}

//! The one way in: every structural change to a world is a method of this module.
//!
//! Each goes straight to the store, unless a type is *watched*: it is a relation, requires others, or has observers.
//! Then the change is made in a batch of the [journal](super::journal), and noted there.

mod replacing;
mod streaming;

use std::collections::{BTreeSet, VecDeque};
use std::ops::Deref;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
pub(crate) use streaming::{Listings, Woken};

use super::World;
use super::journal::Arrival;
use super::observed::{Lifecycle, Notice};
use crate::component::{
    Buffer, Child, Component, ComponentType, EnableableComponent, MutableComponent, Parent,
};
use crate::storage::{
    Addition, Archetype, Bundle, ColumnRows, ComponentValue, Copies, OrderedSet, Parts, Store, TableId,
    Version,
};

/// A world's store, which any code may read and only this module can change.
pub struct GuardedStore(Store);

impl GuardedStore {
    pub(super) fn new() -> Self {
        Self(Store::new())
    }

    #[inline(always)]
    pub(super) fn get_mut<T: MutableComponent>(&mut self, entity: Entity) -> Option<&mut T> {
        self.0.get_mut(entity)
    }

    #[inline(always)]
    pub(super) fn set_enabled<T: EnableableComponent>(&mut self, entity: Entity, enabled: bool) -> bool {
        self.0.set_enabled::<T>(entity, enabled)
    }

    /// Child lists follow from other changes, and nothing follows from them.
    pub(super) fn add_child_list(&mut self, parent: Entity, first: Entity) {
        self.0.add(parent, Buffer::from([Child(first)]).into_parts()).expect("the parent lives");
    }

    pub(super) fn remove_child_list(&mut self, parent: Entity) {
        self.0.remove::<<Buffer<Child> as Bundle>::Parts>(parent);
    }

    #[inline(always)]
    pub(crate) fn advance_to(&mut self, version: Version) {
        self.0.advance_to(version);
    }
}

impl Deref for GuardedStore {
    type Target = Store;

    #[inline(always)]
    fn deref(&self) -> &Store {
        &self.0
    }
}

impl World {
    #[inline(always)]
    pub(crate) fn watches<P: Parts>(&self) -> bool {
        let is_observed = || {
            let mut is_observed = false;
            P::each_type(&mut |ty| is_observed |= self.reactions.observed.watches(ty));
            is_observed
        };
        if P::HAS_HOOKS {
            !self.reactions.are_off
        } else {
            !self.reactions.observed.is_empty() && is_observed()
        }
    }

    /// Gives back the room of every table that has run low, without waiting for entities to return.
    #[doc(hidden)]
    pub fn release_spare_memory(&mut self) {
        self.store.0.release_all_spare_memory();
    }

    #[inline]
    pub(crate) fn spawn_parts<P: Parts>(&mut self, parts: P) -> Result<Entity> {
        let entity = self.store.0.spawn(parts)?;
        if self.watches::<P>() {
            self.note_spawned(&[entity]);
        }
        Ok(entity)
    }

    pub(crate) fn spawn_each<P: Parts>(&mut self, batch: impl Iterator<Item = P>) -> Result<&[Entity]> {
        if !self.watches::<P>() {
            return self.store.0.spawn_batch(batch);
        }
        // The iterator runs first, so that if it panics no entity has been spawned unnoticed.
        let batch: Vec<_> = batch.collect();
        let entities = self.store.0.spawn_batch(batch.into_iter())?.to_vec();
        self.note_spawned(&entities);
        Ok(self.store.0.hold_spawned(entities))
    }

    /// Spawns `count` entities from whole columns, which get the handles of [`Store::upcoming_entities`].
    pub(crate) fn spawn_rows(&mut self, columns: Vec<ColumnRows>, count: usize) -> Result<()> {
        let is_watched = columns.iter().any(|column| self.reactions.follow_arrivals(column.ty()));
        let entities = self.store.0.spawn_rows(columns, count)?;
        if is_watched {
            let entities = entities.to_vec();
            self.note_spawned(&entities);
        }
        Ok(())
    }

    /// See [`Store::spawn_copies`].
    pub(super) fn spawn_copies(&mut self, group: &OrderedSet<Entity>, count: usize) -> Result<Copies> {
        let lists = &self.reactions.child_lists;
        let copies = self
            .store
            .0
            .spawn_copies(group, count, |child, parent| lists.parent_of(child) == Some(parent))?;
        self.batch(|world| {
            copies.iter().for_each(|&parent| world.adopt_children(parent));
            copies.chunks(count.max(1)).for_each(|alike| world.note_copied(alike));
        });
        Ok(copies)
    }

    /// As [`World::note_spawned`] within a batch, for copies, most of which are listed under their parents already.
    fn note_copied(&mut self, copies: &[Entity]) {
        let Some(archetype) = self.store.archetype_of_entity(copies[0]) else { return };
        let is_linked = self.listed_parent(copies[0]).is_some() && self.reactions.only_link();
        let has_hooks = archetype.has_other_hooks || archetype.has_relations && !is_linked;
        if !has_hooks && self.reactions.heed_only_hooks() {
            return;
        }
        for &ty in archetype.types() {
            if self.reactions.follow_arrivals(ty) && !(is_linked && ty.is::<Parent>()) {
                copies.iter().for_each(|&copy| self.reactions.note_arrival(copy, ty, Arrival::New));
            }
        }
    }

    /// The entities have one archetype.
    #[inline(never)]
    fn note_spawned(&mut self, entities: &[Entity]) {
        self.batch(|world| {
            let Some(archetype) = entities.first().and_then(|&first| world.store.archetype_of_entity(first))
            else {
                return;
            };
            for &ty in archetype.types() {
                if world.reactions.follow_arrivals(ty) {
                    entities
                        .iter()
                        .for_each(|&entity| world.reactions.note_arrival(entity, ty, Arrival::New));
                }
            }
        });
    }

    #[inline]
    pub(crate) fn add_parts<P: Parts>(&mut self, entity: Entity, parts: P) -> Result<()> {
        if !self.watches::<P>() {
            return self.store.0.add(entity, parts);
        }
        self.add_watched(entity, parts)
    }

    /// See [`Store::add_run`].
    #[inline]
    pub(crate) fn add_run<P: Parts>(
        &mut self,
        queue: &mut VecDeque<Addition<P, impl Copy>>,
        most: usize,
    ) -> usize {
        if P::HAS_SPARSE || self.watches::<P>() { 0 } else { self.store.0.add_run(queue, most) }
    }

    /// See [`Store::remove_run`].
    #[inline]
    pub(crate) fn remove_run<P: Parts>(&mut self, entities: impl Iterator<Item = Entity> + Clone) -> usize {
        if P::HAS_SPARSE || self.watches::<P>() { 0 } else { self.store.0.remove_run::<P>(entities) }
    }

    #[inline(never)]
    fn add_watched<P: Parts>(&mut self, entity: Entity, parts: P) -> Result<()> {
        self.store.0.check_add::<P>(entity)?;
        self.batch(|world| {
            P::each_type(&mut |ty| world.note_coming(entity, ty));
            world.store.0.add(entity, parts)
        })
    }

    #[doc(hidden)]
    pub fn add_value(&mut self, entity: Entity, value: ComponentValue) -> Result<()> {
        if !self.reactions.follow_arrivals(value.ty()) {
            return self.store.0.add_value(entity, value);
        }
        self.batch(|world| {
            // An entry for a change that then fails finds nothing to act on.
            world.note_coming(entity, value.ty());
            world.store.0.add_value(entity, value)
        })
    }

    /// Notes that an entity is about to be given a `ty`.
    #[inline]
    fn note_coming(&mut self, entity: Entity, ty: ComponentType) {
        let is_wanted = self.reactions.observed.watches_for(Lifecycle::Replace, ty);
        let arrival = match self.store.value(entity, ty) {
            None => Arrival::New,
            Some(old) if is_wanted => Arrival::Replacing(old.to_value().ok()),
            Some(_) => Arrival::Replacing(None),
        };
        self.reactions.note_arrival(entity, ty, arrival);
    }

    #[inline]
    pub(crate) fn remove_parts<P: Parts>(&mut self, entity: Entity) {
        if self.watches::<P>() {
            self.remove_watched::<P>(entity);
        } else if P::HAS_SPARSE && self.reactions.are_off {
            // Baking takes the columns of a table for the components of its entities.
            self.store.0.remove_by_moving::<P>(entity);
        } else {
            self.store.0.remove::<P>(entity);
        }
    }

    #[inline(never)]
    fn remove_watched<P: Parts>(&mut self, entity: Entity) {
        self.batch(|world| {
            P::each_type(&mut |ty| world.note_going(entity, ty));
            world.store.0.remove::<P>(entity);
        });
    }

    #[doc(hidden)]
    pub fn remove_type(&mut self, entity: Entity, ty: ComponentType) {
        if !self.reactions.concern(ty) {
            return self.store.0.remove_type(entity, ty);
        }
        self.batch(|world| {
            world.note_going(entity, ty);
            world.store.0.remove_type(entity, ty);
        });
    }

    /// As [`World::remove_type`] while a batch ends, for a relation whose index has dropped the link already.
    pub(super) fn remove_unlinked(&mut self, source: Entity, ty: ComponentType) {
        self.notify(Notice { kind: Lifecycle::Remove, entity: source, ty, previous: None });
        self.store.0.remove_type(source, ty);
    }

    pub(super) fn take_component<T: Component>(&mut self, entity: Entity) -> Option<T> {
        if !self.watches::<<T as Bundle>::Parts>() {
            return self.store.0.take(entity);
        }
        self.batch(|world| {
            world.note_going(entity, ComponentType::of::<T>());
            world.store.0.take(entity)
        })
    }

    /// Notes that an entity is about to lose its `ty`, if it has one.
    #[inline]
    fn note_going(&mut self, entity: Entity, ty: ComponentType) {
        if self.store.column_of_type(entity, ty).is_some() {
            self.notify(Notice { kind: Lifecycle::Remove, entity, ty, previous: None });
            self.reactions.note_removal(entity, ty);
        }
    }

    /// Replaces the references for which `find` has another, in the chosen components of chunks written after `since`.
    pub(crate) fn replace_references(
        &mut self,
        is_chosen: impl Fn(ComponentType) -> bool,
        since: Version,
        find: impl Fn(Entity) -> Option<Entity>,
    ) {
        let types: BTreeSet<_> =
            self.store.occupied_types().filter(|&ty| ty.has_entities() && is_chosen(ty)).collect();
        for ty in types {
            if ty.is_relation() {
                self.lend_relations(&[ty]);
            }
            self.store.0.replace_references(ty, since, &find);
        }
    }

    /// Gives every entity of a table the components in `added`, and takes those away that `is_removed`.
    #[doc(hidden)]
    pub fn reshape_table(
        &mut self,
        table: TableId,
        added: Vec<ColumnRows>,
        is_removed: impl Fn(ComponentType) -> bool,
    ) -> Result<()> {
        let coming: Vec<_> =
            added.iter().map(ColumnRows::ty).filter(|&ty| self.reactions.follow_arrivals(ty)).collect();
        let types = self.store.archetype(self.store.table(table).archetype()).types().iter().copied();
        let going: Vec<_> = types.filter(|&ty| is_removed(ty) && self.reactions.concern(ty)).collect();
        if coming.is_empty() && going.is_empty() {
            return self.store.0.reshape_table(table, added, is_removed);
        }
        self.batch(|world| {
            for entity in world.store.table(table).entities().to_vec() {
                going.iter().for_each(|&ty| world.note_going(entity, ty));
                coming.iter().for_each(|&ty| world.note_coming(entity, ty));
            }
            world.store.0.reshape_table(table, added, is_removed)
        })
    }

    #[inline(always)]
    fn watches_despawn(&self, archetype: &Archetype) -> bool {
        let reactions = &self.reactions;
        let is_observed = || archetype.types().iter().any(|&ty| reactions.observed.watches(ty));
        let has_links = archetype.has_relations | archetype.has_children | reactions.has_targets;
        (has_links || !reactions.observed.is_empty() && is_observed()) && !reactions.are_off
    }

    /// Despawns an entity without its linked group.
    #[inline]
    #[doc(hidden)]
    pub fn despawn_alone(&mut self, entity: Entity) {
        match self.store.archetype_of_entity(entity) {
            Some(archetype) if self.watches_despawn(archetype) => self.despawn_each(&[entity]),
            _ => self.store.0.despawn(entity),
        }
    }

    /// Despawns distinct entities, without their linked groups. Observers of one still find the others.
    #[inline(never)]
    pub(crate) fn despawn_each(&mut self, entities: &[Entity]) {
        self.batch(|world| {
            world.prepare_despawns(entities);
            entities.iter().for_each(|&entity| world.finish_despawn(entity));
        });
    }

    fn finish_despawn(&mut self, entity: Entity) {
        let Some(archetype) = self.store.archetype_of_entity(entity) else { return };
        if !archetype.has_children || archetype.is_remnant {
            return self.store.0.despawn(entity);
        }
        let has_other_cleanup =
            archetype.types().iter().any(|ty| ty.is_cleanup() && !ty.is::<Buffer<Child>>());
        if has_other_cleanup || self.has_listed_children(entity) {
            self.store.0.despawn(entity);
            self.note_despawned_parent(entity);
        } else {
            self.store.0.destroy(entity);
        }
    }

    /// Despawns every entity of a table, without their linked groups.
    pub(crate) fn despawn_table(&mut self, table: TableId) -> Result<()> {
        let archetype = self.store.archetype(self.store.table(table).archetype());
        if !self.watches_despawn(archetype) {
            return self.store.0.despawn_table(table);
        }
        let has_children = archetype.has_children;
        let entities = self.store.table(table).entities().to_vec();
        self.batch(|world| {
            world.prepare_despawns(&entities);
            if !has_children {
                return world.store.0.despawn_table(table);
            }
            // From the back, no row has to move.
            entities.iter().rev().for_each(|&entity| world.finish_despawn(entity));
            Ok(())
        })
    }

    pub(super) fn destroy_all(&mut self) {
        self.batch(|world| {
            if !world.reactions.observed.is_empty() {
                world.announce_clearing();
            }
            world.reactions.reset();
            world.remove_resource::<super::Relations>();
            world.store.0.clear();
        });
    }
}

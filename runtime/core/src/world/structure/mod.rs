//! Structural changes. Every one goes through a method of this module, so none can skip its follow-up work.
//!
//! Each goes straight to the store, unless a type is *watched*: it is a relation, requires others, or has observers.
//! Then the change is made in a batch of the [journal](super::journal), and noted there.

mod despawning;
mod streaming;

use std::collections::VecDeque;
use std::ops::Deref;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
pub(crate) use streaming::{ArrivingLinks, Woken};

use super::World;
use super::journal::Arrival;
use super::observed::{Lifecycle, Notice};
use crate::component::{
    Buffer, Child, Component, ComponentType, EnableableComponent, MutableComponent, Parent,
};
use crate::storage::{
    Addition, Bundle, ColumnRows, ColumnValues, ComponentValue, ComponentVec, Copies, HandlePool, OrderedSet,
    Parts, Rewound, Rows, SlotState, Store, StoreCopy, Strangers, Survival, TableId, Version,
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

    /// Adds a child list. That is itself follow-up work, and needs none.
    pub(super) fn add_child_list(&mut self, parent: Entity, first: Entity) {
        self.0.add(parent, Buffer::from([Child(first)]).into_parts()).expect("the parent lives");
    }

    /// Removes a component that the indexes have no entry for.
    pub(super) fn remove_unlinked(&mut self, entity: Entity, ty: ComponentType) {
        self.0.remove_type(entity, ty);
    }

    /// Despawns an entity that has no links and no observers.
    #[inline(always)]
    pub(super) fn despawn_unwatched(&mut self, entity: Entity) {
        self.0.despawn(entity);
    }

    /// See [`Store::rewind`].
    pub(super) fn rewind(
        &mut self,
        copy: &StoreCopy,
        keeps_versions: bool,
        survival: Survival,
    ) -> Result<Option<(Rewound, Strangers)>> {
        self.0.rewind(copy, keeps_versions, survival)
    }

    /// See [`Store::replace_all`].
    pub(super) fn replace_all(
        &mut self,
        slots: SlotState,
        tables: Vec<Rows>,
        survival: Survival,
    ) -> Result<(impl Sized + use<>, Strangers)> {
        self.0.replace_all(slots, tables, survival)
    }

    /// See [`Store::attach_as_in`].
    pub(super) fn attach_as_in(&mut self, copy: &StoreCopy) {
        self.0.attach_as_in(copy);
    }

    pub(super) fn hide_view(&mut self) {
        self.0.hide_view();
    }

    pub(super) fn show_view(&mut self) {
        self.0.show_view();
    }

    pub(super) fn stop_attaching(&mut self) {
        self.0.stop_attaching();
    }

    /// See [`Store::reserve_as_in`].
    pub(super) fn reserve_as_in(&mut self, copy: &StoreCopy) {
        self.0.reserve_as_in(copy);
    }

    /// See [`Store::lend_handles`].
    #[inline]
    pub(crate) fn lend_handles(&mut self) -> &std::sync::Arc<HandlePool> {
        self.0.lend_handles()
    }

    /// See [`Store::is_reserved`].
    pub(crate) fn is_reserved(&mut self, entity: Entity) -> bool {
        self.0.is_reserved(entity)
    }

    /// See [`Store::unreserve`].
    #[inline]
    pub(crate) fn unreserve(&mut self, entities: impl DoubleEndedIterator<Item = Entity>) -> usize {
        self.0.unreserve(entities)
    }

    /// See [`Store::waste_handles`].
    pub(crate) fn waste_handles(&mut self, count: usize) {
        self.0.waste_handles(count);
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
    /// Whether adding or removing `P` can need follow-up work.
    #[inline(always)]
    fn watches<P: Parts>(&self) -> bool {
        if P::HAS_REQUIRED { !self.journal.is_off } else { self.watches_each_entity::<P>() }
    }

    /// Whether `P` has a relation or an observed type, so that the order of single entities matters.
    #[inline(always)]
    fn watches_each_entity<P: Parts>(&self) -> bool {
        let is_observed = || {
            let mut is_observed = false;
            P::each_type(&mut |ty| is_observed |= self.journal.observed.watches(ty));
            is_observed
        };
        if P::HAS_RELATION {
            !self.journal.is_off
        } else {
            !self.journal.observed.is_empty() && is_observed()
        }
    }

    /// Whether spawning several entities of `P` at once gives the same world as spawning them one by one.
    pub(crate) fn can_spawn_together<P: Parts>(&mut self) -> bool {
        !self.watches_each_entity::<P>() && (self.journal.observed.is_empty() || !self.lacks_required::<P>())
    }

    /// Whether new entities of `P` would lack a required component.
    #[inline(always)]
    fn lacks_required<P: Parts>(&mut self) -> bool {
        P::HAS_REQUIRED && !self.journal.is_off && self.store.0.lacks_required::<P>()
    }

    /// Shrinks every table that is mostly empty, without waiting for entities to return.
    #[doc(hidden)]
    pub fn release_spare_memory(&mut self) {
        self.store.0.release_all_spare_memory();
    }

    #[inline]
    pub(crate) fn spawn_parts<P: Parts>(&mut self, parts: P) -> Result<Entity> {
        let entity = self.store.0.spawn(parts)?;
        if self.watches_each_entity::<P>() || self.lacks_required::<P>() {
            self.note_spawned(&[entity]);
        }
        Ok(entity)
    }

    pub(crate) fn spawn_each<P: Parts>(&mut self, batch: impl Iterator<Item = P>) -> Result<&[Entity]> {
        if !self.watches_each_entity::<P>() && !self.lacks_required::<P>() {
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
        let is_watched = columns.iter().any(|column| self.journal.follows_arrival_of(column.ty()));
        let entities = self.store.0.spawn_rows(columns, count)?;
        if is_watched {
            let entities = entities.to_vec();
            self.note_spawned(&entities);
        }
        Ok(())
    }

    /// See [`Store::spawn_copies`].
    pub(super) fn spawn_copies(
        &mut self,
        group: &OrderedSet<Entity>,
        count: usize,
        are_transient: bool,
    ) -> Result<Copies> {
        let copies = self.store.0.spawn_copies(group, count, are_transient)?;
        if !self.journal.is_off && count > 0 {
            self.batch(|world| {
                if copies.iter().step_by(count).any(|&copy| world.has::<Buffer<Child>>(copy)) {
                    world.note_copied_children(&copies);
                }
                copies.chunks(count).for_each(|alike| world.note_copied(alike));
                // An observer of one member may look at the others, and a template's matrices may be out of date.
                if let Some(place_entity) = world.journal.place_entity
                    && group.len() > 1
                    && !world.journal.observed.is_empty()
                {
                    copies.iter().for_each(|&copy| place_entity(world, copy));
                }
            });
        }
        Ok(copies)
    }

    /// As [`World::note_spawned`] within a batch, for copies of one entity.
    fn note_copied(&mut self, copies: &[Entity]) {
        let Some(mut archetype) = self.store.archetype_of_entity(copies[0]) else { return };
        if archetype.lacks_required {
            self.add_uncopied_transients(copies);
            archetype = self.store.archetype_of_entity(copies[0]).expect("nothing was despawned");
        }
        let is_plain = self.journal.observed.is_empty() && !self.journal.is_scene_work();
        if is_plain && !archetype.has_relations {
            return;
        }
        let is_linked = is_plain && self.parent_of(copies[0]).is_some();
        for &ty in archetype.all_types() {
            if self.journal.follows_more_than_requirements_of(ty) && !(is_linked && ty.is::<Parent>()) {
                copies.iter().for_each(|&copy| self.journal.note_arrival(copy, ty, Arrival::Copied));
            }
        }
    }

    /// Gives copies of one entity the transient components that they require, and that could not be cloned.
    #[inline(never)]
    fn add_uncopied_transients(&mut self, copies: &[Entity]) {
        let types = self.store.archetype_of_entity(copies[0]).into_iter().flat_map(|own| own.types());
        let held = types.filter(|&&ty| self.store.column_of_type(copies[0], ty).is_some());
        let is_lacking =
            |ty: ComponentType| ty.is_attached() && self.store.column_of_type(copies[0], ty).is_none();
        let lacking: Vec<_> =
            held.flat_map(|ty| ty.required()).filter(|required| is_lacking(required.ty())).collect();
        for required in lacking {
            for &copy in copies {
                self.store.0.add_value(copy, ComponentValue::required(required)).expect("the copy lives");
            }
        }
    }

    /// The entities have one archetype.
    #[inline(never)]
    fn note_spawned(&mut self, entities: &[Entity]) {
        let Some(&first) = entities.first() else { return };
        self.batch(|world| {
            world.add_required_columns(first, entities.len());
            let Some(archetype) = world.store.archetype_of_entity(first) else { return };
            for &ty in archetype.types().iter().chain(archetype.attached()) {
                let is_followed = (archetype.lacks_required || ty.is_attached()) && !ty.required().is_empty();
                if is_followed || world.journal.follows_more_than_requirements_of(ty) {
                    entities
                        .iter()
                        .for_each(|&entity| world.journal.note_arrival(entity, ty, Arrival::Spawned));
                }
            }
        });
    }

    /// Gives `count` new entities their required components a column at a time, if they have a table to themselves and
    /// those components need no follow-up work. The result is the same as adding them one by one.
    fn add_required_columns(&mut self, first: Entity, count: usize) {
        const FEWEST_WORTHWHILE: usize = 8;
        let Some((table, _)) =
            self.store.row_of(first).filter(|(table, _)| count >= FEWEST_WORTHWHILE && table.len() == count)
        else {
            return;
        };
        let archetype = self.store.archetype(table.archetype());
        let mut columns = Vec::<ColumnRows>::new();
        for required in archetype.types().iter().flat_map(|ty| ty.required()) {
            let ty = required.ty();
            if !archetype.has(ty) && columns.iter().all(|column| column.ty() != ty) {
                if ty.is_shared()
                    || ty.is_attached()
                    || self.journal.follows_arrival_of(ty)
                    || archetype.types().iter().any(|ty| ty.is_sparse())
                {
                    return;
                }
                columns.push(ColumnRows::new(ColumnValues::Each(ComponentVec::of_required(required, count))));
            }
        }
        self.store.0.reshape_table(table.id(), columns, |_| false).expect("no type is repeated");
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
    pub(crate) fn add_run<P: Parts>(&mut self, queue: &mut VecDeque<Addition<P>>, most: usize) -> usize {
        if P::HAS_SPARSE || self.watches::<P>() { 0 } else { self.store.0.add_run(queue, most) }
    }

    /// See [`Store::remove_run`].
    #[inline]
    pub(crate) fn remove_run<P: Parts>(&mut self, entities: impl Iterator<Item = Entity> + Clone) -> usize {
        if P::HAS_SPARSE || self.watches::<P>() { 0 } else { self.store.0.remove_run::<P>(entities) }
    }

    #[inline(never)]
    fn add_watched<P: Parts>(&mut self, entity: Entity, parts: P) -> Result<()> {
        let lacks_required = self.store.0.archetype_after_adding::<P>(entity)?.lacks_required;
        if !(lacks_required || P::HAS_ATTACHED || self.watches_each_entity::<P>()) {
            return self.store.0.add(entity, parts);
        }
        self.batch(|world| {
            P::each_type(&mut |ty| world.note_coming(entity, ty));
            world.store.0.add(entity, parts)
        })
    }

    #[doc(hidden)]
    pub fn add_value(&mut self, entity: Entity, value: ComponentValue) -> Result<()> {
        if !self.journal.follows_arrival_of(value.ty()) {
            return self.store.0.add_value(entity, value);
        }
        self.batch(|world| {
            // If the change then fails, its journal entries find nothing to act on.
            world.note_coming(entity, value.ty());
            world.store.0.add_value(entity, value)
        })
    }

    /// Notes that an entity is about to be given a `ty`.
    #[inline]
    fn note_coming(&mut self, entity: Entity, ty: ComponentType) {
        let is_wanted = self.journal.observed.watches_for(Lifecycle::Replace, ty);
        let arrival = match self.store.value(entity, ty) {
            None => Arrival::Added,
            Some(old) if is_wanted => Arrival::Replacing(old.to_value().ok()),
            Some(_) => Arrival::Replacing(None),
        };
        self.journal.note_arrival(entity, ty, arrival);
    }

    #[inline]
    pub(crate) fn remove_parts<P: Parts>(&mut self, entity: Entity) {
        if self.watches::<P>() {
            self.remove_watched::<P>(entity);
        } else if P::HAS_SPARSE && self.journal.is_off {
            // Baking treats a table's columns as its entities' components, so a sparse one is really removed.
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
        if !self.journal.follows_removal_of(ty) {
            return self.store.0.remove_type(entity, ty);
        }
        self.batch(|world| {
            world.note_going(entity, ty);
            world.store.0.remove_type(entity, ty);
        });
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
            self.journal.note_removal(entity, ty);
        }
    }

    /// Gives every entity of a table the components in `added`, and removes those that `is_removed` picks.
    #[doc(hidden)]
    pub fn reshape_table(
        &mut self,
        table: TableId,
        added: Vec<ColumnRows>,
        is_removed: impl Fn(ComponentType) -> bool,
    ) -> Result<()> {
        let coming: Vec<_> =
            added.iter().map(ColumnRows::ty).filter(|&ty| self.journal.follows_arrival_of(ty)).collect();
        let types = self.store.archetype(self.store.table(table).archetype()).all_types().iter().copied();
        let going: Vec<_> =
            types.filter(|&ty| is_removed(ty) && self.journal.follows_removal_of(ty)).collect();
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

    /// Neither snapshots nor saves hold transient components, but those that are required must be there.
    pub(super) fn add_required_transients(&mut self) {
        let requires_transient =
            |ty: &ComponentType| ty.required().iter().any(|required| required.ty().is_transient());
        let mut requiring: Vec<_> = self.store.occupied_types().filter(requires_transient).collect();
        requiring.sort_unstable();
        requiring.dedup();
        for ty in requiring {
            for required in ty.required().iter().filter(|required| required.ty().is_transient()) {
                let mut holders = Vec::new();
                for table in self.store.tables_in_order_with(ty) {
                    match table.attached_columns().find(|column| column.ty() == required.ty()) {
                        Some(column) => {
                            holders.extend(column.vacant_rows(table.len()).map(|row| table.entities()[row]))
                        }
                        None => holders.extend_from_slice(table.entities()),
                    }
                }
                for holder in holders {
                    if self.is_alive(holder) && self.store.column_of_type(holder, required.ty()).is_none() {
                        self.store
                            .0
                            .add_value(holder, ComponentValue::required(required))
                            .expect("the holder lives");
                    }
                }
            }
        }
    }

    /// Adds a required component if it is missing, with those that it requires in turn.
    pub(super) fn add_unobserved(&mut self, holder: Entity, required: &crate::component::Required) {
        if self.store.column_of_type(holder, required.ty()).is_none() {
            self.store.0.add_value(holder, ComponentValue::required(required)).expect("the holder lives");
            required.ty().required().iter().for_each(|further| self.add_unobserved(holder, further));
        }
    }
}

//! The one way in: every structural change to a world is a method of this file.

use std::ops::Deref;

use super::World;
use crate::component::{Component, ComponentType, EnableableComponent, MutableComponent};
use crate::diagnostic::Result;
use crate::entity::Entity;
use crate::storage::{
    ColumnRows, ComponentValue, Parts, Rows, SlotState, Store, TableId, Transients, Version,
};

/// A world's store, which any code may read and only this file can change.
pub(crate) struct GuardedStore(Store);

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
    #[inline]
    pub(crate) fn spawn_parts(&mut self, parts: impl Parts) -> Result<Entity> {
        self.store.0.spawn(parts)
    }

    pub(crate) fn spawn_each(&mut self, batch: impl Iterator<Item: Parts>) -> Result<&[Entity]> {
        self.store.0.spawn_batch(batch)
    }

    /// Spawns `count` entities from whole columns, which get the handles of [`Store::upcoming_entities`].
    pub(crate) fn spawn_rows(&mut self, columns: Vec<ColumnRows>, count: usize) -> Result<&[Entity]> {
        self.store.0.spawn_rows(columns, count)
    }

    #[inline]
    pub(crate) fn add_parts(&mut self, entity: Entity, parts: impl Parts) -> Result<()> {
        self.store.0.add(entity, parts)
    }

    pub(crate) fn add_value(&mut self, entity: Entity, value: ComponentValue) -> Result<()> {
        self.store.0.add_value(entity, value)
    }

    #[inline]
    pub(crate) fn remove_parts<P: Parts>(&mut self, entity: Entity) {
        self.store.0.remove::<P>(entity);
    }

    pub(crate) fn remove_type(&mut self, entity: Entity, ty: ComponentType) {
        self.store.0.remove_type(entity, ty);
    }

    pub(super) fn take_component<T: Component>(&mut self, entity: Entity) -> Option<T> {
        self.store.0.take(entity)
    }

    /// Despawns an entity without its linked group.
    #[inline]
    pub(crate) fn despawn_alone(&mut self, entity: Entity) {
        self.store.0.despawn(entity);
    }

    /// Gives every entity of a table the components in `added`, and takes those away that `is_removed`.
    pub(crate) fn reshape_table(
        &mut self,
        table: TableId,
        added: Vec<ColumnRows>,
        is_removed: impl Fn(ComponentType) -> bool,
    ) -> Result<()> {
        self.store.0.reshape_table(table, added, is_removed)
    }

    /// Despawns every entity of a table, without their linked groups.
    pub(crate) fn despawn_table(&mut self, table: TableId) -> Result<()> {
        self.store.0.despawn_table(table)
    }

    /// See [`Store::expect_entities`].
    pub(crate) fn expect_entities(&mut self, count: usize) {
        self.store.0.expect_entities(count);
    }

    /// See [`Store::open_dormant_table`]. Nothing shows until the table is woken.
    pub(crate) fn open_dormant_table(
        &mut self,
        types: Vec<ComponentType>,
        rows: usize,
    ) -> Result<(TableId, Option<Rows>)> {
        self.store.0.open_dormant_table(types, rows)
    }

    pub(crate) fn reserve_dormant_rows(&mut self, table: TableId, count: usize) -> &[Entity] {
        self.store.0.reserve_dormant_rows(table, count)
    }

    /// Spawns the entities of dormant tables from whole columns, all before anything can look at one.
    pub(crate) fn wake_tables(&mut self, tables: impl Iterator<Item = (TableId, Vec<ColumnRows>)>) {
        tables.for_each(|(table, columns)| self.store.0.wake_table(table, columns));
    }

    pub(crate) fn abandon_dormant_table(&mut self, table: TableId) {
        self.store.0.abandon_dormant_table(table);
    }

    /// As [`despawn_table`](Self::despawn_table) for each, but gives the values to drop, and leaves the handles to
    /// be released. Each table has rows and shared values.
    pub(crate) fn put_tables_to_sleep(&mut self, tables: &[TableId]) -> Result<Vec<ColumnRows>> {
        let leaves_remnants =
            |&table: &TableId| self.store.archetype(self.store.table(table).archetype()).has_cleanup;
        let (lingering, vanishing): (Vec<_>, Vec<_>) = tables.iter().copied().partition(leaves_remnants);
        let values = self.store.0.put_tables_to_sleep(&vanishing);
        lingering.into_iter().try_for_each(|table| self.despawn_table(table))?;
        Ok(values)
    }

    pub(crate) fn release_dormant_handles(&mut self, most: usize) -> Option<Vec<Entity>> {
        self.store.0.release_dormant_handles(most)
    }

    pub(super) fn destroy_all(&mut self) {
        self.store.0.clear();
    }

    pub(super) fn replace_entities(
        &mut self,
        slots: SlotState,
        tables: Vec<Rows>,
        transients: Transients,
    ) -> Result<()> {
        self.store.0.replace_all(slots, tables, transients)
    }
}

//! The part of a store that can be read while systems write its columns.

use kiln_ecs_base::entity::Entity;

use super::{
    Archetype, ArchetypeId, ArchetypeSet, ColumnsOfType, Occupancy, RawTable, SlotList, Store, TableId,
    TablesById,
};
use crate::component::{Component, ComponentType};

/// A view of a store's structure, which only an exclusive borrow changes. It gives no access to component values.
#[derive(Clone, Copy)]
pub struct RawStore<'s>(&'s Store);

impl Store {
    #[inline(always)]
    pub(crate) fn raw(&self) -> RawStore<'_> {
        RawStore(self)
    }
}

impl<'s> RawStore<'s> {
    #[inline(always)]
    pub(crate) fn table(self, id: TableId) -> &'s RawTable {
        self.0.table(id)
    }

    /// How many entities the state has.
    #[inline(always)]
    pub(crate) fn living(self) -> usize {
        self.0.slots.living()
    }

    /// The table whose id has this index, if there is one.
    #[inline(always)]
    pub(crate) fn table_at(self, index: usize) -> Option<&'s RawTable> {
        Some(self.0.tables.get(index)?)
    }

    #[inline(always)]
    pub(crate) fn tables_by_id(self) -> TablesById<'s> {
        self.0.tables_by_id()
    }

    /// The table and row of a living entity.
    #[inline(always)]
    pub(crate) fn row_of(self, entity: Entity) -> Option<(&'s RawTable, usize)> {
        let (table, row) = self.0.row_of(entity)?;
        Some((table, row))
    }

    #[inline(always)]
    pub(crate) fn columns_of<T: Component>(self) -> ColumnsOfType {
        self.0.columns_of::<T>()
    }

    pub(crate) fn columns_of_type(self, ty: ComponentType) -> ColumnsOfType {
        self.0.directory.of(ty.index())
    }

    /// The tables that were created after the first `known`, oldest first.
    pub(crate) fn tables_after(self, known: usize) -> impl Iterator<Item = &'s RawTable> {
        self.0.tables[known..].iter().map(|table| &**table)
    }

    #[inline(always)]
    pub(crate) fn slots(self) -> SlotList<'s> {
        self.0.slots.list()
    }

    #[inline(always)]
    pub(crate) fn handle_pool(self) -> &'s std::sync::Arc<super::HandlePool> {
        self.0.slots.pool()
    }

    /// How many attached columns the archetypes have gained.
    pub(crate) fn attachments(self) -> usize {
        self.0.attachments
    }

    /// Whether the tables of `Transient` entities pass for empty.
    #[inline]
    pub(crate) fn is_view_hidden(self) -> bool {
        self.0.is_view_hidden()
    }

    /// Whether a slot can lead to a table that is dormant.
    #[inline(always)]
    pub(crate) fn has_dormant_entities(self) -> bool {
        self.0.dormant.count() > 0
    }

    #[inline(always)]
    pub(crate) fn archetype(self, id: ArchetypeId) -> &'s Archetype {
        self.0.archetype(id)
    }

    /// The archetypes that were created after the first `known`, oldest first.
    pub(crate) fn archetypes_after(self, known: usize) -> impl Iterator<Item = (ArchetypeId, &'s Archetype)> {
        (known as u32..).map(ArchetypeId).zip(&self.0.archetypes[known..])
    }

    /// The archetypes that have entities.
    pub(crate) fn occupied(self) -> &'s ArchetypeSet {
        &self.0.occupied
    }

    #[inline(always)]
    pub(crate) fn occupancy(self) -> Occupancy {
        self.0.occupancy
    }

    #[inline(always)]
    pub(crate) fn now(self) -> super::Version {
        self.0.now()
    }

    /// As [`Store::comparable`].
    #[inline]
    pub(crate) fn comparable(self, version: super::Version) -> super::Version {
        self.0.comparable(version)
    }
}

//! The entities of one archetype and one set of shared values.

use std::mem;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use super::archetype::ColumnLookup;
use super::directory::Columns;
use super::{
    Archetype, ArchetypeId, Column, ColumnIndex, ColumnRows, ColumnValues, ComponentRef, ComponentSlice,
    Rows, SharedValue, Version, Versions, chunks_of,
};
use crate::component::{Component, ComponentType, TypeIndex};
use crate::diagnostic::Result;
use crate::entity::Entity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableId(pub(super) u32);

impl TableId {
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every column has one initialised row for each entity, and room for `capacity`.
pub struct Table {
    pub(super) entities: Vec<Entity>,
    pub(super) columns: Columns,
    lookup: ColumnLookup,
    capacity: usize,
    id: TableId,
    archetype: ArchetypeId,
    /// When rows last entered or left each chunk.
    pub(crate) order: Versions,
    /// Rises along the archetype's lists of tables, so that they can be searched.
    pub(super) serial: u64,
}

impl Table {
    pub(super) fn new(id: TableId, archetype_id: ArchetypeId, archetype: &Archetype) -> Self {
        Self {
            entities: Vec::new(),
            columns: archetype.types().iter().copied().map(Column::new).collect(),
            lookup: archetype.lookup.clone(),
            capacity: 0,
            id,
            archetype: archetype_id,
            order: Versions::default(),
            serial: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn id(&self) -> TableId {
        self.id
    }

    #[inline(always)]
    pub(crate) fn archetype(&self) -> ArchetypeId {
        self.archetype
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.entities.len()
    }

    pub(crate) fn chunk_count(&self) -> usize {
        chunks_of(0..self.len()).len()
    }

    #[inline(always)]
    pub(crate) fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// In the order of the archetype's types.
    #[inline(always)]
    pub(crate) fn columns(&self) -> &[Column] {
        &self.columns
    }

    #[inline(always)]
    pub(crate) fn column_at(&self, index: ColumnIndex) -> &Column {
        &self.columns[index.get()]
    }

    #[inline(always)]
    pub(crate) fn column<T: Component>(&self) -> Option<&Column> {
        self.columns.get(self.lookup.get(TypeIndex::if_known::<T>()).get())
    }

    #[inline]
    pub(crate) fn column_of(&self, ty: ComponentType) -> Option<&Column> {
        self.columns.get(self.lookup.get(ty.index()).get()).filter(|column| column.ty() == ty)
    }

    /// A value for each row, or the one value of a shared type.
    ///
    /// Tables are reached only through a borrow of their world, and code that holds a world which systems are
    /// writing to uses [`Column::start`] under the rules of queries instead.
    #[inline]
    pub(crate) fn values(&self, ty: ComponentType) -> Option<ComponentSlice<'_>> {
        let column = self.column_of(ty)?;
        let len = if ty.is_shared() { usize::from(column.shared().is_some()) } else { self.len() };
        // SAFETY: so many values are initialised, and they are borrowed with `self`.
        Some(unsafe { ComponentSlice::from_raw(ty, column.start(), len) })
    }

    /// As [`Table::values`].
    #[inline]
    pub(crate) fn slice<T: Component>(&self) -> Option<&[T]> {
        self.values(ComponentType::of::<T>())?.downcast()
    }

    #[inline]
    pub(crate) fn value(&self, ty: ComponentType, row: usize) -> Option<ComponentRef<'_>> {
        Some(self.values(ty)?.get(if ty.is_shared() { 0 } else { row }))
    }

    pub(crate) fn shared_values(&self) -> impl Iterator<Item = &SharedValue> {
        self.columns.iter().filter_map(Column::shared)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline(always)]
    pub(super) fn reserve(&mut self, more: usize) {
        if more > self.capacity - self.len() {
            self.grow_to(self.len().saturating_add(more).max(self.capacity * 2));
        }
    }

    #[cold]
    fn grow_to(&mut self, capacity: usize) {
        self.entities.reserve_exact(capacity - self.len());
        self.columns.iter_mut().for_each(|column| column.grow_to(capacity));
        self.order.grow_to(capacity);
        self.capacity = capacity;
    }

    /// Records that `rows` are new.
    #[inline]
    pub(super) fn stamp_all(&self, rows: Range<usize>, now: Version) {
        self.columns.iter().for_each(|column| column.versions.stamp(rows.clone(), now));
        self.order.stamp(rows, now);
    }

    /// Removes `row` from the list of entities, once the columns have let go of it, and names the entity that
    /// took its place, or itself if it was the last.
    ///
    /// # Safety
    /// `row` is a row of the table.
    #[inline(always)]
    pub(super) unsafe fn remove_entity(&mut self, row: usize, now: Version) -> Entity {
        let last = self.len() - 1;
        // SAFETY: both rows exist, and handles need no dropping.
        unsafe {
            let moved = *self.entities.get_unchecked(last);
            *self.entities.get_unchecked_mut(row) = moved;
            self.entities.set_len(last);
            *self.order.of_row(last) = now.0;
            self.order.touch(row, now);
            moved
        }
    }

    /// Lists an entity whose row the columns have just taken in.
    ///
    /// # Safety
    /// There is room for it.
    #[inline(always)]
    pub(super) unsafe fn push_entity(&mut self, entity: Entity, now: Version) {
        let row = self.len();
        // SAFETY: the list has at least the table's capacity.
        unsafe {
            self.entities.as_mut_ptr().add(row).write(entity);
            self.entities.set_len(row + 1);
            self.order.touch(row, now);
        }
    }

    /// Drops `rows` of the chosen columns. One panic does not keep the other columns from being dropped.
    ///
    /// # Safety
    /// Those values are initialised, and lie past the table's length.
    pub(super) unsafe fn drop_rows(&self, rows: Range<usize>, is_chosen: impl Fn(usize) -> bool) {
        let mut outcome = Ok(());
        for (index, column) in self.columns.iter().enumerate() {
            if let Some(drop) = column.drop_fn().filter(|_| is_chosen(index)) {
                // SAFETY: the caller gives these values up.
                let dropped = AssertUnwindSafe(|| unsafe { drop(column.at(rows.start), rows.len()) });
                let result = panic::catch_unwind(dropped);
                outcome = outcome.and(result);
            }
        }
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }

    /// Empties the table. The caller sees to the entities' locations.
    pub(super) fn take_rows(&mut self) -> Rows {
        let (entities, order) = (mem::take(&mut self.entities), Some(mem::take(&mut self.order)));
        self.capacity = 0;
        // SAFETY: each column has a row for each entity, and the table now has none.
        let take = |column: &mut Column| unsafe { column.take_rows(entities.len()) };
        Rows { columns: self.columns.iter_mut().map(take).collect(), entities, order }
    }

    /// Adds `rows`, whose columns match this table's. The caller sees to the entities' locations, and then
    /// drops what is returned.
    #[must_use]
    pub(super) fn append(&mut self, mut rows: Rows, now: Version) -> Vec<SharedValue> {
        let (len, count) = (self.len(), rows.entities.len());
        let matches = |(own, new): (&Column, &ColumnRows)| own.ty() == new.ty() && new.fits(count);
        assert!(
            self.columns.len() == rows.columns.len() && self.columns.iter().zip(&rows.columns).all(matches)
        );
        if len > 0 {
            self.reserve(count);
        }
        let pairs = self.columns.iter_mut().zip(rows.columns);
        // SAFETY: the types and counts were checked, and a table that has rows made room.
        let spare =
            pairs.filter_map(|(column, new)| unsafe { column.append(len, count, new, now) }).collect();
        if self.capacity < len + count {
            (self.entities, self.capacity) = (rows.entities, count);
        } else {
            self.entities.append(&mut rows.entities);
        }
        self.order.grow_to(self.capacity);
        self.order.append(len, count, rows.order.as_ref(), now);
        spare
    }

    /// Fails if a type cannot be cloned.
    pub(crate) fn clone_rows(&self) -> Result<Rows> {
        let len = self.len();
        let columns = self.columns.iter().map(|column| {
            let values = match column.shared() {
                Some(value) => ColumnValues::Shared(value.clone()),
                None => ColumnValues::Each(self.values(column.ty()).expect("it is a column here").to_vec()?),
            };
            let disabled = column.disabled.of_rows(len).take_while(|_| column.disabled.is_kept()).collect();
            Ok(ColumnRows { values, versions: Some(column.versions.of_rows(len).collect()), disabled })
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(Rows { entities: self.entities.clone(), order: Some(self.order.of_rows(len).collect()), columns })
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        let len = mem::take(&mut self.entities).len();
        // SAFETY: these rows were initialised, and the table no longer counts them.
        unsafe { self.drop_rows(0..len, |_| true) }
    }
}

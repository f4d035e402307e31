//! The entities of one archetype and one set of shared values, as rows of columns.

use std::mem;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use kiln_ecs_base::entity::Entity;

use crate::component::{Component, ComponentType};
use crate::storage::directory::Columns;
use crate::storage::{
    Archetype, ArchetypeId, CHUNK_ROWS, Column, ColumnIndex, ColumnRows, Rows, SharedValue, Version,
    Versions, chunks_of,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(pub(in crate::storage) u32);

impl TableId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A table that gives access only to its shared values, so it can be inspected while systems write its columns.
/// [`Table`](crate::storage::Table) gives access to all values.
///
/// Every column has one initialised row for each entity, and room for `capacity`.
#[repr(C)] // What a loop reads comes first, on one cache line.
pub struct RawTable {
    pub(in crate::storage) entities: Vec<Entity>,
    id: TableId,
    archetype: ArchetypeId,
    pub(in crate::storage) columns: Columns,
    capacity: usize,
    /// The store is told when the length falls to this, so that it can shrink the table. It is zero unless
    /// `may_run_low`.
    low_mark: usize,
    /// Whether the store has yet to be told that most of the room is unused.
    may_run_low: bool,
    /// Whether its entities are [`Transient`](crate::Transient).
    is_view: bool,
    /// Whether the values of any of `columns` need dropping.
    pub(in crate::storage) drops: bool,
    /// Whether no column needs dropping or has a bit for each row.
    is_plain: bool,
    /// When rows last entered or left each chunk.
    pub(crate) order: Versions,
    /// Each is one [attached](super::attached) column, which stays in place when the table gains another.
    pub(in crate::storage) attached: Vec<Columns>,
}

impl RawTable {
    pub(in crate::storage) fn new(id: TableId, archetype_id: ArchetypeId, archetype: &Archetype) -> Self {
        Self {
            entities: Vec::new(),
            columns: archetype.types().iter().copied().map(Column::new).collect(),
            capacity: 0,
            low_mark: 0,
            may_run_low: false,
            id,
            archetype: archetype_id,
            order: Versions::default(),
            is_view: archetype.is_view,
            drops: archetype.types().iter().any(|ty| ty.basic_ops().drop.is_some()),
            is_plain: archetype.types().iter().all(|ty| ty.basic_ops().drop.is_none() && !ty.has_row_bits()),
            attached: archetype
                .attached()
                .iter()
                .map(|&ty| [Column::attached(ty, 0)].into_iter().collect())
                .collect(),
        }
    }

    /// Whether its entities are [`Transient`](crate::Transient).
    #[inline(always)]
    #[doc(hidden)]
    pub fn is_view(&self) -> bool {
        self.is_view
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn id(&self) -> TableId {
        self.id
    }

    #[inline(always)]
    pub(crate) fn archetype(&self) -> ArchetypeId {
        self.archetype
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    pub(crate) fn chunk_count(&self) -> usize {
        chunks_of(0..self.len()).len()
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// In the order of the archetype's types.
    #[inline(always)]
    #[doc(hidden)]
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    #[inline(always)]
    pub(crate) fn column_at(&self, index: ColumnIndex) -> &Column {
        self.columns.get(index.get()).unwrap_or_else(|| self.attached_at(index))
    }

    #[inline(never)]
    fn attached_at(&self, index: ColumnIndex) -> &Column {
        &self.attached[index.get() - self.columns.len()][0]
    }

    #[inline]
    pub(in crate::storage) fn column_at_mut(&mut self, index: ColumnIndex) -> &mut Column {
        match index.get().checked_sub(self.columns.len()) {
            Some(place) => &mut self.attached[place][0],
            None => &mut self.columns[index.get()],
        }
    }

    #[inline]
    #[doc(hidden)]
    pub fn column<T: Component>(&self) -> Option<&Column> {
        self.column_of(ComponentType::of::<T>())
    }

    /// A search, meant to be done once per table. Look-ups by entity go through the store's directory.
    #[inline]
    #[doc(hidden)]
    pub fn column_of(&self, ty: ComponentType) -> Option<&Column> {
        self.columns.iter().find(|column| column.ty() == ty)
    }

    pub(crate) fn shared_values(&self) -> impl Iterator<Item = &SharedValue> {
        self.columns.iter().filter_map(Column::shared)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The rows that can be added without growing.
    #[inline(always)]
    pub(in crate::storage) fn room(&self) -> usize {
        self.capacity - self.len()
    }

    pub(in crate::storage) fn reserved_bytes(&self) -> usize {
        self.capacity
            * (size_of::<Entity>()
                + self.columns.iter().chain(self.attached_columns()).map(Column::stride).sum::<usize>())
    }

    /// Panics if the rows do not fit.
    pub(in crate::storage) fn resize(&mut self, capacity: usize) {
        assert!(capacity >= self.len());
        // A column that cannot grow panics. After that, only the capacity that every column has may be relied on.
        self.capacity = self.capacity.min(capacity);
        self.entities.reserve_exact(capacity - self.len());
        self.entities.shrink_to(capacity);
        self.columns.iter_mut().for_each(|column| column.resize(capacity));
        self.attached_columns_mut().for_each(|column| column.resize(capacity));
        self.order.resize(capacity);
        self.capacity = capacity;
        self.reset_low_mark();
    }

    pub(in crate::storage) fn is_mostly_unused(&self) -> bool {
        self.len() <= self.capacity / 4
    }

    pub(in crate::storage) fn reset_low_mark(&mut self) {
        self.low_mark = self.capacity / 4;
        self.may_run_low = self.capacity > 0;
    }

    /// Whether it is empty, or has just become [mostly unused](Self::is_mostly_unused).
    #[inline(always)]
    pub(in crate::storage) fn is_at_low_mark(&self) -> bool {
        self.len() <= self.low_mark
    }

    /// Returns false if the mark was clear already.
    pub(in crate::storage) fn clear_low_mark(&mut self) -> bool {
        self.low_mark = 0;
        mem::take(&mut self.may_run_low)
    }

    /// Records that `rows` are new.
    #[inline]
    pub(in crate::storage) fn stamp_all(&self, rows: Range<usize>, now: Version) {
        self.columns.iter().for_each(|column| column.sides.versions.stamp(rows.clone(), now));
        self.order.stamp(rows, now);
    }

    /// Fills `row` of each column with the last row. Values that need dropping are left in the last.
    ///
    /// # Safety
    /// `row` is a row of the table, which removes its entity next.
    #[inline(always)]
    pub(in crate::storage) unsafe fn evict_values(&mut self, row: usize) {
        let last = self.len() - 1;
        // SAFETY: both rows exist.
        unsafe {
            if !self.is_plain {
                self.columns.iter_mut().for_each(|column| column.evict_row(row, last));
            } else if row / CHUNK_ROWS != last / CHUNK_ROWS {
                for column in self.columns.iter_mut() {
                    column.overwrite_value(row, last);
                    column.sides.versions.merge(last, row);
                }
            } else if row != last {
                self.columns.iter_mut().for_each(|column| column.overwrite_value(row, last));
            }
        }
    }

    /// Swap-removes `row` from the list of entities, after the columns have done so. Returns the entity that took its
    /// place, or the removed entity if it was the last.
    ///
    /// # Safety
    /// `row` is a row of the table, and holds no attached value.
    #[inline(always)]
    pub(in crate::storage) unsafe fn remove_entity(&mut self, row: usize, now: Version) -> Entity {
        let last = self.len() - 1;
        if !self.attached.is_empty() {
            self.close_attached_gaps(row, last, now);
        }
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

    #[inline(never)]
    fn close_attached_gaps(&mut self, row: usize, last: usize, now: Version) {
        self.attached_columns_mut().for_each(|column| column.close_gap(row, last, now));
    }

    /// Appends an entity whose values were just appended to the columns.
    ///
    /// # Safety
    /// There is room for it.
    #[inline(always)]
    pub(in crate::storage) unsafe fn push_entity(&mut self, entity: Entity, now: Version) {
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
    pub(in crate::storage) unsafe fn drop_rows(&self, rows: Range<usize>, is_chosen: impl Fn(usize) -> bool) {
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

    /// Empties the table. The caller updates the entities' locations.
    pub(in crate::storage) fn take_rows(&mut self) -> Rows {
        let entities = mem::take(&mut self.entities);
        let order = mem::take(&mut self.order);
        self.capacity = 0;
        self.reset_low_mark();
        // SAFETY: each column has a row for each entity, and the table now has none.
        let take = |column: &mut Column| unsafe { column.take_rows(entities.len()) };
        Rows {
            columns: self.columns.iter_mut().map(take).collect(),
            attached: self.detach_all(),
            entities,
            order,
        }
    }

    /// Appends `rows`, whose columns match this table's. There must be room, unless the table is empty: then it adopts
    /// their memory. The caller updates the entities' locations, and then drops the result.
    #[must_use]
    pub(in crate::storage) fn append(&mut self, mut rows: Rows, now: Version) -> Vec<SharedValue> {
        let len = self.len();
        let count = rows.entities.len();
        let has_room = count <= self.room();
        let matches = |(own, new): (&Column, &ColumnRows)| own.ty() == new.ty() && new.fits(count);
        assert!(
            self.columns.len() == rows.columns.len() && self.columns.iter().zip(&rows.columns).all(matches)
        );
        assert!(has_room || len == 0);
        let pairs = self.columns.iter_mut().zip(rows.columns);
        let spare;
        if has_room {
            // SAFETY: the types, the counts and the room were checked.
            spare =
                pairs.filter_map(|(column, new)| unsafe { column.append(len, count, new, now) }).collect();
            self.entities.append(&mut rows.entities);
        } else {
            spare = pairs.filter_map(|(column, new)| column.adopt(count, new, now)).collect();
            self.entities = rows.entities;
            self.attached_columns_mut().for_each(|column| column.resize(count));
            self.order.resize(count);
            self.capacity = count;
            self.reset_low_mark();
        }
        // The rows may have had attached values, which readers have to learn are gone.
        self.attached_columns().for_each(|column| column.sides.versions.stamp(len..len + count, now));
        self.order.append(len, count, &rows.order, now);
        spare
    }
}

impl Drop for RawTable {
    fn drop(&mut self) {
        let len = mem::take(&mut self.entities).len();
        let _attached = self.detach_all();
        // SAFETY: these rows were initialised, and the table no longer counts them.
        unsafe { self.drop_rows(0..len, |_| true) }
    }
}

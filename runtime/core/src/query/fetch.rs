//! Turning a table's columns into references.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use kiln_ecs_base::entity::Entity;

use super::access::term::Term;
use super::access::uses::{Access, Clause};
use super::toggle::{Toggle, Toggles};
use crate::component::{Component, EnableableComponent, MutableComponent, Storage};
use crate::storage::{Column, ColumnsOfType, Listed, RawTable, TableId, Version};

/// A cursor over the column keys of the components that a term names, in the term's order.
#[derive(Clone, Copy)]
pub struct KeyList<'p>(pub(super) &'p [ColumnsOfType]);

impl KeyList<'_> {
    /// # Safety
    /// At least one key is left.
    #[inline(always)]
    unsafe fn take(&mut self) -> ColumnsOfType {
        // SAFETY: the list is not empty.
        let (&first, rest) = unsafe { self.0.split_first().unwrap_unchecked() };
        self.0 = rest;
        first
    }
}

/// Pointers into one table. Users cannot name this trait, so [`QueryData`](super::QueryData) is safe to implement.
///
/// Every unsafe method needs the table's store to be unchanged in structure since [`Fetch::keys`], and the rows to exist.
///
/// # Safety
/// `TERM` lists every access that the methods make.
pub unsafe trait Fetch: Copy + 'static {
    type Item<'q>;
    type Chunk<'q>;
    const TERM: Term;
    /// Whether it uses the `index` arguments, as [`IndexInQuery`](super::IndexInQuery) does.
    const COUNTS: bool = false;

    /// How many columns it can write.
    const WRITTEN: usize = 0;
    /// The keys that lead from a table to its columns. A loop gets them once.
    type Keys: Copy;

    /// Takes this fetch's keys from `listed`, whose next keys are those of the components in `TERM`.
    unsafe fn keys(listed: &mut KeyList<'_>) -> Self::Keys;

    /// Whether the table has the components that are not optional.
    #[inline(always)]
    unsafe fn fits(_keys: Self::Keys, _table: TableId) -> bool {
        true
    }

    /// The table [fits](Fetch::fits). It comes with its id, so that most fetches need not read it.
    unsafe fn find(keys: Self::Keys, table: (TableId, &RawTable)) -> Self;

    /// Lets `map` replace the start of each written column. `map` also gets the column's number, counted from `first`,
    /// and the size of a row.
    #[inline(always)]
    fn map_written(self, _first: usize, _map: &mut impl FnMut(*mut u8, usize, usize) -> *mut u8) -> Self {
        self
    }

    /// Records that `rows`, which are not empty, are borrowed for writing.
    #[inline(always)]
    unsafe fn stamp(self, _rows: Range<usize>, _now: Version) {}

    /// As `stamp`, for a table that has rows in only one chunk.
    #[inline(always)]
    unsafe fn stamp_only_chunk(self, now: Version) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.stamp(0..1, now) }
    }

    /// As `stamp`, for the row of a look-up.
    #[inline(always)]
    unsafe fn stamp_looked_up(self, row: usize, now: Version) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.stamp(row..row + 1, now) }
    }

    /// See [`Versions::is_stamped`](crate::storage::Versions::is_stamped).
    #[inline(always)]
    unsafe fn is_stamped(self, _len: usize, _now: Version, _chunks_seen: &mut usize) -> bool {
        const { !Self::TERM.writes() }
    }

    /// Whether an `Option` of this is `Some` in `row`.
    #[inline(always)]
    unsafe fn is_enabled(self, _row: usize) -> bool {
        true
    }

    /// The first of `rows` at which an optional component is switched on or off, or else the end of `rows`.
    #[inline(always)]
    unsafe fn uniform_end(self, rows: Range<usize>) -> usize {
        rows.end
    }

    /// For all of `'q`, the caller has the access of `TERM` to the row, and borrows the row only this once.
    unsafe fn item<'q>(self, row: usize, index: usize) -> Self::Item<'q>;

    /// As `item`, for `rows`, which are not empty.
    unsafe fn chunk<'q>(self, rows: Range<usize>, index: usize) -> Self::Chunk<'q>;
}

/// # Safety
/// A fetch whose items only read.
#[diagnostic::on_unimplemented(
    message = "this query can write, so it must be borrowed mutably",
    label = "only for queries that do not write",
    note = "use `iter_mut`, `get_mut`, `single_mut` or `&mut query`; on a world, use `query` in place of `read`"
)]
pub unsafe trait ReadOnlyFetch: Fetch {}

/// A pointer to a column of `T`.
pub struct Values<T, const WRITES: bool> {
    start: *mut T,
    column: NonNull<Column>,
}

impl<T, const WRITES: bool> Clone for Values<T, WRITES> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const WRITES: bool> Copy for Values<T, WRITES> {}

impl<T: Component, const WRITES: bool> Values<T, WRITES> {
    /// # Safety
    /// `key` is that of `T`, and the table has it.
    #[inline(always)]
    unsafe fn of(key: ColumnsOfType, table: TableId) -> Self {
        // SAFETY: the caller vouches for the column.
        let Listed { column, start } = unsafe { key.get_unchecked(table) };
        Self { start: start.cast(), column }
    }

    /// The address of a row. The optimiser is told that it is not null, so that an iterator's `Option` needs no test.
    ///
    /// # Safety
    /// The row exists.
    #[inline(always)]
    unsafe fn at(self, row: usize) -> *mut T {
        // SAFETY: the row lies within its column.
        unsafe {
            let value = self.start.add(row);
            if const { Term::component::<T>(Access::Read).is_optimised() } {
                std::hint::assert_unchecked(!value.is_null());
            }
            value
        }
    }

    /// # Safety
    /// The table is unchanged in structure during `'q`.
    #[inline(always)]
    pub(super) unsafe fn column<'q>(self) -> &'q Column {
        // SAFETY: a column stays where it is while its table does.
        unsafe { self.column.as_ref() }
    }

    /// # Safety
    /// As [`Values::column`].
    #[inline(always)]
    unsafe fn is_on(self, row: usize) -> bool {
        // SAFETY: the caller vouches for the table.
        let column = || unsafe { self.column() };
        let is_off = (T::KEY.is_enableable || T::KEY.is_sparse) && column().sides.disabled.get(row);
        !is_off && (!T::KEY.is_attached || column().holds(row))
    }
}

// SAFETY: it reads `T`.
unsafe impl<T: Component> Fetch for Values<T, false> {
    type Item<'q> = &'q T;
    type Chunk<'q> = <T::Storage as Storage>::Slice<'q, T>;
    const TERM: Term = Term::component::<T>(Access::Read);
    type Keys = ColumnsOfType;

    #[inline(always)]
    unsafe fn keys(listed: &mut KeyList<'_>) -> ColumnsOfType {
        // SAFETY: its term has one component.
        unsafe { listed.take() }
    }

    #[inline(always)]
    unsafe fn fits(key: ColumnsOfType, table: TableId) -> bool {
        // SAFETY: the caller vouches for the key.
        unsafe { key.get(table) }.is_some()
    }

    #[inline(always)]
    unsafe fn find(key: ColumnsOfType, table: (TableId, &RawTable)) -> Self {
        // SAFETY: the table fits.
        unsafe { Self::of(key, table.0) }
    }

    #[inline(always)]
    unsafe fn is_enabled(self, row: usize) -> bool {
        // SAFETY: the caller vouches for the table.
        unsafe { self.is_on(row) }
    }

    #[inline(always)]
    unsafe fn item<'q>(self, row: usize, _: usize) -> &'q T {
        // SAFETY: the row exists and may be read. A table that has rows has its shared value.
        unsafe { &*self.at(if T::Storage::IS_SHARED { 0 } else { row }) }
    }

    #[inline(always)]
    unsafe fn chunk<'q>(self, rows: Range<usize>, _: usize) -> Self::Chunk<'q> {
        let rows = if T::Storage::IS_SHARED { 0..1 } else { rows };
        // SAFETY: as in `item`.
        T::Storage::slice(unsafe { slice::from_raw_parts(self.start.add(rows.start), rows.len()) })
    }
}

// SAFETY: it gives shared references.
unsafe impl<T: Component> ReadOnlyFetch for Values<T, false> {}

// SAFETY: it writes `T`.
unsafe impl<T: MutableComponent> Fetch for Values<T, true> {
    type Item<'q> = &'q mut T;
    type Chunk<'q> = &'q mut [T];
    const TERM: Term = Term::component::<T>(Access::Write);
    const WRITTEN: usize = 1;
    type Keys = ColumnsOfType;

    #[inline(always)]
    unsafe fn keys(listed: &mut KeyList<'_>) -> ColumnsOfType {
        // SAFETY: its term has one component.
        unsafe { listed.take() }
    }

    #[inline(always)]
    unsafe fn fits(key: ColumnsOfType, table: TableId) -> bool {
        // SAFETY: the caller vouches for the key.
        unsafe { key.get(table) }.is_some()
    }

    #[inline(always)]
    unsafe fn find(key: ColumnsOfType, table: (TableId, &RawTable)) -> Self {
        const { assert!(!T::Storage::IS_SHARED) };
        // SAFETY: the table fits.
        unsafe { Self::of(key, table.0) }
    }

    #[inline(always)]
    fn map_written(self, first: usize, map: &mut impl FnMut(*mut u8, usize, usize) -> *mut u8) -> Self {
        Self { start: map(self.start.cast(), first, size_of::<T>()).cast(), ..self }
    }

    #[inline(always)]
    unsafe fn stamp(self, rows: Range<usize>, now: Version) {
        // SAFETY: the caller vouches for the table.
        unsafe { self.column().sides.versions.stamp_unchecked(rows, now) }
    }

    #[inline(always)]
    unsafe fn stamp_looked_up(self, row: usize, now: Version) {
        // SAFETY: the caller vouches for the table.
        unsafe { self.column().sides.versions.stamp_looked_up(row, now) }
    }

    #[inline(always)]
    unsafe fn stamp_only_chunk(self, now: Version) {
        // SAFETY: the caller vouches for the table.
        unsafe { self.column() }.sides.versions.stamp_only_chunk(now)
    }

    #[inline(always)]
    unsafe fn is_stamped(self, len: usize, now: Version, chunks_seen: &mut usize) -> bool {
        // SAFETY: the caller vouches for the table.
        unsafe { self.column() }.sides.versions.is_stamped(len, now, chunks_seen)
    }

    #[inline(always)]
    unsafe fn is_enabled(self, row: usize) -> bool {
        // SAFETY: the caller vouches for the table.
        unsafe { self.is_on(row) }
    }

    #[inline(always)]
    unsafe fn item<'q>(self, row: usize, _: usize) -> &'q mut T {
        // SAFETY: the row exists, and is the caller's alone.
        unsafe { &mut *self.at(row) }
    }

    #[inline(always)]
    unsafe fn chunk<'q>(self, rows: Range<usize>, _: usize) -> &'q mut [T] {
        // SAFETY: the rows exist, and are the caller's alone.
        unsafe { slice::from_raw_parts_mut(self.start.add(rows.start), rows.len()) }
    }
}

/// The enabled bits of `T`, to read (`Has`) or to set (`Toggle`).
pub struct States<T, const TOGGLES: bool>(Option<Values<T, false>>, PhantomData<fn(T) -> T>);

impl<T, const TOGGLES: bool> Clone for States<T, TOGGLES> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const TOGGLES: bool> Copy for States<T, TOGGLES> {}

// SAFETY: it reads the enabled bits of `T`, if it is there.
unsafe impl<T: Component> Fetch for States<T, false> {
    type Item<'q> = bool;
    type Chunk<'q> = bool;
    const TERM: Term = Term::under(Clause::Optional, &Term::component::<T>(Access::Peek));
    type Keys = ColumnsOfType;

    #[inline(always)]
    unsafe fn keys(listed: &mut KeyList<'_>) -> ColumnsOfType {
        // SAFETY: its term has one component.
        unsafe { listed.take() }
    }

    #[inline(always)]
    unsafe fn find(key: ColumnsOfType, table: (TableId, &RawTable)) -> Self {
        // SAFETY: every table fits an `Option`.
        Self(unsafe { Fetch::find(key, table) }, PhantomData)
    }

    #[inline(always)]
    unsafe fn uniform_end(self, rows: Range<usize>) -> usize {
        // SAFETY: the caller vouches for the table.
        unsafe { self.0.uniform_end(rows) }
    }

    #[inline(always)]
    unsafe fn item<'q>(self, row: usize, _: usize) -> Self::Item<'q> {
        // SAFETY: the caller vouches for the table.
        self.0.is_some_and(|values| unsafe { values.is_on(row) })
    }

    #[inline(always)]
    unsafe fn chunk<'q>(self, rows: Range<usize>, index: usize) -> Self::Chunk<'q> {
        // SAFETY: the first row is one of the caller's.
        unsafe { self.item(rows.start, index) }
    }
}

// SAFETY: it gives plain values.
unsafe impl<T: Component> ReadOnlyFetch for States<T, false> {}

// SAFETY: it sets the enabled bits of `T`.
unsafe impl<T: EnableableComponent> Fetch for States<T, true> {
    type Item<'q> = Toggle<'q, T>;
    type Chunk<'q> = Toggles<'q, T>;
    const TERM: Term = Term::under(Clause::Present, &Term::component::<T>(Access::Toggle));
    type Keys = ColumnsOfType;

    #[inline(always)]
    unsafe fn keys(listed: &mut KeyList<'_>) -> ColumnsOfType {
        // SAFETY: its term has one component.
        unsafe { listed.take() }
    }

    #[inline(always)]
    unsafe fn fits(key: ColumnsOfType, table: TableId) -> bool {
        // SAFETY: the caller vouches for the key.
        unsafe { key.get(table) }.is_some()
    }

    #[inline(always)]
    unsafe fn find(key: ColumnsOfType, table: (TableId, &RawTable)) -> Self {
        // SAFETY: the table fits.
        Self(Some(unsafe { Values::of(key, table.0) }), PhantomData)
    }

    #[inline(always)]
    unsafe fn stamp(self, rows: Range<usize>, now: Version) {
        // SAFETY: `find` gave a column, and the caller vouches for the table.
        unsafe { self.0.unwrap_unchecked().column().sides.versions.stamp_unchecked(rows, now) }
    }

    #[inline(always)]
    unsafe fn is_enabled(self, row: usize) -> bool {
        // SAFETY: as in `stamp`.
        !T::KEY.is_attached || unsafe { self.0.unwrap_unchecked().column() }.holds(row)
    }

    #[inline(always)]
    unsafe fn item<'q>(self, row: usize, _: usize) -> Toggle<'q, T> {
        // SAFETY: as in `stamp`.
        Toggle::new(&unsafe { self.0.unwrap_unchecked().column() }.sides.disabled, row)
    }

    #[inline(always)]
    unsafe fn chunk<'q>(self, rows: Range<usize>, _: usize) -> Toggles<'q, T> {
        // SAFETY: as in `stamp`.
        Toggles::new(&unsafe { self.0.unwrap_unchecked().column() }.sides.disabled, rows)
    }
}

#[derive(Clone, Copy)]
pub struct Handles(*const Entity);

// SAFETY: only structural changes write the list of entities.
unsafe impl Fetch for Handles {
    type Item<'q> = Entity;
    type Chunk<'q> = &'q [Entity];
    const TERM: Term = Term::NOTHING;
    type Keys = ();

    #[inline(always)]
    unsafe fn keys(_: &mut KeyList<'_>) {}

    #[inline(always)]
    unsafe fn find((): (), table: (TableId, &RawTable)) -> Self {
        Self(table.1.entities().as_ptr())
    }

    #[inline(always)]
    unsafe fn item<'q>(self, row: usize, _: usize) -> Self::Item<'q> {
        // SAFETY: the row exists.
        unsafe { *self.0.add(row) }
    }

    #[inline(always)]
    unsafe fn chunk<'q>(self, rows: Range<usize>, _: usize) -> &'q [Entity] {
        // SAFETY: the rows exist.
        unsafe { slice::from_raw_parts(self.0.add(rows.start), rows.len()) }
    }
}

// SAFETY: it gives copies and shared slices.
unsafe impl ReadOnlyFetch for Handles {}

#[derive(Clone, Copy)]
pub struct Indices;

// SAFETY: it touches nothing.
unsafe impl Fetch for Indices {
    type Item<'q> = usize;
    type Chunk<'q> = Range<usize>;
    const TERM: Term = Term::NOTHING;
    const COUNTS: bool = true;
    type Keys = ();

    #[inline(always)]
    unsafe fn keys(_: &mut KeyList<'_>) {}

    #[inline(always)]
    unsafe fn find((): (), _: (TableId, &RawTable)) -> Self {
        Self
    }

    #[inline(always)]
    unsafe fn item<'q>(self, _: usize, index: usize) -> Self::Item<'q> {
        index
    }

    #[inline(always)]
    unsafe fn chunk<'q>(self, rows: Range<usize>, index: usize) -> Self::Chunk<'q> {
        index..index + rows.len()
    }
}

// SAFETY: it gives plain values.
unsafe impl ReadOnlyFetch for Indices {}

// SAFETY: it makes the accesses of `F`, or none.
unsafe impl<F: Fetch> Fetch for Option<F> {
    type Item<'q> = Option<F::Item<'q>>;
    type Chunk<'q> = Option<F::Chunk<'q>>;
    const TERM: Term = Term::under(Clause::Optional, &F::TERM);
    const COUNTS: bool = F::COUNTS;
    const WRITTEN: usize = F::WRITTEN;
    type Keys = F::Keys;

    #[inline(always)]
    unsafe fn keys(listed: &mut KeyList<'_>) -> F::Keys {
        // SAFETY: its term has the components of `F`.
        unsafe { F::keys(listed) }
    }

    #[inline(always)]
    unsafe fn find(keys: F::Keys, table: (TableId, &RawTable)) -> Self {
        // SAFETY: the caller vouches for the keys, and `find` gets only a table that fits.
        unsafe { if F::fits(keys, table.0) { Some(F::find(keys, table)) } else { None } }
    }

    #[inline(always)]
    fn map_written(self, first: usize, map: &mut impl FnMut(*mut u8, usize, usize) -> *mut u8) -> Self {
        Some(self?.map_written(first, map))
    }

    #[inline(always)]
    unsafe fn stamp(self, rows: Range<usize>, now: Version) {
        if let Some(fetch) = self {
            // SAFETY: the caller's promise is passed on.
            unsafe { fetch.stamp(rows, now) }
        }
    }

    #[inline(always)]
    unsafe fn stamp_looked_up(self, row: usize, now: Version) {
        if let Some(fetch) = self {
            // SAFETY: the caller's promise is passed on.
            unsafe { fetch.stamp_looked_up(row, now) }
        }
    }

    #[inline(always)]
    unsafe fn uniform_end(self, rows: Range<usize>) -> usize {
        if const { !F::TERM.has_row_tests() } {
            return rows.end;
        }
        let Some(fetch) = self else { return rows.end };
        // SAFETY: the caller's promise is passed on.
        unsafe {
            let first = fetch.is_enabled(rows.start);
            let end = rows.clone().find(|&row| fetch.is_enabled(row) != first).unwrap_or(rows.end);
            fetch.uniform_end(rows.start..end)
        }
    }

    #[inline(always)]
    unsafe fn item<'q>(self, row: usize, index: usize) -> Self::Item<'q> {
        let fetch = self?;
        // SAFETY: the caller's promise is passed on.
        unsafe { if fetch.is_enabled(row) { Some(fetch.item(row, index)) } else { None } }
    }

    #[inline(always)]
    unsafe fn chunk<'q>(self, rows: Range<usize>, index: usize) -> Self::Chunk<'q> {
        let fetch = self?;
        // SAFETY: the caller's promise is passed on.
        unsafe { if fetch.is_enabled(rows.start) { Some(fetch.chunk(rows, index)) } else { None } }
    }
}

// SAFETY: `F` only reads.
unsafe impl<F: ReadOnlyFetch> ReadOnlyFetch for Option<F> {}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        // SAFETY: it makes the accesses of its members, to whom every promise is passed on.
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple has no members")]
        unsafe impl<$($member: Fetch),*> Fetch for ($($member,)*) {
            type Item<'q> = ($($member::Item<'q>,)*);
            type Chunk<'q> = ($($member::Chunk<'q>,)*);
            const TERM: Term = Term::all(&[$($member::TERM),*]);
            const COUNTS: bool = false $(|| $member::COUNTS)*;
            const WRITTEN: usize = 0 $(+ $member::WRITTEN)*;
            type Keys = ($($member::Keys,)*);

            #[inline(always)]
            unsafe fn keys(listed: &mut KeyList<'_>) -> Self::Keys {
                // SAFETY: see above; its term has their components in this order.
                unsafe { ($($member::keys(listed),)*) }
            }

            #[inline(always)]
            unsafe fn fits(keys: Self::Keys, table: TableId) -> bool {
                // SAFETY: see above.
                unsafe { true $(&& $member::fits(keys.$at, table))* }
            }

            #[inline(always)]
            unsafe fn find(keys: Self::Keys, table: (TableId, &RawTable)) -> Self {
                // SAFETY: see above.
                unsafe { ($($member::find(keys.$at, table),)*) }
            }

            #[inline(always)]
            fn map_written(self, mut first: usize, map: &mut impl FnMut(*mut u8, usize, usize) -> *mut u8) -> Self {
                let mut mapped = self;
                $(
                    mapped.$at = self.$at.map_written(first, map);
                    first += $member::WRITTEN;
                )*
                mapped
            }

            #[inline(always)]
            unsafe fn stamp(self, rows: Range<usize>, now: Version) {
                // SAFETY: see above.
                unsafe { $(self.$at.stamp(rows.start..rows.end, now);)* }
            }

            #[inline(always)]
            unsafe fn stamp_looked_up(self, row: usize, now: Version) {
                // SAFETY: see above.
                unsafe { $(self.$at.stamp_looked_up(row, now);)* }
            }

            #[inline(always)]
            unsafe fn stamp_only_chunk(self, now: Version) {
                // SAFETY: see above.
                unsafe { $(self.$at.stamp_only_chunk(now);)* }
            }

            #[inline(always)]
            unsafe fn is_stamped(self, len: usize, now: Version, chunks_seen: &mut usize) -> bool {
                // SAFETY: see above.
                unsafe { true $(&& self.$at.is_stamped(len, now, chunks_seen))* }
            }

            #[inline(always)]
            unsafe fn is_enabled(self, row: usize) -> bool {
                // SAFETY: see above.
                unsafe { true $(&& self.$at.is_enabled(row))* }
            }

            #[inline(always)]
            unsafe fn uniform_end(self, mut rows: Range<usize>) -> usize {
                // SAFETY: see above.
                unsafe { $(rows.end = self.$at.uniform_end(rows.start..rows.end);)* }
                rows.end
            }

            #[inline(always)]
            unsafe fn item<'q>(self, row: usize, index: usize) -> Self::Item<'q> {
                // SAFETY: see above.
                unsafe { ($(self.$at.item(row, index),)*) }
            }

            #[inline(always)]
            unsafe fn chunk<'q>(self, rows: Range<usize>, index: usize) -> Self::Chunk<'q> {
                // SAFETY: see above.
                unsafe { ($(self.$at.chunk(rows.start..rows.end, index),)*) }
            }
        }

        // SAFETY: every member only reads.
        unsafe impl<$($member: ReadOnlyFetch),*> ReadOnlyFetch for ($($member,)*) {}
    };
}

kiln_ecs_base::for_each_tuple!(tuple);

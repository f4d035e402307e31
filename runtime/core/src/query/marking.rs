//! Borrowing a component so that only a write counts as a change.
#![allow(unsafe_code)]

use std::fmt;
use std::ops::{Deref, DerefMut, Range};

use super::access::term::Term;
use super::data::{Fetched, QueryData};
use super::fetch::{Fetch, KeyList, Values};
use crate::component::MutableComponent;
use crate::storage::{ColumnsOfType, RawTable, TableId, Version, Versions};

/// Query data that is like `&mut T`, but marks its entity only when it is written through.
///
/// Change filters and snapshots then look at those entities alone. Use it where a loop writes few of many values that are slow
/// to compare or copy, such as those that hold a `Vec`. For plain numbers `&mut T` is faster.
///
/// ```
/// use kiln_ecs::Mut;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Path(Vec<Vec2>);
///
/// #[system]
/// fn follow(walkers: Query<(Mut<Path>, &LocalTransform)>) {
///     for (mut path, place) in walkers {
///         if path.0.last() == Some(&place.position.truncate()) {
///             path.0.pop();
///         }
///     }
/// }
/// ```
pub struct Mut<'q, T> {
    value: &'q mut T,
    /// `None` once the row is marked.
    versions: Option<&'q Versions>,
    row: usize,
}

impl<T> Deref for Mut<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.value
    }
}

impl<T> DerefMut for Mut<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        if let Some(versions) = self.versions.take() {
            versions.stamp_lent(self.row);
        }
        self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Mut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: MutableComponent> QueryData for Mut<'_, T> {
    type Item<'q> = Mut<'q, T>;
    type Fetch = Marking<T>;

    #[inline(always)]
    fn item<'q>(fetched: Fetched<'q, Self>) -> Mut<'q, T> {
        fetched
    }
}

pub struct Marking<T>(Values<T, true>);

impl<T> Clone for Marking<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Marking<T> {}

// SAFETY: it makes the accesses of `Values`, to which every promise is passed on.
unsafe impl<T: MutableComponent> Fetch for Marking<T> {
    type Item<'q> = Mut<'q, T>;
    type Chunk<'q> = &'q mut [T];
    const TERM: Term = Values::<T, true>::TERM;
    type Keys = ColumnsOfType;

    #[inline(always)]
    unsafe fn keys(listed: &mut KeyList<'_>) -> ColumnsOfType {
        // SAFETY: see above.
        unsafe { Values::<T, true>::keys(listed) }
    }

    #[inline(always)]
    unsafe fn fits(key: ColumnsOfType, table: TableId) -> bool {
        // SAFETY: see above.
        unsafe { Values::<T, true>::fits(key, table) }
    }

    #[inline(always)]
    unsafe fn find(key: ColumnsOfType, table: (TableId, &RawTable)) -> Self {
        // SAFETY: see above.
        Self(unsafe { Fetch::find(key, table) })
    }

    #[inline(always)]
    unsafe fn stamp(self, _: Range<usize>, now: Version) {
        // SAFETY: see above.
        unsafe { self.0.column() }.sides.versions.lend(now);
    }

    #[inline(always)]
    unsafe fn is_enabled(self, row: usize) -> bool {
        // SAFETY: see above.
        unsafe { self.0.is_enabled(row) }
    }

    #[inline(always)]
    unsafe fn item<'q>(self, row: usize, index: usize) -> Mut<'q, T> {
        // SAFETY: see above.
        unsafe {
            Mut { value: self.0.item(row, index), versions: Some(&self.0.column().sides.versions), row }
        }
    }

    #[inline(always)]
    unsafe fn chunk<'q>(self, rows: Range<usize>, index: usize) -> &'q mut [T] {
        // SAFETY: see above.
        unsafe {
            self.0.stamp(rows.clone(), self.0.column().sides.versions.lent());
            self.0.chunk(rows, index)
        }
    }
}

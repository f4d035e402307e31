//! An index from a component type and a table to their column, for fast look-ups.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::{Column, TableId};
use crate::component::TypeIndex;

/// A table's columns, which never move. Unlike a `Box`, it lets the [`Directory`] keep pointers to them.
pub(super) struct Columns(NonNull<[Column]>);

// SAFETY: it owns its columns as a `Box` would, and they are `Send`.
unsafe impl Send for Columns {}
// SAFETY: as above; they are `Sync`.
unsafe impl Sync for Columns {}

impl FromIterator<Column> for Columns {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Self(Box::leak(columns.into_iter().collect()).into())
    }
}

impl Deref for Columns {
    type Target = [Column];

    #[inline(always)]
    fn deref(&self) -> &[Column] {
        // SAFETY: `self` owns them, and the directory writes to them only while the whole store is borrowed.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for Columns {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Column] {
        // SAFETY: `self` owns them, and the directory reaches them only while the whole store is borrowed.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for Columns {
    fn drop(&mut self) {
        // SAFETY: this is the box that was leaked.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// A column, with a copy of its start, so that reading a value does not touch the column itself.
#[derive(Clone, Copy)]
pub(crate) struct Listed {
    pub(crate) column: NonNull<Column>,
    pub(crate) start: *mut u8,
}

/// Every column of a store, by type and then by table. A store keeps its tables until it is dropped.
#[derive(Default)]
pub(super) struct Directory(Vec<Vec<Option<Listed>>>);

// SAFETY: it only points into the tables of its store, which are `Send`.
unsafe impl Send for Directory {}
// SAFETY: as above; they are `Sync`.
unsafe impl Sync for Directory {}

impl Directory {
    /// Adds the columns of a table.
    pub(super) fn enter(&mut self, table: TableId, columns: &Columns) {
        for (at, ty) in columns.iter().map(|column| column.ty().index().get()).enumerate() {
            self.0.resize_with(self.0.len().max(ty + 1), Vec::new);
            let of_type = &mut self.0[ty];
            of_type.resize(of_type.len().max(table.index() + 1), None);
            // SAFETY: `at` is the place of one of the columns.
            let column = unsafe { columns.0.cast().add(at) };
            of_type[table.index()] = Some(Listed { column, start: columns[at].start() });
        }
    }

    /// Refreshes the cached starts. Call it after a table's columns are reallocated, or a shared value is replaced.
    pub(super) fn note_starts(&mut self, table: TableId, columns: &Columns) {
        for column in columns.iter() {
            if let Some(listed) = &mut self.0[column.ty().index().get()][table.index()] {
                listed.start = column.start();
            }
        }
    }

    /// Hides the columns of a table that is dormant.
    pub(super) fn leave(&mut self, table: TableId, columns: &Columns) {
        columns.iter().for_each(|column| self.0[column.ty().index().get()][table.index()] = None);
    }

    #[inline(always)]
    pub(super) fn of(&self, ty: TypeIndex) -> ColumnsOfType {
        let Some(list) = self.0.get(ty.get()) else { return ColumnsOfType(&[]) };
        // Plans keep this pointer while the list is written. `Vec::as_ptr` gives the allocation's own, which survives
        // that; one that was made from a slice would not.
        ColumnsOfType(std::ptr::slice_from_raw_parts(list.as_ptr(), list.len()))
    }
}

/// The columns of one type. It is valid while its store lives, and gains neither a table nor a column.
#[derive(Clone, Copy)]
pub struct ColumnsOfType(*const [Option<Listed>]);

// SAFETY: it is only an address, which unsafe methods follow into a store; a store is `Send` and `Sync`.
unsafe impl Send for ColumnsOfType {}
// SAFETY: as above.
unsafe impl Sync for ColumnsOfType {}

impl ColumnsOfType {
    /// Whether no table has ever had the type.
    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// # Safety
    /// `self` is valid.
    #[inline(always)]
    pub(crate) unsafe fn get(self, table: TableId) -> Option<Listed> {
        // SAFETY: the caller vouches for the list, and so for its columns.
        unsafe { Some((*(&*self.0).get(table.index())?)?.checked()) }
    }

    /// # Safety
    /// `self` is valid, and the table has the type and is not dormant.
    #[inline(always)]
    pub(crate) unsafe fn get_unchecked(self, table: TableId) -> Listed {
        // SAFETY: each table is listed under all its types.
        unsafe { (&*self.0).get_unchecked(table.index()).unwrap_unchecked().checked() }
    }
}

impl Listed {
    /// # Safety
    /// The column exists.
    #[inline(always)]
    unsafe fn checked(self) -> Self {
        // SAFETY: the caller vouches for the column, whose start is never null.
        unsafe {
            debug_assert_eq!(self.start, self.column.as_ref().start());
            std::hint::assert_unchecked(!self.start.is_null());
        }
        self
    }
}

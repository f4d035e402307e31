//! The values of one component type in one table.

use std::ops::Range;
use std::{mem, ptr};

use super::attached::Presence;
use crate::component::ComponentType;
use crate::storage::memory::allocation::Allocation;
use crate::storage::memory::bytes::{copy_value, shift_values, swap_values};
use crate::storage::{ColumnRows, ColumnValues, ComponentVec, SharedValue, SideArrays, Version};

/// The values of one type in one table. The table knows how many rows are initialised, and drops them.
pub struct Column {
    /// Row 0: in `memory`, or the shared value.
    pub(super) start: *mut u8,
    /// The bytes from one row to the next, which is zero for a shared component.
    stride: usize,
    pub(crate) sides: SideArrays,
    pub(super) memory: Allocation,
    /// Present while a table with a shared component is in use.
    shared: Option<SharedValue>,
    /// Present in an [attached](super::attached) column, of which only the rows listed here are initialised.
    pub(super) presence: Option<Box<Presence>>,
}

// SAFETY: `start` points into `memory` or `shared`, which are both `Send`.
unsafe impl Send for Column {}
// SAFETY: as above; they are both `Sync`.
unsafe impl Sync for Column {}

impl Column {
    pub(in crate::storage) fn new(ty: ComponentType) -> Self {
        let memory = Allocation::new(ty);
        let stride = if ty.is_shared() { 0 } else { ty.size() };
        Self {
            start: memory.start(),
            stride,
            sides: SideArrays::default(),
            memory,
            shared: None,
            presence: None,
        }
    }

    #[inline(always)]
    pub fn ty(&self) -> ComponentType {
        self.memory.ty()
    }

    /// The address of row 0, or of the shared value. It points outside `self`, so a query with write access may write
    /// through it while `self` is shared.
    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.start
    }

    #[inline(always)]
    pub(in crate::storage) fn at(&self, row: usize) -> *mut u8 {
        self.start.wrapping_add(row * self.stride)
    }

    /// Panics if the type is not enableable.
    #[inline(always)]
    pub(crate) fn set_enabled(&self, row: usize, enabled: bool, now: Version) {
        self.sides.disabled.set(row, !enabled);
        self.sides.versions.stamp_row(row, now);
    }

    /// Whether the row's entity lacks the component, which is sparse or attached.
    #[inline]
    pub fn is_vacant(&self, row: usize) -> bool {
        !self.holds(row) || self.ty().is_sparse() && self.sides.disabled.get(row)
    }

    /// Marks a sparse component as present in `row`.
    #[inline(always)]
    pub(in crate::storage) fn note_filled(&self, row: usize) {
        if self.ty().is_sparse() {
            self.sides.disabled.set(row, false);
        }
    }

    #[inline(always)]
    pub(crate) fn shared(&self) -> Option<&SharedValue> {
        self.shared.as_ref()
    }

    pub(in crate::storage) fn replace_shared(&mut self, value: Option<SharedValue>) -> Option<SharedValue> {
        assert!(self.ty().is_shared() && value.iter().all(|value| value.ty() == self.ty()));
        self.start = value.as_ref().map_or(self.memory.start(), SharedValue::as_ptr);
        mem::replace(&mut self.shared, value)
    }

    /// The bytes that a row takes.
    pub(in crate::storage) fn stride(&self) -> usize {
        self.stride
    }

    /// Changes the capacity. Rows past the new `capacity` are forgotten, not dropped.
    pub(in crate::storage) fn resize(&mut self, capacity: usize) {
        if self.stride != 0 {
            if capacity < self.memory.capacity() {
                self.memory.shrink_to(capacity);
            } else {
                self.memory.grow_to(capacity);
            }
            self.start = self.memory.start();
        }
        self.sides.resize(self.ty(), capacity);
        if let Some(presence) = &mut self.presence {
            presence.resize(capacity);
        }
    }

    /// How to drop this column's values, if there is anything to do.
    #[inline(always)]
    pub(in crate::storage) fn drop_fn(&self) -> Option<unsafe fn(*mut u8, usize)> {
        self.ty().basic_ops().drop.filter(|_| !self.ty().is_shared())
    }

    /// Moves `row` to `to_row` of `to`, with its version and enabled state, and fills the gap with row `last`.
    ///
    /// # Safety
    /// `to` has this type and room for `to_row`, which is vacant. `row <= last`, the last initialised row.
    #[inline(always)]
    pub(in crate::storage) unsafe fn move_row(
        &mut self,
        row: usize,
        last: usize,
        to: &mut Self,
        to_row: usize,
    ) {
        // SAFETY: the caller vouches for all three rows, and they are distinct where they are copied.
        unsafe {
            self.sides.copy_row(row, &mut to.sides, to_row);
            shift_values(self.at(last), self.at(row), to.at(to_row), self.stride);
            self.sides.swap_remove(row, last);
        }
    }

    /// As [`Column::move_row`] for each of `rows` in turn, to the rows from `first_to_row` on.
    ///
    /// # Safety
    /// As for `move_row` at each turn.
    pub(in crate::storage) unsafe fn move_rows(
        &mut self,
        rows: &[usize],
        last: usize,
        to: &mut Self,
        first_to_row: usize,
    ) {
        let [source, target] = [self.start, to.at(first_to_row)];
        // SAFETY: the caller vouches for all rows. The usual sizes get a loop of their own.
        unsafe {
            match self.stride {
                0 => {}
                4 => shift_rows(source, rows, last, target, 4),
                8 => shift_rows(source, rows, last, target, 8),
                12 => shift_rows(source, rows, last, target, 12),
                16 => shift_rows(source, rows, last, target, 16),
                size => shift_rows(source, rows, last, target, size),
            }
        }
        // SAFETY: the caller vouches for the rows.
        unsafe { self.sides.move_rows(rows, last, &mut to.sides, first_to_row) };
    }

    /// Fills `row` with row `last`. If the type needs dropping, the removed value is left in row `last`.
    ///
    /// # Safety
    /// `row <= last`, the last initialised row.
    #[inline(always)]
    pub(in crate::storage) unsafe fn evict_row(&mut self, row: usize, last: usize) {
        if row != last && self.stride != 0 {
            // SAFETY: these are two distinct initialised rows.
            unsafe {
                match self.drop_fn() {
                    Some(_) => swap_values(self.at(row), self.at(last), self.stride),
                    None => copy_value(self.at(last), self.at(row), self.stride),
                }
            }
        }
        // SAFETY: the caller vouches for both rows.
        unsafe { self.sides.swap_remove(row, last) }
    }

    /// Copies the value of row `last` over that of `row`.
    ///
    /// # Safety
    /// They are two distinct initialised rows, and the type needs no dropping.
    #[inline(always)]
    pub(in crate::storage) unsafe fn overwrite_value(&mut self, row: usize, last: usize) {
        // SAFETY: the caller vouches for both rows.
        unsafe { copy_value(self.at(last), self.at(row), self.stride) }
    }

    /// Takes the values of `rows`, if they need dropping.
    ///
    /// # Safety
    /// They are initialised, and the table treats them as vacant from now on.
    pub(in crate::storage) unsafe fn move_out(&self, rows: Range<usize>) -> Option<ComponentVec> {
        if self.drop_fn().is_none() || rows.is_empty() {
            return None;
        }
        let mut memory = Allocation::new(self.ty());
        memory.grow_to(rows.len());
        // SAFETY: the caller hands these values over, and the new memory has room for them.
        unsafe {
            ptr::copy_nonoverlapping(self.at(rows.start), memory.start(), rows.len() * self.stride);
            Some(ComponentVec::from_raw(memory, rows.len()))
        }
    }

    /// Moves values into the rows from `first` on.
    ///
    /// # Safety
    /// They have this type. There is room for them, nothing borrows it, and it holds nothing that needs dropping.
    pub(in crate::storage) unsafe fn move_in(&self, first: usize, values: ComponentVec) {
        let bytes = values.len() * self.stride;
        // SAFETY: there is room, and `into_raw` gives the values up without dropping them.
        unsafe { ptr::copy_nonoverlapping(values.into_raw().start(), self.at(first), bytes) };
    }

    /// Gives up all rows and their memory.
    ///
    /// # Safety
    /// Exactly `len` rows are initialised, and the table counts them as gone.
    pub(in crate::storage) unsafe fn take_rows(&mut self, len: usize) -> ColumnRows {
        let values = match &self.shared {
            Some(value) => ColumnValues::Shared(value.clone()),
            None => {
                let memory = Allocation::new(self.ty());
                self.start = memory.start();
                // SAFETY: the caller hands over these rows. A shared column without a value has none.
                ColumnValues::Each(unsafe {
                    ComponentVec::from_raw(mem::replace(&mut self.memory, memory), len)
                })
            }
        };
        ColumnRows { values, sides: mem::take(&mut self.sides) }
    }

    /// Appends `count` rows after the first `len`. A shared value is returned for the caller to drop, since the table
    /// already has an equal one.
    ///
    /// # Safety
    /// `rows` has this type and `count` rows. Exactly `len` rows are initialised, and there is room for the new ones.
    pub(in crate::storage) unsafe fn append(
        &mut self,
        len: usize,
        count: usize,
        rows: ColumnRows,
        now: Version,
    ) -> Option<SharedValue> {
        self.sides.append(len, count, &rows.sides, now);
        match rows.values {
            ColumnValues::Shared(value) => Some(value),
            ColumnValues::Each(values) => {
                // SAFETY: the caller vouches for the type and the room.
                unsafe { self.move_in(len, values) };
                None
            }
        }
    }

    /// As [`Column::append`] to an empty column, which takes over the rows' memory and then has room for `count`.
    pub(in crate::storage) fn adopt(
        &mut self,
        count: usize,
        rows: ColumnRows,
        now: Version,
    ) -> Option<SharedValue> {
        self.sides.resize(self.ty(), count);
        self.sides.append(0, count, &rows.sides, now);
        match rows.values {
            ColumnValues::Shared(value) => Some(value),
            ColumnValues::Each(values) => {
                self.memory = values.into_raw();
                self.start = self.memory.start();
                None
            }
        }
    }
}

/// Moves each of `rows` of `source` to the next row of `target`, and fills the gap with the row that is then the last.
///
/// # Safety
/// As for [`Column::move_rows`], of columns with this `stride`.
#[inline(always)]
unsafe fn shift_rows(source: *mut u8, rows: &[usize], last: usize, target: *mut u8, stride: usize) {
    for (turn, &row) in rows.iter().enumerate() {
        // SAFETY: the caller vouches for all three rows, and they are distinct where they are copied.
        unsafe {
            shift_values(
                source.add((last - turn) * stride),
                source.add(row * stride),
                target.add(turn * stride),
                stride,
            )
        };
    }
}

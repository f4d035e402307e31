//! The values of one component type in one table.

use std::{mem, ptr};

use super::allocation::{Allocation, copy_value, shift_values, swap_values};
use super::{Bits, CHUNK_ROWS, ColumnRows, ColumnValues, ComponentVec, SharedValue, Version, Versions};
use crate::component::ComponentType;

/// Its table knows how many rows are initialised, and drops them.
pub(crate) struct Column {
    /// Row 0: in `memory`, or the shared value.
    start: *mut u8,
    /// The bytes from one row to the next, which is zero for a shared component.
    stride: usize,
    pub(crate) versions: Versions,
    /// Set for a row whose component is disabled; clear past the last row. Kept only for enableable types.
    pub(crate) disabled: Bits,
    memory: Allocation,
    /// Present while a table with a shared component is in use.
    shared: Option<SharedValue>,
}

// SAFETY: `start` points into `memory` or `shared`, which are both `Send`.
unsafe impl Send for Column {}
// SAFETY: as above; they are both `Sync`.
unsafe impl Sync for Column {}

impl Column {
    pub(super) fn new(ty: ComponentType) -> Self {
        let (memory, stride) = (Allocation::new(ty), if ty.is_shared() { 0 } else { ty.size() });
        let (versions, disabled) = Default::default();
        Self { start: memory.start(), stride, versions, disabled, memory, shared: None }
    }

    #[inline(always)]
    pub(crate) fn ty(&self) -> ComponentType {
        self.memory.ty()
    }

    /// The address of row 0, or of the shared value. It lies outside `self`, so a query that has the right to
    /// may write through it while `self` is shared.
    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.start
    }

    #[inline(always)]
    pub(super) fn at(&self, row: usize) -> *mut u8 {
        self.start.wrapping_add(row * self.stride)
    }

    /// Panics if the type is not enableable.
    #[inline(always)]
    pub(crate) fn set_enabled(&self, row: usize, enabled: bool, now: Version) {
        self.disabled.set(row, !enabled);
        self.versions.stamp_row(row, now);
    }

    pub(crate) fn shared(&self) -> Option<&SharedValue> {
        self.shared.as_ref()
    }

    pub(super) fn replace_shared(&mut self, value: Option<SharedValue>) -> Option<SharedValue> {
        assert!(self.ty().is_shared() && value.iter().all(|value| value.ty() == self.ty()));
        self.start = value.as_ref().map_or(self.memory.start(), SharedValue::as_ptr);
        mem::replace(&mut self.shared, value)
    }

    pub(super) fn grow_to(&mut self, rows: usize) {
        if !self.ty().is_shared() {
            self.memory.grow_to(rows);
            self.start = self.memory.start();
        }
        self.versions.grow_to(rows);
        if self.ty().is_enableable() {
            self.disabled.grow_to(rows);
        }
    }

    /// How to drop this column's values, if there is anything to do.
    #[inline(always)]
    pub(super) fn drop_fn(&self) -> Option<unsafe fn(*mut u8, usize)> {
        self.ty().basic_ops().drop.filter(|_| !self.ty().is_shared())
    }

    /// Moves `row` to `to_row` of `to`, with its version and enabled state, and fills the gap with row `last`.
    ///
    /// # Safety
    /// `to` has this type and room for `to_row`, which is vacant. `row <= last`, the last initialised row.
    #[inline(always)]
    pub(super) unsafe fn move_row(&mut self, row: usize, last: usize, to: &mut Self, to_row: usize) {
        // SAFETY: the caller vouches for all three rows, and they are distinct where they are copied.
        unsafe {
            to.versions.receive(to_row, *self.versions.of_row(row), to_row.is_multiple_of(CHUNK_ROWS));
            if self.disabled.is_kept() {
                self.move_bit(row, last, Some((to, to_row)));
            }
            shift_values(self.at(last), self.at(row), to.at(to_row), self.stride);
            self.carry_version(row, last);
        }
    }

    /// Fills `row` with row `last`. If the type needs dropping, the removed value is left in row `last`.
    ///
    /// # Safety
    /// `row <= last`, the last initialised row.
    #[inline(always)]
    pub(super) unsafe fn evict_row(&mut self, row: usize, last: usize) {
        if self.disabled.is_kept() {
            self.move_bit(row, last, None);
        }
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
        unsafe { self.carry_version(row, last) }
    }

    /// # Safety
    /// There is room for both rows.
    #[inline(always)]
    unsafe fn carry_version(&mut self, row: usize, last: usize) {
        // SAFETY: the caller vouches for both rows.
        unsafe {
            let brought = *self.versions.of_row(last);
            self.versions.receive(row, brought, false);
        }
    }

    #[inline(never)]
    fn move_bit(&mut self, row: usize, last: usize, to: Option<(&mut Self, usize)>) {
        if let Some((to, to_row)) = to {
            to.disabled.set(to_row, self.disabled.get(row));
        }
        self.disabled.set(row, self.disabled.get(last));
        self.disabled.set(last, false);
    }

    /// Gives up all rows and their memory.
    ///
    /// # Safety
    /// Exactly `len` rows are initialised, and the table counts them as gone.
    pub(super) unsafe fn take_rows(&mut self, len: usize) -> ColumnRows {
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
        let (versions, disabled) = (mem::take(&mut self.versions), mem::take(&mut self.disabled));
        ColumnRows { values, versions: Some(versions), disabled }
    }

    /// Puts `count` rows after the first `len`; an empty column takes over their memory. Gives back a shared
    /// value, which the table already has, for the caller to drop.
    ///
    /// # Safety
    /// `rows` has this type and `count` rows. Exactly `len` rows are initialised, and unless that is zero there
    /// is room for the new ones.
    pub(super) unsafe fn append(
        &mut self,
        len: usize,
        count: usize,
        rows: ColumnRows,
        now: Version,
    ) -> Option<SharedValue> {
        let mut spare = None;
        match rows.values {
            ColumnValues::Shared(value) => spare = Some(value),
            ColumnValues::Each(values) if len == 0 && self.memory.capacity() < count => {
                self.memory = values.into_raw();
                self.start = self.memory.start();
            }
            // SAFETY: there is room, and `into_raw` gives the values up without dropping them.
            ColumnValues::Each(values) => unsafe {
                ptr::copy_nonoverlapping(values.into_raw().start(), self.at(len), count * self.stride);
            },
        }
        self.grow_to(len + count);
        for (index, word) in rows.disabled.of_rows(count).enumerate().take_while(|_| self.disabled.is_kept())
        {
            for bit in (0..64).take_while(|bit| word >> bit != 0).filter(|bit| word >> bit & 1 != 0) {
                self.disabled.set(len + index * 64 + bit, true);
            }
        }
        self.versions.append(len, count, rows.versions.as_ref(), now);
        spare
    }
}

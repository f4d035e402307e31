//! What a column stores besides its values: change versions and enabled bits.
//!
//! Each array must move with its rows. To add one, extend the methods here; nothing else has to know of it.

use crate::component::ComponentType;
use crate::storage::{Bits, CHUNK_ROWS, Version, Versions};

/// In a column the arrays have room for all its rows. In loose [`Rows`](crate::storage::Rows) they may be shorter: missing
/// rows are enabled, and change when they arrive.
#[derive(Default)]
pub(crate) struct SideArrays {
    pub(crate) versions: Versions,
    /// Set for a row whose component is disabled, or sparse and absent; clear past the last row. Kept only for such types.
    pub(crate) disabled: Bits,
}

impl SideArrays {
    pub(in crate::storage) fn resize(&mut self, ty: ComponentType, capacity: usize) {
        self.versions.resize(capacity);
        if ty.has_row_bits() {
            self.disabled.resize(capacity);
        }
    }

    /// Copies the version and the bit of `row` to `to_row` of `to`.
    ///
    /// # Safety
    /// Each has room for its row.
    #[inline(always)]
    pub(in crate::storage) unsafe fn copy_row(&mut self, row: usize, to: &mut Self, to_row: usize) {
        // SAFETY: the caller vouches for both rows.
        unsafe { to.versions.receive(to_row, *self.versions.of_row(row), to_row.is_multiple_of(CHUNK_ROWS)) };
        if self.disabled.is_kept() {
            copy_bit(&self.disabled, row, &to.disabled, to_row);
        }
    }

    /// Forgets `row`, whose place row `last` takes.
    ///
    /// # Safety
    /// There is room for both rows.
    #[inline(always)]
    pub(in crate::storage) unsafe fn swap_remove(&mut self, row: usize, last: usize) {
        // SAFETY: the caller vouches for both rows.
        unsafe { self.versions.merge(last, row) };
        if self.disabled.is_kept() {
            swap_remove_bit(&self.disabled, row, last);
        }
    }

    /// As [`copy_row`](Self::copy_row) and [`swap_remove`](Self::swap_remove) for each of `rows` in turn.
    ///
    /// # Safety
    /// As for those at each turn.
    // As arguments of a real call, the two are known not to alias, so their fields stay in registers.
    #[inline(never)]
    pub(in crate::storage) unsafe fn move_rows(
        &mut self,
        rows: &[usize],
        last: usize,
        to: &mut Self,
        first_to_row: usize,
    ) {
        for (turn, &row) in rows.iter().enumerate() {
            // SAFETY: the caller's promise is passed on.
            unsafe {
                self.copy_row(row, to, first_to_row + turn);
                self.swap_remove(row, last - turn);
            }
        }
    }

    /// Appends `count` rows after the first `len`. There must be room.
    pub(in crate::storage) fn append(&mut self, len: usize, count: usize, brought: &Self, now: Version) {
        self.versions.append(len, count, &brought.versions, now);
        if self.disabled.is_kept() {
            self.disabled.append(len, count, &brought.disabled);
        }
    }

    pub(in crate::storage) fn clone_rows(&self, len: usize) -> Self {
        let disabled =
            if self.disabled.is_kept() { self.disabled.of_rows(len).collect() } else { Bits::default() };
        Self { versions: self.versions.clone_rows(len), disabled }
    }
}

// Out of line, since most columns have no bits.
#[inline(never)]
fn copy_bit(from: &Bits, row: usize, to: &Bits, to_row: usize) {
    to.set(to_row, from.get(row));
}

#[inline(never)]
fn swap_remove_bit(bits: &Bits, row: usize, last: usize) {
    bits.set(row, bits.get(last));
    bits.set(last, false);
}

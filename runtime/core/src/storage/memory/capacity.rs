//! Growing tables, and giving back the room that they no longer use.
//!
//! A table that falls to a quarter of its capacity is not shrunk at once, since entities often come back. It joins a
//! queue, and the oldest in the queue are shrunk when together they outweigh the tables in use.

use std::collections::VecDeque;

use crate::storage::directory::Directory;
use crate::storage::{RawTable, Store, TableId};

/// This much unused capacity is always kept, however little is in use.
const ALWAYS_KEPT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(in crate::storage) struct Memory {
    /// The capacity of all tables together.
    reserved_bytes: usize,
    /// Tables that became mostly empty, oldest first, with their capacity in bytes. Some may have filled again.
    spare: VecDeque<(TableId, usize)>,
    spare_bytes: usize,
}

impl Memory {
    pub(in crate::storage) fn note_low(&mut self, table: &mut RawTable) {
        if table.clear_low_mark() {
            self.spare.push_back((table.id(), table.reserved_bytes()));
            self.spare_bytes += table.reserved_bytes();
        }
    }

    fn next_to_shrink(&mut self) -> Option<TableId> {
        // A little over what is in use, so that entities can move back and forth between two tables of similar size.
        let in_use = self.reserved_bytes.saturating_sub(self.spare_bytes);
        if self.spare_bytes <= ALWAYS_KEPT_BYTES.max(in_use.saturating_add(in_use / 4)) {
            return None;
        }
        let (table, bytes) = self.spare.pop_front()?;
        self.spare_bytes -= bytes;
        Some(table)
    }
}

impl Store {
    /// Runs something that may change a table's capacity, and keeps the directory and the byte count up to date.
    pub(in crate::storage) fn resizing<R>(
        &mut self,
        id: TableId,
        work: impl FnOnce(&mut RawTable) -> R,
    ) -> R {
        /// Some columns may have moved even if a later one cannot grow, and panics.
        struct Relisting<'s>(&'s mut RawTable, &'s mut Directory);

        impl Drop for Relisting<'_> {
            fn drop(&mut self) {
                for columns in std::iter::once(&self.0.columns).chain(&self.0.attached) {
                    self.1.note_starts(self.0.id(), columns);
                }
            }
        }

        let Relisting(table, _) = &mut Relisting(&mut self.tables[id.index()], &mut self.directory);
        let before = table.reserved_bytes();
        let result = work(table);
        self.memory.reserved_bytes = self.memory.reserved_bytes - before + table.reserved_bytes();
        result
    }

    /// Makes room for `more` rows.
    #[inline(always)]
    pub(in crate::storage) fn reserve(&mut self, id: TableId, more: usize) {
        if more > self.table(id).room() {
            self.grow(id, more);
        }
    }

    #[cold]
    fn grow(&mut self, id: TableId, more: usize) {
        self.resizing(id, |table| table.resize(table.len().saturating_add(more).max(table.capacity() * 2)));
    }

    /// Shrinks the oldest spare tables, if too much is unused. No value may be waiting past the end of any table.
    #[inline(never)]
    pub(in crate::storage) fn release_spare_memory(&mut self) {
        self.slots.shrink();
        self.spawned = Vec::new();
        while let Some(id) = self.memory.next_to_shrink() {
            self.shrink(id);
        }
    }

    /// Gives back the room of every table that has run low. No value may be waiting past the end of any table.
    pub(crate) fn release_all_spare_memory(&mut self) {
        self.memory.spare_bytes = 0;
        while let Some((id, _)) = self.memory.spare.pop_front() {
            self.shrink(id);
        }
    }

    fn shrink(&mut self, id: TableId) {
        if self.is_view_hidden() && self.table(id).is_view() {
            return self.tables[id.index()].reset_low_mark();
        }
        self.resizing(id, |table| match table.is_mostly_unused() {
            true => table.resize(table.len() * 2),
            false => table.reset_low_mark(),
        });
    }
}

//! The tables of one archetype, in the order that they were opened.
//!
//! A table with shared values is *closed* when its last entity leaves. Taking it out of the middle of a list would
//! cost the list's length, so it stays, empty, until half of the list is closed. Only then can it be opened again.

use foldhash::HashMap;

use super::TableId;

#[derive(Default)]
struct TableList {
    tables: Vec<TableId>,
    closed: usize,
}

impl TableList {
    /// Counts one more closed table. Returns true if it is time to [sweep](Self::sweep).
    fn count_closed(&mut self) -> bool {
        self.closed += 1;
        self.closed * 2 > self.tables.len()
    }

    fn sweep(&mut self, is_closed: impl Fn(TableId) -> bool) {
        if std::mem::take(&mut self.closed) > 0 {
            self.tables.retain(|&table| !is_closed(table));
        }
    }
}

#[derive(Default)]
pub(super) struct TableLists {
    all: TableList,
    /// The same tables, listed under the hash of each of their shared values.
    by_hash: HashMap<u64, TableList>,
    /// Closed tables that are in no list, and can be opened again.
    spare: Vec<TableId>,
}

impl TableLists {
    #[inline]
    pub(super) fn all(&self) -> &[TableId] {
        &self.all.tables
    }

    pub(super) fn with_hash(&self, hash: u64) -> &[TableId] {
        self.by_hash.get(&hash).map_or(&[], |list| &list.tables)
    }

    pub(super) fn take_spare(&mut self) -> Option<TableId> {
        self.spare.pop()
    }

    pub(super) fn put_spare(&mut self, table: TableId) {
        self.spare.push(table);
    }

    pub(super) fn open(&mut self, table: TableId, hashes: impl Iterator<Item = u64>) {
        self.all.tables.push(table);
        for hash in hashes {
            let list = &mut self.by_hash.entry(hash).or_default().tables;
            if list.last() != Some(&table) {
                list.push(table);
            }
        }
    }

    /// Counts a table that had values with these hashes as closed.
    pub(super) fn close(
        &mut self,
        hashes: impl Iterator<Item = u64>,
        is_closed: impl Fn(TableId) -> bool + Copy,
    ) {
        for hash in hashes {
            let Some(list) = self.by_hash.get_mut(&hash) else { continue };
            if list.count_closed() {
                list.sweep(is_closed);
            }
            if list.tables.is_empty() {
                self.by_hash.remove(&hash);
            }
        }
        if self.all.count_closed() {
            self.sweep(is_closed);
        }
    }

    /// Removes closed tables from every list now. Those that `is_withdrawn` picks are not kept for reuse.
    pub(super) fn withdraw(
        &mut self,
        is_closed: impl Fn(TableId) -> bool + Copy,
        is_withdrawn: impl Fn(TableId) -> bool,
    ) {
        self.sweep(is_closed);
        self.spare.retain(|&table| !is_withdrawn(table));
    }

    fn sweep(&mut self, is_closed: impl Fn(TableId) -> bool + Copy) {
        self.spare.extend(self.all.tables.iter().copied().filter(|&table| is_closed(table)));
        self.all.sweep(is_closed);
        // Iterating over a map costs its capacity, so it is shrunk.
        self.by_hash.shrink_to(2 * self.by_hash.len() + 4);
        self.by_hash.values_mut().for_each(|list| list.sweep(is_closed));
    }
}

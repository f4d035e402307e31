//! The rows that an exact change filter lets pass in one run.

use crate::storage::{Bits, RawTable, TableId};

static NO_MARKS: Bits = Bits::EMPTY;

#[derive(Default)]
pub(crate) struct Marks {
    /// A bit for each row, indexed by table id. A table without marks has an empty entry.
    bits: Vec<Bits>,
    marked_tables: Vec<TableId>,
}

impl Marks {
    #[inline]
    pub(in crate::query) fn of(&self, table: &RawTable) -> &Bits {
        self.bits.get(table.id().index()).unwrap_or(&NO_MARKS)
    }

    pub(in crate::query) fn clear(&mut self) {
        for table in self.marked_tables.drain(..) {
            self.bits[table.index()].reset(0);
        }
    }

    #[inline]
    pub(in crate::query) fn mark(&mut self, table: &RawTable, row: usize) {
        if !self.of(table).is_kept() {
            self.bits.resize_with(self.bits.len().max(table.id().index() + 1), Bits::default);
            self.bits[table.id().index()].reset(table.len());
            self.marked_tables.push(table.id());
        }
        self.of(table).set(row, true);
    }
}

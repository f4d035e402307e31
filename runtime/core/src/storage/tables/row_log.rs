//! The rows of a column that were last written one by one, so that a reader need not compare their whole chunks.
//!
//! Only one thread at a time adds to a log, and never beside a reader, so relaxed atomics are enough.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// If more than one row in this many is written, comparing whole chunks is about as cheap.
const ROWS_FOR_EACH_ENTRY: usize = 32;

#[derive(Default)]
struct Entry {
    version: AtomicU64,
    row: AtomicUsize,
}

/// A ring buffer, in which each entry overwrites the oldest.
pub(in crate::storage) struct RowLog {
    /// The length is a power of two.
    entries: Box<[Entry]>,
    newest: AtomicUsize,
}

impl RowLog {
    pub(in crate::storage) fn for_rows(rows: usize) -> Self {
        let len = (rows / ROWS_FOR_EACH_ENTRY).next_power_of_two();
        Self { entries: (0..len).map(|_| Entry::default()).collect(), newest: AtomicUsize::new(0) }
    }

    #[inline(always)]
    fn entry(&self, place: usize) -> &Entry {
        &self.entries[place & (self.entries.len() - 1)]
    }

    #[inline(always)]
    pub(in crate::storage) fn push(&self, row: usize, version: u64) {
        let place = self.newest.load(Relaxed).wrapping_add(1);
        self.newest.store(place, Relaxed);
        self.entry(place).version.store(version, Relaxed);
        self.entry(place).row.store(row, Relaxed);
    }

    #[inline]
    pub(in crate::storage) fn latest(&self) -> u64 {
        self.entry(self.newest.load(Relaxed)).version.load(Relaxed)
    }

    /// The rows that were written after `since`, newest first. `None` if some of them may have been forgotten.
    pub(in crate::storage) fn rows_after(&self, since: u64) -> Option<impl Iterator<Item = usize>> {
        let newest = self.newest.load(Relaxed);
        let oldest = self.entry(newest.wrapping_add(1));
        let entries = (0..).map(move |age| self.entry(newest.wrapping_sub(age)));
        let recent = entries.take_while(move |entry| entry.version.load(Relaxed) > since);
        (oldest.version.load(Relaxed) <= since).then(|| recent.map(|entry| entry.row.load(Relaxed)))
    }
}

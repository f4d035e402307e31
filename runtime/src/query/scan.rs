//! Walking the matching rows in order.

use std::ops::Range;

use super::mask::Mask;
use super::view::View;
use crate::storage::{CHUNK_ROWS, Table};

/// A place in a query's order, at the start of a chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cursor {
    pub(super) matched: usize,
    pub(super) table: usize,
    pub(super) row: usize,
}

/// Rows of one table: at least one.
pub(super) struct Span<'w> {
    pub(super) table: &'w Table,
    pub(super) rows: Range<usize>,
    /// Present if only some of `rows` match.
    pub(super) mask: Option<Mask>,
}

impl Span<'_> {
    pub(super) fn len(&self) -> usize {
        self.mask.map_or(self.rows.len(), |mask| mask.len())
    }

    pub(super) fn matching_rows(&self) -> impl Iterator<Item = usize> + use<> {
        let all = if self.mask.is_some() { 0..0 } else { self.rows.clone() };
        all.chain(self.mask.unwrap_or_default())
    }
}

/// The spans that a loop can take.
#[derive(Clone, Copy)]
pub(super) struct Stride {
    pub(super) crosses_chunks: bool,
    pub(super) takes_masks: bool,
}

/// Gives each matching row between two cursors once.
#[derive(Clone, Copy)]
pub(super) struct Scan<'w> {
    pub(super) view: View<'w>,
    at: Cursor,
    end: Cursor,
    /// What is left of a chunk that is given in runs.
    runs: Option<(&'w Table, Mask)>,
}

impl<'w> View<'w> {
    #[inline(always)]
    pub(super) fn end(&self) -> Cursor {
        Cursor { matched: self.plan.matched.len(), table: 0, row: 0 }
    }

    #[inline(always)]
    pub(super) fn scan(&self, range: Range<Cursor>) -> Scan<'w> {
        Scan { view: *self, at: range.start, end: range.end, runs: None }
    }

    #[inline(always)]
    pub(super) fn scan_all(&self) -> Scan<'w> {
        self.scan(Cursor::default()..self.end())
    }
}

impl<'w> Scan<'w> {
    pub(super) fn spans(mut self) -> impl Iterator<Item = Span<'w>> {
        std::iter::from_fn(move || self.next(Stride { crosses_chunks: true, takes_masks: true }))
    }

    pub(super) fn count(self) -> usize {
        self.spans().map(|span| span.len()).sum()
    }

    #[inline(never)]
    pub(super) fn next(&mut self, stride: Stride) -> Option<Span<'w>> {
        loop {
            if let Some((table, mask)) = &mut self.runs {
                if let Some(rows) = mask.pop_run() {
                    return Some(Span { table, rows, mask: None });
                }
                self.runs = None;
            }
            let (view, at) = (&self.view, self.at);
            if at >= self.end {
                return None;
            }
            let matched = &view.plan.matched[at.matched];
            let candidates = view.candidates(matched);
            let next_table = match at.table + 1 < candidates.len() {
                true => Cursor { table: at.table + 1, row: 0, ..at },
                false => Cursor { matched: at.matched + 1, table: 0, row: 0 },
            };
            self.at = next_table;
            let Some(table) = candidates.get(at.table).map(|&id| view.world.store.table(id)) else {
                continue;
            };
            let limit = if self.end < next_table { self.end.row.min(table.len()) } else { table.len() };
            if at.row >= limit || !view.has_shared_values(table) {
                continue;
            }
            let is_filtered = view.plan.clauses.has_change_filter;
            let start =
                if is_filtered { view.first_changed(matched, table, at.row..limit) } else { Some(at.row) };
            let Some(start) = start else { continue };
            let takes_rest = stride.crosses_chunks && !is_filtered && matched.tests.is_empty();
            let rows = start..if takes_rest { limit } else { limit.min(start + CHUNK_ROWS) };
            if rows.end < limit {
                self.at = Cursor { row: rows.end, ..at };
            }
            if matched.tests.is_empty() {
                return Some(Span { table, rows, mask: None });
            }
            let mask = Mask::of(table, rows.clone(), &matched.tests);
            if stride.takes_masks && mask.is_scattered() {
                return Some(Span { table, rows, mask: Some(mask) });
            }
            self.runs = Some((table, mask));
        }
    }
}

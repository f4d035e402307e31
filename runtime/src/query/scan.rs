//! Walking the matching rows in order.

use std::ops::Range;

use super::mask::Mask;
use super::matching::RowTest;
use super::plan::Match;
use super::view::View;
use crate::storage::{CHUNK_ROWS, Table, TableId};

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
    /// What rows must still pass, if the loop asked for them [untested](Gaps::Untested).
    pub(super) tests: &'w [RowTest],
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
    pub(super) gaps: Gaps,
}

/// How a loop wants rows among which some are disabled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gaps {
    /// As runs of rows that all match.
    Runs,
    /// The same, but a chunk of short runs as a mask.
    Masks,
    /// Whole, with the tests for the loop to apply.
    Untested,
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
        std::iter::from_fn(move || self.next(Stride { crosses_chunks: true, gaps: Gaps::Masks }))
    }

    pub(super) fn count(self) -> usize {
        self.spans().map(|span| span.len()).sum()
    }

    /// Takes as many of the present archetype's tables as match in whole, which spares a call for each.
    #[inline(always)]
    pub(super) fn take_whole_tables(&mut self) -> &'w [TableId] {
        let (view, at) = (&self.view, self.at);
        if at >= self.end || at.row > 0 || self.runs.is_some() || view.shared.is_some() {
            return &[];
        }
        let matched = &view.plan.matched[at.matched];
        if view.plan.look_up(matched.archetype) != Match::Always {
            return &[];
        }
        let tables = view.candidates(matched);
        if at.matched < self.end.matched {
            self.at = Cursor { matched: at.matched + 1, table: 0, row: 0 };
            &tables[at.table..]
        } else {
            self.at.table = self.end.table;
            &tables[at.table..self.end.table]
        }
    }

    #[inline(never)]
    pub(super) fn next(&mut self, stride: Stride) -> Option<Span<'w>> {
        loop {
            if let Some((table, mask)) = &mut self.runs {
                if let Some(rows) = mask.pop_run() {
                    return Some(Span { table, rows, mask: None, tests: &[] });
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
            let needs_no_mask = matched.tests.is_empty() || stride.gaps == Gaps::Untested;
            let takes_rest = stride.crosses_chunks && !is_filtered && needs_no_mask;
            let rows = start..if takes_rest { limit } else { limit.min(start + CHUNK_ROWS) };
            if rows.end < limit {
                self.at = Cursor { row: rows.end, ..at };
            }
            if needs_no_mask {
                return Some(Span { table, rows, mask: None, tests: &matched.tests });
            }
            let mask = Mask::of(table, rows.clone(), &matched.tests);
            if stride.gaps == Gaps::Masks && mask.is_scattered() {
                return Some(Span { table, rows, mask: Some(mask), tests: &[] });
            }
            self.runs = Some((table, mask));
        }
    }
}

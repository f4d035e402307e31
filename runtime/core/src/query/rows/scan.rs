//! Walking the matching rows in order.

use std::ops::Range;

use super::mask::Mask;
use super::view::View;
use crate::query::planning::matching::Matched;
use crate::query::planning::plan::Match;
use crate::query::planning::row_test::RowTest;
use crate::storage::{CHUNK_ROWS, RawTable, TableId};

/// A position in a query's order. If the query has row tests, the row is a multiple of 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::query) struct Cursor {
    /// An index into the plan's listed archetypes.
    pub(in crate::query) archetype: usize,
    /// An index into that archetype's candidate tables.
    pub(in crate::query) table: usize,
    pub(in crate::query) row: usize,
}

impl Cursor {
    fn next_archetype(self) -> Self {
        Self { archetype: self.archetype + 1, table: 0, row: 0 }
    }
}

/// Consecutive rows of one table: at least one.
pub(in crate::query) struct Span<'w> {
    pub(in crate::query) table: &'w RawTable,
    pub(in crate::query) rows: Range<usize>,
    /// Present if only some of `rows` match.
    pub(in crate::query) mask: Option<Mask>,
    /// What rows must still pass, if the loop asked for them [untested](SpanForm::Untested).
    pub(in crate::query) test: Option<&'w RowTest>,
}

impl<'w> Span<'w> {
    #[inline(always)]
    pub(in crate::query) fn solid(table: &'w RawTable, rows: Range<usize>) -> Self {
        Self { table, rows, mask: None, test: None }
    }

    pub(in crate::query) fn len(&self) -> usize {
        self.mask.map_or(self.rows.len(), |mask| mask.len())
    }

    pub(in crate::query) fn matching_rows(&self) -> impl Iterator<Item = usize> + use<> {
        let all = if self.mask.is_some() { 0..0 } else { self.rows.clone() };
        all.chain(self.mask.unwrap_or_default())
    }
}

/// How a loop wants to receive rows of which only some match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::query) enum SpanForm {
    /// Cut into solid spans, in which every row matches.
    Solid,
    /// As `Solid`, but a chunk whose solid spans would be short comes as one span with a mask.
    Masked,
    /// Uncut, with the test for the loop to apply. If the loop's own writes could change the test, as `Solid`.
    Untested,
}

/// How far a span may reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::query) enum SpanLimit {
    Chunk,
    Table,
}

/// Gives each matching row between two cursors once.
#[derive(Clone, Copy)]
pub(in crate::query) struct Scan<'w> {
    pub(in crate::query) view: View<'w>,
    at: Cursor,
    end: Cursor,
    /// What is left of a chunk that is being cut into solid spans.
    uncut: Option<(&'w RawTable, Mask)>,
}

impl<'w> View<'w> {
    #[inline(always)]
    pub(in crate::query) fn end(&self) -> Cursor {
        Cursor { archetype: self.plan.listed().len(), table: 0, row: 0 }
    }

    #[inline(always)]
    pub(in crate::query) fn scan(&self, range: Range<Cursor>) -> Scan<'w> {
        Scan { view: *self, at: range.start, end: range.end, uncut: None }
    }

    #[inline(always)]
    pub(in crate::query) fn scan_all(&self) -> Scan<'w> {
        self.scan(Cursor::default()..self.end())
    }
}

impl<'w> Scan<'w> {
    pub(in crate::query) fn spans(mut self) -> impl Iterator<Item = Span<'w>> {
        std::iter::from_fn(move || self.next(SpanForm::Masked, SpanLimit::Table))
    }

    pub(in crate::query) fn count(mut self) -> usize {
        let view = self.view;
        let form = if view.plan.clauses.tests_versions { SpanForm::Masked } else { SpanForm::Untested };
        let passing = |span: Span<'w>| match span.test {
            Some(test) => test.count(view.tested(span.table), span.rows),
            None => span.len(),
        };
        std::iter::from_fn(|| self.next(form, SpanLimit::Table)).map(passing).sum()
    }

    /// Takes the current archetype's leading tables whose rows all match, which saves a call for each.
    #[inline(always)]
    pub(in crate::query) fn take_whole_tables(&mut self) -> &'w [TableId] {
        let at = self.at;
        if at >= self.end || at.row > 0 || self.uncut.is_some() || self.view.shared.is_some() {
            return &[];
        }
        let matched = self.view.plan.listed_at(at.archetype);
        if !matches!(self.view.plan.look_up(matched.archetype), Match::Always(_)) {
            return &[];
        }
        let tables = self.view.candidates(matched);
        if at.archetype < self.end.archetype {
            self.at = at.next_archetype();
            &tables[at.table..]
        } else {
            self.at.table = self.end.table;
            &tables[at.table..self.end.table]
        }
    }

    #[inline(never)]
    pub(in crate::query) fn next(&mut self, form: SpanForm, limit: SpanLimit) -> Option<Span<'w>> {
        loop {
            if let Some((table, mask)) = &mut self.uncut {
                if let Some(rows) = mask.pop_span() {
                    return Some(Span::solid(table, rows));
                }
                self.uncut = None;
            }
            if self.at >= self.end {
                return None;
            }
            let matched = self.view.plan.listed_at(self.at.archetype);
            let leaves_test = form == SpanForm::Untested && !self.view.plan.clauses.tests_versions;
            let applied_test = if leaves_test { None } else { matched.test.as_ref() };
            let goes_by_chunk = applied_test.is_some() || self.view.plan.clauses.has_change_filter;
            let limit = if goes_by_chunk { SpanLimit::Chunk } else { limit };
            let Some((table, rows)) = self.advance(matched, limit) else { continue };
            let Some(test) = applied_test else {
                return Some(Span { table, rows, mask: None, test: matched.test.as_ref() });
            };
            let mask = Mask::of(self.view.tested(table), rows.clone(), test);
            if form == SpanForm::Masked && mask.is_scattered() {
                return Some(Span { table, rows, mask: Some(mask), test: None });
            }
            self.uncut = Some((table, mask));
        }
    }

    /// Moves past the present table's next rows that pass the shared values and change filters, and gives them.
    /// If it has none, moves to the next table.
    #[inline(always)]
    fn advance(&mut self, matched: &Matched, limit: SpanLimit) -> Option<(&'w RawTable, Range<usize>)> {
        let at = self.at;
        let view = &self.view;
        let candidates = view.candidates(matched);
        let is_last_table = at.table + 1 >= candidates.len();
        self.at =
            if is_last_table { at.next_archetype() } else { Cursor { table: at.table + 1, row: 0, ..at } };

        let table = view.world.store().table(*candidates.get(at.table)?);
        let ends_in_table = self.end < self.at;
        let last = if ends_in_table { self.end.row.min(table.len()) } else { table.len() };
        if at.row >= last || !view.has_shared_values(table) {
            return None;
        }
        if !view.watchers.is_empty()
            && matched.test.as_ref().is_some_and(|test| test.rules_out(view.tested(table)))
        {
            return None;
        }
        let has_change_filter = view.plan.clauses.has_change_filter;
        let start = if has_change_filter {
            view.first_changed(matched, table, at.row..last)?.max(at.row)
        } else {
            at.row
        };
        let end =
            if limit == SpanLimit::Chunk { last.min((start / CHUNK_ROWS + 1) * CHUNK_ROWS) } else { last };
        if end < last {
            self.at = Cursor { row: end, ..at };
        }
        Some((table, start..end))
    }
}

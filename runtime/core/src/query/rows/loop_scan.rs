//! The scan that `for_each` and its kin use. It yields whole tables inline, which makes many small tables fast.

use std::ops::Range;
use std::slice;

use super::scan::{Cursor, Scan, Span, SpanForm, SpanLimit};
use super::view::View;
use crate::storage::{RawTable, TableId, TablesById};

pub(in crate::query) struct LoopScan<'w> {
    tables: TablesById<'w>,
    /// Tables whose rows all match. They come before the `rest`.
    whole: slice::Iter<'w, TableId>,
    rest: Option<Scan<'w>>,
    form: SpanForm,
}

impl<'w> LoopScan<'w> {
    /// The spans between `cursors`, or else all.
    #[inline(always)]
    pub(in crate::query) fn new(view: &View<'w>, cursors: Option<&Range<Cursor>>, form: SpanForm) -> Self {
        let (whole, rest) = match (view.plan.whole_tables(), cursors, &view.shared) {
            (Some(tables), None, None) => (tables, None),
            (_, Some(cursors), _) => (&[][..], Some(view.scan(cursors.clone()))),
            _ => (&[][..], Some(view.scan_all())),
        };
        Self { tables: view.world.store().tables_by_id(), whole: whole.iter(), rest, form }
    }

    /// Calls `visit`, from one place, with each span and the id of its table.
    #[inline(always)]
    pub(in crate::query) fn visit(mut self, mut visit: impl FnMut(TableId, Span<'w>)) {
        // Only this lies in memory, and the path of a whole table does not touch it.
        let mut rest = self.rest.take();
        loop {
            let (id, table, rows, test) = match self.next_whole() {
                Some((id, table)) => (id, table, 0..table.len(), None),
                None => {
                    std::hint::cold_path();
                    let Some(rest) = &mut rest else { return };
                    self.whole = rest.take_whole_tables().iter();
                    if self.whole.len() > 0 {
                        continue;
                    }
                    let Some(span) = rest.next(self.form, SpanLimit::Table) else { return };
                    (span.table.id(), span.table, span.rows, span.test)
                }
            };
            visit(id, Span { table, rows, mask: None, test });
        }
    }

    /// Visits each span, for a loop that is not optimised and so should not compile a scan of its own.
    #[inline(never)]
    pub(in crate::query) fn visit_plainly(
        view: &View<'w>,
        cursors: Option<&Range<Cursor>>,
        form: SpanForm,
        visit: &mut dyn FnMut(Span<'w>),
    ) {
        let mut spans = Self::new(view, cursors, form);
        while let Some(span) = spans.next() {
            visit(span);
        }
    }

    /// As [`LoopScan::new`], for a loop that is not optimised.
    #[inline(never)]
    pub(in crate::query) fn new_out_of_line(view: &View<'w>, form: SpanForm) -> Self {
        Self::new(view, None, form)
    }

    /// As [`LoopScan::next`], for a loop that is not optimised.
    #[inline(never)]
    pub(in crate::query) fn next_out_of_line(&mut self) -> Option<Span<'w>> {
        self.next()
    }

    /// The next span, if it is a whole table that can be had without a call.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(in crate::query) fn next_whole(&mut self) -> Option<(TableId, &'w RawTable)> {
        for &id in &mut self.whole {
            // SAFETY: a current plan lists tables of its world, and so do the world's archetypes.
            let table = unsafe { self.tables.get_unchecked(id) };
            if table.len() > 0 {
                return Some((id, table));
            }
        }
        None
    }

    #[inline(always)]
    pub(in crate::query) fn next(&mut self) -> Option<Span<'w>> {
        loop {
            if let Some((_, table)) = self.next_whole() {
                return Some(Span::solid(table, 0..table.len()));
            }
            // The callee gets a copy, so that the other fields can stay in registers.
            let mut rest = self.rest?;
            self.whole = rest.take_whole_tables().iter();
            if self.whole.as_slice().is_empty() {
                let span = rest.next(self.form, SpanLimit::Table);
                self.rest = Some(rest);
                return span;
            }
            self.rest = Some(rest);
        }
    }
}

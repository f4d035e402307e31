//! A scan that gives whole tables without a call, which is what makes many small ones fast.
//!
//! An unoptimised build keeps it out of line, so that it is not compiled again for every loop.

use std::ops::Range;
use std::slice;

use super::scan::{Cursor, Gaps, Scan, Span, Stride};
use super::view::View;
use crate::storage::{TableId, TablesById};

pub(super) struct Spans<'w> {
    tables: TablesById<'w>,
    /// Tables whose rows all match. They come before the rest of the scan.
    whole: slice::Iter<'w, TableId>,
    scan: Option<Scan<'w>>,
    gaps: Gaps,
}

impl<'w> Spans<'w> {
    /// Those between `cursors`, or else all.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn new(view: &View<'w>, cursors: Option<&Range<Cursor>>, gaps: Gaps) -> Self {
        let (whole, scan) = match (&view.plan.whole_tables, cursors, &view.shared) {
            (Some(tables), None, None) => (&tables[..], None),
            (_, Some(cursors), _) => (&[][..], Some(view.scan(cursors.clone()))),
            _ => (&[][..], Some(view.scan_all())),
        };
        Self { tables: view.world.store.tables_by_id(), whole: whole.iter(), scan, gaps }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    #[allow(unsafe_code)]
    pub(super) fn next(&mut self) -> Option<Span<'w>> {
        loop {
            for &id in &mut self.whole {
                // SAFETY: a current plan lists tables of its world, and so do the world's archetypes.
                let table = unsafe { self.tables.get_unchecked(id) };
                if table.len() > 0 {
                    return Some(Span { table, rows: 0..table.len(), mask: None, tests: &[] });
                }
            }
            // A copy is lent out, so that the rest can stay in registers.
            let mut scan = self.scan?;
            self.whole = scan.take_whole_tables().iter();
            let span = self
                .whole
                .as_slice()
                .is_empty()
                .then(|| scan.next(Stride { crosses_chunks: true, gaps: self.gaps }));
            self.scan = Some(scan);
            if let Some(span) = span {
                return span;
            }
        }
    }
}

//! The loops themselves, compiled once for each instruction set.
#![allow(unsafe_code)]

use std::ops::Range;

use super::fetch::Fetch;
use super::scan::{Cursor, Span, Stride};
use super::view::View;
use super::{Chunk, Query, QueryData, QueryFilter};
use crate::storage::{CHUNK_ROWS, Table, Version};

/// A stretch of a query's order.
#[derive(Clone)]
pub(super) struct Stretch {
    pub(super) cursors: Range<Cursor>,
    /// How many entities match before it, if the query's data wants to know.
    pub(super) first_index: usize,
}

/// Borrows `rows` of a matching table, and records the writes.
///
/// # Safety
/// The rows exist, and the table belongs to an archetype that the plan of a query with data `D` matched.
#[inline(always)]
pub(super) unsafe fn borrow<D: QueryData>(table: &Table, rows: Range<usize>, now: Version) -> D::Fetch {
    // SAFETY: the plan requires every component that `find` does.
    unsafe {
        let fetch = D::Fetch::find(table).unwrap_unchecked();
        fetch.stamp(rows, now);
        fetch
    }
}

/// Calls `visit` with each span of `stretch`, or of the whole view.
#[inline(always)]
fn for_each_span<'w>(
    view: &View<'w>,
    stretch: Option<&Stretch>,
    stride: Stride,
    mut visit: impl FnMut(Span<'w>),
) {
    let store = &view.world.store;
    let (mut whole_tables, mut scan) = match (&view.plan.whole_tables, stretch) {
        (Some(tables), None) if view.shared.is_none() => (tables.iter(), None),
        (_, None) => ([].iter(), Some(view.scan_all())),
        (_, Some(stretch)) => ([].iter(), Some(view.scan(stretch.cursors.clone()))),
    };
    // One loop for both sources, so that the body is inlined once.
    loop {
        let span = match whole_tables.next().map(|&id| store.table(id)) {
            Some(table) if table.len() == 0 => continue,
            Some(table) => Span { table, rows: 0..table.len(), mask: None },
            None => match scan.as_mut().and_then(|scan| scan.next(stride)) {
                Some(span) => span,
                None => return,
            },
        };
        visit(span);
    }
}

/// Calls `visit` with `body` and each item.
///
/// `body` is a parameter of its own, so that the optimiser knows that no column overlaps what it captures.
///
/// # Safety
/// `view` was planned for `D` and `F`, and during `'q` the caller has their access to the rows of the stretch.
#[inline(always)]
pub(super) unsafe fn each_item<'q, D: QueryData, F: QueryFilter, B>(
    view: &View<'q>,
    stretch: Option<&Stretch>,
    body: B,
    mut visit: impl FnMut(&mut B, D::Item<'q>),
) {
    let stride = Stride { crosses_chunks: true, takes_masks: Query::<D, F>::HAS_MASKS };
    view.world.simd().dispatch_with(
        body,
        #[inline(always)]
        move |mut body| {
            let (now, mut index) = (view.now, stretch.map_or(0, |stretch| stretch.first_index));
            for_each_span(
                view,
                stretch,
                stride,
                #[inline(always)]
                // SAFETY: spans are rows that exist and match, and none comes twice.
                |Span { table, rows, mask }| unsafe {
                    let fetch = borrow::<D>(table, rows.start..rows.end, now);
                    if Query::<D, F>::HAS_MASKS
                        && let Some(mask) = mask
                    {
                        for row in mask {
                            visit(&mut body, D::item(fetch.item(row, index)));
                            index += 1;
                        }
                    } else {
                        let mut row = rows.start;
                        while row < rows.end {
                            visit(&mut body, D::item(fetch.item(row, index)));
                            (row, index) = (row + 1, index + 1);
                        }
                    }
                },
            );
        },
    );
}

/// As [`each_item`], for runs of rows within a chunk.
///
/// # Safety
/// As for [`each_item`].
#[inline(always)]
pub(super) unsafe fn each_chunk<'q, D: QueryData, B>(
    view: &View<'q>,
    stretch: Option<&Stretch>,
    body: B,
    mut visit: impl FnMut(&mut B, Chunk<'q, D>),
) {
    view.world.simd().dispatch_with(
        body,
        #[inline(always)]
        move |mut body| {
            let (now, mut index) = (view.now, stretch.map_or(0, |stretch| stretch.first_index));
            for_each_span(
                view,
                stretch,
                Stride { crosses_chunks: true, takes_masks: false },
                #[inline(always)]
                // SAFETY: spans are rows that exist and match, and none comes twice.
                |Span { table, mut rows, .. }| unsafe {
                    let fetch = borrow::<D>(table, rows.start..rows.end, now);
                    while rows.start < rows.end {
                        let chunk_end = (rows.start / CHUNK_ROWS + 1) * CHUNK_ROWS;
                        let end = fetch.run_end(rows.start..rows.end.min(chunk_end));
                        visit(&mut body, fetch.chunk(rows.start..end, index));
                        (index, rows.start) = (index + end - rows.start, end);
                    }
                },
            );
        },
    );
}

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    /// Calls `body` for each entity, with the widest instructions that the processor has.
    #[inline]
    pub fn for_each(&mut self, mut body: impl FnMut(D::Item<'_>)) {
        // SAFETY: the query has this access, and is exclusively borrowed.
        unsafe {
            each_item::<D, F, _>(
                &self.view,
                None,
                &mut body,
                #[inline(always)]
                |body, item| (**body)(item),
            )
        }
    }

    /// Calls `body` with plain slices, of at most [`CHUNK_ROWS`] entities at a time.
    ///
    /// Disabled components split a chunk into shorter runs.
    #[inline]
    pub fn for_each_chunk(&mut self, mut body: impl FnMut(Chunk<'_, D>)) {
        // SAFETY: the query has this access, and is exclusively borrowed.
        unsafe {
            each_chunk::<D, _>(
                &self.view,
                None,
                &mut body,
                #[inline(always)]
                |body, chunk| (**body)(chunk),
            )
        }
    }
}

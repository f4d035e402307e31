//! The loops themselves, compiled once for each instruction set.
#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::fetch::Fetch;
use super::mask::Mask;
use super::scan::{Cursor, Span, Stride};
use super::view::View;
use super::{Chunk, Query, QueryData, QueryFilter};
use crate::simd::{Buffers, SimdLevel};
use crate::storage::{CHUNK_ROWS, Table, Version};

/// A stretch of a query's order.
#[derive(Clone)]
pub(super) struct Stretch {
    pub(super) cursors: Range<Cursor>,
    /// How many entities match before it, if the query's data wants to know.
    pub(super) first_index: usize,
}

pub(super) type Keys<D> = <<D as QueryData>::Fetch as Fetch>::Keys;

/// Borrows `rows` of a matching table, and records the writes.
///
/// # Safety
/// There are such rows, and the table belongs to an archetype that the plan of a query with data `D` matched.
#[inline(always)]
pub(super) unsafe fn borrow<D: QueryData>(
    keys: Keys<D>,
    table: &Table,
    rows: Range<usize>,
    now: Version,
) -> D::Fetch {
    // SAFETY: the plan requires every component that is not optional.
    unsafe {
        let fetch = D::Fetch::find(keys, table);
        fetch.stamp(rows, now);
        fetch
    }
}

/// Runs `work` with the widest instructions, and with pointers that the optimiser knows to be apart from all else.
///
/// # Safety
/// Until this returns, `rows` of the columns that `fetch` writes are reached only through the one given to `work`.
#[inline(always)]
unsafe fn widely<F: Fetch, C>(
    simd: SimdLevel,
    fetch: F,
    rows: Range<usize>,
    context: C,
    work: impl FnOnce(C, F, Range<usize>),
) {
    let (start, end, mut buffers) = (rows.start, rows.end, Buffers::default());
    fetch.map_written(0, &mut |column, at, size| {
        if let Some(buffer) = buffers.get_mut(at) {
            // SAFETY: these rows exist, and the caller has them to itself.
            *buffer =
                unsafe { slice::from_raw_parts_mut(column.add(start * size).cast(), (end - start) * size) };
        }
        column
    });
    simd.dispatch_with(
        context,
        buffers,
        #[inline(always)]
        move |context, mut buffers| {
            let fetch = fetch.map_written(0, &mut |column, at, size| match buffers.get_mut(at) {
                Some(buffer) => buffer.as_mut_ptr().wrapping_sub(start * size).cast(),
                None => column,
            });
            work(context, fetch, start..end);
        },
    );
}

/// Calls `visit` with each span of `stretch`, or of the whole view: its fetch, rows, mask and first index.
///
/// # Safety
/// `view` was planned for `D`.
#[inline(always)]
unsafe fn for_each_span<D: QueryData>(
    view: &View<'_>,
    stretch: Option<&Stretch>,
    takes_masks: bool,
    mut visit: impl FnMut(D::Fetch, Range<usize>, Option<Mask>, usize),
) {
    let (keys, now, mut index) =
        (D::Fetch::keys(), view.now, stretch.map_or(0, |stretch| stretch.first_index));
    let mut visit = std::convert::identity(
        #[inline(always)]
        |span: Span<'_>| {
            // SAFETY: spans are rows that exist and match.
            let fetch = unsafe { borrow::<D>(keys, span.table, span.rows.clone(), now) };
            let first_index = index;
            index += if D::Fetch::COUNTS { span.len() } else { 0 };
            visit(fetch, span.rows, span.mask, first_index);
        },
    );
    if let (Some(tables), None, None) = (&view.plan.whole_tables, stretch, &view.shared) {
        // SAFETY: a current plan lists tables of its world.
        for table in unsafe { view.world.store.tables_unchecked(tables) } {
            if table.len() > 0 {
                visit(Span { table, rows: 0..table.len(), mask: None });
            }
        }
    } else {
        let mut scan = stretch.map_or_else(|| view.scan_all(), |stretch| view.scan(stretch.cursors.clone()));
        while let Some(span) = scan.next(Stride { crosses_chunks: true, takes_masks }) {
            visit(span);
        }
    }
}

/// Calls `visit` with `body`, `state` and each item.
///
/// # Safety
/// `view` was planned for `D` and `F`, and the caller has their access to the rows of the stretch.
#[inline(always)]
pub(super) unsafe fn each_item<D: QueryData, F: QueryFilter, B, S>(
    view: &View<'_>,
    stretch: Option<&Stretch>,
    (body, state): (&B, &mut S),
    visit: impl Fn(&B, &mut S, D::Item<'_>) + Copy,
) {
    let (simd, has_masks) = (view.world.simd(), Query::<D, F>::HAS_MASKS);
    // SAFETY: no row comes twice, and no item outlives its visit.
    unsafe {
        for_each_span::<D>(
            view,
            stretch,
            has_masks,
            #[inline(always)]
            |fetch, rows, mask, mut index| {
                if Query::<D, F>::HAS_MASKS
                    && let Some(mask) = mask
                {
                    for row in mask {
                        visit(body, state, D::item(fetch.item(row, index)));
                        index += 1;
                    }
                    return;
                }
                widely(
                    simd,
                    fetch,
                    rows,
                    (body, &mut *state),
                    #[inline(always)]
                    move |(body, state), fetch, rows| {
                        let mut row = rows.start;
                        while row < rows.end {
                            visit(body, state, D::item(fetch.item(row, index)));
                            (row, index) = (row + 1, index + 1);
                        }
                    },
                );
            },
        );
    }
}

/// As [`each_item`], for runs of rows within a chunk.
///
/// # Safety
/// As for [`each_item`].
#[inline(always)]
pub(super) unsafe fn each_chunk<D: QueryData, B, S>(
    view: &View<'_>,
    stretch: Option<&Stretch>,
    (body, state): (&B, &mut S),
    visit: impl Fn(&B, &mut S, Chunk<'_, D>) + Copy,
) {
    let simd = view.world.simd();
    // SAFETY: no row comes twice, and no chunk outlives its visit.
    unsafe {
        for_each_span::<D>(
            view,
            stretch,
            false,
            #[inline(always)]
            |fetch, rows, _, mut index| {
                widely(
                    simd,
                    fetch,
                    rows,
                    (body, &mut *state),
                    #[inline(always)]
                    move |(body, state), fetch, mut rows| {
                        while rows.start < rows.end {
                            let chunk_end = (rows.start / CHUNK_ROWS + 1) * CHUNK_ROWS;
                            let end = fetch.run_end(rows.start..rows.end.min(chunk_end));
                            visit(body, state, fetch.chunk(rows.start..end, index));
                            (index, rows.start) = (index + end - rows.start, end);
                        }
                    },
                );
            },
        );
    }
}

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    /// Calls `body` for each entity, with the widest instructions that the processor has.
    #[inline]
    pub fn for_each(&mut self, mut body: impl FnMut(D::Item<'_>)) {
        // SAFETY: the query has this access, and is exclusively borrowed.
        unsafe {
            each_item::<D, F, _, _>(
                &self.view,
                None,
                (&(), &mut body),
                #[inline(always)]
                |(), body, item| body(item),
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
            each_chunk::<D, _, _>(
                &self.view,
                None,
                (&(), &mut body),
                #[inline(always)]
                |(), body, chunk| body(chunk),
            )
        }
    }
}

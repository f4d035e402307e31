//! The loops themselves, compiled once for each instruction set.
#![allow(unsafe_code)]

use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::slice;

use super::fetch::Fetch;
use super::scan::{Cursor, Gaps, Span};
use super::sieve::{Word, WordBuffer, sift};
use super::spans::Spans;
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
/// `keys` are of the table's store as it is now. There are such rows, and the table belongs to an archetype
/// that the plan of a query with data `D` matched.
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

/// Calls `visit` with each span of `stretch`, or of the whole view, and with the instruction set that it is then
/// compiled for. Choosing that once, and visiting from one place, lets the optimiser fold [`widely`] into this loop.
#[inline(always)]
fn for_each_span(
    view: &View<'_>,
    stretch: Option<&Stretch>,
    gaps: Gaps,
    mut visit: impl FnMut(SimdLevel, Span<'_>),
) {
    view.world.simd().dispatch_known(
        #[inline(always)]
        move |simd| {
            let mut spans = Spans::new(view, stretch.map(|stretch| &stretch.cursors), gaps);
            while let Some(span) = spans.next() {
                visit(simd, span);
            }
        },
    );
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
    let (keys, now, mut index) = (D::Fetch::keys(&view.world.store), view.now, first_index(stretch));
    let gaps = if Query::<D, F>::HAS_MASKS { Gaps::Untested } else { Gaps::Runs };
    for_each_span(
        view,
        stretch,
        gaps,
        #[inline(always)]
        move |simd, Span { table, mut rows, tests, .. }| {
            // SAFETY: the table matches, and only its rows that exist and match are visited. No row comes twice, and no
            // item outlives its visit.
            unsafe {
                let fetch = D::Fetch::find(keys, table);
                loop {
                    let run = if Query::<D, F>::HAS_MASKS && !tests.is_empty() {
                        let mut buffer: WordBuffer = [MaybeUninit::uninit(); _];
                        let (words, run) = sift(table, tests, &mut rows, &mut buffer);
                        for &Word { first_row, mut bits } in words {
                            fetch.stamp(first_row..first_row + 1, now);
                            while bits != 0 {
                                let row = first_row + bits.trailing_zeros() as usize;
                                visit(body, state, D::item(fetch.item(row, index)));
                                (bits, index) = (bits & (bits - 1), index + usize::from(D::Fetch::COUNTS));
                            }
                        }
                        run
                    } else {
                        mem::take(&mut rows)
                    };
                    if !Query::<D, F>::HAS_MASKS || run.start < run.end {
                        fetch.stamp(run.clone(), now);
                        let mut next = index;
                        index += if D::Fetch::COUNTS { run.end - run.start } else { 0 };
                        widely(
                            simd,
                            fetch,
                            run,
                            (body, &mut *state),
                            #[inline(always)]
                            move |(body, state), fetch, rows| {
                                let mut row = rows.start;
                                while row < rows.end {
                                    visit(body, state, D::item(fetch.item(row, next)));
                                    (row, next) = (row + 1, next + 1);
                                }
                            },
                        );
                    }
                    if rows.start >= rows.end {
                        return;
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn first_index(stretch: Option<&Stretch>) -> usize {
    stretch.map_or(0, |stretch| stretch.first_index)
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
    let (keys, now, mut next_index) = (D::Fetch::keys(&view.world.store), view.now, first_index(stretch));
    // SAFETY: spans are rows that exist and match. No row comes twice, and no chunk outlives its visit.
    for_each_span(
        view,
        stretch,
        Gaps::Runs,
        #[inline(always)]
        move |simd, Span { table, rows, .. }| unsafe {
            let (fetch, mut index) = (borrow::<D>(keys, table, rows.clone(), now), next_index);
            next_index += rows.end - rows.start;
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

//! The loops themselves, compiled once for each instruction set.
//!
//! A loop has a `body`, which threads share, and a `state` for each thread. They are passed down as separate
//! references, so that they reach the innermost function as `noalias` parameters.
#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use crate::query::fetch::Fetch;
use crate::query::rows::loop_scan::LoopScan;
use crate::query::rows::row_filter::{PassedRows, RowFilter, WordMask};
use crate::query::rows::scan::{Cursor, Span, SpanForm};
use crate::query::rows::view::View;
use crate::query::{Chunk, Query, QueryData, QueryFilter};
use crate::simd::{Buffers, SimdLevel};
use crate::storage::{CHUNK_ROWS, RawTable, TableId, Version};

/// The rows that one thread takes.
#[derive(Clone)]
pub(in crate::query) struct Part {
    pub(in crate::query) cursors: Range<Cursor>,
    /// How many entities match before this part. It is counted only if the query's data uses it.
    pub(in crate::query) first_index: usize,
}

pub(in crate::query) type Keys<D> = <<D as QueryData>::Fetch as Fetch>::Keys;

/// Borrows `rows` of a matching table, and records the writes.
///
/// # Safety
/// `keys` are of the table's store as it is now. There are such rows, and the table belongs to an archetype
/// that the plan of a query with data `D` matched.
#[inline(always)]
unsafe fn borrow<D: QueryData>(
    keys: Keys<D>,
    table: &RawTable,
    rows: Range<usize>,
    now: Version,
) -> D::Fetch {
    // SAFETY: the plan requires every component that is not optional.
    unsafe {
        let fetch = D::Fetch::find(keys, (table.id(), table));
        fetch.stamp(rows, now);
        fetch
    }
}

/// Runs `work` with the widest instructions, and with the written columns as `noalias` pointers.
///
/// # Safety
/// Until this returns, `rows` of the columns that `fetch` writes are reached only through the one given to `work`.
#[inline(always)]
unsafe fn vectorised<F: Fetch, C>(
    simd: SimdLevel,
    fetch: F,
    rows: Range<usize>,
    context: C,
    work: impl FnOnce(C, F, Range<usize>),
) {
    if const { !F::TERM.is_optimised() } {
        return work(context, fetch, rows);
    }
    let start = rows.start;
    let end = rows.end;
    let mut buffers = Buffers::default();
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

/// Calls `visit` with each span of `part`, or of the whole view, and with the instruction set that it is then
/// compiled for. Choosing that once, and visiting from one place, lets the optimiser fold [`vectorised`] into this loop.
#[inline(always)]
fn for_each_span<F: Fetch>(
    view: &View<'_>,
    part: Option<&Part>,
    form: SpanForm,
    mut visit: impl FnMut(SimdLevel, TableId, Span<'_>),
) {
    if const { !F::TERM.is_optimised() } {
        return LoopScan::visit_plainly(view, cursors_of(part), form, &mut |span| {
            visit(SimdLevel::baseline(), span.table.id(), span)
        });
    }
    view.world.simd().dispatch_known(
        #[inline(always)]
        move |simd| {
            LoopScan::new(view, cursors_of(part), form).visit(
                #[inline(always)]
                |id, span| visit(simd, id, span),
            )
        },
    );
}

/// Calls `visit` with `body`, `state` and each item.
///
/// # Safety
/// `view` was planned for `D` and `F`, and the caller has their access to the rows of the part.
#[inline(always)]
pub(in crate::query) unsafe fn each_item<D: QueryData, F: QueryFilter, B, S>(
    view: &View<'_>,
    part: Option<&Part>,
    (body, state): (&B, &mut S),
    visit: impl Fn(&B, &mut S, D::Item<'_>) + Copy,
) {
    // SAFETY: the plan is that of a query with data `D`.
    let keys = unsafe { D::Fetch::keys(&mut view.plan.keys()) };
    let now = view.now;
    let mut index = first_index(part);
    if const { !D::Fetch::TERM.is_optimised() && !Query::<D, F>::HAS_MASKS } {
        // In a debug build, use the loop that compiles fastest.
        return LoopScan::visit_plainly(view, cursors_of(part), SpanForm::Solid, &mut |span| {
            // SAFETY: a span is rows that exist and match. No row comes twice, and no item outlives its visit.
            unsafe {
                let fetch = borrow::<D>(keys, span.table, span.rows.clone(), now);
                for row in span.rows {
                    visit(body, state, D::item(fetch.item(row, index)));
                    index += 1;
                }
            }
        });
    }
    let form = if Query::<D, F>::HAS_MASKS { SpanForm::Untested } else { SpanForm::Solid };
    for_each_span::<D::Fetch>(
        view,
        part,
        form,
        #[inline(always)]
        move |simd, id, Span { table, rows, test, .. }| {
            // SAFETY: the table matches.
            let fetch = unsafe { D::Fetch::find(keys, (id, table)) };
            let mut row_filter = match test {
                Some(test) if Query::<D, F>::HAS_MASKS => {
                    Some(RowFilter::new(view.tested(table), test, rows.clone()))
                }
                _ => None,
            };
            // The solid loop is called from one place, so that it is compiled once.
            loop {
                let solid = match &mut row_filter {
                    Some(row_filter) if Query::<D, F>::HAS_MASKS => loop {
                        match row_filter.next() {
                            // SAFETY: these rows exist and match, and the row_filter gives them once.
                            Some(PassedRows::Scattered(rows)) => unsafe {
                                each_scattered_item::<D, _, _>(
                                    fetch,
                                    rows,
                                    now,
                                    &mut index,
                                    (body, state),
                                    visit,
                                )
                            },
                            Some(PassedRows::Solid(rows)) => break rows,
                            None => return,
                        }
                    },
                    _ => rows.clone(),
                };
                // SAFETY: as above; a span is not empty.
                unsafe {
                    if table.len() <= CHUNK_ROWS {
                        fetch.stamp_only_chunk(now);
                    } else {
                        fetch.stamp(solid.clone(), now);
                    }
                    each_solid_item::<D, _, _>(simd, fetch, solid, &mut index, (body, state), visit);
                }
                if row_filter.is_none() {
                    return;
                }
            }
        },
    );
}

/// Stamps and visits `rows`, and counts them in `index`.
///
/// # Safety
/// They are at least one row of the table of `fetch`, to which the caller has its access.
#[inline(always)]
unsafe fn each_scattered_item<D: QueryData, B, S>(
    fetch: D::Fetch,
    rows: WordMask,
    now: Version,
    index: &mut usize,
    (body, state): (&B, &mut S),
    visit: impl Fn(&B, &mut S, D::Item<'_>),
) {
    // SAFETY: a word lies within one chunk, and has a row.
    unsafe { fetch.stamp(rows.first_row..rows.first_row + 1, now) };
    for row in rows {
        // SAFETY: no row comes twice, and no item outlives its visit.
        visit(body, state, D::item(unsafe { fetch.item(row, *index) }));
        *index += usize::from(D::Fetch::COUNTS);
    }
}

/// Visits `rows` in a loop that can be vectorised, and counts them in `index`.
///
/// # Safety
/// As for [`each_scattered_item`].
#[inline(always)]
unsafe fn each_solid_item<D: QueryData, B, S>(
    simd: SimdLevel,
    fetch: D::Fetch,
    rows: Range<usize>,
    index: &mut usize,
    context: (&B, &mut S),
    visit: impl Fn(&B, &mut S, D::Item<'_>),
) {
    let mut next_index = *index;
    if D::Fetch::COUNTS {
        *index += rows.end - rows.start;
    }
    // SAFETY: the rows are the caller's. No row comes twice, and no item outlives its visit.
    unsafe {
        vectorised(
            simd,
            fetch,
            rows,
            context,
            #[inline(always)]
            move |(body, state), fetch, rows| {
                let mut row = rows.start;
                while row < rows.end {
                    visit(body, state, D::item(fetch.item(row, next_index)));
                    row += 1;
                    next_index += 1;
                }
            },
        );
    }
}

#[inline(always)]
fn cursors_of(part: Option<&Part>) -> Option<&Range<Cursor>> {
    Some(&part?.cursors)
}

#[inline(always)]
fn first_index(part: Option<&Part>) -> usize {
    part.map_or(0, |part| part.first_index)
}

/// As [`each_item`], for solid spans within a chunk.
///
/// # Safety
/// As for [`each_item`].
#[inline(always)]
pub(in crate::query) unsafe fn each_chunk<D: QueryData, B, S>(
    view: &View<'_>,
    part: Option<&Part>,
    (body, state): (&B, &mut S),
    visit: impl Fn(&B, &mut S, Chunk<'_, D>) + Copy,
) {
    // SAFETY: the plan is that of a query with data `D`.
    let keys = unsafe { D::Fetch::keys(&mut view.plan.keys()) };
    let now = view.now;
    let mut next_index = first_index(part);
    // SAFETY: spans are rows that exist and match. No row comes twice, and no chunk outlives its visit.
    for_each_span::<D::Fetch>(
        view,
        part,
        SpanForm::Solid,
        #[inline(always)]
        move |simd, _, Span { table, rows, .. }| unsafe {
            let fetch = borrow::<D>(keys, table, rows.clone(), now);
            let mut index = next_index;
            next_index += rows.end - rows.start;
            vectorised(
                simd,
                fetch,
                rows,
                (body, &mut *state),
                #[inline(always)]
                move |(body, state), fetch, mut rows| {
                    while rows.start < rows.end {
                        let chunk_end = (rows.start / CHUNK_ROWS + 1) * CHUNK_ROWS;
                        let end = fetch.uniform_end(rows.start..rows.end.min(chunk_end));
                        visit(body, state, fetch.chunk(rows.start..end, index));
                        index += end - rows.start;
                        rows.start = end;
                    }
                },
            );
        },
    );
}

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    /// Calls `body` for each entity, with the widest instructions that the processor has.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// #[derive(Component, Clone)]
    /// struct Heat(f32);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch((0..1000).map(|_| Heat(8.0)));
    /// world.query::<&mut Heat, ()>().for_each(|heat| heat.0 *= 0.5);
    ///
    /// let mut total = 0.0;
    /// world.query::<&Heat, ()>().for_each_chunk(|chunk: &[Heat]| total += chunk.iter().map(|heat| heat.0).sum::<f32>());
    /// assert_eq!(total, 4000.0);
    /// ```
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
    /// Disabled components split a chunk into shorter slices.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Velocity(Vec3);
    /// #[system]
    /// fn fly(mut flyers: Query<(&mut LocalTransform, &Velocity)>) {
    ///     flyers.for_each_chunk(|(places, velocities)| {
    ///         places.iter_mut().zip(velocities).for_each(|(place, velocity)| place.position += velocity.0);
    ///     });
    /// }
    /// ```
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

//! Queries in `for` loops.
#![allow(unsafe_code)]

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::loops::Keys;
use crate::query::fetch::Fetch;
use crate::query::planning::row_test::Tested;
use crate::query::rows::loop_scan::LoopScan;
use crate::query::rows::row_filter::{PassedRows, RowFilter, WordMask};
use crate::query::rows::scan::SpanForm;
use crate::query::tracking::watcher::Watcher;
use crate::query::{Query, QueryData, QueryFilter, ReadOnlyData};
use crate::simd::SimdLevel;
use crate::storage::{CHUNK_ROWS, Version};

/// Iterates over the entities of a [`Query`].
#[must_use = "an iterator does nothing until it is used"]
pub struct QueryIter<'q, D: QueryData, F = ()> {
    spans: LoopScan<'q>,
    keys: Keys<D>,
    now: Version,
    since: Version,
    watchers: &'q [Watcher],
    simd: SimdLevel,
    /// What is left of a span whose rows do not all match.
    row_filter: Option<RowFilter<'q>>,
    /// The columns of the current table. Initialised whenever `row_filter`, `rows` or `mask` has a row.
    fetch: MaybeUninit<D::Fetch>,
    /// The rows that are stamped and not yet returned.
    rows: Range<usize>,
    /// The end of the solid span that `rows` are part of.
    span_end: usize,
    mask: WordMask,
    index: usize,
    filter: PhantomData<fn() -> F>,
}

impl<'q, D: QueryData, F: QueryFilter> QueryIter<'q, D, F> {
    const IS_OPTIMISED: bool = D::Fetch::TERM.is_optimised();

    /// The next of the rows that [`QueryIter::take_rows`] has taken.
    #[inline(always)]
    pub(in crate::query) fn next_taken(&mut self) -> Option<D::Item<'q>> {
        let row = if self.rows.start < self.rows.end {
            self.rows.start += 1;
            self.rows.start - 1
        } else if Query::<D, F>::HAS_MASKS {
            self.mask.next()?
        } else {
            return None;
        };
        // SAFETY: the row was just taken from the span.
        Some(unsafe { self.item(row) })
    }

    /// Takes and stamps more rows, unless some are left. A query that writes takes one chunk at a time, so that a loop
    /// that stops early has stamped only the chunks that it reached.
    #[inline(always)]
    pub(in crate::query) fn take_rows(&mut self) -> Option<()> {
        // Rows that are left belong to the present `fetch`, which must not move on to another table before them.
        if self.rows.start < self.rows.end || Query::<D, F>::HAS_MASKS && !self.mask.is_empty() {
            return Some(());
        }
        let mut start = self.rows.end;
        if start < self.span_end {
            // This happens once in a chunk of rows, so the jump is better spent here than on each small table.
            std::hint::cold_path();
        } else {
            // Many small tables are fast only if each goes straight from here to the loop.
            if Self::IS_OPTIMISED
                && !(Query::<D, F>::HAS_MASKS && self.row_filter.is_some())
                && let Some((id, table)) = self.spans.next_whole()
            {
                // SAFETY: the scan is that of a query with data `D`, so the table fits.
                let fetch = *self.fetch.write(unsafe { D::Fetch::find(self.keys, (id, table)) });
                (self.rows, self.span_end) = (0..table.len(), table.len());
                if const { D::Fetch::TERM.writes() } && table.len() > CHUNK_ROWS {
                    std::hint::cold_path();
                    self.rows.end = CHUNK_ROWS;
                    // SAFETY: the table has a row.
                    unsafe { fetch.stamp(0..1, self.now) };
                } else {
                    // SAFETY: as above. A query that does not write stamps nothing.
                    unsafe { fetch.stamp_only_chunk(self.now) };
                }
                return Some(());
            }
            match self.next_matching()? {
                PassedRows::Solid(rows) => Range { start, end: self.span_end } = rows,
                PassedRows::Scattered(mask) => {
                    // SAFETY: the word is of the span that `fetch` was found for, and lies within one chunk.
                    unsafe { self.fetch.assume_init().stamp(mask.first_row..mask.first_row + 1, self.now) };
                    self.mask = mask;
                    self.rows = 0..0;
                    self.span_end = 0;
                    return Some(());
                }
            }
        }
        // SAFETY: these are rows of the span that `fetch` was found for, and they lie within the chunk of the first.
        unsafe { self.fetch.assume_init().stamp(start..start + 1, self.now) };
        self.rows = start..Self::end_of_take(start, self.span_end);
        Some(())
    }

    #[inline(always)]
    fn end_of_take(start: usize, span_end: usize) -> usize {
        if const { D::Fetch::TERM.writes() } {
            span_end.min((start / CHUNK_ROWS + 1) * CHUNK_ROWS)
        } else {
            span_end
        }
    }

    /// Advances to the next matching rows, and points `fetch` at their table.
    #[inline(always)]
    fn next_matching(&mut self) -> Option<PassedRows> {
        loop {
            if Query::<D, F>::HAS_MASKS
                && let Some(row_filter) = &mut self.row_filter
            {
                match row_filter.next() {
                    Some(passed) => return Some(passed),
                    None => self.row_filter = None,
                }
            }
            let span = if Self::IS_OPTIMISED { self.spans.next() } else { self.spans.next_out_of_line() }?;
            // SAFETY: the scan is that of a query with data `D`, so the table fits.
            self.fetch.write(unsafe { D::Fetch::find(self.keys, (span.table.id(), span.table)) });
            match span.test {
                Some(test) if Query::<D, F>::HAS_MASKS => {
                    let table = Tested { table: span.table, watchers: self.watchers, since: self.since };
                    self.row_filter = Some(RowFilter::new(table, test, span.rows));
                }
                _ => return Some(PassedRows::Solid(span.rows)),
            }
        }
    }

    /// # Safety
    /// `row` is of the present span, and has not been given before.
    #[inline(always)]
    unsafe fn item(&mut self, row: usize) -> D::Item<'q> {
        let index = self.index;
        self.index += usize::from(D::Fetch::COUNTS);
        // SAFETY: the iterator took over its query's access for `'q`.
        D::item(unsafe { self.fetch.assume_init().item(row, index) })
    }
}

/// Fewer rows than this do not pay for the call that switches to wide instructions.
const FEWEST_WIDE_ROWS: usize = 64;
const ROWS_SEARCHED_AT_ONCE: usize = 4;

/// Runs `work` with these instructions, in a crate that is optimised.
#[inline(always)]
fn widely<F: Fetch, R>(simd: SimdLevel, work: impl FnOnce() -> R) -> R {
    if const { F::TERM.is_optimised() } { simd.dispatch(work) } else { work() }
}

impl<'q, D: QueryData, F: QueryFilter> Iterator for QueryIter<'q, D, F> {
    type Item = D::Item<'q>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(item) = self.next_taken() {
                return Some(item);
            }
            // x86-64 has few registers. Marking this path cold leaves them to the caller's loop.
            #[cfg(target_arch = "x86_64")]
            std::hint::cold_path();
            self.take_rows()?;
        }
    }

    #[inline]
    fn fold<A, B: FnMut(A, Self::Item) -> A>(mut self, mut folded: A, mut body: B) -> A {
        loop {
            let rows = std::mem::replace(&mut self.rows.start, self.rows.end)..self.rows.end;
            if !rows.is_empty() {
                // SAFETY: there are rows, so there is a fetch.
                let (fetch, first_index) = (unsafe { self.fetch.assume_init() }, self.index);
                self.index += rows.len();
                let is_long = rows.len() >= FEWEST_WIDE_ROWS;
                // A plain loop, out of which the optimiser can move what does not change.
                folded = widely::<D::Fetch, _>(
                    if is_long { self.simd } else { SimdLevel::baseline() },
                    #[inline(always)]
                    || {
                        let mut folded = folded;
                        for row in rows.clone() {
                            // SAFETY: these rows were taken, and are no longer among those that are left.
                            folded = body(
                                folded,
                                D::item(unsafe { fetch.item(row, first_index + row - rows.start) }),
                            );
                        }
                        folded
                    },
                );
            }
            if Query::<D, F>::HAS_MASKS {
                for row in std::mem::take(&mut self.mask) {
                    // SAFETY: these rows were taken, and are no longer among those that are left.
                    folded = body(folded, unsafe { self.item(row) });
                }
            }
            if self.take_rows().is_none() {
                return folded;
            }
        }
    }

    /// `filter` reaches its items through this, and `filter_map` and `any` through their likes.
    #[inline(always)]
    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, mut is_wanted: P) -> Option<Self::Item> {
        self.find_map(|item| is_wanted(&item).then_some(item))
    }

    #[inline(always)]
    fn find_map<B, M: FnMut(Self::Item) -> Option<B>>(&mut self, mut map: M) -> Option<B> {
        loop {
            // The iterator itself may lie in memory, so the loop works on copies.
            let Range { start, end } = std::mem::replace(&mut self.rows.start, self.rows.end)..self.rows.end;
            let (fetch, first_index) = (self.fetch, self.index);
            let mut row = start;
            let found = 'search: {
                macro_rules! try_row {
                    () => {
                        // SAFETY: there are rows, so there is a fetch. This one was taken, and is not among those left.
                        let item = unsafe { fetch.assume_init().item(row, first_index + row - start) };
                        row += 1;
                        if let Some(found) = map(D::item(item)) {
                            break 'search Some(found);
                        }
                    };
                }
                // The optimiser does not unroll a loop that can end early, unless it knows the count.
                while Self::IS_OPTIMISED && row + ROWS_SEARCHED_AT_ONCE <= end {
                    for _ in 0..ROWS_SEARCHED_AT_ONCE {
                        try_row!();
                    }
                }
                while row < end {
                    try_row!();
                }
                None
            };
            if D::Fetch::COUNTS {
                self.index += row - start;
            }
            if found.is_some() {
                self.rows.start = row;
                return found;
            }
            while Query::<D, F>::HAS_MASKS
                && let Some(item) = self.next_taken()
            {
                if let Some(found) = map(item) {
                    return Some(found);
                }
            }
            #[cfg(target_arch = "x86_64")]
            std::hint::cold_path();
            self.take_rows()?;
        }
    }

    #[inline(always)]
    fn any<P: FnMut(Self::Item) -> bool>(&mut self, mut is_wanted: P) -> bool {
        self.find_map(|item| is_wanted(item).then_some(())).is_some()
    }
}

impl<D: QueryData, F: QueryFilter> FusedIterator for QueryIter<'_, D, F> {}

impl<D: QueryData, F> fmt::Debug for QueryIter<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryIter").finish_non_exhaustive()
    }
}

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    /// Iterates over a query that only reads.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// # let mut world = World::new();
    /// world.spawn_batch([Health(3), Health(4)]);
    /// assert_eq!(world.read::<&Health, ()>().iter().map(|health| health.0).sum::<u32>(), 7);
    /// ```
    #[inline(always)]
    pub fn iter(&self) -> QueryIter<'w, D, F>
    where
        D: ReadOnlyData,
    {
        self.clone().into_iter()
    }

    /// Iterates over the entities. Outside a `#[system]`, [`for_each`](Self::for_each) is faster than a `for` loop.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// #[system]
    /// fn heal_three(mut wounded: Query<&mut Health>) {
    ///     for health in wounded.iter_mut().take(3) {
    ///         health.0 += 1;
    ///     }
    /// }
    /// ```
    #[inline(always)]
    pub fn iter_mut(&mut self) -> QueryIter<'_, D, F> {
        self.reborrow().into_iter()
    }
}

impl<'w, D: QueryData, F: QueryFilter> IntoIterator for Query<'w, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = QueryIter<'w, D, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        let form = if Self::HAS_MASKS { SpanForm::Untested } else { SpanForm::Solid };
        let spans = match QueryIter::<D, F>::IS_OPTIMISED {
            true => LoopScan::new(&self.view, None, form),
            false => LoopScan::new_out_of_line(&self.view, form),
        };
        QueryIter {
            spans,
            // SAFETY: the plan is that of a query with data `D`.
            keys: unsafe { D::Fetch::keys(&mut self.view.plan.keys()) },
            now: self.view.now,
            since: self.view.since,
            watchers: self.view.watchers,
            simd: self.view.world.simd(),
            row_filter: None,
            fetch: MaybeUninit::uninit(),
            rows: 0..0,
            span_end: 0,
            mask: WordMask::default(),
            index: 0,
            filter: PhantomData,
        }
    }
}

impl<'w, D: ReadOnlyData, F: QueryFilter> IntoIterator for &Query<'w, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = QueryIter<'w, D, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'q, D: QueryData, F: QueryFilter> IntoIterator for &'q mut Query<'_, D, F> {
    type Item = D::Item<'q>;
    type IntoIter = QueryIter<'q, D, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

//! Queries in `for` loops.
#![allow(unsafe_code)]

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::fetch::Fetch;
use super::loops::borrow;
use super::mask::Mask;
use super::scan::{Scan, Span, SpanForm, SpanLimit};
use super::{Query, QueryData, QueryFilter, ReadOnlyData};

/// Iterates over the entities of a [`Query`].
#[must_use = "an iterator does nothing until it is used"]
pub struct QueryIter<'q, D: QueryData, F = ()> {
    scan: Scan<'q>,
    /// Initialised whenever `rows` or `mask` has a row.
    fetch: MaybeUninit<D::Fetch>,
    rows: Range<usize>,
    mask: Mask,
    index: usize,
    filter: PhantomData<fn() -> F>,
}

impl<'q, D: QueryData, F: QueryFilter> QueryIter<'q, D, F> {
    #[inline(always)]
    fn next_row(&mut self) -> Option<usize> {
        loop {
            if self.rows.start < self.rows.end {
                self.rows.start += 1;
                return Some(self.rows.start - 1);
            }
            if Query::<D, F>::HAS_MASKS
                && let Some(row) = self.mask.next()
            {
                return Some(row);
            }
            self.next_span()?;
        }
    }

    #[inline(always)]
    fn next_span(&mut self) -> Option<()> {
        // A copy is lent out, so that the rest of the iterator can stay in registers.
        let mut scan = self.scan;
        let form = if Query::<D, F>::HAS_MASKS { SpanForm::Masked } else { SpanForm::Solid };
        // A chunk at a time, so that a loop that stops early has stamped no more than it reached.
        let span = scan.next(form, SpanLimit::Chunk);
        self.scan = scan;
        let Span { table, rows, mask, .. } = span?;
        // SAFETY: the scan is that of a query with data `D`.
        self.fetch.write(unsafe {
            borrow::<D>(D::Fetch::keys(scan.view.world.store()), table, rows.start..rows.end, scan.view.now)
        });
        match mask {
            Some(mask) if Query::<D, F>::HAS_MASKS => self.mask = mask,
            _ => self.rows = rows,
        }
        Some(())
    }

    /// # Safety
    /// `row` is of the present span, and has not been given before.
    #[inline(always)]
    unsafe fn item(&mut self, row: usize) -> D::Item<'q> {
        self.index += 1;
        // SAFETY: the iterator took over its query's access for `'q`.
        D::item(unsafe { self.fetch.assume_init().item(row, self.index - 1) })
    }
}

impl<'q, D: QueryData, F: QueryFilter> Iterator for QueryIter<'q, D, F> {
    type Item = D::Item<'q>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let row = self.next_row()?;
        // SAFETY: the row was just taken from the span.
        Some(unsafe { self.item(row) })
    }

    #[inline]
    fn fold<A, B: FnMut(A, Self::Item) -> A>(mut self, mut folded: A, mut body: B) -> A {
        loop {
            for row in std::mem::take(&mut self.rows) {
                // SAFETY: the row was just taken from the span.
                folded = body(folded, unsafe { self.item(row) });
            }
            while Query::<D, F>::HAS_MASKS
                && let Some(row) = self.mask.next()
            {
                // SAFETY: as above.
                folded = body(folded, unsafe { self.item(row) });
            }
            if self.next_span().is_none() {
                return folded;
            }
        }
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
    #[inline]
    pub fn iter(&self) -> QueryIter<'w, D, F>
    where
        D: ReadOnlyData,
    {
        self.clone().into_iter()
    }

    /// Iterates over the entities. [`for_each`](Self::for_each) is faster, since it can use wider instructions.
    #[inline]
    pub fn iter_mut(&mut self) -> QueryIter<'_, D, F> {
        self.reborrow().into_iter()
    }
}

impl<'w, D: QueryData, F: QueryFilter> IntoIterator for Query<'w, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = QueryIter<'w, D, F>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        let scan = self.view.scan_all();
        let fetch = MaybeUninit::uninit();
        QueryIter { scan, fetch, rows: 0..0, mask: Mask::default(), index: 0, filter: PhantomData }
    }
}

impl<'w, D: ReadOnlyData, F: QueryFilter> IntoIterator for &Query<'w, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = QueryIter<'w, D, F>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'q, D: QueryData, F: QueryFilter> IntoIterator for &'q mut Query<'_, D, F> {
    type Item = D::Item<'q>;
    type IntoIter = QueryIter<'q, D, F>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

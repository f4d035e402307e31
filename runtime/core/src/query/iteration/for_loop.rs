//! What `#[system]` turns a `for` loop into, in an optimised build: a loop over spans, and a counted one inside it.
//!
//! The macro cannot know that a parameter is a query. So each type here has its methods only for queries, and
//! dereferences to one that has the same methods for everything else.

use std::ops::{Deref, DerefMut};

use crate::query::{Query, QueryData, QueryFilter, QueryIter};
use crate::simd::SimdLevel;

/// The iterator of one loop.
pub struct ForLoop<I>(PlainLoop<I>);

/// All items are one span.
pub struct PlainLoop<I> {
    items: I,
    has_begun: bool,
}

impl<I> ForLoop<I> {
    /// Takes what follows `in`.
    #[inline(always)]
    pub fn new(source: impl IntoIterator<IntoIter = I>) -> Self {
        Self(PlainLoop { items: source.into_iter(), has_begun: false })
    }
}

impl<'q, D: QueryData, F: QueryFilter> ForLoop<QueryIter<'q, D, F>> {
    /// Advances to the next span. Returns false at the end.
    #[inline(always)]
    pub fn next_span(&mut self) -> bool {
        self.0.items.take_rows().is_some()
    }

    /// The next item of the present span.
    #[inline(always)]
    pub fn next_in_span(&mut self) -> Option<D::Item<'q>> {
        self.0.items.next_taken()
    }
}

impl<I: Iterator> PlainLoop<I> {
    #[inline(always)]
    pub fn next_span(&mut self) -> bool {
        !std::mem::replace(&mut self.has_begun, true)
    }

    #[inline(always)]
    pub fn next_in_span(&mut self) -> Option<I::Item> {
        self.items.next()
    }
}

impl<I> Deref for ForLoop<I> {
    type Target = PlainLoop<I>;

    #[inline(always)]
    fn deref(&self) -> &PlainLoop<I> {
        &self.0
    }
}

impl<I> DerefMut for ForLoop<I> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut PlainLoop<I> {
        &mut self.0
    }
}

/// Wraps the parameter that a system loops over, to find the instruction set if it is a query.
pub struct Parameter<'p, P>(&'p P);

pub struct PlainParameter;

impl<'p, P> Parameter<'p, P> {
    /// Wraps a reference to the parameter.
    #[inline(always)]
    pub fn new(parameter: &'p P) -> Self {
        Self(parameter)
    }
}

impl<D, F> Parameter<'_, Query<'_, D, F>> {
    /// The instruction set that the query's world uses, unless its tables are too short for the widest to pay.
    #[inline(always)]
    pub fn simd(&self) -> SimdLevel {
        const FEWEST_ROWS_FOR_EACH_TABLE: usize = 12;
        let view = &self.0.view;
        let is_fragmented =
            view.world.store().living() < view.plan.listed().len() * FEWEST_ROWS_FOR_EACH_TABLE;
        if is_fragmented { view.world.simd().for_short_loops() } else { view.world.simd() }
    }
}

impl PlainParameter {
    #[inline(always)]
    pub fn simd(&self) -> SimdLevel {
        SimdLevel::baseline()
    }
}

impl<P> Deref for Parameter<'_, P> {
    type Target = PlainParameter;

    #[inline(always)]
    fn deref(&self) -> &PlainParameter {
        &PlainParameter
    }
}

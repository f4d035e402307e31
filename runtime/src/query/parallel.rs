//! Loops on several threads.
//!
//! A query is cut into parts by its contents alone, and their results are joined in order, so nothing depends
//! on the number of threads.
#![allow(unsafe_code)]

use std::cell::Cell;

use super::fetch::Fetch;
use super::loops::{Part, each_chunk, each_item};
use super::scan::Cursor;
use super::view::View;
use super::{Chunk, ParallelOutput, Query, QueryData, QueryFilter};
use crate::storage::CHUNK_ROWS;
use crate::workers::LoopKey;

/// Enough to balance the threads of a large machine, and few enough to cost nothing on a small one.
const MOST_PARTS: usize = 128;

/// Keeps the states of neighbouring parts off each other's cache lines.
#[repr(align(128))]
struct Padded<T>(T);

impl View<'_> {
    /// Each candidate table's first cursor and its length.
    fn tables(&self) -> impl Iterator<Item = (Cursor, usize)> {
        self.plan.listed().enumerate().flat_map(move |(archetype, matched)| {
            let lens = self.candidates(matched).iter().map(|&id| self.world.store().table(id).len());
            lens.enumerate().map(move |(table, len)| (Cursor { archetype, table, row: 0 }, len))
        })
    }

    fn candidate_rows(&self) -> usize {
        self.tables().map(|(_, len)| len).sum()
    }

    /// Cuts `rows` candidate rows into `count` parts of whole chunks, as even as can be.
    fn cut(&self, rows: usize, count: usize, counts: bool, parts: &mut Vec<Part>) {
        let mut tables = self.tables().peekable();
        let mut start = Cursor::default();
        let mut rows_before = 0;
        let mut first_index = 0;
        for ordinal in 1..=count {
            let wanted = (rows as u64 * ordinal as u64 / count as u64) as usize;
            while let Some((_, len)) = tables.next_if(|&(_, len)| rows_before + len <= wanted) {
                rows_before += len;
            }
            let row = (wanted - rows_before + CHUNK_ROWS / 2) / CHUNK_ROWS * CHUNK_ROWS;
            let end = tables.peek().map_or(self.end(), |&(table, _)| Cursor { row, ..table });
            parts.push(Part { cursors: start..end, first_index });
            if counts {
                first_index += self.scan(start..end).count();
            }
            start = end;
        }
    }

    /// Calls `work` with each state and a part. No row is in two parts.
    fn share<S: Send>(
        &self,
        key: LoopKey,
        rows: usize,
        counts: bool,
        states: &mut [S],
        work: &(dyn Fn(&mut S, &Part) + Sync),
    ) {
        thread_local!(static SPARE: Cell<Vec<Part>> = const { Cell::new(Vec::new()) });

        let mut parts = SPARE.try_with(Cell::take).unwrap_or_default();
        parts.clear();
        self.cut(rows, states.len(), counts, &mut parts);
        let size = if rows > CHUNK_ROWS || states.len() > 1 { rows } else { 0 };
        self.world.workers().for_each_if_worthwhile(key, size, states, &|at, state| work(state, &parts[at]));
        // The spare is gone while the thread ends, which only costs an allocation.
        let _ = SPARE.try_with(|spare| spare.set(parts));
    }

    /// As many states without content as it pays to have parts.
    fn idle_states(&self, key: LoopKey, rows: usize) -> Vec<()> {
        vec![(); if self.world.workers().is_worthwhile(key, rows) { part_count(rows) } else { 1 }]
    }
}

fn part_count(rows: usize) -> usize {
    rows.div_ceil(CHUNK_ROWS).clamp(1, MOST_PARTS)
}

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    #[inline]
    fn share_items<S: Send, B: Sync>(
        &mut self,
        (key, rows): (LoopKey, usize),
        states: &mut [S],
        body: &B,
        visit: impl Fn(&B, &mut S, D::Item<'_>) + Sync + Copy,
    ) {
        let view = &self.view;
        // SAFETY: the query has this access and is exclusively borrowed, and each row is in one part.
        view.share(key, rows, D::Fetch::COUNTS, states, &|state, part| unsafe {
            each_item::<D, F, _, _>(view, Some(part), (body, state), visit);
        });
    }

    #[inline]
    fn share_chunks<S: Send, B: Sync>(
        &mut self,
        (key, rows): (LoopKey, usize),
        states: &mut [S],
        body: &B,
        visit: impl Fn(&B, &mut S, Chunk<'_, D>) + Sync + Copy,
    ) {
        let view = &self.view;
        // SAFETY: as in `share_items`.
        view.share(key, rows, D::Fetch::COUNTS, states, &|state, part| unsafe {
            each_chunk::<D, _, _>(view, Some(part), (body, state), visit);
        });
    }

    #[inline]
    #[track_caller]
    fn measure<Body>(&self) -> (LoopKey, usize) {
        (LoopKey::here::<Body>(), self.view.candidate_rows())
    }

    /// As [`for_each`](Self::for_each), on several threads if the loop has shown itself to be worth it.
    #[inline]
    #[track_caller]
    pub fn par_for_each<B: Fn(D::Item<'_>) + Sync>(&mut self, body: B) {
        let (key, rows) = self.measure::<B>();
        let mut states = self.view.idle_states(key, rows);
        self.share_items(
            (key, rows),
            &mut states,
            &body,
            #[inline(always)]
            |body, (), item| body(item),
        );
    }

    /// As [`for_each_chunk`](Self::for_each_chunk), on several threads.
    #[inline]
    #[track_caller]
    pub fn par_for_each_chunk<B: Fn(Chunk<'_, D>) + Sync>(&mut self, body: B) {
        let (key, rows) = self.measure::<B>();
        let mut states = self.view.idle_states(key, rows);
        self.share_chunks(
            (key, rows),
            &mut states,
            &body,
            #[inline(always)]
            |body, (), chunk| body(chunk),
        );
    }

    /// A parallel loop that records commands, sends events or fills a `Vec`. `output` ends up as if the loop had
    /// run on one thread.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// #[derive(Component, Clone)]
    /// struct Score(u32);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch((0..1000).map(Score));
    /// let mut scores = world.query::<&Score, ()>();
    ///
    /// let mut best = Vec::new();
    /// scores.par_for_each_with(&mut best, |best, score| best.extend((score.0 > 997).then_some(score.0)));
    /// assert_eq!(best, [998, 999]);
    ///
    /// let total = scores.par_fold(|| 0, |sum, score| *sum += score.0, |sum, later| *sum += later);
    /// assert_eq!(total, 499_500);
    /// ```
    #[track_caller]
    pub fn par_for_each_with<O: ParallelOutput, B>(&mut self, mut output: O, body: B)
    where
        B: Fn(&mut O::Part, D::Item<'_>) + Sync,
    {
        let (key, rows) = self.measure::<B>();
        let mut parts: Vec<_> =
            self.view.idle_states(key, rows).iter().map(|()| Padded(output.fork())).collect();
        self.share_items(
            (key, rows),
            &mut parts,
            &body,
            #[inline(always)]
            |body, part, item| body(&mut part.0, item),
        );
        parts.into_iter().for_each(|part| output.join(part.0));
    }

    /// The `Some` results of `body`, in the query's order.
    #[track_caller]
    pub fn par_collect<T: Send>(&mut self, body: impl Fn(D::Item<'_>) -> Option<T> + Sync) -> Vec<T> {
        let mut results = Vec::new();
        self.par_for_each_with(&mut results, move |results, item| results.extend(body(item)));
        results
    }

    /// Folds the entities in parallel: `fold` adds one to a state from `start`, and `combine` adds the later of two
    /// states to the earlier. The grouping is the same for any number of threads, so float sums are too.
    #[track_caller]
    pub fn par_fold<S: Send, B>(
        &mut self,
        mut start: impl FnMut() -> S,
        fold: B,
        mut combine: impl FnMut(&mut S, S),
    ) -> S
    where
        B: Fn(&mut S, D::Item<'_>) + Sync,
    {
        let (key, rows) = self.measure::<B>();
        let mut states: Vec<_> = (0..part_count(rows)).map(|_| Padded(start())).collect();
        self.share_items(
            (key, rows),
            &mut states,
            &fold,
            #[inline(always)]
            |fold, state, item| fold(&mut state.0, item),
        );
        let mut states = states.into_iter().map(|state| state.0);
        let mut first = states.next().expect("there is at least one part");
        states.for_each(|later| combine(&mut first, later));
        first
    }

    /// Gives each of `states` a consecutive share of the chunks, in parallel. While the entities stay as they are,
    /// the same number of states gives the same shares, so a second pass can build on the first.
    ///
    /// # Panics
    /// If `states` is empty.
    #[inline]
    #[track_caller]
    pub fn par_fold_chunks_into<S: Send, B>(&mut self, states: &mut [S], fold: B)
    where
        B: Fn(&mut S, Chunk<'_, D>) + Sync,
    {
        assert!(!states.is_empty(), "a fold needs at least one state");
        self.share_chunks(
            self.measure::<B>(),
            states,
            &fold,
            #[inline(always)]
            |fold, state, chunk| fold(state, chunk),
        );
    }
}

//! Loops on several threads.
//!
//! A query is cut into parts, whose results are joined in order. Where the cuts could affect the result, as in a fold,
//! their positions depend only on the query's contents. So nothing depends on the number of threads.
#![allow(unsafe_code)]

use std::cell::Cell;

use kiln_ecs_base::workers::LoopKey;

use super::loops::{Part, each_chunk, each_item};
use crate::query::fetch::Fetch;
use crate::query::rows::scan::Cursor;
use crate::query::rows::view::View;
use crate::query::{Chunk, ParallelOutput, Query, QueryData, QueryFilter};
use crate::storage::CHUNK_ROWS;

/// Enough to balance the threads of a large machine, and few enough to cost nothing on a small one.
const MOST_PARTS: usize = 128;

/// A loop over a few slow entities is cut into this many parts for each thread.
const PARTS_FOR_EACH_THREAD: usize = 8;

/// How one run of a loop is divided among threads.
#[derive(Clone, Copy)]
struct Sharing {
    key: LoopKey,
    /// The number of candidate rows.
    rows: usize,
    /// Cuts lie at multiples of this many rows of a table.
    grain: usize,
}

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

    /// Cuts the candidate rows into `count` parts, as even as can be.
    fn cut(&self, Sharing { rows, grain, .. }: Sharing, count: usize, counts: bool, parts: &mut Vec<Part>) {
        let mut tables = self.tables().peekable();
        let mut start = Cursor::default();
        let mut rows_before = 0;
        let mut first_index = 0;
        for ordinal in 1..=count {
            let wanted = (rows as u64 * ordinal as u64 / count as u64) as usize;
            while let Some((_, len)) = tables.next_if(|&(_, len)| rows_before + len <= wanted) {
                rows_before += len;
            }
            let row = (wanted - rows_before + grain / 2) / grain * grain;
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
        sharing: Sharing,
        counts: bool,
        states: &mut [S],
        work: &(dyn Fn(&mut S, &Part) + Sync),
    ) {
        thread_local!(static SPARE: Cell<Vec<Part>> = const { Cell::new(Vec::new()) });

        let mut parts = SPARE.try_with(Cell::take).unwrap_or_default();
        parts.clear();
        self.cut(sharing, states.len(), counts, &mut parts);
        let size = if sharing.rows > sharing.grain || states.len() > 1 { sharing.rows } else { 0 };
        self.world
            .workers()
            .for_each_if_worthwhile(sharing.key, size, states, &|at, state| work(state, &parts[at]));
        // The thread-local is gone while the thread exits, which only costs an allocation.
        let _ = SPARE.try_with(|spare| spare.set(parts));
    }

    /// One empty state for each part that is worth making.
    fn idle_states(&self, Sharing { key, rows, grain }: Sharing) -> Vec<()> {
        let workers = self.world.workers();
        if !workers.is_worthwhile(key, rows) {
            return vec![()];
        }
        let small_parts = (rows / grain).min(PARTS_FOR_EACH_THREAD * workers.threads());
        vec![(); part_count(rows).max(small_parts.min(MOST_PARTS))]
    }
}

fn part_count(rows: usize) -> usize {
    rows.div_ceil(CHUNK_ROWS).clamp(1, MOST_PARTS)
}

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    #[inline]
    fn share_items<S: Send, B: Sync>(
        &mut self,
        sharing: Sharing,
        states: &mut [S],
        body: &B,
        visit: impl Fn(&B, &mut S, D::Item<'_>) + Sync + Copy,
    ) {
        let view = &self.view;
        // SAFETY: the query has this access and is exclusively borrowed, and each row is in one part.
        view.share(sharing, D::Fetch::COUNTS, states, &|state, part| unsafe {
            each_item::<D, F, _, _>(view, Some(part), (body, state), visit);
        });
    }

    #[inline]
    fn share_chunks<S: Send, B: Sync>(
        &mut self,
        sharing: Sharing,
        states: &mut [S],
        body: &B,
        visit: impl Fn(&B, &mut S, Chunk<'_, D>) + Sync + Copy,
    ) {
        let view = &self.view;
        // SAFETY: as in `share_items`.
        view.share(sharing, D::Fetch::COUNTS, states, &|state, part| unsafe {
            each_chunk::<D, _, _>(view, Some(part), (body, state), visit);
        });
    }

    #[inline]
    #[track_caller]
    fn by_chunks<Body>(&self) -> Sharing {
        Sharing { key: LoopKey::here::<Body>(), rows: self.view.candidate_rows(), grain: CHUNK_ROWS }
    }

    /// A loop over few rows is also cut within chunks, but never within a word of 64 enabled bits.
    #[inline]
    #[track_caller]
    fn by_rows<Body>(&self) -> Sharing {
        let sharing = self.by_chunks::<Body>();
        let has_enough_chunks =
            sharing.rows >= PARTS_FOR_EACH_THREAD * self.view.world.workers().threads() * CHUNK_ROWS;
        let keeps_chunks = has_enough_chunks || self.view.plan.clauses.tests_versions;
        // The members of a write group can be enableable, though the term does not name them.
        let tests_words = const { Self::HAS_MASKS || Self::TERM.has_change_filter() }
            || self.view.plan.clauses.respects_write_groups;
        match (keeps_chunks, tests_words) {
            (true, _) => sharing,
            (false, true) => Sharing { grain: u64::BITS as usize, ..sharing },
            (false, false) => Sharing { grain: 1, ..sharing },
        }
    }

    /// Calls `body` for each entity, on several threads once earlier runs have shown that the loop is slow enough to
    /// gain from them.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system]
    /// fn spin(mut places: Query<&mut LocalTransform>, time: Res<Time>) {
    ///     places.par_for_each(|place| place.rotate_y(time.delta()));
    /// }
    /// ```
    #[inline]
    #[track_caller]
    pub fn par_for_each<B: Fn(D::Item<'_>) + Sync>(&mut self, body: B) {
        let sharing = self.by_rows::<B>();
        let mut states = self.view.idle_states(sharing);
        self.share_items(
            sharing,
            &mut states,
            &body,
            #[inline(always)]
            |body, (), item| body(item),
        );
    }

    /// As [`for_each_chunk`](Self::for_each_chunk), on several threads.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Heat(f32);
    /// #[system]
    /// fn cool(mut embers: Query<&mut Heat>) {
    ///     embers.par_for_each_chunk(|chunk| chunk.iter_mut().for_each(|heat| heat.0 *= 0.99));
    /// }
    /// ```
    #[inline]
    #[track_caller]
    pub fn par_for_each_chunk<B: Fn(Chunk<'_, D>) + Sync>(&mut self, body: B) {
        let sharing = self.by_chunks::<B>();
        let mut states = self.view.idle_states(sharing);
        self.share_chunks(
            sharing,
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
        let sharing = self.by_rows::<B>();
        let mut parts: Vec<_> =
            self.view.idle_states(sharing).iter().map(|()| Padded(output.fork())).collect();
        self.share_items(
            sharing,
            &mut parts,
            &body,
            #[inline(always)]
            |body, part, item| body(&mut part.0, item),
        );
        parts.into_iter().for_each(|part| output.join(part.0));
    }

    /// The `Some` results of `body`, in the query's order.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// # let mut world = World::new();
    /// let dead = world.spawn_batch([Health(0), Health(4)])[0];
    /// let mut fighters = world.read::<(Entity, &Health), ()>();
    /// assert_eq!(fighters.par_collect(|(entity, health)| (health.0 == 0).then_some(entity)), [dead]);
    /// ```
    #[track_caller]
    pub fn par_collect<T: Send>(&mut self, body: impl Fn(D::Item<'_>) -> Option<T> + Sync) -> Vec<T> {
        let mut results = Vec::new();
        self.par_for_each_with(&mut results, move |results, item| results.extend(body(item)));
        results
    }

    /// Folds the entities in parallel: `fold` adds one to a state from `start`, and `combine` adds the later of two
    /// states to the earlier. The grouping is the same for any number of threads, so float sums are too.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// # let mut world = World::new();
    /// world.spawn_batch((0..1000).map(|_| Health(2)));
    /// let mut fighters = world.read::<&Health, ()>();
    /// assert_eq!(fighters.par_fold(|| 0, |sum, health| *sum += health.0, |sum, later| *sum += later), 2000);
    /// ```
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
        let sharing = self.by_chunks::<B>();
        let mut states: Vec<_> = (0..part_count(sharing.rows)).map(|_| Padded(start())).collect();
        self.share_items(
            sharing,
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
            self.by_chunks::<B>(),
            states,
            &fold,
            #[inline(always)]
            |fold, state, chunk| fold(state, chunk),
        );
    }
}

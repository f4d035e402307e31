//! Borrowed access to the entities that match a description.
//!
//! A query is built in four steps:
//!
//! 1. *What it wants* (`access`). The types of its `data` and its `filter` add up to a constant [`Term`], a tree of
//!    *uses*. Each use names a type, an *access* (peek, read, write or toggle) and a *clause* (such as with, without or
//!    optional). Terms that would alias are refused.
//! 2. *Which archetypes* (`planning`). The clauses are applied to each archetype once, which leaves a `RowTest` for what
//!    differs between rows. A `Plan` keeps the results for one world.
//! 3. *Which rows* (`rows`). A `View` is a plan on a world at one moment. It scans all rows, or locates one entity.
//! 4. *References* (`fetch`). The plan keeps a *key* for each component, which leads from a table to its column. A
//!    `Fetch` finds the columns once for each table, stamps what it borrows for writing, and makes a reference for each
//!    row. It serves `iteration` and `lookup`.
//!
//! Steps 2 and 3 know no Rust types and touch no values. A [`Query`] is a view together with the right to take step 4:
//! whoever makes one (`on_world`, or a system's parameter) has checked its term against all else that uses the world.
//!
//! Exact changes (`tracking`) are found by comparing. A *tracker* keeps a shadow of a column. As a system's *watcher* it
//! serves [`Changes`], [`Index`], [`Changed`] and [`Added`]. The filters turn its differences into *marks*, which the row
//! test reads.
//!
//! For archetype, table, chunk and version, see [`storage`](crate::storage).
//!
//! | Word | Meaning |
//! |---|---|
//! | span | consecutive rows of one table; it is *solid* if all of them match |
//! | mask | a bit for each row of a chunk or of a 64-bit word, set where the row matches |
//! | cursor | a place in the query's order: archetypes by their types' names, then tables, then rows |
//! | part | the rows between two cursors, which one thread takes in a parallel loop |
//! | stamp | to record the present version on the chunks that are lent for writing |

mod access;
mod bulk;
mod claims;
mod data;
mod fetch;
mod filter;
mod iteration;
mod lookup;
mod marking;
mod on_world;
mod planning;
mod rows;
mod toggle;
mod tracking;

use std::fmt;
use std::marker::PhantomData;

pub use access::conflict::Verdict;
pub(crate) use access::conflict::{CheckedUses, Identities};
pub use access::term::Term;
pub use access::uses::{Access, Subject, SystemPart, Use};
pub use bulk::Bulk;
pub(crate) use claims::{ClaimRecord, Claimed, Claims, Readable};
pub use data::{Chunk, Fetched, Has, IndexInQuery, QueryData, ReadOnlyData};
use fetch::Fetch;
pub(crate) use filter::Watch;
pub use filter::{
    Absent, AnyOf, ChunkChanged, ComponentSet, IncludeDisabled, IncludePrefabs, Not, Or, OrderChanged,
    Present, QueryFilter, With, WithDisabled, Without, WriteGroups,
};
use foldhash::HashMap;
pub use iteration::for_loop::{ForLoop, Parameter};
pub use iteration::iter::QueryIter;
pub use iteration::output::ParallelOutput;
pub use marking::Mut;
pub use on_world::PreparedQuery;
pub(crate) use planning::plan::Plan;
use rows::locator::Locator;
pub(crate) use rows::view::View;
pub use toggle::{Toggle, Toggles};
pub use tracking::changes::{Change, Changes, ResourceChange};
pub use tracking::exact::{Added, Changed, ComparedSet};
pub use tracking::index::Index;
pub use tracking::near::{Located, Near, Near2d, Neighbour, Space};
pub use tracking::sorted::Sorted;
pub(crate) use tracking::watcher::Watcher;

use crate::component::SharedComponent;
use crate::storage::{SharedValue, Version};

/// The entities that have data `D` and pass filter `F`.
///
/// The order depends only on what was done to the world, never on threads or the processor.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Health(f32);
///
/// #[derive(Component, Clone)]
/// struct Poisoned;
///
/// #[system]
/// fn poison(mut victims: Query<&mut Health, With<Poisoned>>, time: Res<Time>) {
///     victims.for_each(|health| health.0 -= time.delta());
/// }
/// ```
///
/// # Conflicts
///
/// A system may not borrow a component mutably and also reach it through the same query or another. `#[system]` reports
/// that in `cargo check`; with generic components it is an error when the app starts.
///
/// Two queries are disjoint if one requires a type that the other excludes. An enableable type proves that only with
/// `Absent`, and a sparse type never does. Filters inside `Or` or `Not` prove nothing. Toggling counts as a write.
/// Queries that do overlap can go in a [`ParamSet`](crate::ParamSet).
#[must_use = "a query does nothing until it is iterated"]
pub struct Query<'w, D, F = ()> {
    view: View<'w>,
    locator: Locator<'w>,
    /// Zero once every chunk that it can write is known to be stamped.
    stamps_until_review: usize,
    marker: PhantomData<fn(D, F) -> (D, F)>,
}

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    pub(crate) const TERM: Term = Term::scope(&[D::Fetch::TERM, F::TERM]);
    /// Whether loops need a path for scattered rows. Without one they still work, in solid spans.
    const HAS_MASKS: bool = Self::TERM.has_row_tests();

    /// # Safety
    /// The view's plan is that of `Self::TERM`, which does not conflict with itself, nor with anything else that is
    /// done to the world during `'w`.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) unsafe fn new(view: View<'w>) -> Self {
        Self::of(view)
    }

    /// The view is this query's, or a narrower one.
    #[inline(always)]
    fn of(view: View<'w>) -> Self {
        Self {
            locator: Locator::new(&view),
            view,
            stamps_until_review: lookup::STAMPS_BETWEEN_REVIEWS,
            marker: PhantomData,
        }
    }

    /// Borrows the query for a shorter lifetime, to pass it to a function by value.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Query<'_, D, F> {
        Query { ..*self }
    }

    /// Only the entities that have this shared value.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// #[derive(Component, Clone)]
    /// #[component(shared)]
    /// struct Team(u8);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch([Team(1), Team(2), Team(1)]);
    /// let mut players = world.query::<Entity, With<Team>>();
    /// assert_eq!(players.with_shared(&Team(1)).count(), 2);
    /// ```
    pub fn with_shared<'q>(&'q mut self, value: &'q impl SharedComponent) -> Query<'q, D, F> {
        Query::of(self.view.with_shared(value))
    }

    /// Makes [`ChunkChanged`] count from `version`, which [`World::checkpoint`](crate::World::checkpoint) gave.
    /// If the world was restored since, everything has changed.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let door = world.spawn(Name::new("Door"));
    /// let before = world.checkpoint();
    /// assert!(world.read::<Entity, ChunkChanged<Name>>().changed_since(before).is_empty());
    /// world.add(door, Name::new("Gate"))?;
    /// assert_eq!(world.read::<Entity, ChunkChanged<Name>>().changed_since(before).count(), 1);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn changed_since(mut self, version: Version) -> Self {
        self.view.since = self.view.world.store().comparable(version);
        self
    }

    /// How many entities match.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn_batch([Static, Static]);
    /// assert_eq!(world.read::<(), With<Static>>().count(), 2);
    /// ```
    pub fn count(&self) -> usize {
        self.view.scan_all().count()
    }

    /// Whether no entity matches.
    pub fn is_empty(&self) -> bool {
        self.view.scan_all().spans().next().is_none()
    }

    /// The distinct values of shared component `T` among the matching entities, in the query's order.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone, Debug, PartialEq)] #[component(shared)] struct Team(u8);
    /// # let mut world = World::new();
    /// world.spawn_batch([Team(1), Team(1), Team(2)]);
    /// assert_eq!(world.read::<(), ()>().shared_values::<Team>().len(), 2);
    /// ```
    pub fn shared_values<T: SharedComponent>(&self) -> Vec<T> {
        let mut seen = HashMap::<u64, Vec<&SharedValue>>::default();
        let values = self.view.scan_all().spans().filter_map(|span| span.table.column::<T>()?.shared());
        let distinct = values.filter(|&value| {
            let alike = seen.entry(value.hash()).or_default();
            let is_new = !alike.iter().any(|other| other.same(value));
            if is_new {
                alike.push(value);
            }
            is_new
        });
        distinct.filter_map(|value| value.as_ref().downcast().cloned()).collect()
    }
}

impl<D: ReadOnlyData, F> Clone for Query<'_, D, F> {
    #[inline]
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for Query<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Self::name())
    }
}

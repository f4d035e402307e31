//! Borrowed access to the entities that match a description.
//!
//! A [`Term`] says what a query wants, a [`Plan`] which archetypes have it, a [`View`] which rows, and a `Fetch`
//! turns those into references. A [`Query`] is a view together with the right to do so.

mod bulk;
mod claims;
mod conflict;
mod data;
mod fetch;
mod filter;
mod iter;
mod lookup;
mod loops;
mod mask;
mod matching;
mod on_world;
mod output;
mod parallel;
mod plan;
mod scan;
mod sieve;
mod spans;
mod term;
mod toggle;
mod view;

use std::fmt;
use std::marker::PhantomData;

pub use bulk::Bulk;
pub(crate) use claims::{ClaimRecord, Claims};
pub use conflict::Verdict;
pub(crate) use conflict::{CheckedUses, Identities};
pub use data::{Chunk, Fetched, Has, IndexInQuery, QueryData, ReadOnlyData};
use fetch::Fetch;
pub(crate) use filter::Watch;
pub use filter::{
    Absent, AnyOf, Changed, ComponentSet, IncludeDisabled, IncludePrefabs, OrderChanged, Present,
    QueryFilter, With, WithDisabled, Without, WriteGroups,
};
use foldhash::HashMap;
pub use iter::QueryIter;
pub use on_world::PreparedQuery;
pub use output::ParallelOutput;
pub(crate) use plan::Plan;
pub use term::Term;
pub(crate) use term::{Access, Subject};
pub use toggle::{Toggle, Toggles};
pub(crate) use view::View;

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
#[must_use = "a query does nothing until it is iterated"]
pub struct Query<'w, D, F = ()> {
    view: View<'w>,
    marker: PhantomData<fn(D, F) -> (D, F)>,
}

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    pub(crate) const TERM: Term = Term::scope(&[D::Fetch::TERM, F::TERM]);
    /// Whether loops need a path for scattered rows. Without one they still work, in runs.
    const HAS_MASKS: bool = Self::TERM.has_enableable();

    /// # Safety
    /// The view's plan is that of `Self::TERM`, which does not conflict with itself, nor with anything else that is
    /// done to the world during `'w`.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) unsafe fn new(view: View<'w>) -> Self {
        Self { view, marker: PhantomData }
    }

    /// The same query for a shorter time, to pass to a function by value.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Query<'_, D, F> {
        Query { view: self.view, marker: PhantomData }
    }

    /// Only the entities that have this shared value.
    pub fn with_shared<'q>(&'q mut self, value: &'q impl SharedComponent) -> Query<'q, D, F> {
        Query { view: self.view.with_shared(value), marker: PhantomData }
    }

    /// Makes change filters count from `version`, which [`World::checkpoint`](crate::World::checkpoint) gave.
    pub fn changed_since(mut self, version: Version) -> Self {
        self.view.since = version;
        self
    }

    /// How many entities match.
    pub fn count(&self) -> usize {
        self.view.scan_all().count()
    }

    /// Whether no entity matches.
    pub fn is_empty(&self) -> bool {
        self.view.scan_all().spans().next().is_none()
    }

    /// The distinct values of shared component `T` among the matching entities, in the query's order.
    pub fn shared_values<T: SharedComponent>(&self) -> Vec<T> {
        let mut seen = HashMap::<u64, Vec<&SharedValue>>::default();
        let values = self.view.scan_all().spans().filter_map(|span| span.table.column::<T>()?.shared());
        let distinct = values.filter(|&value| {
            let alike = seen.entry(value.hash()).or_default();
            let is_new = !alike.iter().any(|other| other.same(value));
            alike.extend(is_new.then_some(value));
            is_new
        });
        distinct.filter_map(|value| value.as_ref().downcast().cloned()).collect()
    }
}

impl<D: ReadOnlyData, F> Clone for Query<'_, D, F> {
    #[inline]
    fn clone(&self) -> Self {
        Self { view: self.view, marker: PhantomData }
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for Query<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Self::name())
    }
}

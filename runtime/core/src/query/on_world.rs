//! Queries outside systems.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use super::access::conflict::{Identities, Verdict};
use super::access::term::Term;
use super::access::uses::Use;
use super::planning::plan::Plan;
use super::rows::view::View;
use super::tracking::watcher::Watcher;
use super::{Query, QueryData, QueryFilter, ReadOnlyData};
use crate::storage::{TableId, Version};
use crate::world::World;

#[track_caller]
fn checked_plan(term: &Term) -> Plan {
    match Identities::default().check(term) {
        Ok(_) => Plan::new(term),
        Err(error) => panic!("{error}"),
    }
}

/// Fails to compile a query that borrows a component twice, where the compiler can see that.
const fn refuse_aliasing(term: Term) {
    if let Some(message) = Verdict::on(&[], term).objection() {
        panic!("{}", message);
    }
}

impl World {
    /// A query over this world: `world.query::<(&mut A, &B), With<C>>()`, with `()` for no filter.
    ///
    /// [`ChunkChanged`](super::ChunkChanged) counts from the last run of the system that has the world, else from the start; see
    /// [`Query::changed_since`].
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn(LocalTransform::IDENTITY);
    /// for place in world.query::<&mut LocalTransform, Without<Static>>() {
    ///     place.position.y += 1.0;
    /// }
    /// ```
    ///
    /// # Panics
    /// If the query borrows a generic component twice, and once mutably. For other types that fails the build.
    #[inline]
    #[track_caller]
    pub fn query<D: QueryData, F: QueryFilter>(&mut self) -> Query<'_, D, F> {
        self.prepare_to_lend::<D, F>();
        // SAFETY: the query was checked against itself, and has the world to itself.
        unsafe { Query::new(self.view::<D, F>()) }
    }

    /// As [`query`](Self::query), for data that only reads. Several can exist at once.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn(Name::new("Hero"));
    /// for name in &world.read::<&Name, ()>() {
    ///     println!("{name}");
    /// }
    /// ```
    #[inline]
    pub fn read<D: ReadOnlyData, F: QueryFilter>(&self) -> Query<'_, D, F> {
        // SAFETY: nothing writes to a world that is shared with the caller.
        unsafe { Query::new(self.view::<D, F>()) }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn view<D: QueryData, F: QueryFilter>(&self) -> View<'_> {
        const { refuse_aliasing(Query::<D, F>::TERM) };
        const {
            assert!(
                !F::TERM.has_watchers(),
                "`Changed` and `Added` need a reader that remembers: use a system's `Query`, a `PreparedQuery`, or `ChunkChanged`"
            );
        };
        let plan = self.cached_plan(TypeId::of::<(D::Fetch, F)>(), || checked_plan(&Query::<D, F>::TERM));
        View {
            world: self.shared(),
            plan,
            since: self.changes_since,
            now: self.store.now(),
            shared: None,
            watchers: &[],
        }
    }

    /// The tables that have rows and could match `F`, in order.
    pub(crate) fn tables_matching<F: QueryFilter>(&self) -> Vec<TableId> {
        self.view::<(), F>().plan.tables(self.store.raw()).map(|(_, table)| table.id()).collect()
    }

    /// Notes which relations the query may retarget, so that their indexes are updated afterwards.
    #[inline(always)]
    fn prepare_to_lend<D: QueryData, F: QueryFilter>(&mut self) {
        if const { Query::<D, F>::TERM.writes_relations() } {
            let written: Vec<_> =
                Query::<D, F>::TERM.uses().iter().filter_map(Use::written_relation).collect();
            self.relink_borrowed();
            self.note_borrowed_relations(&written);
        }
    }
}

/// A query that caches its matches and remembers when it was last used, as a system's query does.
///
/// It saves the cache look-up that [`World::query`] makes, and its change filters see what was written since its last
/// use.
///
/// ```
/// use kiln_ecs::PreparedQuery;
/// use kiln_ecs::prelude::*;
///
/// let mut world = World::new();
/// let mut renamed = PreparedQuery::<&Name, Changed<Name>>::new();
/// world.spawn(Name::new("Door"));
/// assert_eq!(renamed.on(&mut world).count(), 1);
/// assert_eq!(renamed.on(&mut world).count(), 0);
/// ```
pub struct PreparedQuery<D, F = ()> {
    plan: Plan,
    watchers: Vec<Watcher>,
    last_use: Version,
    /// Invariant, since a subtype of a component is another component, which the plan was not made for.
    marker: PhantomData<fn(D, F) -> (D, F)>,
}

impl<D: QueryData, F: QueryFilter> PreparedQuery<D, F> {
    /// A query that belongs to no world yet.
    ///
    /// # Panics
    /// As [`World::query`].
    #[track_caller]
    pub fn new() -> Self {
        const { refuse_aliasing(Query::<D, F>::TERM) };
        Self {
            plan: checked_plan(&Query::<D, F>::TERM),
            watchers: Query::<D, F>::TERM.watchers(),
            last_use: Version::START,
            marker: PhantomData,
        }
    }

    /// The query, on `world`. On another world than last time it starts afresh.
    #[inline]
    pub fn on<'w>(&'w mut self, world: &'w mut World) -> Query<'w, D, F> {
        world.prepare_to_lend::<D, F>();
        let now = world.store.now();
        world.store.advance_to(now.after(1));
        let last_use = std::mem::replace(&mut self.last_use, now);
        let since =
            if self.plan.is_for(world.shared()) { world.store.comparable(last_use) } else { Version::START };
        for watcher in &mut self.watchers {
            // SAFETY: the world is exclusively borrowed.
            unsafe { watcher.catch_up(world.shared(), now.previous()) };
        }
        // SAFETY: the plan was made from this term and checked, and the query has the world to itself.
        unsafe {
            Query::new(View::new(world.shared(), &mut self.plan, since, now).with_watchers(&self.watchers))
        }
    }
}

impl<D: QueryData, F: QueryFilter> Default for PreparedQuery<D, F> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for PreparedQuery<D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared{}", Query::<D, F>::name())
    }
}

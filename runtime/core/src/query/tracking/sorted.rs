//! Keeping entities in the order of a component.

use std::cmp::Ordering;
use std::fmt;
use std::marker::PhantomData;

use kiln_ecs_base::entity::Entity;

use super::following::{Follower, Following};
use super::tracker::Tracker;
use super::watcher::Watcher;
use crate::component::DataComponent;
use crate::query::filter::QueryFilter;

/// A system parameter: the entities that pass `F`, in the rising order of their `K` when the system's run began. Give it to
/// [`Query::in_order`](crate::Query::in_order).
///
/// Equal keys go by handle, and those with a NaN come last. Only the keys that have changed are sorted again.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone, PartialEq, PartialOrd)]
/// struct Initiative(f32);
///
/// #[system]
/// fn take_turns(mut fighters: Query<&Name>, order: Sorted<Initiative>) {
///     for name in fighters.in_order(&order).rev() {
///         println!("{name} strikes");
///     }
/// }
/// ```
pub struct Sorted<'r, K, F = ()> {
    /// No entity comes twice, which lets a query lend them all at once.
    pub(in crate::query) entries: &'r [(K, Entity)],
    filter: PhantomData<fn() -> F>,
}

struct Entries<K>(Vec<(K, Entity)>);

impl<K> Default for Entries<K> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

fn compare<K: PartialOrd>(a: (&K, Entity), b: (&K, Entity)) -> Ordering {
    let has_nan = |key: &K| key.partial_cmp(key).is_none();
    let by_key = match [a.0, b.0].map(has_nan) {
        [false, false] => a.0.partial_cmp(b.0).unwrap_or(Ordering::Equal),
        [a, b] => a.cmp(&b),
    };
    by_key.then(a.1.cmp(&b.1))
}

impl<K: DataComponent + PartialOrd> Follower<K> for Entries<K> {
    const NEEDS_OLD_VALUES: bool = true;

    fn follow(&mut self, tracker: &Tracker<K>) {
        if tracker.left().is_empty() && tracker.differences().is_empty() {
            return;
        }
        let old = std::mem::take(&mut self.0);
        let place_of =
            |entry: (&K, Entity)| old.partition_point(|(key, entity)| compare((key, *entity), entry).is_lt());

        let changed = tracker
            .differences()
            .iter()
            .filter_map(|difference| Some((difference.before.as_ref()?, difference.entity)));
        let stale = tracker.left().iter().map(|(entity, last)| (last, *entity)).chain(changed);
        // A key's order may be inconsistent, and that must not leave an entity listed twice.
        let find = |entry: (&K, Entity)| {
            let at = Some(place_of(entry)).filter(|&at| old.get(at).is_some_and(|found| found.1 == entry.1));
            at.or_else(|| old.iter().position(|found| found.1 == entry.1))
        };
        let mut edits: Vec<_> = stale.filter_map(find).map(|at| (at, None)).collect();
        let mut new: Vec<_> = tracker
            .differences()
            .iter()
            .map(|difference| (tracker.value_now(difference), difference.entity))
            .collect();
        new.sort_unstable_by(|&a, &b| compare(a, b));
        edits.splice(..0, new.into_iter().map(|entry| (place_of(entry), Some(entry))));
        edits.sort_by_key(|&(at, _)| at);

        self.0.reserve(old.len() + tracker.differences().len());
        let (len, mut rest) = (old.len(), old.into_iter());
        for (at, edit) in edits {
            let unchanged = at.saturating_sub(len - rest.len());
            self.0.extend(rest.by_ref().take(unchanged));
            match edit {
                Some((key, entity)) => self.0.push((key.clone(), entity)),
                None => drop(rest.next()),
            }
        }
        self.0.extend(rest);
    }
}

impl<'r, K: DataComponent + PartialOrd, F: QueryFilter> Sorted<'r, K, F> {
    pub(crate) fn watcher() -> Watcher {
        Watcher::new(Following::<K, Entries<K>>::new::<F>())
    }

    pub(crate) fn new(watcher: &'r Watcher) -> Self {
        Self { entries: &Following::<K, Entries<K>>::follower_of(watcher).0, filter: PhantomData }
    }

    /// The entities in order, each with its key.
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = (Entity, &'r K)> + ExactSizeIterator + use<'r, K, F> {
        self.entries.iter().map(|(key, entity)| (*entity, key))
    }
}

impl<K, F> fmt::Debug for Sorted<'_, K, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sorted").field("entities", &self.entries.len()).finish()
    }
}

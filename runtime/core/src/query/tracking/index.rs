//! Finding entities by the value of a component.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::PoisonError;

use kiln_ecs_base::data::{Data, Identity, content_hash};
use kiln_ecs_base::entity::Entity;

use super::following::{Follower, Following};
use super::marks::Marks;
use super::tracker::Tracker;
use super::watcher::{Watcher, Watching};
use crate::component::{DataComponent, Name};
use crate::query::filter::{IncludeDisabled, Present, QueryFilter};
use crate::world::World;

/// A system parameter that finds entities by the value of their `T`, among those that pass `F`.
///
/// It is brought up to date before each run, however the values were written, at a cost that follows the changes.
/// Floats are matched by their bits. Outside systems, use [`World::find`].
///
/// ```
/// use kiln_ecs::Index;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Tile(i32, i32);
///
/// let mut world = World::new();
/// let chest = world.spawn(Tile(3, 4));
/// world.run_system(move |tiles: Index<Tile>| assert_eq!(tiles.first(&Tile(3, 4)), Some(chest)))?;
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
pub struct Index<'r, T, F = ()> {
    entries: &'r Entries,
    filter: PhantomData<fn() -> (T, F)>,
}

/// A hash of a value's encoding, long enough that collisions can be ignored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Digest([u64; 2]);

impl Digest {
    fn of(value: &impl Data) -> Self {
        let hash = content_hash(&mut Identity::default(), |encoder| value.encode(encoder));
        Self([hash as u64, (hash >> 64) as u64])
    }
}

#[derive(Default)]
struct Entries {
    sorted: BTreeSet<(Digest, Entity)>,
}

impl Entries {
    fn get<T: Data>(&self, value: &T) -> impl Iterator<Item = Entity> + use<'_, T> {
        let digest = Digest::of(value);
        let from_here = self.sorted.range((digest, Entity::LOWEST)..);
        from_here.take_while(move |entry| entry.0 == digest).map(|entry| entry.1)
    }
}

impl<T: DataComponent> Follower<T> for Entries {
    const NEEDS_OLD_VALUES: bool = true;

    fn follow(&mut self, tracker: &Tracker<T>) {
        for (entity, last) in tracker.left() {
            self.sorted.remove(&(Digest::of(last), *entity));
        }
        for difference in tracker.differences() {
            if let Some(before) = &difference.before {
                self.sorted.remove(&(Digest::of(before), difference.entity));
            }
            self.sorted.insert((Digest::of(tracker.value_now(difference)), difference.entity));
        }
    }
}

impl<'r, T: DataComponent, F: QueryFilter> Index<'r, T, F> {
    pub(crate) fn watcher() -> Watcher {
        Watcher::new(Following::<T, Entries>::new::<F>())
    }

    pub(crate) fn new(watcher: &'r Watcher) -> Self {
        Self { entries: Following::<T, _>::follower_of(watcher), filter: PhantomData }
    }

    /// The entities that had this value when the system's run began, sorted by handle.
    pub fn get(&self, value: &T) -> impl Iterator<Item = Entity> + use<'r, T, F> {
        self.entries.get(value)
    }

    /// The first of [`get`](Self::get).
    pub fn first(&self, value: &T) -> Option<Entity> {
        self.get(value).next()
    }
}

impl<T, F> fmt::Debug for Index<'_, T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("entities", &self.entries.sorted.len()).finish()
    }
}

impl World {
    /// The entities whose `T` has this value, sorted by handle. It includes inactive entities, but no templates.
    ///
    /// The first call for a type builds an [`Index`], which later calls bring up to date.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let gate = world.spawn(Name::new("Gate"));
    /// assert_eq!(world.find(&Name::new("Gate")), [gate]);
    /// ```
    pub fn find<T: DataComponent>(&self, value: &T) -> Vec<Entity> {
        self.find_among::<T, (Present<T>, IncludeDisabled)>(value)
    }

    /// The first entity that [`find`](Self::find) gives for this [`Name`].
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let gate = world.spawn(Name::new("Gate"));
    /// assert_eq!(world.find_by_name("Gate"), Some(gate));
    /// ```
    pub fn find_by_name(&self, name: &str) -> Option<Entity> {
        self.with_index::<Name, (Present<Name>, IncludeDisabled), _>(|entries| {
            entries.get(&Name::new(name)).next()
        })
    }

    pub(crate) fn find_among<T: DataComponent, F: QueryFilter>(&self, value: &T) -> Vec<Entity> {
        self.with_index::<T, F, _>(|entries| entries.get(value).collect())
    }

    fn with_index<T: DataComponent, F: QueryFilter, R>(&self, read: impl FnOnce(&Entries) -> R) -> R {
        let mut indexes = self.caches.lock().unwrap_or_else(PoisonError::into_inner);
        let entries = indexes
            .entry(TypeId::of::<(T, F)>())
            .or_insert_with(|| Box::new(Following::<T, Entries>::new::<F>()));
        let entries: &mut Following<T, Entries> = entries.downcast_mut().expect("it is kept under its type");
        // SAFETY: nothing writes to a world that is shared with the caller.
        unsafe { entries.catch_up(self.shared(), self.checkpoint(), &mut Marks::default()) };
        read(&entries.follower)
    }
}

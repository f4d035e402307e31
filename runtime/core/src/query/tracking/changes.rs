//! Parameters that tell a system what has changed, with the old values.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Resource;

use super::marks::Marks;
use super::tracker::Tracker;
use super::watcher::{Watcher, Watching};
use crate::component::{DataComponent, Remnant, Resource};
use crate::query::access::term::Term;
use crate::query::access::uses::Access;
use crate::query::filter::{Absent, QueryFilter};
use crate::storage::{ComponentRef, ComponentValue, Strangers, Version};
use crate::world::SharedWorld;

/// What happened to one entity's `T`. See [`Changes`].
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Component, Clone)] struct Health(u32);
/// #[system]
/// fn show_damage(health: Changes<Health>) {
///     for change in health.read() {
///         if let Change::Modified(entity, before, now) = change {
///             println!("{entity} went from {} to {}", before.0, now.0);
///         }
///     }
/// }
/// ```
#[derive(Debug, PartialEq)]
pub enum Change<'a, T> {
    /// The entity matches now, with this value, and did not before.
    Entered(Entity, &'a T),
    /// The entity matched before and still does. Its value changed from the first to the second.
    Modified(Entity, &'a T, &'a T),
    /// The entity no longer matches, and had this value. It was despawned or deactivated, lost or disabled its `T`, or
    /// left the filter.
    Left(Entity, &'a T),
}

// A derive would ask for `T: Copy`.
impl<T> Copy for Change<'_, T> {}

impl<T> Clone for Change<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// A system parameter: the net changes since the system last ran, among the entities that have an enabled `T` and pass
/// `F`. On the first run, every such entity is reported as entered.
///
/// It holds copies, so it never conflicts with another parameter. What the system's own queries write to `T` is not
/// reported. A system that mirrors something outside the world should be `#[system(mirror)]`, and then sees a restore
/// as changes.
///
/// ```
/// use std::collections::HashMap;
///
/// use kiln_ecs::prelude::*;
/// use kiln_ecs::{Change, Changes};
///
/// #[derive(Component, Clone)]
/// struct Collider(f32);
///
/// #[derive(Resource, Default)]
/// #[resource(default, transient)]
/// struct Physics(HashMap<Entity, f32>);
///
/// #[system(mirror)]
/// fn mirror_bodies(colliders: Changes<Collider>, physics: ResMut<Physics>) {
///     for change in colliders.read() {
///         match change {
///             Change::Entered(entity, now) | Change::Modified(entity, _, now) => physics.0.insert(entity, now.0),
///             Change::Left(entity, _) => physics.0.remove(&entity),
///         };
///     }
/// }
/// ```
pub struct Changes<'r, T, F = ()> {
    tracker: &'r Tracker<T>,
    filter: PhantomData<fn() -> F>,
}

/// The term of a tracker over the living entities that have a `T` and pass `F`.
pub(in crate::query) struct Tracked<T, F>(PhantomData<(T, F)>);

impl<T: DataComponent, F: QueryFilter> Tracked<T, F> {
    const UNCHECKED: Term =
        Term::scope(&[Term::component::<T>(Access::Read), Absent::<Remnant>::TERM, F::TERM]);
    pub(in crate::query) const TERM: Term = {
        assert!(
            !F::TERM.has_change_filter(),
            "`Changes` and `Index` find changes themselves, so remove the change filter"
        );
        Self::UNCHECKED
    };
}

impl<'r, T: DataComponent, F: QueryFilter> Changes<'r, T, F> {
    pub(crate) fn watcher() -> Watcher {
        Watcher::new(Tracker::<T>::of_values(Tracked::<T, F>::TERM))
    }

    pub(crate) fn new(watcher: &'r Watcher) -> Self {
        Self { tracker: watcher.downcast(), filter: PhantomData }
    }

    /// The changes: first the entities that left, sorted by handle; then the others, in query order.
    pub fn read(&self) -> impl Iterator<Item = Change<'r, T>> + use<'r, T, F> {
        let tracker = self.tracker;
        let left = tracker.left().iter().map(|(entity, last)| Change::Left(*entity, last));
        left.chain(tracker.differences().iter().map(|difference| {
            let now = tracker.value_now(difference);
            match &difference.before {
                Some(before) => Change::Modified(difference.entity, before, now),
                None => Change::Entered(difference.entity, now),
            }
        }))
    }

    /// How many entities have changed.
    pub fn len(&self) -> usize {
        self.tracker.left().len() + self.tracker.differences().len()
    }

    /// Whether nothing has changed.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: DataComponent, F: QueryFilter> fmt::Debug for Changes<'_, T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Changes").field("len", &self.len()).finish()
    }
}

impl<V: Data> Watching for Tracker<V> {
    fn term(&self) -> Term {
        self.term()
    }

    unsafe fn catch_up(&mut self, world: SharedWorld<'_>, seen: Version, _: &mut Marks) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.catch_up(world, seen) }
    }

    unsafe fn absorb(&mut self, world: SharedWorld<'_>) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.absorb(world) }
    }

    fn estrange(&mut self, strangers: &Strangers) {
        self.estrange(strangers);
    }

    fn memory(&self) -> Option<ComponentValue> {
        Some(self.memory())
    }

    fn recall(&mut self, memory: ComponentRef<'_>) -> bool {
        self.recall(memory)
    }
}

/// A system parameter: how a resource differs from when the system last ran. It compares the whole value each run.
///
/// ```
/// use kiln_ecs::ResourceChange;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Resource, Clone)]
/// struct Score(u32);
///
/// #[system]
/// fn announce(score: ResourceChange<Score>) {
///     if let (Some(before), Some(now)) = (score.previous(), score.now()) && score.is_changed() {
///         println!("{} points more", now.0 - before.0);
///     }
/// }
/// ```
pub struct ResourceChange<'r, T>(&'r ResourceCopies<T>);

struct ResourceCopies<T> {
    now: Option<T>,
    /// The previous value, if `now` differs from it.
    replaced: Option<SeenResource<T>>,
}

/// `None` if the world did not have it.
#[derive(Resource, Clone)]
struct SeenResource<T>(Option<T>);

impl<'r, T: Resource + Data> ResourceChange<'r, T> {
    pub(crate) fn watcher() -> Watcher {
        Watcher::new(ResourceCopies::<T> { now: None, replaced: None })
    }

    pub(crate) fn new(watcher: &'r Watcher) -> Self {
        Self(watcher.downcast())
    }

    /// Whether it was inserted, removed or given another value.
    pub fn is_changed(&self) -> bool {
        self.0.replaced.is_some()
    }

    /// The value as the system last left it; `None` if there was none, or on a first run.
    pub fn previous(&self) -> Option<&'r T> {
        self.0.replaced.as_ref().map_or(&self.0.now, |replaced| &replaced.0).as_ref()
    }

    /// The value as this run began, if there is one.
    pub fn now(&self) -> Option<&'r T> {
        self.0.now.as_ref()
    }
}

impl<T: Resource + Data> fmt::Debug for ResourceChange<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResourceChange").field("is_changed", &self.is_changed()).finish()
    }
}

impl<T: Resource + Data> Watching for ResourceCopies<T> {
    fn term(&self) -> Term {
        Term::resource::<T>(Access::Read)
    }

    unsafe fn catch_up(&mut self, world: SharedWorld<'_>, _: Version, _: &mut Marks) {
        // SAFETY: the caller lends the resource.
        unsafe { self.absorb(world) }
    }

    unsafe fn absorb(&mut self, world: SharedWorld<'_>) {
        // SAFETY: the caller lends the resource.
        let value = world.resource::<T>().map(|value| unsafe { value.as_ref() });
        let is_same = match (&self.now, value) {
            (Some(old), Some(new)) => old.same(new),
            (old, new) => old.is_none() && new.is_none(),
        };
        self.replaced = (!is_same).then(|| SeenResource(std::mem::replace(&mut self.now, value.cloned())));
    }

    fn memory(&self) -> Option<ComponentValue> {
        Some(ComponentValue::resource(SeenResource(self.now.clone())))
    }

    fn recall(&mut self, memory: ComponentRef<'_>) -> bool {
        memory.downcast().map(|SeenResource::<T>(value)| self.now.clone_from(value)).is_some()
    }
}

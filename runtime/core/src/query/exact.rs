//! The change filters that are exact for each entity.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed, Schema, ShapeId};

use super::filter::{IncludeDisabled, IncludePrefabs, Present, QueryFilter, sealed};
use super::marks::Marks;
use super::term::Term;
use super::tracker::Tracker;
use super::uses::Access;
use super::watcher::{Watcher, Watching};
use crate::component::{Component, DataComponent};
use crate::storage::{ComponentRef, ComponentValue, Version};
use crate::world::SharedWorld;

/// A filter: the entity's `T` is new, or its value differs, since the system last ran. On a first run all pass.
///
/// Values are compared, so borrowing one, or writing what it already was, is no change. What the system's own queries
/// write is not reported to it. It costs a copy of every `T`, and comparing the chunks that were borrowed for writing.
///
/// ```
/// use kiln_ecs::Modified;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Health(u32);
///
/// #[derive(Component, Clone)]
/// struct Bar(String);
///
/// #[system]
/// fn redraw_bars(bars: Query<(&Health, &mut Bar), Modified<Health>>) {
///     for (health, bar) in bars {
///         bar.0 = "#".repeat(health.0 as usize);
///     }
/// }
/// ```
///
/// It needs a reader that remembers: a system, or a [`PreparedQuery`](super::PreparedQuery), which does see its own
/// writes. In [`World::query`](crate::World::query) or a bulk change it fails the build.
#[derive(Clone, Copy, Debug)]
pub struct Modified<T>(PhantomData<fn() -> T>);

/// A filter: the entity has a `T` now, and had none when the system last ran. On a first run all pass.
///
/// It works as [`Modified`] does, but keeps no values, so `T` may be opaque.
#[derive(Clone, Copy, Debug)]
pub struct Added<T>(PhantomData<fn() -> T>);

/// Every holder is tracked, so that an entity is not taken for new when it only comes to match the query.
type AllHolders<T> = (Present<T>, IncludePrefabs, IncludeDisabled);

impl<T: DataComponent> Modified<T> {
    const TRACKED: Term = Term::scope(&[Term::component::<T>(Access::Read), AllHolders::<T>::TERM]);

    fn watcher() -> Watcher {
        Watcher::new(Marking(Tracker::<T>::of_values(Self::TRACKED)))
    }
}

impl<T: Component> Added<T> {
    /// It reads the column's versions, as a change filter does.
    const TRACKED: Term = Term::scope(&[Term::component::<T>(Access::Read), AllHolders::<T>::TERM]);

    fn watcher() -> Watcher {
        Watcher::new(Marking(Tracker::<Holds<T>>::of_presence::<T>(Self::TRACKED)))
    }
}

impl<T> sealed::Filter for Modified<T> {}
impl<T> sealed::Filter for Added<T> {}

impl<T: DataComponent> QueryFilter for Modified<T> {
    const TERM: Term = Term::all(&[Term::component::<T>(Access::Peek), Term::watcher::<Self>(Self::watcher)]);
}

impl<T: Component> QueryFilter for Added<T> {
    const TERM: Term = Term::all(&[Term::component::<T>(Access::Peek), Term::watcher::<Self>(Self::watcher)]);
}

/// Marks the rows of a tracker's differences.
struct Marking<V>(Tracker<V>);

impl<V: Data> Watching for Marking<V> {
    fn term(&self) -> Term {
        self.0.term()
    }

    unsafe fn catch_up(&mut self, world: SharedWorld<'_>, seen: Version, marks: &mut Marks) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.0.catch_up(world, seen) };
        for difference in self.0.differences() {
            marks.mark(world.store().table(difference.table), difference.row as usize);
        }
    }

    unsafe fn absorb(&mut self, world: SharedWorld<'_>) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.0.absorb(world) }
    }

    fn memory(&self) -> Option<ComponentValue> {
        Some(self.0.memory())
    }

    fn recall(&mut self, memory: ComponentRef<'_>) -> bool {
        self.0.recall(memory)
    }
}

/// Stands for any value of `T`. Saved games tell the memories of a system's filters apart by this name.
struct Holds<T>(PhantomData<fn() -> T>);

impl<T> Clone for Holds<T> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<T: 'static> Data for Holds<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        <()>::describe(schema)
    }

    fn same(&self, _: &Self) -> bool {
        true
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        ().encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        <()>::decode(decoder).map(|()| Self(PhantomData))
    }
}

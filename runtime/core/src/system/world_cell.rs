//! Sharing one exclusive borrow of the world among systems.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::param::{Context, ParamStorage};
use crate::simd::SimdLevel;
use crate::storage::Version;
use crate::world::{SharedWorld, World};

/// An exclusive borrow of a world, which systems that do not conflict use at the same time.
#[derive(Clone, Copy)]
pub(super) struct WorldCell<'w> {
    world: *mut World,
    simd: SimdLevel,
    borrow: PhantomData<&'w mut World>,
}

// SAFETY: a world is `Send` and `Sync`, and only unsafe methods reach it.
unsafe impl Sync for WorldCell<'_> {}

impl<'w> WorldCell<'w> {
    #[inline(always)]
    pub(super) fn new(world: &'w mut World) -> Self {
        Self { simd: world.simd(), world, borrow: PhantomData }
    }

    /// # Safety
    /// No system takes `&mut World` while the result is in use.
    #[inline(always)]
    pub(super) unsafe fn shared(self) -> SharedWorld<'w> {
        // SAFETY: without `&mut World`, writes go only to memory that lies outside the world's own.
        unsafe { &*self.world }.shared()
    }

    /// Makes the world's own queries count changes from `since`.
    ///
    /// # Safety
    /// Nothing else is using the world.
    pub(super) unsafe fn count_changes_from(self, since: Version) {
        // SAFETY: the caller has the world to itself.
        unsafe { (*self.world).changes_since = since };
    }

    /// The context from which one run fetches its parameters.
    #[inline(always)]
    pub(super) fn context(self, storage: *mut ParamStorage, since: Version, now: Version) -> Context<'w> {
        Context { world: self.world, storage, since, now, simd: self.simd, run: PhantomData }
    }
}

/// Runs `work` with the whole world, at the present version. Meanwhile `World::query` counts changes from `since`.
/// Returns the version that follows all of the writes.
#[inline]
pub(super) fn with_whole_world(
    world: &mut World,
    since: Version,
    work: impl FnOnce(WorldCell<'_>, Version),
) -> Version {
    struct VersionGuard<'w> {
        world: &'w mut World,
        /// The previous `changes_since`, since a system may run other systems.
        outer_since: Version,
    }

    impl Drop for VersionGuard<'_> {
        fn drop(&mut self) {
            self.world.changes_since = self.outer_since;
            self.world.store.advance_to(self.world.store.now().after(1));
        }
    }

    let outer_since = std::mem::replace(&mut world.changes_since, since);
    let now = world.store.now();
    let guard = VersionGuard { world, outer_since };
    work(WorldCell::new(guard.world), now);
    guard.world.store.now()
}

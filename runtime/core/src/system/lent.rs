//! A world that systems run on.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::param::{Context, Own};
use crate::simd::SimdLevel;
use crate::storage::Version;
use crate::world::{SharedWorld, World};

/// An exclusive borrow of a world, which is shared out among systems that do not conflict.
#[derive(Clone, Copy)]
pub(super) struct Lent<'w> {
    world: *mut World,
    simd: SimdLevel,
    borrow: PhantomData<&'w mut World>,
}

// SAFETY: a world is `Send` and `Sync`, and only unsafe methods reach it.
unsafe impl Sync for Lent<'_> {}

impl<'w> Lent<'w> {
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

    /// What the parameters of one run are fetched from.
    #[inline(always)]
    pub(super) fn context(self, own: *mut Own, since: Version, now: Version) -> Context<'w> {
        Context { world: self.world, own, since, now, simd: self.simd, run: PhantomData }
    }
}

/// Lends the world to one system alone, at the present version. Meanwhile its own queries count changes from `since`.
/// Gives the version that follows all of the system's writes.
#[inline]
pub(super) fn lend_alone(world: &mut World, since: Version, work: impl FnOnce(Lent<'_>, Version)) -> Version {
    struct Loan<'w> {
        world: &'w mut World,
        /// What changes counted from before, since a system may run others.
        outer_since: Version,
    }

    impl Drop for Loan<'_> {
        fn drop(&mut self) {
            self.world.changes_since = self.outer_since;
            self.world.store.advance_to(self.world.store.now().after(1));
        }
    }

    let outer_since = std::mem::replace(&mut world.changes_since, since);
    let now = world.store.now();
    let loan = Loan { world, outer_since };
    work(Lent::new(loan.world), now);
    loan.world.store.now()
}

//! A world whose components and resources others may be writing.

use std::ptr::NonNull;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::workers::Workers;

use super::links::RelationIndex;
use super::resources::missing_non_send;
use super::{World, WorldId};
use crate::component::{ComponentType, Resource};
use crate::simd::SimdLevel;
use crate::storage::RawStore;

/// What queries and system parameters hold in place of `&World`, on which `get` or `snapshot` would race with the
/// systems that run beside them. It gives the world's structure, and values only as raw pointers.
#[derive(Clone, Copy)]
pub struct SharedWorld<'w>(&'w World);

impl World {
    #[inline(always)]
    pub(crate) fn shared(&self) -> SharedWorld<'_> {
        SharedWorld(self)
    }
}

impl<'w> SharedWorld<'w> {
    #[inline(always)]
    pub(crate) fn store(self) -> RawStore<'w> {
        self.0.store.raw()
    }

    #[inline(always)]
    pub(crate) fn id(self) -> WorldId {
        self.0.id()
    }

    #[inline(always)]
    pub(crate) fn workers(self) -> &'w Workers {
        self.0.workers()
    }

    #[inline(always)]
    pub(crate) fn simd(self) -> SimdLevel {
        self.0.simd()
    }

    #[inline(always)]
    pub(crate) fn resource<T: Resource>(self) -> Option<NonNull<T>> {
        NonNull::new(self.0.resources.get::<T>()?.as_ptr().cast())
    }

    /// Only an exclusive borrow of the world changes it.
    #[inline]
    pub(super) fn view_index_of(self, ty: ComponentType) -> Option<&'w RelationIndex> {
        self.0.view_index_of(ty)
    }

    /// Fails if the value is missing, or belongs to another thread.
    pub(crate) fn non_send<T: 'static>(self) -> Result<NonNull<T>> {
        let found = self.0.resources.non_send::<T>().and_then(|value| value.as_ptr());
        found.map(NonNull::cast).ok_or_else(|| missing_non_send::<T>(&self.0.resources))
    }
}

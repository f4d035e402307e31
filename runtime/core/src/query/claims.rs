//! Writing one component by entity from several threads, as the transform system does while it walks trees.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use kiln_ecs_base::entity::Entity;

use super::QueryFilter;
use super::rows::view::View;
use crate::component::{Component, MutableComponent, Storage};
use crate::simd::prefetch_at;
use crate::storage::{ColumnsOfType, Listed, RawTable};
use crate::world::World;

/// For each slot, the round in which it was last claimed. Starting a new round releases every claim.
#[derive(Default)]
pub(crate) struct ClaimRecord {
    rounds: Box<[AtomicU32]>,
    round: u32,
}

/// Gives `&mut` access to each entity's `T` to the first thread that claims it, and read access to other components.
pub(crate) struct Claims<'w, T> {
    /// The entities whose `T` may be written.
    writable: View<'w>,
    rounds: &'w [AtomicU32],
    round: u32,
    claimed: ColumnsOfType,
    component: PhantomData<fn(T) -> T>,
}

/// The columns of another component, found once for all claims.
pub(crate) struct Readable<'w, U> {
    columns: ColumnsOfType,
    /// The record of the [`Claims`] that it came from.
    rounds: &'w [AtomicU32],
    component: PhantomData<&'w U>,
}

pub(crate) struct Claimed<'c, 'w, T> {
    claims: &'c Claims<'w, T>,
    table: &'w RawTable,
    row: usize,
}

impl World {
    /// Only entities that a query for `&mut T` with filter `F` matches count as writable.
    pub(crate) fn claims<'w, T: MutableComponent, F: QueryFilter>(
        &'w mut self,
        record: &'w mut ClaimRecord,
    ) -> Claims<'w, T> {
        if record.round == u32::MAX {
            *record = ClaimRecord::default();
        }
        record.round += 1;
        let slots = self.store.slot_count();
        if record.rounds.len() < slots || record.rounds.len() / 4 > slots {
            // SAFETY: zero is a number. Old claims mean nothing, and zeroed pages cost nothing until they are used.
            record.rounds = unsafe { Box::new_zeroed_slice(slots + slots / 2).assume_init() };
        }
        Claims {
            claimed: self.store.columns_of::<T>(),
            writable: self.view::<&mut T, F>(),
            rounds: &record.rounds,
            round: record.round,
            component: PhantomData,
        }
    }
}

impl<'w, T: MutableComponent> Claims<'w, T> {
    pub(crate) fn readable<U: Component>(&self) -> Readable<'w, U> {
        assert!(
            TypeId::of::<U>() != TypeId::of::<T>()
                && !U::Storage::IS_SHARED
                && !U::KEY.is_sparse
                && !U::KEY.is_attached
        );
        Readable {
            columns: self.writable.world.store().columns_of::<U>(),
            rounds: self.rounds,
            component: PhantomData,
        }
    }

    /// Starts fetching what [`Claims::claim`] will read.
    #[inline(always)]
    pub(crate) fn prefetch(&self, entity: Entity) {
        self.writable.world.store().slots().prefetch(entity);
        prefetch_at(self.rounds.as_ptr().wrapping_add(entity.index() as usize));
    }

    /// Claims the entity. `None` if it is no entity of the state, or has been claimed already.
    #[inline(always)]
    pub(crate) fn claim(&self, entity: Entity) -> Option<Claimed<'_, 'w, T>> {
        let (table, row) = self.writable.world.store().row_of(entity)?;
        let is_first = self.rounds.get(entity.index() as usize)?.swap(self.round, Relaxed) != self.round;
        is_first.then_some(Claimed { claims: self, table, row })
    }
}

impl<'w, T: MutableComponent> Claimed<'_, 'w, T> {
    #[inline(always)]
    fn own_column(&self) -> Option<Listed> {
        // SAFETY: the world is exclusively borrowed, so it has gained no table.
        unsafe { self.claims.claimed.get(self.table.id()) }
    }

    /// Another component of the entity.
    #[inline(always)]
    pub(crate) fn get<U>(&self, readable: &Readable<'w, U>) -> Option<&'w U> {
        assert!(readable.rounds.as_ptr() == self.claims.rounds.as_ptr(), "it came from other claims");
        // SAFETY: the row exists, and with the world exclusively borrowed only `T`s are written.
        unsafe { Some(&*readable.columns.get(self.table.id())?.start.cast::<U>().add(self.row)) }
    }

    #[inline(always)]
    pub(crate) fn value(&self) -> Option<&T> {
        // SAFETY: the row exists, and nobody else has its `T`.
        Some(unsafe { &*self.own_column()?.start.cast::<T>().add(self.row) })
    }

    #[inline(always)]
    pub(crate) fn is_writable(&self) -> bool {
        self.claims.writable.has_row(self.table, self.row)
    }

    /// Replaces the entity's `T`, if it has one.
    #[inline(always)]
    pub(crate) fn write(&mut self, value: T) {
        let Some(column) = self.own_column() else { return };
        // SAFETY: the column lives as long as the store.
        unsafe { column.column.as_ref() }
            .sides
            .versions
            .stamp_row_if_older(self.row, self.claims.writable.now);
        // SAFETY: the row exists, and nobody else has its `T`.
        unsafe { *column.start.cast::<T>().add(self.row) = value };
    }
}

//! Which entities live, and where.

use std::num::NonZeroU32;

use kiln_ecs_base::entity::Entity;

use super::{TableId, Version};

/// Snapshots share the generations of so many slots at a time.
pub(super) const PAGE_SLOTS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) table: TableId,
    row: u32,
}

impl Location {
    const NOWHERE: Self = Self { table: TableId(u32::MAX), row: 0 };

    #[inline(always)]
    pub(super) fn new(table: TableId, row: usize) -> Self {
        Self { table, row: row as u32 }
    }

    #[inline(always)]
    pub(crate) fn row(self) -> usize {
        self.row as usize
    }
}

#[derive(Clone, Copy)]
struct Slot {
    /// Of the tenant, or of the next one while the slot is free.
    generation: NonZeroU32,
    location: Location,
}

/// All that decides which handles are given out next.
#[derive(Clone, Debug, Default)]
pub(crate) struct SlotState {
    pub(crate) generations: Vec<NonZeroU32>,
    /// The last is used first.
    pub(crate) free: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Slots {
    slots: Vec<Slot>,
    free: Vec<u32>,
    living: usize,
    /// When a slot of each page was last freed, which is all that changes a generation.
    last_freed: Vec<Version>,
}

/// A store's slots, in a form that a loop can keep in registers.
#[derive(Clone, Copy)]
pub(crate) struct SlotList<'s>(&'s [Slot]);

impl SlotList<'_> {
    #[inline(always)]
    pub(crate) fn prefetch(self, entity: Entity) {
        crate::simd::prefetch_at(self.0.as_ptr().wrapping_add(entity.index() as usize));
    }

    /// The entity lives only if there is such a row. A handle that has not been given out yet may get a table that
    /// does not exist, and a [dormant](super::dormant) one gets a table that is empty and not in the directory.
    #[inline(always)]
    pub(crate) fn location_or_nowhere(self, entity: Entity) -> Option<Location> {
        let slot = self.0.get(entity.index() as usize)?;
        (slot.generation == entity.generation()).then_some(slot.location)
    }
}

impl Slots {
    #[inline(always)]
    pub(super) fn list(&self) -> SlotList<'_> {
        SlotList(&self.slots)
    }

    /// As [`SlotList::location_or_nowhere`].
    #[inline(always)]
    pub(super) fn location_or_nowhere(&self, entity: Entity) -> Option<Location> {
        self.list().location_or_nowhere(entity)
    }

    pub(super) fn living(&self) -> usize {
        self.living
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    /// # Safety
    /// The entity got its handle from these slots.
    #[inline(always)]
    pub(super) unsafe fn relocate(&mut self, entity: Entity, location: Location) {
        // SAFETY: a slot goes only when its entity has gone from every table.
        unsafe { self.slots.get_unchecked_mut(entity.index() as usize) }.location = location;
    }

    /// Records that `entities` lie in `table` from `first_row` on.
    pub(super) fn relocate_all(&mut self, entities: &[Entity], table: TableId, first_row: usize) {
        let slots = self.slots.as_mut_slice();
        for (entity, row) in entities.iter().zip(first_row as u32..) {
            slots[entity.index() as usize].location = Location { table, row };
        }
    }

    /// Panics unless `count` more entities can have handles.
    #[inline]
    pub(super) fn check_room(&self, count: usize) {
        // With 32-bit addresses the lists could overflow as they double, and panic halfway through a change.
        let most = (u32::MAX as usize).min(isize::MAX as usize / (2 * size_of::<Slot>()));
        let room = most.saturating_sub(self.slots.len()).saturating_add(self.free.len());
        assert!(count <= room, "a world has room for {most} entities");
    }

    /// Growing may copy the list, which cannot be spread over frames, so it takes room for the next few times too.
    /// Room that is not used is only address space.
    pub(super) fn expect_allocations(&mut self, count: usize) {
        let needed = self.slots.len().saturating_add(count.saturating_sub(self.free.len()));
        if needed > self.slots.capacity() {
            // If there is not that much, the list grows as it is filled.
            self.slots.try_reserve_exact(needed.saturating_mul(4) - self.slots.len()).ok();
        }
    }

    pub(super) fn expect_frees(&mut self, count: usize) {
        self.free.reserve(count);
    }

    /// Gives out handles for `count` rows from `first` on, and appends them to `entities`.
    /// The caller has checked that there is room.
    #[inline]
    pub(super) fn allocate(&mut self, count: usize, first: Location, entities: &mut Vec<Entity>) {
        let reused = count.min(self.free.len());
        let at = |offset: usize| Location::new(first.table, first.row() + offset);
        for (offset, index) in self.free.drain(self.free.len() - reused..).rev().enumerate() {
            let slot = &mut self.slots[index as usize];
            slot.location = at(offset);
            entities.push(Entity::new(index, slot.generation));
        }
        let start = self.slots.len() as u32;
        let generation = NonZeroU32::MIN;
        self.slots.extend((reused..count).map(|offset| Slot { generation, location: at(offset) }));
        entities.extend((start..self.slots.len() as u32).map(|index| Entity::new(index, generation)));
        self.living += count;
    }

    /// The handles that the next entities will get.
    pub(super) fn upcoming(&self) -> impl Iterator<Item = Entity> {
        let reused =
            self.free.iter().rev().map(|&index| Entity::new(index, self.slots[index as usize].generation));
        reused.chain((self.slots.len() as u32..u32::MAX).map(|index| Entity::new(index, NonZeroU32::MIN)))
    }

    /// Frees the slot of a living entity. A slot that has run out of generations is never used again.
    #[inline]
    pub(super) fn free(&mut self, entity: Entity, now: Version) {
        let page = entity.index() as usize / PAGE_SLOTS;
        if self.last_freed.len() <= page {
            self.last_freed.resize(page + 1, Version::START);
        }
        self.last_freed[page] = now;
        let slot = &mut self.slots[entity.index() as usize];
        slot.location = Location::NOWHERE;
        self.living -= 1;
        if slot.generation.get() < Entity::LAST_GENERATION {
            slot.generation = slot.generation.saturating_add(1);
            self.free.push(entity.index());
        }
    }

    /// The generations of a page, which may be past the end.
    pub(super) fn page(&self, page: usize) -> impl ExactSizeIterator<Item = NonZeroU32> {
        self.slots.chunks(PAGE_SLOTS).nth(page).unwrap_or_default().iter().map(|slot| slot.generation)
    }

    pub(super) fn last_freed_in(&self, page: usize) -> Version {
        self.last_freed.get(page).copied().unwrap_or_default()
    }

    pub(super) fn free_list(&self) -> &[u32] {
        &self.free
    }

    pub(super) fn forget_locations(&mut self, entities: &[Entity]) {
        entities.iter().for_each(|entity| self.slots[entity.index() as usize].location = Location::NOWHERE);
    }

    /// Goes back to `len` slots, with the generations of `pages` and their own elsewhere.
    pub(super) fn rewind<'p>(
        &mut self,
        len: usize,
        living: usize,
        free: &[u32],
        pages: impl Iterator<Item = (usize, &'p [NonZeroU32])>,
    ) {
        self.slots.resize(len, Slot { generation: NonZeroU32::MIN, location: Location::NOWHERE });
        for (page, generations) in pages {
            let slots = self.slots[page * PAGE_SLOTS..].iter_mut();
            slots.zip(generations).for_each(|(slot, &generation)| slot.generation = generation);
        }
        free.clone_into(&mut self.free);
        self.living = living;
    }

    pub(super) fn state(&self) -> SlotState {
        SlotState {
            generations: self.slots.iter().map(|slot| slot.generation).collect(),
            free: self.free.clone(),
        }
    }

    /// The state once the slots of the tables that `is_dormant` have been freed.
    pub(super) fn state_without(&self, is_dormant: impl Fn(TableId) -> bool) -> SlotState {
        let mut state = self.state();
        for (index, slot) in self.slots.iter().enumerate().rev() {
            let is_freed = slot.location != Location::NOWHERE && is_dormant(slot.location.table);
            if is_freed && slot.generation.get() < Entity::LAST_GENERATION {
                state.generations[index] = slot.generation.saturating_add(1);
                state.free.push(index as u32);
            }
        }
        state
    }

    /// Slots in `state` in which exactly `living` live, nowhere yet. `None` if those contradict each other.
    pub(super) fn from_state(state: SlotState, living: impl Iterator<Item = Entity>) -> Option<Self> {
        let SlotState { generations, free } = state;
        let mut is_taken = vec![false; generations.len()];
        let mut take = |index: u32| {
            is_taken.get_mut(index as usize).is_some_and(|taken| !std::mem::replace(taken, true))
        };
        let mut count = 0;
        for entity in living {
            (take(entity.index()) && generations[entity.index() as usize] == entity.generation())
                .then_some(())?;
            count += 1;
        }
        let is_valid = generations.len() <= u32::MAX as usize
            && free.iter().copied().all(take)
            && generations.iter().all(|generation| generation.get() <= Entity::LAST_GENERATION);
        let slots =
            generations.into_iter().map(|generation| Slot { generation, location: Location::NOWHERE });
        is_valid.then(|| Self { slots: slots.collect(), free, living: count, last_freed: Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_that_runs_out_of_generations_is_retired() {
        let last = Entity::new(0, NonZeroU32::new(Entity::LAST_GENERATION).unwrap());
        let state = SlotState { generations: vec![last.generation()], free: vec![0] };
        let mut slots = Slots::from_state(state, [].into_iter()).unwrap();
        let mut entities = Vec::new();
        slots.allocate(1, Location::new(TableId(0), 0), &mut entities);
        slots.free(last, Version::START);
        slots.allocate(1, Location::new(TableId(0), 0), &mut entities);
        assert_eq!(entities, [last, Entity::new(1, NonZeroU32::MIN)]);
        assert_eq!(slots.location_or_nowhere(last), Some(Location::NOWHERE));
    }
}

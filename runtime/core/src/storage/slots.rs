//! Which entities live, and where.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::sync::Arc;

use kiln_ecs_base::entity::Entity;

use super::TableId;
use super::handles::{HandlePool, Handles, ViewHandles};

/// A row of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) table: TableId,
    row: u32,
}

impl Location {
    pub(crate) const NOWHERE: Self = Self { table: TableId(u32::MAX), row: 0 };
    /// A command has the handle, and has yet to spawn the entity.
    const RESERVED: Self = Self { table: TableId(u32::MAX), row: 1 };

    #[inline(always)]
    pub(crate) fn new(table: TableId, row: usize) -> Self {
        Self { table, row: row as u32 }
    }

    #[inline(always)]
    pub(crate) fn row(self) -> usize {
        self.row as usize
    }
}

#[derive(Clone, Copy)]
struct Slot {
    /// It means nothing in a free slot, whose next generation is in [`Handles`].
    generation: NonZeroU32,
    location: Location,
}

impl Slot {
    const FREE: Self = Self { generation: NonZeroU32::MIN, location: Location::NOWHERE };
}

/// The slots as a saved game stores them.
#[derive(Clone, Debug, Default)]
pub(crate) struct SlotState {
    /// Of each slot's entity, or of its next one.
    pub(crate) generations: Vec<NonZeroU32>,
    /// The last is used first.
    pub(crate) free: Vec<u32>,
}

impl SlotState {
    /// `taken` are the entities that live or are reserved.
    pub(super) fn new(handles: &Handles, taken: &mut dyn Iterator<Item = Entity>) -> Self {
        let retired = NonZeroU32::new(Entity::LAST_GENERATION).expect("it is not zero");
        let mut generations = vec![retired; handles.fresh() as usize];
        taken
            .chain(handles.free())
            .for_each(|entity| generations[entity.index() as usize] = entity.generation());
        let mut free: Vec<_> = handles.free().map(Entity::index).collect();
        free.reverse();
        Self { generations, free }
    }
}

/// A slot for each index up to the highest that is in use.
///
/// The indexes of `Transient` entities count down from `u32::MAX`, so they act as negative numbers. Their slots lie
/// before the others, and one addition finds the slot of any entity.
#[derive(Default)]
struct SlotVec {
    all: Vec<Slot>,
    /// The place of index zero.
    zero: u32,
}

impl SlotVec {
    #[inline(always)]
    fn list(&self) -> SlotList<'_> {
        SlotList(&self.all, self.zero)
    }

    #[inline(always)]
    fn place_of(&self, entity: Entity) -> usize {
        self.list().place_of(entity)
    }

    /// Panics if the entity has no slot.
    #[inline(always)]
    fn vacate(&mut self, entity: Entity) {
        let place = self.place_of(entity);
        self.all[place].location = Location::NOWHERE;
    }

    /// The slots of the state.
    fn of_state(&self) -> &[Slot] {
        &self.all[self.zero as usize..]
    }
}

#[derive(Default)]
pub(crate) struct Slots {
    slots: SlotVec,
    /// Not counting `Transient` entities.
    living: usize,
    living_in_view: usize,
    /// Empty while they are lent.
    handles: Handles,
    pool: Arc<HandlePool>,
    is_lent: bool,
    /// Every reserved handle, and some that have been spawned since.
    reserved: Vec<Entity>,
    reserved_count: usize,
    /// Pays for the next [`Slots::shrink`].
    frees_since_shrinking: usize,
}

/// A store's slots, in a form that a loop can keep in registers.
#[derive(Clone, Copy)]
pub(crate) struct SlotList<'s>(&'s [Slot], u32);

impl SlotList<'_> {
    #[inline(always)]
    fn place_of(self, entity: Entity) -> usize {
        entity.index().wrapping_add(self.1) as usize
    }

    #[inline(always)]
    pub(crate) fn prefetch(self, entity: Entity) {
        crate::simd::prefetch_at(self.0.as_ptr().wrapping_add(self.place_of(entity)));
    }

    /// The entity lives only if the location's row exists. A dead or reserved handle may get a table that does not
    /// exist, and a [dormant](super::structural::dormant) one gets a table that is empty and not in the directory.
    #[inline(always)]
    pub(crate) fn location_or_nowhere(self, entity: Entity) -> Option<Location> {
        // Without the hints, the optimiser gives each test even odds, and so spills the registers of the caller's loop.
        let place = self.place_of(entity);
        if place >= self.0.len() {
            std::hint::cold_path();
            return None;
        }
        if self.0[place].generation != entity.generation() {
            std::hint::cold_path();
            return None;
        }
        Some(self.0[place].location)
    }
}

#[inline(always)]
fn occupy(slots: &mut SlotVec, entity: Entity, location: Location) {
    #[cold]
    fn grow(slots: &mut SlotVec, entity: Entity) {
        assert!(
            entity.index() < Entity::FIRST_TRANSIENT_INDEX,
            "room is made for transient entities beforehand"
        );
        slots.all.resize(slots.place_of(entity) + 1, Slot::FREE);
    }
    let place = slots.place_of(entity);
    if place >= slots.all.len() {
        grow(slots, entity);
    }
    slots.all[place] = Slot { generation: entity.generation(), location };
}

impl Slots {
    #[inline(always)]
    pub(super) fn list(&self) -> SlotList<'_> {
        self.slots.list()
    }

    /// As [`SlotList::location_or_nowhere`].
    #[inline(always)]
    pub(super) fn location_or_nowhere(&self, entity: Entity) -> Option<Location> {
        self.list().location_or_nowhere(entity)
    }

    #[inline(always)]
    pub(super) fn living(&self) -> usize {
        self.living
    }

    pub(super) fn living_in_view(&self) -> usize {
        self.living_in_view
    }

    pub(super) fn len(&self) -> usize {
        self.slots.of_state().len()
    }

    /// # Safety
    /// The entity has a location in these slots.
    #[inline(always)]
    pub(super) unsafe fn relocate(&mut self, entity: Entity, location: Location) {
        let place = self.slots.place_of(entity);
        // SAFETY: only free slots are ever cut off.
        unsafe { self.slots.all.get_unchecked_mut(place) }.location = location;
    }

    /// Records that `entities` lie in `table` from `first_row` on.
    pub(super) fn relocate_all(&mut self, entities: &[Entity], table: TableId, first_row: usize) {
        for (&entity, row) in entities.iter().zip(first_row as u32..) {
            occupy(&mut self.slots, entity, Location { table, row });
        }
    }

    pub(super) fn forget_locations(&mut self, entities: &[Entity]) {
        entities.iter().for_each(|&entity| self.slots.vacate(entity));
    }

    /// Panics unless `count` more entities can have handles.
    #[inline(always)]
    pub(super) fn check_room(&mut self, count: usize) {
        assert!(
            count <= self.with_handles(|handles, _| handles.room()),
            "the world has no room for {count} more entities"
        );
    }

    /// Makes room for `count` more entities. Growing may copy the list, which cannot be spread over frames, so it takes
    /// room for the next few times too. Room that is not used is only address space.
    pub(super) fn expect_allocations(&mut self, count: usize) {
        let needed = self.with_handles(|handles, _| {
            (handles.fresh() as usize).saturating_add(count.saturating_sub(handles.free_count()))
        });
        let needed = needed.saturating_add(self.slots.zero as usize);
        if needed > self.slots.all.capacity() {
            // If there is not that much, the list grows as it is filled.
            self.slots.all.try_reserve_exact(needed.saturating_mul(4) - self.slots.all.len()).ok();
        }
    }

    /// Gives out handles for `count` rows from `first` on, and appends them to `entities`.
    /// The caller has checked that there is room.
    #[inline]
    pub(super) fn allocate(&mut self, count: usize, first: Location, entities: &mut Vec<Entity>) {
        let at = |offset: usize| Location::new(first.table, first.row() + offset);
        self.with_handles(|handles, slots| {
            let mut reused = 0;
            while reused < count
                && let Some(entity) = handles.pop_free()
            {
                occupy(slots, entity, at(reused));
                entities.push(entity);
                reused += 1;
            }
            if reused < count {
                let fresh = handles.take_fresh(count - reused);
                let generation = NonZeroU32::MIN;
                slots.all.resize(fresh.start as usize + slots.zero as usize, Slot::FREE);
                slots.all.extend((reused..count).map(|offset| Slot { generation, location: at(offset) }));
                entities.extend(fresh.map(|index| Entity::new(index, generation)));
            }
        });
        self.living += count;
    }

    /// As [`Slots::allocate`], for one row.
    #[inline(always)]
    pub(super) fn allocate_one(&mut self, location: Location) -> Entity {
        self.living += 1;
        self.with_handles(
            #[inline(always)]
            |handles, slots| {
                let entity = handles
                    .pop_free()
                    .unwrap_or_else(|| Entity::new(handles.take_fresh(1).start, NonZeroU32::MIN));
                occupy(slots, entity, location);
                entity
            },
        )
    }

    /// Fills `coming` with the handles that the next entities will get. The caller has checked that there is room.
    #[inline]
    pub(super) fn foresee(&mut self, coming: &mut [Entity]) {
        self.with_handles(|handles, _| handles.foresee(coming));
    }

    /// Makes room for `count` more `Transient` entities. Panics if there cannot be so many.
    pub(super) fn make_room_in_view(&mut self, count: usize) {
        // The slot before index zero is that of the null handle.
        let needed = self.pool.lock().view.used_after(count).saturating_add(1);
        assert!(
            needed <= ViewHandles::MOST as usize,
            "the world has no room for {count} more transient entities"
        );
        if needed > self.slots.zero as usize {
            // Growing moves every slot, so it is done seldom.
            let zero = needed.next_power_of_two().max(1024);
            self.slots.all.splice(..0, std::iter::repeat_n(Slot::FREE, zero - self.slots.zero as usize));
            self.slots.zero = zero as u32;
        }
    }

    /// As [`Slots::allocate`], for `Transient` entities. The caller has made room.
    #[inline(never)]
    pub(super) fn allocate_in_view(&mut self, count: usize, first: Location, entities: &mut Vec<Entity>) {
        let view = &mut self.pool.lock().view;
        for row in first.row()..first.row() + count {
            let entity = view.take();
            occupy(&mut self.slots, entity, Location::new(first.table, row));
            entities.push(entity);
        }
        self.living_in_view += count;
    }

    /// The handles that the next `count` `Transient` entities will get.
    pub(super) fn upcoming_in_view(&self, count: usize) -> Vec<Entity> {
        self.pool.lock().view.upcoming().take(count).collect()
    }

    #[inline(never)]
    fn free_in_view(&mut self, entity: Entity) {
        self.living_in_view -= 1;
        self.pool.lock().view.recycle(entity);
    }

    /// Frees the slot of a living entity.
    #[inline(always)]
    pub(super) fn free(&mut self, entity: Entity) {
        self.slots.vacate(entity);
        if entity.is_transient() {
            return self.free_in_view(entity);
        }
        self.living -= 1;
        self.frees_since_shrinking += 1;
        self.with_handles(|handles, _| handles.recycle(entity));
    }

    /// Cuts off the free slots at the end, after a mass despawn.
    pub(super) fn shrink(&mut self) {
        const ALWAYS_KEPT: usize = 1 << 14;
        let is_paid_for = self.frees_since_shrinking >= ALWAYS_KEPT.max(self.len() / 8);
        if !is_paid_for || self.len() <= ALWAYS_KEPT || self.living > self.len() / 4 {
            return;
        }
        let used = self
            .slots
            .of_state()
            .iter()
            .rposition(|slot| slot.location != Location::NOWHERE)
            .map_or(0, |last| last + 1);
        if used == self.len() {
            return;
        }
        self.frees_since_shrinking = 0;
        self.slots.all.truncate(self.slots.zero as usize + used);
        self.slots.all.shrink_to(ALWAYS_KEPT.max(self.slots.all.len()));
        self.with_handles(|handles, _| handles.shrink());
    }

    /// The handles to come, if the slots of the tables that `is_dormant` were freed first.
    pub(super) fn handles_without(&self, is_dormant: impl Fn(TableId) -> bool) -> Handles {
        let mut handles = self.handles().into_owned();
        for (index, slot) in self.slots.of_state().iter().enumerate().rev() {
            if slot.location.table != Location::NOWHERE.table && is_dormant(slot.location.table) {
                handles.recycle(Entity::new(index as u32, slot.generation));
            }
        }
        handles
    }

    /// Takes over the handles of a snapshot. The caller sees to the locations of its `living` entities.
    pub(super) fn rewind(&mut self, handles: &Handles, living: usize) {
        self.with_handles(|own, _| own.clone_from(handles));
        for entity in self.reserved() {
            self.slots.vacate(entity);
        }
        self.reserved.clear();
        self.reserved_count = 0;
        self.living = living;
    }

    /// Takes over stored slots, in which exactly `living` live, nowhere yet. If those contradict each other, it changes
    /// nothing and returns false.
    pub(super) fn replace(&mut self, state: SlotState, living: impl Iterator<Item = Entity>) -> bool {
        let SlotState { generations, free } = state;
        let mut is_taken = vec![false; generations.len()];
        let mut take = |index: u32| {
            is_taken.get_mut(index as usize).is_some_and(|taken| !std::mem::replace(taken, true))
        };
        let mut count = 0;
        for entity in living {
            if !take(entity.index()) || generations[entity.index() as usize] != entity.generation() {
                return false;
            }
            count += 1;
        }
        let Ok(fresh @ ..=Entity::FIRST_TRANSIENT_INDEX) = u32::try_from(generations.len()) else {
            return false;
        };
        if !free.iter().copied().all(take)
            || generations.iter().any(|generation| generation.get() > Entity::LAST_GENERATION)
        {
            return false;
        }
        let mut handles = Handles::starting_at(fresh);
        free.iter().for_each(|&index| handles.push(Entity::new(index, generations[index as usize])));
        self.rewind(&handles, count);
        let zero = self.slots.zero as usize;
        let mut all = Vec::with_capacity(zero + count);
        all.extend_from_slice(&self.slots.all[..zero]);
        self.slots.all = all;
        true
    }
}

/// Handles that commands reserve.
impl Slots {
    /// Leaves the handles in the pool, until the world next needs them.
    #[inline]
    pub(super) fn lend_handles(&mut self) -> &Arc<HandlePool> {
        if !std::mem::replace(&mut self.is_lent, true) {
            self.pool.lock().handles = Some(std::mem::take(&mut self.handles));
        }
        &self.pool
    }

    #[inline(always)]
    pub(super) fn pool(&self) -> &Arc<HandlePool> {
        &self.pool
    }

    #[inline(always)]
    fn with_handles<R>(&mut self, work: impl FnOnce(&mut Handles, &mut SlotVec) -> R) -> R {
        if self.is_lent && !self.take_handles_back() {
            return self.with_pinned_handles(work);
        }
        work(&mut self.handles, &mut self.slots)
    }

    #[cold]
    fn with_pinned_handles<R>(&mut self, work: impl FnOnce(&mut Handles, &mut SlotVec) -> R) -> R {
        work(self.pool.lock().handles.as_mut().expect("lent handles are in the pool"), &mut self.slots)
    }

    /// Marks what commands have reserved. Returns false if the handles have to stay in the pool.
    #[inline(never)]
    fn take_handles_back(&mut self) -> bool {
        let mut pool = self.pool.lock();
        if self.reserved.len() > 2 * self.reserved_count + 1024 {
            let slots = self.slots.list();
            self.reserved.retain(|&entity| slots.location_or_nowhere(entity) == Some(Location::RESERVED));
        }
        pool.reserved.iter().for_each(|&entity| occupy(&mut self.slots, entity, Location::RESERVED));
        self.reserved_count += pool.reserved.len();
        self.reserved.extend_from_slice(&pool.reserved);
        let room = 1024.max(4 * pool.reserved.len());
        pool.reserved.clear();
        pool.reserved.shrink_to(room);
        for entity in std::mem::take(&mut pool.abandoned) {
            if self.is_marked_reserved(entity) {
                self.slots.vacate(entity);
                self.reserved_count -= 1;
                pool.handles.as_mut().expect("lent handles are in the pool").recycle(entity);
            }
        }
        if pool.pins == 0 {
            self.handles = pool.handles.take().expect("lent handles are in the pool");
            self.is_lent = false;
        }
        !self.is_lent
    }

    /// The handles to come, wherever they are.
    pub(super) fn handles(&self) -> Cow<'_, Handles> {
        match self.is_lent {
            true => Cow::Owned(self.pool.lock().handles.clone().expect("lent handles are in the pool")),
            false => Cow::Borrowed(&self.handles),
        }
    }

    fn is_marked_reserved(&self, entity: Entity) -> bool {
        self.location_or_nowhere(entity) == Some(Location::RESERVED)
    }

    /// Whether a command has yet to spawn the entity.
    pub(super) fn is_reserved(&mut self, entity: Entity) -> bool {
        if entity.is_transient() {
            return self.pool.lock().view.is_reserved(entity);
        }
        self.with_handles(|_, _| {});
        self.is_marked_reserved(entity)
    }

    /// All that commands have yet to spawn.
    pub(super) fn reserved(&self) -> Vec<Entity> {
        let marked = self.reserved.iter().copied().filter(|&entity| self.is_marked_reserved(entity));
        marked.chain(self.pool.lock().reserved.iter().copied()).collect()
    }

    /// Marks the handles that were reserved when a snapshot was taken. They are neither living nor free.
    pub(super) fn reserve_again(&mut self, entities: &[Entity]) {
        entities.iter().for_each(|&entity| occupy(&mut self.slots, entity, Location::RESERVED));
        self.reserved.extend_from_slice(entities);
        self.reserved_count += entities.len();
    }

    /// Makes a reserved handle the next to be given out. Any other handle is ignored, and then it returns false.
    #[inline]
    pub(super) fn unreserve(&mut self, entity: Entity) -> bool {
        if entity.is_transient() {
            return self.pool.lock().view.unreserve(entity);
        }
        if !self.is_reserved(entity) {
            return false;
        }
        self.slots.vacate(entity);
        self.with_handles(|handles, _| handles.push(entity));
        self.reserved_count -= 1;
        if self.reserved_count == 0 {
            let room = 1024.max(4 * self.reserved.len());
            self.reserved.clear();
            self.reserved.shrink_to(room);
        }
        true
    }

    /// Uses up the next `count` freed handles, as if their entities had been spawned and despawned.
    pub(super) fn waste(&mut self, count: usize) {
        self.pool.lock().view.waste();
        self.with_handles(|handles, _| {
            let wasted: Vec<_> = std::iter::from_fn(|| handles.pop_free()).take(count).collect();
            wasted.into_iter().rev().for_each(|entity| handles.recycle(entity));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_that_runs_out_of_generations_is_retired() {
        let last = Entity::new(0, NonZeroU32::new(Entity::LAST_GENERATION).unwrap());
        let mut slots = Slots::default();
        assert!(
            slots.replace(SlotState { generations: vec![last.generation()], free: vec![0] }, [].into_iter())
        );
        let mut entities = Vec::new();
        slots.allocate(1, Location::new(TableId(0), 0), &mut entities);
        slots.free(last);
        slots.allocate(1, Location::new(TableId(0), 0), &mut entities);
        assert_eq!(entities, [last, Entity::new(1, NonZeroU32::MIN)]);
        assert_eq!(slots.location_or_nowhere(last), Some(Location::NOWHERE));
    }
}

//! The handles that a world will give out, and lending them to the commands of running systems.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kiln_ecs_base::entity::Entity;

/// Free handles of one generation, whose indexes count up or down. A mass despawn makes only a few.
#[derive(Clone, Copy)]
struct Run {
    /// The index that is given out next.
    top: u32,
    generation: NonZeroU32,
    /// How many more there are: above `top` if positive, below it if negative.
    rest: i32,
}

impl Run {
    /// The handle `depth` places below the top.
    #[inline(always)]
    fn get(self, depth: u32) -> Entity {
        Entity::new(if self.rest < 0 { self.top - depth } else { self.top + depth }, self.generation)
    }

    fn iter(self) -> impl Iterator<Item = Entity> {
        (0..=self.rest.unsigned_abs()).map(move |depth| self.get(depth))
    }
}

/// A stack of freed handles, and after those the indexes that were never used.
#[derive(Clone, Default)]
pub(crate) struct Handles {
    runs: Vec<Run>,
    free_count: usize,
    /// The first index that was never used.
    fresh: u32,
}

impl Handles {
    /// With `fresh` as the first index that was never used, and none free.
    pub(super) fn starting_at(fresh: u32) -> Self {
        Self { fresh, ..Self::default() }
    }

    pub(crate) fn fresh(&self) -> u32 {
        self.fresh
    }

    #[inline(always)]
    pub(super) fn free_count(&self) -> usize {
        self.free_count
    }

    /// How many more handles can be given out.
    #[inline(always)]
    pub(super) fn room(&self) -> usize {
        // With 32-bit addresses the list of slots could overflow as it doubles, and panic halfway through a change.
        const MOST: usize =
            if usize::BITS > 32 { Entity::FIRST_TRANSIENT_INDEX as usize } else { isize::MAX as usize / 32 };
        MOST.saturating_sub(self.fresh as usize).saturating_add(self.free_count)
    }

    /// Makes `handle` the next to be given out.
    #[inline(always)]
    pub(super) fn push(&mut self, handle: Entity) {
        self.free_count += 1;
        if let Some(run) = self.runs.last_mut().filter(|run| run.generation == handle.generation()) {
            let step = i64::from(run.top) - i64::from(handle.index());
            let is_in_line = step == 1 && run.rest >= 0 || step == -1 && run.rest <= 0;
            if is_in_line && run.rest.unsigned_abs() < 1 << 30 {
                run.top = handle.index();
                run.rest += step as i32;
                return;
            }
        }
        self.runs.push(Run { top: handle.index(), generation: handle.generation(), rest: 0 });
    }

    /// Frees the slot of `dead` for its next generation. A slot that has run out of generations is never used again.
    #[inline(always)]
    pub(super) fn recycle(&mut self, dead: Entity) {
        if dead.generation().get() < Entity::LAST_GENERATION {
            self.push(Entity::new(dead.index(), dead.generation().saturating_add(1)));
        }
    }

    #[inline(always)]
    pub(super) fn pop_free(&mut self) -> Option<Entity> {
        let run = self.runs.last_mut()?;
        let handle = run.get(0);
        self.free_count -= 1;
        if run.rest == 0 {
            self.runs.pop();
        } else {
            run.top = run.get(1).index();
            run.rest -= run.rest.signum();
        }
        Some(handle)
    }

    /// Takes `count` indexes that were never used. The caller has checked the [room](Self::room).
    #[inline(always)]
    pub(super) fn take_fresh(&mut self, count: usize) -> std::ops::Range<u32> {
        let first = self.fresh;
        self.fresh += count as u32;
        first..self.fresh
    }

    /// The freed handles, in the order that they will be given out.
    pub(crate) fn free(&self) -> impl Iterator<Item = Entity> {
        self.runs.iter().rev().flat_map(|run| run.iter())
    }

    /// Appends numbers that are equal exactly for equal lists. Runs are built from the bottom of the stack, so they
    /// depend only on what it holds.
    pub(crate) fn digest(&self, words: &mut Vec<u64>) {
        words.extend(self.runs.iter().flat_map(|run| [run.get(0).to_bits(), run.rest as u64]));
        words.push(self.fresh.into());
    }

    /// All handles to come, in order.
    pub(super) fn upcoming(this: std::borrow::Cow<'_, Self>) -> impl Iterator<Item = Entity> {
        let fresh = (this.fresh..u32::MAX).map(|index| Entity::new(index, NonZeroU32::MIN));
        (0..this.runs.len()).rev().flat_map(move |run| this.runs[run].iter()).chain(fresh)
    }

    /// As the start of [`Handles::upcoming`].
    #[inline]
    pub(super) fn foresee(&self, mut coming: &mut [Entity]) {
        for run in self.runs.iter().rev() {
            let (own, rest) = coming.split_at_mut(coming.len().min(run.rest.unsigned_abs() as usize + 1));
            own.iter_mut().zip(0..).for_each(|(handle, depth)| *handle = run.get(depth));
            if rest.is_empty() {
                return;
            }
            coming = rest;
        }
        coming
            .iter_mut()
            .zip(self.fresh..)
            .for_each(|(handle, index)| *handle = Entity::new(index, NonZeroU32::MIN));
    }

    pub(super) fn shrink(&mut self) {
        self.runs.shrink_to(2 * self.runs.len());
    }
}

/// The handles of `Transient` entities. They are no part of the state, so their order does not matter.
#[derive(Default)]
pub(super) struct ViewHandles {
    free: Vec<Entity>,
    /// How many indexes have been used.
    used: u32,
    /// Those that commands have taken.
    reserved: foldhash::HashSet<Entity>,
    /// Reserved ones that are about to be spawned, the next one last.
    due: Vec<Entity>,
}

impl ViewHandles {
    pub(super) const MOST: u32 = 1 << 26;

    fn nth(number: u32) -> Entity {
        assert!(number < Self::MOST, "the world has no room for more transient entities");
        Entity::new(u32::MAX - 1 - number, NonZeroU32::MIN)
    }

    pub(super) fn take(&mut self) -> Entity {
        self.due.pop().or_else(|| self.free.pop()).unwrap_or_else(|| {
            self.used += 1;
            Self::nth(self.used - 1)
        })
    }

    /// What [`ViewHandles::take`] will give.
    pub(super) fn upcoming(&self) -> impl Iterator<Item = Entity> {
        self.due.iter().rev().chain(self.free.iter().rev()).copied().chain((self.used..).map(Self::nth))
    }

    /// How many indexes may be in use once `count` more handles are taken.
    pub(super) fn used_after(&self, count: usize) -> usize {
        (self.used as usize).saturating_add(count.saturating_sub(self.due.len() + self.free.len()))
    }

    pub(super) fn recycle(&mut self, dead: Entity) {
        if dead.generation().get() < Entity::LAST_GENERATION {
            self.free.push(Entity::new(dead.index(), dead.generation().saturating_add(1)));
        }
    }

    pub(super) fn is_reserved(&self, handle: Entity) -> bool {
        self.reserved.contains(&handle)
    }

    /// Makes a reserved handle the next to be taken. Returns false for any other.
    pub(super) fn unreserve(&mut self, handle: Entity) -> bool {
        self.reserved.remove(&handle).then(|| self.due.push(handle)).is_some()
    }

    /// Frees the handles that were unreserved for a spawn that failed.
    pub(super) fn waste(&mut self) {
        std::mem::take(&mut self.due).into_iter().for_each(|handle| self.recycle(handle));
    }
}

/// Where a world leaves its [`Handles`] while systems run, so that their commands can reserve some.
///
/// Commands can outlive their system, and a system can have the whole world beside them. So this is shared and locked,
/// and commands never point into the world.
#[derive(Default)]
pub(crate) struct HandlePool(Mutex<PoolState>);

#[derive(Default)]
pub(super) struct PoolState {
    /// `None` while the world has them.
    pub(super) handles: Option<Handles>,
    /// Those that commands have taken, and the world has yet to learn of.
    pub(super) reserved: Vec<Entity>,
    /// Reserved ones whose commands were dropped, for the world to free.
    pub(super) abandoned: Vec<Entity>,
    /// How many running systems have both commands and `&mut World`. The handles then stay here, where both reach them.
    pub(super) pins: usize,
    pub(super) view: ViewHandles,
}

impl HandlePool {
    /// Commands take so many freed handles at a time, to spare the lock.
    const BLOCK: usize = 64;

    pub(super) fn lock(&self) -> MutexGuard<'_, PoolState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next handle, unless no system is running. It may fill the empty `block` with more, the next one last.
    pub(crate) fn reserve(&self, block: Option<&mut Vec<Entity>>) -> Option<Entity> {
        let PoolState { handles, reserved, pins, .. } = &mut *self.lock();
        let handles = handles.as_mut()?;
        assert!(handles.room() > 0, "the world has no room for more entities");
        let first =
            handles.pop_free().unwrap_or_else(|| Entity::new(handles.take_fresh(1).start, NonZeroU32::MIN));
        reserved.push(first);
        if let Some(block) = block.filter(|_| *pins == 0) {
            block.extend(std::iter::from_fn(|| handles.pop_free()).take(Self::BLOCK));
            reserved.extend_from_slice(block);
            block.reverse();
        }
        Some(first)
    }

    /// The handle for a `Transient` entity that a command will spawn.
    pub(crate) fn reserve_transient(&self) -> Entity {
        let view = &mut self.lock().view;
        let handle = view.take();
        view.reserved.insert(handle);
        handle
    }

    /// Takes back what is left of the last block, as if it had never been reserved.
    pub(crate) fn give_back(&self, block: &mut Vec<Entity>) {
        let PoolState { handles, reserved, .. } = &mut *self.lock();
        for handle in block.drain(..) {
            if let Some(handles) = handles
                && reserved.pop_if(|last| *last == handle).is_some()
            {
                handles.push(handle);
            }
        }
    }

    /// Gives up reserved handles. They count as despawned, since a system may have kept them.
    pub(crate) fn abandon(&self, handles: Vec<Entity>) {
        let pool = &mut *self.lock();
        for handle in handles {
            if !handle.is_transient() {
                pool.abandoned.push(handle);
            } else if pool.view.reserved.remove(&handle) {
                pool.view.recycle(handle);
            }
        }
    }

    /// Keeps the handles in the pool while a system runs that has both commands and `&mut World`.
    pub(crate) fn pin(self: &Arc<Self>) -> impl Drop + use<> {
        struct Pin(Arc<HandlePool>);

        impl Drop for Pin {
            fn drop(&mut self) {
                self.0.lock().pins -= 1;
            }
        }

        self.lock().pins += 1;
        Pin(Arc::clone(self))
    }
}

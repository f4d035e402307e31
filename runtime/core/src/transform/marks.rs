//! Which entities of trees have moved, or lie above one that has.

use kiln_ecs_base::entity::Entity;

#[derive(Clone, Copy)]
pub(super) enum Mark {
    AboveMoved = 1,
    Moved = 2,
}

/// A mark for each slot. Values up to `unmarked` are left from earlier runs, and count as no mark.
#[derive(Default)]
pub(super) struct Marks {
    slots: Vec<u32>,
    unmarked: u32,
}

impl Marks {
    /// Clears the marks, and makes room for `slots`. Returns whether that took new memory.
    pub(super) fn begin(&mut self, slots: usize) -> bool {
        if self.unmarked > u32::MAX / 2 {
            *self = Self::default();
        }
        self.unmarked += Mark::Moved as u32;
        let is_misfit = self.slots.len() < slots || self.slots.len() / 4 > slots;
        if is_misfit {
            // Old marks mean nothing, and zeroed pages cost nothing until they are used.
            self.slots = vec![0; slots + slots / 2];
        }
        is_misfit
    }

    #[inline(always)]
    pub(super) fn has(&self, entity: Entity, mark: Mark) -> bool {
        self.slots.get(entity.index() as usize).is_some_and(|&slot| slot >= self.unmarked + mark as u32)
    }

    /// Raises the entity's mark. Returns true if it had none.
    #[inline(always)]
    pub(super) fn raise(&mut self, entity: Entity, mark: Mark) -> bool {
        let Some(slot) = self.slots.get_mut(entity.index() as usize) else { return false };
        std::mem::replace(slot, (*slot).max(self.unmarked + mark as u32)) <= self.unmarked
    }
}

//! The slots' part of a [copy](super::copy) of a store.

use std::num::NonZeroU32;
use std::sync::Arc;

use super::copy::Chunks;
use super::slots::PAGE_SLOTS;
use super::{SlotState, Store, Version};

pub(super) struct SlotCopy {
    /// A page at a time.
    generations: Chunks<[NonZeroU32]>,
    free: Vec<u32>,
    /// It differs from the store's slots if there were dormant entities, which it counts as freed.
    pub(super) is_exact: bool,
}

impl SlotCopy {
    pub(super) fn to_state(&self) -> SlotState {
        let pages: Vec<_> = self.generations.iter().map(|page| &page[..]).collect();
        SlotState { generations: pages.concat(), free: self.free.clone() }
    }
}

impl Store {
    /// The base's page, if the slots still have the same.
    fn untouched_page<'b>(
        &self,
        base: &'b SlotCopy,
        since: Version,
        page: usize,
    ) -> Option<&'b Arc<[NonZeroU32]>> {
        let is_untouched = |old: &&Arc<[_]>| {
            old.len() == self.slots.page(page).len() && self.slots.last_freed_in(page) <= since
        };
        base.generations.get(page).filter(|_| base.is_exact).filter(is_untouched)
    }

    pub(super) fn copy_slots(&self, base: Option<(&SlotCopy, Version)>) -> SlotCopy {
        if self.dormant.count() > 0 {
            let SlotState { generations, free } = self.slot_state();
            return SlotCopy {
                generations: generations.chunks(PAGE_SLOTS).map(Arc::from).collect(),
                free,
                is_exact: false,
            };
        }
        let pages = (0..self.slots.len().div_ceil(PAGE_SLOTS)).map(|page| {
            let kept = base.and_then(|(base, since)| self.untouched_page(base, since, page));
            kept.cloned().unwrap_or_else(|| self.slots.page(page).collect())
        });
        SlotCopy { generations: pages.collect(), free: self.slots.free_list().to_vec(), is_exact: true }
    }

    /// Gives the slots the generations and the free list of `wanted`. The caller sees to their locations.
    pub(super) fn rewind_slots(&mut self, wanted: &SlotCopy, living: usize, base: &SlotCopy, since: Version) {
        let is_right = |page: usize| {
            self.untouched_page(base, since, page)
                .is_some_and(|old| Arc::ptr_eq(old, &wanted.generations[page]))
        };
        let pages: Vec<_> = (0..wanted.generations.len()).filter(|&page| !is_right(page)).collect();
        let len = wanted.generations.iter().map(|page| page.len()).sum();
        self.slots.rewind(
            len,
            living,
            &wanted.free,
            pages.into_iter().map(|page| (page, &wanted.generations[page][..])),
        );
    }
}

//! The cache of plans behind `World::query` and `World::read`. Finding an up-to-date plan takes no lock.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::cell::UnsafeCell;
use std::hash::BuildHasher;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::plan::Plan;
use crate::world::World;

const SHORTCUTS: usize = 256;

struct Entry {
    key: TypeId,
    /// The store's occupancy when the plan was last refreshed. A store's is never zero, so a new entry is stale.
    occupancy: AtomicU64,
    /// Written only under the cache's lock, and only while it is stale.
    plan: UnsafeCell<Plan>,
}

// SAFETY: a plan is `Sync`, and is read only while it is current, when nothing writes it.
unsafe impl Sync for Entry {}

struct PlanCache {
    /// A lock-free cache in front of `entries`, indexed by the hash of a key. Unused elements are null.
    shortcuts: [AtomicPtr<Entry>; SHORTCUTS],
    /// Entries are never removed, so the shortcuts stay valid.
    entries: Mutex<HashMap<TypeId, Arc<Entry>>>,
}

impl World {
    /// The up-to-date plan for `key`. `make` builds it on first use.
    #[inline]
    pub(in crate::query) fn cached_plan(&self, key: TypeId, make: impl FnOnce() -> Plan) -> &Plan {
        let cache = self.query_cache.get_or_init(PlanCache::boxed);
        let cache: &PlanCache = cache.downcast_ref().expect("only this file makes it");
        let shortcut = &cache.shortcuts[FixedState::default().hash_one(key) as usize % SHORTCUTS];
        let occupancy = self.store.raw().occupancy().to_bits();
        // SAFETY: a shortcut is null, or leads to an entry of this cache.
        let entry = unsafe { shortcut.load(Acquire).as_ref() }
            .filter(|entry| entry.key == key && entry.occupancy.load(Acquire) == occupancy);
        let entry = entry.unwrap_or_else(|| {
            let mut make = Some(make);
            let entry = cache.catch_up(self, key, &mut || make.take().expect("it is called once")());
            shortcut.store(ptr::from_ref(entry).cast_mut(), Release);
            entry
        });
        // SAFETY: the plan is current, and stays so until a structural change, which ends this borrow of it.
        unsafe { &*entry.plan.get() }
    }
}

impl PlanCache {
    fn boxed() -> Box<dyn std::any::Any + Send + Sync> {
        Box::new(Self {
            shortcuts: [const { AtomicPtr::new(ptr::null_mut()) }; SHORTCUTS],
            entries: Mutex::default(),
        })
    }

    #[cold]
    fn catch_up(&self, world: &World, key: TypeId, make: &mut dyn FnMut() -> Plan) -> &Entry {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || Arc::new(Entry { key, occupancy: AtomicU64::new(0), plan: UnsafeCell::new(make()) });
        let entry = entries.entry(key).or_insert_with(new);
        let occupancy = world.store.raw().occupancy().to_bits();
        if entry.occupancy.load(Acquire) != occupancy {
            // SAFETY: the lock is held, and nobody reads a plan that is not current.
            unsafe { &mut *entry.plan.get() }.refresh(world.shared());
            entry.occupancy.store(occupancy, Release);
        }
        // SAFETY: an entry lives as long as its cache.
        unsafe { &*Arc::as_ptr(entry) }
    }
}

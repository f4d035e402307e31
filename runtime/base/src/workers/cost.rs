//! Remembering what each loop costs, so that small work stays on the calling thread.
//!
//! This decides only where parts run, never what they are, so it cannot change a result.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Workers;
use crate::clock::Instant;

/// The least work that is worth sharing: about twice the cost of waking a thread and handing it a part.
pub const WORTH_SHARING: Duration = Duration::from_micros(25);

/// Tells one loop in the program from another.
#[derive(Clone, Copy)]
pub struct LoopKey(u64);

impl LoopKey {
    /// The key of a loop, made from the calling location and the type of the loop's body.
    #[inline]
    #[track_caller]
    pub fn here<Body>() -> Self {
        let place = std::ptr::from_ref(std::panic::Location::caller()).addr();
        let body = std::any::type_name::<Body>().as_ptr().addr();
        Self(foldhash::fast::FixedState::default().hash_one((place, body)))
    }

    /// The loop's entry in a hash table: half of the key, and the nanoseconds per unit of work. Loops that collide only
    /// overwrite each other's timing.
    fn entry(self) -> &'static AtomicU64 {
        static COSTS: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];
        &COSTS[self.0 as usize % COSTS.len()]
    }

    fn nanos_per_unit(self) -> Option<f32> {
        let entry = self.entry().load(Relaxed);
        (entry >> 32 == self.0 >> 32).then(|| f32::from_bits(entry as u32))
    }

    fn record(self, time: Duration, units: f32) {
        let nanos = time.as_secs_f32() * 1e9 / units;
        self.entry().store(self.0 >> 32 << 32 | u64::from(nanos.to_bits()), Relaxed);
    }
}

thread_local!(static LOOPS_SHARED: Cell<u64> = const { Cell::new(0) });

/// How many loops this thread has shared with others.
pub fn loops_shared_here() -> u64 {
    LOOPS_SHARED.get()
}

pub(super) fn count_shared_loop() {
    LOOPS_SHARED.set(LOOPS_SHARED.get() + 1);
}

impl Workers {
    /// Whether `size` units of loop `key` may be worth waking a thread for.
    #[inline]
    #[doc(hidden)]
    pub fn is_worthwhile(&self, key: LoopKey, size: usize) -> bool {
        self.threads() > 1
            && key.nanos_per_unit().is_none_or(|nanos| nanos * size as f32 >= WORTH_SHARING.as_nanos() as f32)
    }

    /// Calls `part` with each number below `count`, in parallel if that pays. A `size` of zero is too small to time.
    pub(super) fn run_if_worthwhile(
        &self,
        key: LoopKey,
        size: usize,
        count: usize,
        part: &(dyn Fn(usize) + Sync),
    ) {
        if size == 0 || self.threads() == 1 {
            (0..count).for_each(part);
        } else if count == 1 || !self.is_worthwhile(key, size) {
            let start = Instant::now();
            (0..count).for_each(part);
            key.record(start.elapsed(), size as f32);
        } else if let Some((parts @ 1.., time)) = self.run(count, part) {
            key.record(time, size as f32 * parts as f32 / count as f32);
        }
    }
}

//! The threads that parallel work runs on.
#![allow(unsafe_code)]

mod cost;
mod job;
mod turns;

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, OnceLock};

pub use cost::{LoopKey, WORTH_SHARING, loops_shared_here};
pub use job::Invitations;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
pub use turns::{Turn, Turns, wait_for_turn};

/// A pool of threads, in which the calling thread takes part. Clones share the threads.
///
/// Work is split into numbered parts that do not depend on the number of threads, so results do not either.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// let squares = kiln_ecs::Workers::new(2).map(4, |number| number * number);
/// assert_eq!(squares, [0, 1, 4, 9]);
/// ```
#[derive(Clone)]
pub struct Workers(Arc<Pool>);

struct Pool {
    threads: usize,
    /// Started on first use. `None` on platforms without threads.
    helpers: OnceLock<Option<ThreadPool>>,
    /// For work that outlasts a frame, and so must not hold up a helper. Likewise started on first use.
    background: OnceLock<Option<ThreadPool>>,
}

impl Workers {
    /// A pool of `threads` threads in all, the caller included. Zero means one for each core.
    pub fn new(threads: usize) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self(Arc::new(Pool {
            threads: if threads == 0 { cores() } else { threads },
            helpers: OnceLock::new(),
            background: OnceLock::new(),
        }))
    }

    /// How many threads work at once, the caller included.
    #[inline]
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let start = || {
            let builder = ThreadPoolBuilder::new().thread_name(|index| format!("kiln worker {}", index + 1));
            (self.threads() > 1).then(|| builder.num_threads(self.threads() - 1).build().ok()).flatten()
        };
        self.0.helpers.get_or_init(start).as_ref()
    }

    /// Calls `work` with each item and its index, on whichever threads are free, and returns when all are done.
    ///
    /// It works best with a few dozen items that each take microseconds or more. A panic is passed on to the caller.
    pub fn for_each<T: Send>(&self, items: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
        // SAFETY: `run` gives each number at most once.
        unsafe { job::for_each_item(items, &work, |count, part| self.run(count, part)) };
    }

    /// Calls `work` with each number below `count` in parallel, and gives the results in order.
    pub fn map<T: Send>(&self, count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let mut results: Vec<_> = (0..count).map(|_| None).collect();
        self.for_each(&mut results, |index, result| *result = Some(work(index)));
        results.into_iter().flatten().collect()
    }

    /// As [`Workers::for_each`], but stays on this thread if earlier timings of the loop `key` show that `size` units
    /// of work are not worth waking a thread for.
    #[inline]
    #[doc(hidden)]
    pub fn for_each_if_worthwhile<T: Send>(
        &self,
        key: LoopKey,
        size: usize,
        items: &mut [T],
        work: &(dyn Fn(usize, &mut T) + Sync),
    ) {
        // SAFETY: `run_if_worthwhile` counts through the numbers itself, or calls `run`.
        unsafe {
            job::for_each_item(items, work, |count, part| self.run_if_worthwhile(key, size, count, part))
        };
    }

    /// Drops a value on another thread, if there is one. The value's `Drop` must not panic.
    #[doc(hidden)]
    pub fn discard(&self, garbage: impl Send + 'static) {
        if let Some(helpers) = self.helpers() {
            helpers.spawn(move || drop(garbage));
        }
    }

    /// Runs `work` on another thread, if the platform has threads, and otherwise not at all. A panic only ends the work.
    #[doc(hidden)]
    pub fn in_background(&self, work: impl FnOnce() + Send + 'static) {
        let start = || {
            let builder = ThreadPoolBuilder::new().thread_name(|index| format!("kiln job {}", index + 1));
            builder.num_threads((self.threads() / 2).max(1)).panic_handler(drop).build().ok()
        };
        if let Some(background) = self.0.background.get_or_init(start) {
            background.spawn(work);
        }
    }

    /// Runs `lead` on this thread, and `help` on another thread for each invitation that either closure sends.
    #[doc(hidden)]
    pub fn run_with_helpers(&self, lead: &dyn Fn(Invitations<'_>), help: &(dyn Fn(Invitations<'_>) + Sync)) {
        job::run_with_helpers(self.helpers(), lead, help);
    }

    /// Calls `part` once with each number below `count`.
    fn run(&self, count: usize, part: &(dyn Fn(usize) + Sync)) -> job::CallerShare {
        let helpers = (count > 1).then(|| self.helpers()).flatten();
        if helpers.is_some() {
            cost::count_shared_loop();
        }
        job::run(helpers, count, part)
    }
}

impl Default for Workers {
    /// The pool that all worlds share unless they are given another, with a thread for each core.
    fn default() -> Self {
        static COMMON: LazyLock<Workers> = LazyLock::new(|| Workers::new(0));
        COMMON.clone()
    }
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workers").field("threads", &self.threads()).finish()
    }
}

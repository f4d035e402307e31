//! Running borrowed closures on other threads.
//!
//! The caller starts on the parts at once and helpers join in as they wake. A helper that wakes too late finds
//! the job closed, so the caller never waits for a thread that has not begun.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use rayon_core::ThreadPool;

use crate::clock::Instant;

type Part<'a> = dyn Fn(usize) + Sync + 'a;

/// How many parts of a shared job the calling thread did, and how long they took. `None` if the job was not shared.
pub(super) type CallerShare = Option<(usize, Duration)>;

const CLOSED: usize = 1 << (usize::BITS - 1);

struct Job {
    /// Valid only for a helper that is counted in `gate`, and for the caller.
    part: *const Part<'static>,
    count: usize,
    /// Parts taken from the front in the low half, and from the back in the high half. The caller works from
    /// the front, so that from one frame to the next each core meets the data that its cache holds.
    taken: AtomicU64,
    /// How many helpers are inside, and `CLOSED` once no more may enter.
    gate: AtomicUsize,
    caller: Thread,
    panics: Mutex<Vec<Box<dyn Any + Send>>>,
}

// SAFETY: `part` is a shared borrow of something `Sync`, and the gate keeps its uses within the borrow.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

#[derive(Clone, Copy)]
enum End {
    Front,
    Back,
}

impl Job {
    /// # Safety
    /// The job is closed, and its gate empty, before `part` goes.
    unsafe fn new(part: &Part<'_>, count: usize) -> Arc<Self> {
        Arc::new(Self {
            // SAFETY: only the lifetime changes, and the caller sees to that.
            part: unsafe { std::mem::transmute::<*const Part<'_>, *const Part<'static>>(part) },
            count,
            taken: 0.into(),
            gate: AtomicUsize::new(0),
            caller: thread::current(),
            panics: Mutex::default(),
        })
    }

    fn take(&self, end: End) -> Option<usize> {
        let before = self.taken.fetch_add(if let End::Front = end { 1 } else { 1 << 32 }, Ordering::Relaxed);
        let front = before as u32 as usize;
        let back = (before >> 32) as usize;
        (front + back < self.count).then(|| if let End::Front = end { front } else { self.count - 1 - back })
    }

    /// Runs parts until none is left, and returns how many it ran.
    ///
    /// # Safety
    /// The caller is inside the gate, or is the job's own caller and has not returned.
    unsafe fn work(&self, end: End) -> usize {
        // SAFETY: `run` does not return while anyone is inside the gate.
        let part = unsafe { &*self.part };
        let parts = || std::iter::from_fn(|| self.take(end)).map(part).count();
        self.catching(parts).unwrap_or(0)
    }

    /// Stores any panic for the caller. A helper must not drop the payload, since that could panic again.
    fn catching<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let keep = |payload| self.panics.lock().unwrap_or_else(PoisonError::into_inner).push(payload);
        panic::catch_unwind(AssertUnwindSafe(work)).map_err(keep).ok()
    }

    fn resume_panic(&self) {
        let payloads = std::mem::take(&mut *self.panics.lock().unwrap_or_else(PoisonError::into_inner));
        let first = payloads.into_iter().next();
        if let Some(payload) = first {
            panic::resume_unwind(payload);
        }
    }

    /// Runs `work`, which must not panic, unless the job is closed.
    fn inside_gate(&self, work: impl FnOnce()) {
        let enter = |gate| (gate & CLOSED == 0).then_some(gate + 1);
        if self.gate.fetch_update(Ordering::Acquire, Ordering::Relaxed, enter).is_ok() {
            work();
            if self.gate.fetch_sub(1, Ordering::Release) == CLOSED + 1 {
                self.caller.unpark();
            }
        }
    }

    fn help(&self) {
        // SAFETY: this thread is inside the gate.
        self.inside_gate(|| _ = unsafe { self.work(End::Back) });
    }

    fn help_once(&self) {
        // SAFETY: this thread is inside the gate.
        self.inside_gate(|| _ = self.catching(|| unsafe { (*self.part)(0) }));
    }
}

/// Closes the gate and waits for it to empty, however the caller leaves.
struct Closer<'a>(&'a Job);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        /// Helpers are usually within one short part of the end, and parking costs more than that.
        const SPINS: u32 = 4000;

        self.0.gate.fetch_or(CLOSED, Ordering::Relaxed);
        let mut spins = 0;
        while self.0.gate.load(Ordering::Acquire) != CLOSED {
            if spins < SPINS {
                spins += 1;
                std::hint::spin_loop();
            } else {
                thread::park();
            }
        }
    }
}

/// Calls `part` at most once with each number below `count`, and with all of them unless it panics.
pub(super) fn run(helpers: Option<&ThreadPool>, count: usize, part: &Part<'_>) -> CallerShare {
    let Some(helpers) = helpers.filter(|_| count < 1 << 30) else {
        (0..count).for_each(part);
        return None;
    };
    // The caller works from the front, so no part waits for one that nobody will run.
    let turns = super::Turns::of_loop(count);
    let part = &|place| turns.run(place, &mut || part(place));
    // SAFETY: `Closer` ends every use before this function returns.
    let job = unsafe { Job::new(part, count) };
    let closer = Closer(&job);
    for _ in 0..helpers.current_num_threads().min(count - 1) {
        let job = Arc::clone(&job);
        helpers.spawn(move || job.help());
    }
    let start = Instant::now();
    // SAFETY: this is the job's caller.
    let share = (unsafe { job.work(End::Front) }, start.elapsed());
    drop(closer);
    job.resume_panic();
    Some(share)
}

/// Recruits helper threads for a job that `Workers::run_with_helpers` runs.
#[derive(Clone, Copy)]
pub struct Invitations<'a>(&'a OnceLock<(Weak<Job>, &'a ThreadPool)>);

impl Invitations<'_> {
    /// Asks one more thread to run the helpers' closure, if a thread is free before the job ends.
    pub fn send(self) {
        if let Some((job, helpers)) = self.0.get()
            && let Some(job) = job.upgrade()
        {
            helpers.spawn(move || job.help_once());
        }
    }
}

/// Runs `lead` on this thread, and `help` on another thread for each invitation. Returns when all have finished.
pub(super) fn run_with_helpers(
    helpers: Option<&ThreadPool>,
    lead: &dyn Fn(Invitations<'_>),
    help: &(dyn Fn(Invitations<'_>) + Sync),
) {
    let invited = OnceLock::new();
    let part = |_| help(Invitations(&invited));
    // SAFETY: `Closer` ends every use before `part` goes.
    let job = unsafe { Job::new(&part, 0) };
    let closer = Closer(&job);
    if let Some(helpers) = helpers {
        invited.get_or_init(|| (Arc::downgrade(&job), helpers));
    }
    lead(Invitations(&invited));
    drop(closer);
    job.resume_panic();
}

/// Calls `work` with each item, on the threads that `run` chooses.
///
/// # Safety
/// `run` calls its second argument only with numbers below its first, and at most once with each.
#[inline]
pub(super) unsafe fn for_each_item<T: Send, R>(
    items: &mut [T],
    work: &(dyn Fn(usize, &mut T) + Sync),
    run: impl FnOnce(usize, &Part<'_>) -> R,
) {
    struct Items<T>(*mut T);
    // SAFETY: each item is reached by one thread, so it is sent rather than shared.
    unsafe impl<T: Send> Sync for Items<T> {}

    let count = items.len();
    let items = &Items(items.as_mut_ptr());
    // SAFETY: each index below `count` comes at most once, and the slice is exclusively borrowed until the end.
    run(count, &move |index| work(index, unsafe { &mut *{ items }.0.add(index) }));
}

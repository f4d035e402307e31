//! Letting work that runs in parallel do one thing in the order that a single thread would.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

/// Pieces of work in a fixed order, which may run at once. A piece must not begin unless each earlier one has begun, or
/// is sure to be run by a thread that does not wait for this piece.
pub struct Turns {
    is_done: Box<[AtomicBool]>,
    /// After a panic some pieces may never run.
    has_panicked: AtomicBool,
    /// The piece of outer work that these are part of.
    outer: Option<Turn>,
}

#[derive(Clone)]
struct Turn {
    turns: Arc<Turns>,
    place: usize,
}

thread_local! {
    /// The piece that this thread is running, unless its turn has come.
    static WAITING: RefCell<Option<Turn>> = const { RefCell::new(None) };
}

impl Turns {
    /// For `count` pieces of what this thread is running.
    pub fn new(count: usize) -> Arc<Self> {
        let is_done = (0..count).map(|_| AtomicBool::new(false)).collect();
        Arc::new(Self {
            is_done,
            has_panicked: AtomicBool::new(false),
            outer: WAITING.with_borrow(Clone::clone),
        })
    }

    /// Says that nothing has to wait for the piece at `place`.
    pub fn skip(&self, place: usize) {
        self.is_done[place].store(true, Ordering::Release);
    }

    /// Runs the piece at `place`.
    pub fn run(self: &Arc<Self>, place: usize, work: &mut dyn FnMut()) {
        struct Running<'t> {
            turns: &'t Turns,
            place: usize,
            outer: Option<Turn>,
        }

        impl Drop for Running<'_> {
            fn drop(&mut self) {
                WAITING.set(self.outer.take());
                if thread::panicking() {
                    self.turns.has_panicked.store(true, Ordering::Release);
                }
                self.turns.skip(self.place);
            }
        }

        let outer = WAITING.replace(Some(Turn { turns: Arc::clone(self), place }));
        let _running = Running { turns: self, place, outer };
        work();
    }
}

/// Returns once all the work has ended that would come before this thread's if there were no others.
#[inline]
pub fn wait_for_turn() {
    if let Ok(Some(turn)) = WAITING.try_with(RefCell::take) {
        wait_for(&turn);
    }
}

#[cold]
fn wait_for(turn: &Turn) {
    /// Most waits are short, and sleeping would make them long.
    const YIELDS: u32 = 200;

    for Turn { turns, place } in std::iter::successors(Some(turn), |turn| turn.turns.outer.as_ref()) {
        let mut tries = 0;
        for is_done in &turns.is_done[..*place] {
            while !is_done.load(Ordering::Acquire) && !turns.has_panicked.load(Ordering::Acquire) {
                if tries < YIELDS {
                    tries += 1;
                    thread::yield_now();
                } else {
                    thread::sleep(Duration::from_micros(50));
                }
            }
        }
    }
}

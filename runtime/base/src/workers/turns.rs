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
    /// Whether the pieces are the parts of a loop, and not systems.
    is_loop: bool,
}

/// The place of one piece among its [`Turns`].
#[derive(Clone)]
pub struct Turn {
    turns: Arc<Turns>,
    place: usize,
}

thread_local! {
    /// The piece that this thread is running, unless its turn has come.
    static WAITING: RefCell<Option<Turn>> = const { RefCell::new(None) };
}

impl Turns {
    /// For `count` systems. They take handles from their own world, so they wait for no outer work.
    pub fn new(count: usize) -> Arc<Self> {
        Self::within(None, false, count)
    }

    /// For `count` parts of a loop in what this thread is running.
    pub(super) fn of_loop(count: usize) -> Arc<Self> {
        Self::within(WAITING.with_borrow(Clone::clone), true, count)
    }

    fn within(outer: Option<Turn>, is_loop: bool, count: usize) -> Arc<Self> {
        let is_done = (0..count).map(|_| AtomicBool::new(false)).collect();
        Arc::new(Self { is_done, has_panicked: AtomicBool::new(false), outer, is_loop })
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
        turn.wait();
    }
}

impl Turn {
    /// That of the system which this thread is running beside others, if it is.
    #[inline]
    pub fn of_system() -> Option<Self> {
        WAITING.try_with(|turn| turn.borrow().clone()).ok()?.filter(|turn| !turn.turns.is_loop)
    }

    /// Returns once all the work has ended that comes before this piece.
    #[cold]
    pub fn wait(&self) {
        /// Most waits are short, and sleeping would make them long.
        const YIELDS: u32 = 200;

        for Turn { turns, place } in std::iter::successors(Some(self), |turn| turn.turns.outer.as_ref()) {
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
}

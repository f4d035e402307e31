//! How long a system takes, which decides where it runs and never what it does.

use std::time::Duration;

use kiln_ecs_base::clock::Instant;
use kiln_ecs_base::workers::{WORTH_SHARING, loops_shared_here};

/// Reading the clock would be a large share of a quicker system's run, so those are timed only now and then.
const ALWAYS_TIMED: Duration = Duration::from_micros(5);
const RUNS_BETWEEN_TIMINGS: u8 = 127;

#[derive(Clone, Copy, Default)]
pub(super) struct Stopwatch {
    /// Of the latest timed run.
    pub(super) time: Duration,
    untimed_runs_left: u8,
    /// Whether that run kept the threads busy by itself.
    ran_parallel_loops: bool,
}

impl Stopwatch {
    /// Whether the next run should be timed.
    #[inline(always)]
    pub(super) fn is_due(&self) -> bool {
        self.untimed_runs_left == 0
    }

    #[inline(always)]
    pub(super) fn count_untimed_run(&mut self) {
        self.untimed_runs_left -= 1;
    }

    #[inline(never)]
    pub(super) fn timing(run: impl FnOnce()) -> Self {
        let shared_before = loops_shared_here();
        let start = Instant::now();
        run();
        let time = start.elapsed();
        Self {
            time,
            untimed_runs_left: if time < ALWAYS_TIMED { RUNS_BETWEEN_TIMINGS } else { 0 },
            ran_parallel_loops: loops_shared_here() != shared_before,
        }
    }

    /// Whether another thread could usefully take the system.
    pub(super) fn is_heavy(&self) -> bool {
        self.time >= WORTH_SHARING && !self.ran_parallel_loops
    }
}

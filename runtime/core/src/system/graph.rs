//! Running the systems of a stage on several threads, each as soon as those that it must follow have ended.
//!
//! The calling thread runs the light systems, and heavy ones when it has nothing else. Other threads are invited for
//! heavy ones only, the longest first. They go on with whatever is ready, since the calling thread may be busy for long,
//! and go back to the pool rather than wait, so that parallel loops can have them.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kiln_ecs_base::workers::{Invitations, Workers};

use super::node::Node;

/// Which systems must follow which. Numbers are places in the stage.
pub(super) struct Graph {
    followers: Vec<Vec<usize>>,
    /// For a system that takes commands, the next such one. That may wait for it, and so must not start before it.
    next_to_take_commands: Vec<Option<usize>>,
    /// How many each must follow, or see started.
    leader_counts: Vec<usize>,
    /// Kept from frame to frame for its memory.
    progress: Mutex<Progress>,
    has_progressed: Condvar,
}

#[derive(Default)]
struct Progress {
    /// The last time of each system, if another thread could usefully take it.
    weights: Vec<Option<Duration>>,
    leaders_left: Vec<usize>,
    ready_light: Vec<usize>,
    /// The longest last.
    ready_heavy: Vec<usize>,
    /// The invitations that no thread has answered yet.
    invited: usize,
    unfinished: usize,
    has_panicked: bool,
}

impl Progress {
    fn make_ready(&mut self, system: usize) {
        if self.weights[system].is_none() {
            return self.ready_light.push(system);
        }
        let place = self.ready_heavy.partition_point(|&other| self.weights[other] < self.weights[system]);
        self.ready_heavy.insert(place, system);
    }

    /// Notes that `system` has one leader fewer to wait for.
    fn release(&mut self, system: usize) {
        self.leaders_left[system] -= 1;
        if self.leaders_left[system] == 0 {
            self.make_ready(system);
        }
    }

    /// Light ones come first, since heavy ones may be waiting for them.
    fn take_ready(&mut self) -> Option<usize> {
        self.ready_light.pop().or_else(|| self.ready_heavy.pop())
    }

    fn invite_for_the_rest(&mut self, invitations: Invitations<'_>) {
        while self.invited < self.ready_heavy.len() {
            self.invited += 1;
            invitations.send();
        }
    }
}

impl Graph {
    /// `first` is the position of the first of `nodes` in the schedule.
    pub(super) fn new(nodes: &[Node], first: usize) -> Self {
        let mut followers = vec![Vec::new(); nodes.len()];
        let mut leader_counts = vec![0; nodes.len()];
        for (late, node) in nodes.iter().enumerate() {
            for (early, earlier) in nodes[..late].iter().enumerate() {
                if earlier.place.band != node.place.band
                    || earlier.place.followers.contains(&(first + late))
                    || earlier.conflicts_with(node).next().is_some()
                {
                    followers[early].push(late);
                    leader_counts[late] += 1;
                }
            }
        }
        let mut next_to_take_commands = vec![None; nodes.len()];
        let takers: Vec<_> = (0..nodes.len()).filter(|&at| nodes[at].takes_commands).collect();
        for &[early, late] in takers.array_windows() {
            next_to_take_commands[early] = Some(late);
            leader_counts[late] += 1;
        }
        Self {
            followers,
            next_to_take_commands,
            leader_counts,
            progress: Mutex::default(),
            has_progressed: Condvar::new(),
        }
    }

    /// Gets ready for a run of the nodes that it was made from.
    pub(super) fn begin(&mut self, nodes: &[Node]) {
        let progress = self.progress.get_mut().unwrap_or_else(PoisonError::into_inner);
        progress.weights.clear();
        progress.weights.extend(nodes.iter().map(|node| node.is_heavy().then_some(node.stopwatch.time)));
        progress.leaders_left.clone_from(&self.leader_counts);
        progress.ready_light.clear();
        progress.ready_heavy.clear();
        progress.invited = 0;
        progress.unfinished = nodes.len();
        progress.has_panicked = false;
        (0..nodes.len())
            .rev()
            .filter(|&at| self.leader_counts[at] == 0)
            .for_each(|at| progress.make_ready(at));
    }

    /// Calls `run` at most once with each system since [`Graph::begin`], after it has returned for all that the system
    /// must follow. Unless one panics, it is called with all.
    pub(super) fn run(&self, workers: &Workers, run: &(dyn Fn(usize) + Sync)) {
        workers.run_with_helpers(&|invitations| self.lead(invitations, run), &|invitations| {
            self.help(invitations, run)
        });
    }

    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lead(&self, invitations: Invitations<'_>, run: &dyn Fn(usize)) {
        let mut progress = self.lock();
        while progress.unfinished > 0 && !progress.has_panicked {
            progress = match progress.take_ready() {
                Some(system) => self.take_turn(system, progress, invitations, run),
                None => self.has_progressed.wait(progress).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }

    fn help(&self, invitations: Invitations<'_>, run: &dyn Fn(usize)) {
        let mut progress = self.lock();
        progress.invited = progress.invited.saturating_sub(1);
        let mut next = progress.ready_heavy.pop();
        while let Some(system) = next.filter(|_| !progress.has_panicked) {
            progress = self.take_turn(system, progress, invitations, run);
            next = progress.take_ready();
            self.has_progressed.notify_one();
        }
    }

    /// Runs a system without the lock, and makes its followers ready.
    fn take_turn<'g>(
        &'g self,
        system: usize,
        mut progress: MutexGuard<'g, Progress>,
        invitations: Invitations<'_>,
        run: &dyn Fn(usize),
    ) -> MutexGuard<'g, Progress> {
        /// Keeps the other threads from waiting for a system that has panicked.
        struct Alarm<'g>(&'g Graph);

        impl Drop for Alarm<'_> {
            fn drop(&mut self) {
                self.0.lock().has_panicked = true;
                self.0.has_progressed.notify_one();
            }
        }

        if let Some(next) = self.next_to_take_commands[system] {
            progress.release(next);
            self.has_progressed.notify_one();
        }
        progress.invite_for_the_rest(invitations);
        drop(progress);
        let alarm = Alarm(self);
        run(system);
        std::mem::forget(alarm);

        let mut progress = self.lock();
        progress.unfinished -= 1;
        self.followers[system].iter().rev().for_each(|&follower| progress.release(follower));
        progress
    }
}

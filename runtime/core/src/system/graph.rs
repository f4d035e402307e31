//! Running the systems of a stage on several threads, each as soon as its predecessors have ended.
//!
//! The calling thread runs the light systems, and takes a heavy system when no light one is ready. Workers are invited
//! only for heavy systems, longest first. A worker then goes on with whatever is ready, since the calling thread may be
//! busy for long. A worker never waits: it returns to the pool, where parallel loops can use it.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kiln_ecs_base::workers::{Invitations, Workers};

use super::node::Node;

/// The dependencies among a stage's systems. Numbers are indexes within the stage.
pub(super) struct Graph {
    followers: Vec<Vec<usize>>,
    /// For a system that takes commands, the next system that does. The later may wait for the earlier's handles, so it
    /// must not start first.
    next_to_take_commands: Vec<Option<usize>>,
    /// For each system, how many others must end, or start, before it can start.
    predecessor_counts: Vec<usize>,
    /// Kept from frame to frame for its memory.
    progress: Mutex<Progress>,
    has_progressed: Condvar,
}

#[derive(Default)]
struct Progress {
    /// The last run time of each heavy system; `None` for a light system.
    weights: Vec<Option<Duration>>,
    predecessors_left: Vec<usize>,
    ready_light: Vec<usize>,
    /// Sorted by run time, longest last.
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

    /// Notes that `system` has one predecessor fewer to wait for.
    fn release(&mut self, system: usize) {
        self.predecessors_left[system] -= 1;
        if self.predecessors_left[system] == 0 {
            self.make_ready(system);
        }
    }

    /// Light systems come first, since heavy systems may be waiting for them.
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
        let mut predecessor_counts = vec![0; nodes.len()];
        for (late, node) in nodes.iter().enumerate() {
            for (early, earlier) in nodes[..late].iter().enumerate() {
                if earlier.place.band != node.place.band
                    || earlier.place.followers.contains(&(first + late))
                    || earlier.conflicts_with(node).next().is_some()
                {
                    followers[early].push(late);
                    predecessor_counts[late] += 1;
                }
            }
        }
        let mut next_to_take_commands = vec![None; nodes.len()];
        let command_systems: Vec<_> = (0..nodes.len()).filter(|&at| nodes[at].takes_commands).collect();
        for &[early, late] in command_systems.array_windows() {
            next_to_take_commands[early] = Some(late);
            predecessor_counts[late] += 1;
        }
        Self {
            followers,
            next_to_take_commands,
            predecessor_counts,
            progress: Mutex::default(),
            has_progressed: Condvar::new(),
        }
    }

    /// Resets the progress for a new run. `nodes` are those that the graph was made from.
    pub(super) fn begin(&mut self, nodes: &[Node]) {
        let progress = self.progress.get_mut().unwrap_or_else(PoisonError::into_inner);
        progress.weights.clear();
        progress.weights.extend(nodes.iter().map(|node| node.is_heavy().then_some(node.stopwatch.time)));
        progress.predecessors_left.clone_from(&self.predecessor_counts);
        progress.ready_light.clear();
        progress.ready_heavy.clear();
        progress.invited = 0;
        progress.unfinished = nodes.len();
        progress.has_panicked = false;
        (0..nodes.len())
            .rev()
            .filter(|&at| self.predecessor_counts[at] == 0)
            .for_each(|at| progress.make_ready(at));
    }

    /// Calls `run` once with each system, after `run` has returned for all the system's predecessors. After a panic no
    /// further system starts. Call [`Graph::begin`] first.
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
        struct PanicGuard<'g>(&'g Graph);

        impl Drop for PanicGuard<'_> {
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
        let guard = PanicGuard(self);
        run(system);
        std::mem::forget(guard);

        let mut progress = self.lock();
        progress.unfinished -= 1;
        self.followers[system].iter().rev().for_each(|&follower| progress.release(follower));
        progress
    }
}

//! A node's turn: starting or stopping it, running its body, and playing its commands.
#![allow(unsafe_code)]

use kiln_ecs_base::diagnostic::Result;

use super::declaration::Hook;
use super::function::Failure;
use super::lent::{Lent, lend_alone};
use super::node::Node;
use super::stopwatch::Stopwatch;
use crate::commands::Playback;
use crate::storage::{HandlePool, Version};
use crate::world::World;

impl Node {
    /// Starts or stops it, as its switch and requirements say. Runs the body, if it has one and is running.
    /// Says whether it was timed.
    ///
    /// # Safety
    /// Whatever else uses `lent` meanwhile does not conflict with this node, and is nothing if it `runs_alone`.
    #[inline(always)]
    pub(super) unsafe fn update(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) -> bool {
        let goes_on = self.is_plain & self.is_enabled & self.is_due & self.is_running;
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if !goes_on || self.stopwatch.is_due() {
                return self.update_fully(lent, now, outcome);
            }
            if self.conditions.is_empty() || self.conditions_hold(lent, now, outcome) {
                self.stopwatch.count_untimed_run();
                self.run_body(lent, now, outcome);
            } else {
                self.fall_idle(lent, now, outcome);
            }
        }
        false
    }

    /// # Safety
    /// As for [`Node::update`].
    #[cold]
    unsafe fn fall_idle(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        self.is_running = false;
        self.is_due = false;
        // SAFETY: the caller's promise is passed on.
        unsafe { self.run_hook(Hook::Stop, lent, now, outcome) };
    }

    /// # Safety
    /// As for [`Node::update`].
    #[inline(never)]
    unsafe fn update_fully(&mut self, lent: Lent<'_>, mut now: Version, outcome: &mut Result<()>) -> bool {
        // SAFETY: only a node that runs alone takes `&mut World`, and this one has not begun.
        let should_run =
            self.is_enabled && self.gates.iter_mut().all(|gate| gate.is_open(unsafe { lent.shared() }));
        // SAFETY: the caller's promise is passed on.
        let should_run = should_run && unsafe { self.conditions_hold(lent, now, outcome) };
        if !self.conditions.is_empty() {
            // SAFETY: the conditions have returned.
            now = unsafe { self.present(lent, now) };
        }
        if should_run != self.is_running {
            self.is_running = should_run;
            // SAFETY: the caller's promise is passed on.
            unsafe { self.run_hook(if should_run { Hook::Start } else { Hook::Stop }, lent, now, outcome) };
            // SAFETY: the hook has returned.
            now = unsafe { self.present(lent, now) };
        }
        // SAFETY: the caller's promise is passed on.
        self.is_due = should_run
            && (self.interval.is_none() || unsafe { self.interval_has_passed(lent, now, outcome) });
        if !self.is_due {
            return false;
        }
        if self.stopwatch.is_due() {
            // SAFETY: the caller's promise is passed on.
            self.stopwatch = Stopwatch::timing(|| unsafe { self.run_body(lent, now, outcome) });
            return true;
        }
        self.stopwatch.count_untimed_run();
        // SAFETY: the caller's promise is passed on.
        unsafe { self.run_body(lent, now, outcome) };
        false
    }

    /// A condition that returns an error counts as false.
    ///
    /// # Safety
    /// As for [`Node::update`].
    #[inline(always)]
    unsafe fn conditions_hold(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) -> bool {
        let context = lent.context(&raw mut self.own, self.last_run, now);
        for (condition, wanted) in &mut self.conditions {
            // SAFETY: it was prepared with `own`, its uses are among the node's, and they were checked.
            match unsafe { condition.run(context) } {
                Ok(answer) if answer == *wanted => {}
                Ok(_) => return false,
                Err(failure) => {
                    self.blame(failure, outcome);
                    return false;
                }
            }
        }
        true
    }

    /// The version for what it writes next. One that has the whole world can move the clock, by a snapshot for one.
    ///
    /// # Safety
    /// No `&mut World` is in use.
    #[inline(always)]
    unsafe fn present(&self, lent: Lent<'_>, now: Version) -> Version {
        // SAFETY: the caller's promise is passed on.
        if self.runs_alone { unsafe { lent.shared() }.store().now() } else { now }
    }

    /// # Safety
    /// As for [`Node::update`].
    #[inline(never)]
    unsafe fn interval_has_passed(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) -> bool {
        let Some(interval) = &mut self.interval else { return true };
        // SAFETY: it was prepared with `own`, its uses are among the node's, and they were checked.
        let answer = unsafe { interval.run(lent.context(&raw mut self.own, self.last_run, now)) };
        answer.map_err(|failure| self.blame(failure, outcome)).unwrap_or(false)
    }

    /// # Safety
    /// As for [`Node::update`].
    #[inline(always)]
    unsafe fn run_body(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        let Some(body) = &mut self.body else { return self.last_run = now };
        #[cfg(feature = "tracing")]
        let _span = tracing::info_span!("system", name = self.name).entered();
        // SAFETY: the body was prepared with `own`, its uses are among the node's, and they were checked.
        match unsafe { body.run(lent.context(&raw mut self.own, self.last_run, now)) } {
            Ok(_) => self.last_run = now,
            // The body has seen nothing, so its changes wait for it.
            Err(failure @ Failure::MissingParameter(_)) => self.blame(failure, outcome),
            Err(failure) => {
                self.last_run = now;
                self.blame(failure, outcome);
            }
        }
    }

    /// # Safety
    /// As for [`Node::update`].
    unsafe fn run_hook(&mut self, hook: Hook, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        let Some(hook) = &mut self.hooks[hook as usize] else { return };
        // SAFETY: the hook was prepared with `own`, its uses are among the node's, and they were checked.
        if let Err(failure) = unsafe { hook.run(lent.context(&raw mut self.own, self.last_run, now)) } {
            self.blame(failure, outcome);
        }
    }

    #[inline]
    pub(super) fn update_alone(&mut self, world: &mut World, outcome: &mut Result<()>) {
        let previous_run = self.last_run;
        // SAFETY: nothing else uses the world.
        let end = self.run_alone(world, |node, lent, now| _ = unsafe { node.update(lent, now, outcome) });
        if self.last_run != previous_run {
            // The system may have moved the clock, and written after that.
            self.last_run = end;
        }
        world.settle_links();
    }

    /// Lends the world to this node alone. Gives the version that follows all of its writes.
    #[inline]
    fn run_alone(&mut self, world: &mut World, work: impl FnOnce(&mut Self, Lent<'_>, Version)) -> Version {
        world.note_borrowed_relations(&self.written_relations);
        let pool = self.takes_commands.then(|| world.store.lend_handles());
        let _pin = pool.filter(|_| self.writes_world).map(HandlePool::pin);
        lend_alone(world, self.last_run, |lent, now| work(self, lent, now))
    }

    pub(super) fn call(&mut self, hook: Hook, world: &mut World, outcome: &mut Result<()>) {
        if self.hooks[hook as usize].is_some() {
            // SAFETY: nothing else uses the world.
            self.run_alone(world, |node, lent, now| unsafe { node.run_hook(hook, lent, now, outcome) });
            world.settle_links();
        }
    }

    pub(super) fn stop(&mut self, world: &mut World, outcome: &mut Result<()>) {
        if std::mem::take(&mut self.is_running) {
            self.call(Hook::Stop, world, outcome);
        }
    }

    /// Plays back its commands for the points that are chosen; `None` stands for its own.
    pub(super) fn play(
        &mut self,
        world: &mut World,
        is_chosen: &dyn Fn(Option<Playback>) -> bool,
        outcome: &mut Result<()>,
    ) {
        let mut played = Ok(());
        self.own.commands.play_chosen(world, is_chosen, &mut played);
        world.settle_links();
        played.unwrap_or_else(|error| self.blame(Failure::Returned(error), outcome));
    }
}

//! A node's turn: starting or stopping it, running its body, and playing its commands.
#![allow(unsafe_code)]

use kiln_ecs_base::diagnostic::Result;

use super::conditions::Refusal;
use super::declaration::Hook;
use super::function::Failure;
use super::lent::{Lent, lend_alone};
use super::node::Node;
use super::stopwatch::Stopwatch;
use crate::commands::Playback;
use crate::query::Plan;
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
            match self.conditions.ask(lent.context(&raw mut self.own, self.last_run, now)) {
                Ok(()) => {
                    self.stopwatch.count_untimed_run();
                    self.run_body(lent, now, outcome);
                }
                Err(refusal) => self.fall_idle(refusal, lent, now, outcome),
            }
        }
        false
    }

    /// Spends a turn idle. A condition that fails counts as false, and its error is reported.
    ///
    /// # Safety
    /// As for [`Node::update`].
    #[cold]
    unsafe fn fall_idle(&mut self, refusal: Refusal, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        if let Some(failure) = refusal.failure {
            self.blame(failure, outcome);
        }
        self.is_due = false;
        // SAFETY: the caller's promise is passed on. The queues are among the node's uses, and the hook has returned.
        unsafe {
            if std::mem::take(&mut self.is_running) {
                self.run_hook(Hook::Stop, lent, self.present(lent, now), outcome);
            }
            self.own.kept.skip_events(lent.shared());
        }
    }

    /// The turn without shortcuts. Returns whether the body was timed.
    ///
    /// # Safety
    /// As for [`Node::update`].
    #[inline(never)]
    unsafe fn update_fully(&mut self, lent: Lent<'_>, mut now: Version, outcome: &mut Result<()>) -> bool {
        // SAFETY: the caller's promise is passed on to each step. The node's functions were prepared with its storage,
        // and their uses were checked. Each has returned before the next step, so no `&mut World` is in use between.
        unsafe {
            let could_match =
                |plans: &mut Vec<Plan>| plans.iter_mut().any(|plan| plan.has_candidates(lent.shared()));
            if !self.is_enabled || !self.required_queries.as_mut().is_none_or(could_match) {
                self.fall_idle(Refusal { held: 0, failure: None }, lent, now, outcome);
                return false;
            }
            let checkpoint = self.needs_checkpoint.then(|| self.conditions.checkpoint(&self.own));
            if let Err(refusal) = self.conditions.ask(lent.context(&raw mut self.own, self.last_run, now)) {
                if let Some(checkpoint) = checkpoint {
                    self.conditions.rewind(checkpoint, refusal.held, &mut self.own);
                }
                self.fall_idle(refusal, lent, now, outcome);
                return false;
            }
            now = self.present(lent, now);
            if !std::mem::replace(&mut self.is_running, true) {
                self.run_hook(Hook::Start, lent, now, outcome);
                now = self.present(lent, now);
            }
            self.is_due = self.interval.is_none() || self.interval_has_passed(lent, now, outcome);
            let is_timed = self.is_due && self.stopwatch.is_due();
            let mut has_run = false;
            if is_timed {
                self.stopwatch = Stopwatch::timing(|| has_run = self.run_body(lent, now, outcome));
            } else if self.is_due {
                self.stopwatch.count_untimed_run();
                has_run = self.run_body(lent, now, outcome);
            }
            if has_run {
                // What the body wrote must not set off the system's own conditions.
                self.own.watchers.absorb(self.conditions.watchers(self.conditions.len()), lent.shared());
            } else if let Some(checkpoint) = checkpoint {
                self.conditions.rewind(checkpoint, self.conditions.len(), &mut self.own);
            }
            is_timed
        }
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

    /// Returns false if a parameter was missing, so that the body was not called.
    ///
    /// # Safety
    /// As for [`Node::update`].
    #[inline(always)]
    unsafe fn run_body(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) -> bool {
        let Some(body) = &mut self.body else {
            self.last_run = now;
            return true;
        };
        #[cfg(feature = "tracing")]
        let _span = tracing::info_span!("system", name = self.name).entered();
        // SAFETY: the body was prepared with `own`, its uses are among the node's, and they were checked.
        match unsafe { body.run(lent.context(&raw mut self.own, self.last_run, now)) } {
            Ok(_) => self.last_run = now,
            // The body has seen nothing, so its changes wait for it.
            Err(failure @ Failure::MissingParameter(_)) => {
                self.blame(failure, outcome);
                return false;
            }
            Err(failure) => {
                self.last_run = now;
                self.blame(failure, outcome);
            }
        }
        true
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

    /// Moves the node's event cursors past all that has been sent.
    pub(super) fn skip_events(&mut self, world: &mut World) {
        // SAFETY: nothing else uses the world.
        unsafe { self.own.kept.skip_events(world.shared()) };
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

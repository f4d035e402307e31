//! A node's turn: starting or stopping it, running its body, and playing its commands.
#![allow(unsafe_code)]

use kiln_ecs_base::diagnostic::Result;

use super::conditions::Refusal;
use super::declaration::Hook;
use super::function::Failure;
use super::node::{Node, Obstacle, Stopwatch};
use super::world_cell::{WorldCell, with_whole_world};
use crate::commands::Playback;
use crate::query::Plan;
use crate::storage::{HandlePool, Version};
use crate::world::World;

impl Node {
    /// Takes the node's turn: starts or stops the node as its switch and conditions say, and runs the body if it is due.
    /// Returns whether the body was timed.
    ///
    /// # Safety
    /// Nothing that conflicts with this node uses the world meanwhile, and nothing at all if the node `runs_alone`.
    #[inline(always)]
    pub(super) unsafe fn update(
        &mut self,
        cell: WorldCell<'_>,
        now: Version,
        outcome: &mut Result<()>,
    ) -> bool {
        let is_fast_path = self.is_plain & self.is_enabled & self.is_due & self.is_running;
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if !is_fast_path || self.stopwatch.is_due() {
                return self.update_fully(cell, now, outcome);
            }
            match self.conditions.ask(cell.context(&raw mut self.storage, self.last_run, now)) {
                Ok(()) => {
                    self.stopwatch.count_untimed_run();
                    self.run_body(cell, now, outcome);
                }
                Err(refusal) => self.fall_idle(refusal, cell, now, outcome),
            }
        }
        false
    }

    /// Spends a turn idle. A condition that fails counts as false, and its error is reported.
    ///
    /// # Safety
    /// As for [`Node::update`].
    #[cold]
    unsafe fn fall_idle(
        &mut self,
        refusal: Refusal,
        cell: WorldCell<'_>,
        now: Version,
        outcome: &mut Result<()>,
    ) {
        if let Some(failure) = refusal.failure {
            self.report(failure, outcome);
        }
        self.is_due = false;
        self.obstacle = Some(Obstacle::Condition(refusal.held));
        // SAFETY: the caller's promise is passed on. The queues are among the node's uses, and the hook has returned.
        unsafe {
            if std::mem::take(&mut self.is_running) {
                self.run_hook(Hook::Stop, cell, self.current_version(cell, now), outcome);
            }
            self.storage.locals.skip_events(cell.shared());
        }
    }

    /// The turn without shortcuts. Returns whether the body was timed.
    ///
    /// # Safety
    /// As for [`Node::update`].
    #[inline(never)]
    unsafe fn update_fully(
        &mut self,
        cell: WorldCell<'_>,
        mut now: Version,
        outcome: &mut Result<()>,
    ) -> bool {
        // SAFETY: the caller's promise is passed on to each step. The node's functions were prepared with its storage,
        // and their uses were checked. Each has returned before the next step, so no `&mut World` is in use between.
        unsafe {
            let could_match =
                |plans: &mut Vec<Plan>| plans.iter_mut().any(|plan| plan.has_candidates(cell.shared()));
            if !self.is_enabled || !self.required_queries.as_mut().is_none_or(could_match) {
                self.fall_idle(Refusal { held: 0, failure: None }, cell, now, outcome);
                self.obstacle = self.is_enabled.then_some(Obstacle::NoQueryMatches);
                return false;
            }
            let checkpoint = self.needs_checkpoint.then(|| self.conditions.checkpoint(&self.storage));
            if let Err(refusal) = self.conditions.ask(cell.context(&raw mut self.storage, self.last_run, now))
            {
                if let Some(checkpoint) = checkpoint {
                    self.conditions.rewind(checkpoint, refusal.held, &mut self.storage);
                }
                self.fall_idle(refusal, cell, now, outcome);
                return false;
            }
            now = self.current_version(cell, now);
            if !std::mem::replace(&mut self.is_running, true) {
                self.run_hook(Hook::Start, cell, now, outcome);
                now = self.current_version(cell, now);
            }
            self.is_due = self.interval.is_none() || self.interval_has_passed(cell, now, outcome);
            let is_timed = self.is_due && self.stopwatch.is_due();
            let mut has_run = false;
            if is_timed {
                self.stopwatch = Stopwatch::timing(|| has_run = self.run_body(cell, now, outcome));
            } else if self.is_due {
                self.stopwatch.count_untimed_run();
                has_run = self.run_body(cell, now, outcome);
            }
            if has_run {
                // What the body wrote must not set off the system's own conditions.
                self.storage.watchers.absorb(self.conditions.watchers(self.conditions.len()), cell.shared());
            } else if let Some(checkpoint) = checkpoint {
                self.conditions.rewind(checkpoint, self.conditions.len(), &mut self.storage);
            }
            is_timed
        }
    }

    /// The version for the node's next writes. A node with the whole world can advance the version, as a snapshot does.
    ///
    /// # Safety
    /// No `&mut World` is in use.
    #[inline(always)]
    unsafe fn current_version(&self, cell: WorldCell<'_>, now: Version) -> Version {
        // SAFETY: the caller's promise is passed on.
        if self.runs_alone { unsafe { cell.shared() }.store().now() } else { now }
    }

    /// # Safety
    /// As for [`Node::update`].
    #[inline(never)]
    unsafe fn interval_has_passed(
        &mut self,
        cell: WorldCell<'_>,
        now: Version,
        outcome: &mut Result<()>,
    ) -> bool {
        let Some(interval) = &mut self.interval else { return true };
        // SAFETY: it was prepared with `storage`, its uses are among the node's, and they were checked.
        let answer = unsafe { interval.run(cell.context(&raw mut self.storage, self.last_run, now)) };
        answer.map_err(|failure| self.report(failure, outcome)).unwrap_or(false)
    }

    /// Returns false if a parameter was missing, so that the body was not called.
    ///
    /// # Safety
    /// As for [`Node::update`].
    #[inline(always)]
    unsafe fn run_body(&mut self, cell: WorldCell<'_>, now: Version, outcome: &mut Result<()>) -> bool {
        let Some(body) = &mut self.body else {
            self.last_run = now;
            return true;
        };
        #[cfg(feature = "tracing")]
        let _span = tracing::info_span!("system", name = self.name).entered();
        // SAFETY: the body was prepared with `storage`, its uses are among the node's, and they were checked.
        match unsafe { body.run(cell.context(&raw mut self.storage, self.last_run, now)) } {
            Ok(_) => self.last_run = now,
            // The body has seen nothing, so its changes wait for it.
            Err(Failure::MissingParameter(error)) => {
                self.report_missing(error, now, outcome);
                return false;
            }
            Err(failure) => {
                self.last_run = now;
                self.report(failure, outcome);
            }
        }
        true
    }

    /// # Safety
    /// As for [`Node::update`].
    unsafe fn run_hook(&mut self, hook: Hook, cell: WorldCell<'_>, now: Version, outcome: &mut Result<()>) {
        let Some(hook) = &mut self.hooks[hook as usize] else { return };
        // SAFETY: the hook was prepared with `storage`, its uses are among the node's, and they were checked.
        if let Err(failure) = unsafe { hook.run(cell.context(&raw mut self.storage, self.last_run, now)) } {
            self.report(failure, outcome);
        }
    }

    #[inline]
    pub(super) fn update_alone(&mut self, world: &mut World, outcome: &mut Result<()>) {
        let previous_run = self.last_run;
        // SAFETY: nothing else uses the world.
        let end = self.with_world(world, |node, cell, now| _ = unsafe { node.update(cell, now, outcome) });
        if self.last_run != previous_run {
            // The system may have advanced the version, and written after that.
            self.last_run = end;
        }
        world.settle_links();
    }

    /// Runs `work` with the whole world. Returns the version that follows all of the writes.
    #[inline]
    fn with_world(
        &mut self,
        world: &mut World,
        work: impl FnOnce(&mut Self, WorldCell<'_>, Version),
    ) -> Version {
        world.note_borrowed_relations(&self.written_relations);
        let pool = self.takes_commands.then(|| world.store.lend_handles());
        let _pin = pool.filter(|_| self.writes_world).map(HandlePool::pin);
        with_whole_world(world, self.last_run, |cell, now| work(self, cell, now))
    }

    pub(super) fn call(&mut self, hook: Hook, world: &mut World, outcome: &mut Result<()>) {
        if self.hooks[hook as usize].is_some() {
            // SAFETY: nothing else uses the world.
            self.with_world(world, |node, cell, now| unsafe { node.run_hook(hook, cell, now, outcome) });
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
        unsafe { self.storage.locals.skip_events(world.shared()) };
    }

    /// Plays back the node's commands for the chosen points; `None` stands for the node's default point.
    pub(super) fn play(
        &mut self,
        world: &mut World,
        is_chosen: &dyn Fn(Option<Playback>) -> bool,
        outcome: &mut Result<()>,
    ) {
        let mut played = Ok(());
        self.storage.commands.play_chosen(world, is_chosen, &mut played);
        world.settle_links();
        played.unwrap_or_else(|error| self.report(Failure::Returned(error), outcome));
    }
}

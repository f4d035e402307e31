//! A node's turn: starting or stopping it, running its body, and playing its commands.
#![allow(unsafe_code)]

use super::declaration::Hook;
use super::function::Failure;
use super::lent::{Lent, lend_alone};
use super::node::Node;
use super::stopwatch::Stopwatch;
use crate::commands::Playback;
use crate::diagnostic::Result;
use crate::storage::Version;
use crate::world::World;

impl Node {
    /// Starts or stops it, as its switch and requirements say. Runs the body, if it has one and is running.
    /// Says whether it was timed.
    ///
    /// # Safety
    /// Whatever else uses `lent` meanwhile does not conflict with this node, and is nothing if it `runs_alone`.
    #[inline(always)]
    pub(super) unsafe fn update(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) -> bool {
        // SAFETY: only a node that runs alone takes `&mut World`, and this one has not begun.
        let should_run =
            self.is_enabled && self.gates.iter_mut().all(|gate| gate.is_open(unsafe { lent.shared() }));
        if should_run != self.is_running {
            self.is_running = should_run;
            // SAFETY: the caller's promise is passed on.
            unsafe { self.run_hook(if should_run { Hook::Start } else { Hook::Stop }, lent, now, outcome) };
        }
        if !should_run {
            return false;
        }
        if self.stopwatch.is_due() {
            // SAFETY: the caller's promise is passed on.
            self.stopwatch = Stopwatch::timing(|| unsafe { self.run_body(lent, now, outcome) });
            return true;
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.run_body(lent, now, outcome) };
        false
    }

    /// # Safety
    /// As for [`Node::update`].
    #[inline(always)]
    unsafe fn run_body(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        let Some(body) = &mut self.body else { return };
        #[cfg(feature = "tracing")]
        let _span = tracing::info_span!("system", name = self.name).entered();
        // SAFETY: the body was prepared with `own`, its uses are among the node's, and they were checked.
        match unsafe { body.run(lent.context(&raw mut self.own, self.last_run, now)) } {
            Ok(()) => self.last_run = now,
            Err(Failure::Returned(error)) => {
                self.last_run = now;
                self.blame(error, outcome);
            }
            // The body has seen nothing, so its changes wait for it.
            Err(Failure::MissingParameter(error)) => self.blame(error, outcome),
        }
    }

    /// # Safety
    /// As for [`Node::update`].
    unsafe fn run_hook(&mut self, hook: Hook, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        let Some(hook) = &mut self.hooks[hook as usize] else { return };
        // SAFETY: the hook was prepared with `own`, its uses are among the node's, and they were checked.
        if let Err(failure) = unsafe { hook.run(lent.context(&raw mut self.own, self.last_run, now)) } {
            self.blame(failure.into(), outcome);
        }
    }

    #[inline]
    pub(super) fn update_alone(&mut self, world: &mut World, outcome: &mut Result<()>) {
        let previous_run = self.last_run;
        world.lend_relations(&self.written_relations);
        // SAFETY: nothing else uses the world.
        let end = lend_alone(world, previous_run, |lent, now| _ = unsafe { self.update(lent, now, outcome) });
        if self.last_run != previous_run {
            // The system may have moved the clock, and written after that.
            self.last_run = end;
        }
        world.catch_up_links();
    }

    pub(super) fn call(&mut self, hook: Hook, world: &mut World, outcome: &mut Result<()>) {
        if self.hooks[hook as usize].is_some() {
            world.lend_relations(&self.written_relations);
            // SAFETY: nothing else uses the world.
            lend_alone(world, self.last_run, |lent, now| unsafe { self.run_hook(hook, lent, now, outcome) });
            world.catch_up_links();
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
        self.own.commands.play_chosen(world, None, is_chosen, &mut played);
        world.catch_up_links();
        played.unwrap_or_else(|error| self.blame(error, outcome));
    }
}

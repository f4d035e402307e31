//! One system or group in a schedule, and its life.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::time::Duration;

use web_time::Instant;

use super::declaration::{Hook, System, SystemId};
use super::function::{Blueprint, Routine};
use super::order::Place;
use super::param::{Context, Own, Setup};
use super::requirement::Gate;
use crate::commands::Playback;
use crate::component::ComponentType;
use crate::diagnostic::{Error, Result};
use crate::query::{Access, CheckedUses, Identities, Subject};
use crate::simd::SimdLevel;
use crate::storage::Version;
use crate::workers::{WORTH_SHARING, loops_shared_here};
use crate::world::World;

/// Reading the clock would be a large share of a quicker system's run, so those are timed only now and then.
const ALWAYS_TIMED: Duration = Duration::from_micros(5);
const RUNS_BETWEEN_TIMINGS: u8 = 127;

/// A world that systems run on, some of them perhaps at once.
#[derive(Clone, Copy)]
pub(super) struct Lent<'w> {
    world: *mut World,
    simd: SimdLevel,
    borrow: PhantomData<&'w mut World>,
}

// SAFETY: a world is `Send` and `Sync`, and only unsafe methods reach it.
unsafe impl Sync for Lent<'_> {}

impl<'w> Lent<'w> {
    #[inline(always)]
    pub(super) fn new(world: &'w mut World) -> Self {
        Self { simd: world.simd(), world, borrow: PhantomData }
    }
}

pub(super) struct Node {
    body: Option<Box<dyn Routine>>,
    gates: Vec<Gate>,
    pub(super) last_run: Version,
    pub(super) is_enabled: bool,
    pub(super) is_running: bool,
    untimed_runs_left: u8,
    /// Whether its latest timed run kept the threads busy by itself.
    went_wide: bool,
    pub(super) takes_commands: bool,
    /// Whether it has the world to itself, or must stay on the main thread.
    pub(super) runs_alone: bool,
    pub(super) own: Own,
    pub(super) time: Duration,
    hooks: [Option<Box<dyn Routine>>; 4],
    /// Those of the body and of each hook.
    pub(super) uses: Vec<CheckedUses>,
    /// When its commands play back unless they say otherwise; `None` for at once.
    pub(super) playback: Option<Playback>,
    pub(super) id: SystemId,
    pub(super) name: String,
    pub(super) place: Place,
}

impl Node {
    /// Adds the resources that it needs to `resources`.
    pub(super) fn new(
        (system, place): (System, Place),
        playback: Option<Playback>,
        identities: &mut Identities,
        resources: &mut Vec<ComponentType>,
    ) -> Result<Self> {
        let name = system.id.to_string();
        let blueprints = system.body.iter().chain(system.hooks.iter().flatten());
        let uses = blueprints.map(|blueprint| identities.check(&blueprint.term)).collect::<Result<Vec<_>>>();
        let uses = uses.map_err(|error| error.in_system(&name))?;
        let mut setup = Setup::default();
        let prepare =
            |blueprint: &Option<Blueprint>, setup: &mut Setup| Some((blueprint.as_ref()?.prepare)(setup));
        let body = prepare(&system.body, &mut setup);
        let any_query = system.needs_any_query.then(|| Gate::any_of(&setup.queries));
        let hooks = system.hooks.each_ref().map(|hook| prepare(hook, &mut setup));
        resources.append(&mut setup.resources);
        let all_uses = || uses.iter().flat_map(CheckedUses::iter);
        let takes_commands = all_uses().any(|used| used.is::<crate::commands::Commands>());
        let playback = playback.filter(|_| !system.plays_commands_at_once);
        let is_exclusive = all_uses().any(|used| {
            matches!(
                (used.subject, used.access),
                (Subject::World, Access::Read | Access::Write) | (Subject::NonSend, _)
            )
        });
        Ok(Self {
            body,
            gates: system.needs.iter().map(Gate::new).chain(any_query).collect(),
            last_run: Version::START,
            is_enabled: true,
            is_running: false,
            untimed_runs_left: 0,
            went_wide: false,
            takes_commands,
            runs_alone: is_exclusive || system.stays_on_main_thread || (takes_commands && playback.is_none()),
            own: setup.own,
            time: Duration::ZERO,
            hooks,
            uses,
            playback,
            id: system.id,
            name,
            place,
        })
    }

    pub(super) fn is_group(&self) -> bool {
        self.body.is_none()
    }

    /// Whether another thread could usefully take it.
    pub(super) fn is_heavy(&self) -> bool {
        self.is_running && self.time >= WORTH_SHARING && !self.went_wide
    }

    /// The types that keep it from running beside `other`.
    pub(super) fn conflicts_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'static str> {
        self.uses.iter().flat_map(|own| other.uses.iter().flat_map(|theirs| own.conflicts_with(theirs)))
    }

    #[cold]
    pub(super) fn blame(&self, error: Error, outcome: &mut Result<()>) {
        error.in_system(&self.name).add_to(outcome);
    }

    #[inline(always)]
    fn context<'r>(&mut self, lent: Lent<'r>, now: Version) -> Context<'r> {
        let Lent { world, simd, .. } = lent;
        Context { world, own: &raw mut self.own, since: self.last_run, now, simd, run: PhantomData }
    }

    /// # Safety
    /// As for [`Node::update`].
    unsafe fn run_hook(&mut self, hook: Hook, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        let context = self.context(lent, now);
        // SAFETY: the hook was prepared with `own`, its uses are among the node's, and they were checked.
        if let Some(Err(error)) = self.hooks[hook as usize].as_mut().map(|hook| unsafe { hook.run(context) })
        {
            self.blame(error, outcome);
        }
    }

    /// Starts or stops it, as its switch and requirements say. Runs the body, if it has one and is running.
    /// Says whether it was timed.
    ///
    /// # Safety
    /// Whatever else uses `lent` meanwhile does not conflict with this node, and is nothing if it `runs_alone`.
    #[inline(always)]
    pub(super) unsafe fn update(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) -> bool {
        // SAFETY: gates read the world's structure, which only a node that runs alone can change.
        let should_run =
            self.is_enabled && self.gates.iter_mut().all(|gate| gate.is_open(unsafe { &*lent.world }));
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if should_run != self.is_running {
                self.is_running = should_run;
                self.run_hook(if should_run { Hook::Start } else { Hook::Stop }, lent, now, outcome);
            }
            if !should_run {
                return false;
            }
            let Some(left) = self.untimed_runs_left.checked_sub(1) else {
                self.run_timed(lent, now, outcome);
                return true;
            };
            self.untimed_runs_left = left;
            self.run_body(lent, now, outcome);
        }
        false
    }

    /// # Safety
    /// As for [`Node::update`].
    #[inline(always)]
    unsafe fn run_body(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        #[cfg(feature = "tracing")]
        let _span = self.body.as_ref().map(|_| tracing::info_span!("system", name = self.name).entered());
        let context = self.context(lent, now);
        // SAFETY: the body was prepared with `own`, its uses are among the node's, and they were checked.
        if let Some(Err(error)) = self.body.as_mut().map(|body| unsafe { body.run(context) }) {
            self.blame(error, outcome);
        }
        self.last_run = now;
    }

    /// # Safety
    /// As for [`Node::update`].
    #[inline(never)]
    unsafe fn run_timed(&mut self, lent: Lent<'_>, now: Version, outcome: &mut Result<()>) {
        let (start, shared_before) = (Instant::now(), loops_shared_here());
        // SAFETY: the caller's promise is passed on.
        unsafe { self.run_body(lent, now, outcome) };
        (self.time, self.went_wide) = (start.elapsed(), loops_shared_here() != shared_before);
        self.untimed_runs_left = if self.time < ALWAYS_TIMED { RUNS_BETWEEN_TIMINGS } else { 0 };
    }

    /// Calls `work` with a world that nothing else uses, whose own queries count changes as this node's do.
    #[inline]
    fn alone(&mut self, world: &mut World, work: impl FnOnce(&mut Self, Lent<'_>, Version)) -> Version {
        /// Holds what changes counted from before, since a system may run others.
        struct Loan<'w>(&'w mut World, Version);

        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.changes_since = self.1;
                self.0.store.advance_to(self.0.store.now().after(1));
            }
        }

        let outer = std::mem::replace(&mut world.changes_since, self.last_run);
        let (now, loan) = (world.store.now(), Loan(world, outer));
        work(self, Lent::new(loan.0), now);
        loan.0.store.now()
    }

    #[inline]
    pub(super) fn update_alone(&mut self, world: &mut World, outcome: &mut Result<()>) {
        // SAFETY: nothing else uses the world.
        let end = self.alone(world, |node, lent, now| _ = unsafe { node.update(lent, now, outcome) });
        if self.is_running {
            // The system may have moved the clock, and written after that.
            self.last_run = end;
        }
    }

    pub(super) fn call(&mut self, hook: Hook, world: &mut World, outcome: &mut Result<()>) {
        if self.hooks[hook as usize].is_some() {
            // SAFETY: nothing else uses the world.
            self.alone(world, |node, lent, now| unsafe { node.run_hook(hook, lent, now, outcome) });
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
        played.unwrap_or_else(|error| self.blame(error, outcome));
    }
}

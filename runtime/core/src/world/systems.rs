//! The state of systems, as part of their world.
//!
//! A schedule and its world share a [`SystemSet`]. The schedule borrows it for a run, and between runs the world
//! copies, hashes and replaces its state with the rest of its own.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Data;

use super::World;
use crate::component::ComponentType;
use crate::storage::{ComponentRef, ComponentValue, Strangers, Version};

/// What a program has set on its clock before its first frame.
#[derive(Data, Clone, Copy)]
pub(crate) struct ClockSettings {
    pub(crate) fixed_step: Duration,
    pub(crate) max_delta: Duration,
}

/// The part of a system or group that affects results. `V` is a value, or its encoded form.
pub(crate) struct SystemState<V = ComponentValue> {
    /// The full path.
    pub(crate) name: String,
    pub(crate) is_enabled: bool,
    /// Whether the system has started and not stopped since.
    pub(crate) is_running: bool,
    pub(crate) last_run: Version,
    /// Whether its change filters belong to the view, and so are not among `kept`.
    pub(crate) watches_for_view: bool,
    /// The `Local`s, event cursors and watchers' memories. All are `Data`.
    pub(crate) kept: Vec<V>,
    /// The `Commands` that wait for a later frame, if any do.
    pub(crate) commands: Option<Box<dyn Any + Send + Sync>>,
}

/// What a world asks of the systems of one schedule.
pub(crate) trait SystemSet: Send {
    /// Appends the state of each system, in the order they run. Fails if a waiting command cannot be copied.
    fn copy_states(&self, states: &mut Vec<SystemState>) -> Result<()>;

    /// As [`World::set_system_states`]. It takes its states out of `unused`, which is in reverse order.
    fn set_states(
        &mut self,
        world: &mut World,
        unused: &mut Vec<&SystemState>,
        is_kept: fn(ComponentType) -> bool,
        strangers: &Strangers,
    ) -> Result<()>;

    /// The resources that the world had once the create hooks had run.
    fn starting_resources(&self) -> &[ComponentType];

    /// The number of the first event in `queue` that some system has yet to read, perhaps not counting presentation.
    fn first_unread(&self, queue: ComponentType, counts_presentation: bool) -> Option<u64>;

    /// Lets `map` replace each reference in a `Local`.
    fn map_references(&mut self, map: &mut dyn FnMut(Entity) -> Entity);

    /// Visits what differs from a new schedule, with its system's name: each changed `Local`, and `None` for a system
    /// that is switched off. Presentation is passed over.
    fn each_difference(&self, visit: &mut dyn FnMut(&str, Option<ComponentRef<'_>>));
}

pub(crate) struct SharedSystems<S: ?Sized> {
    /// Set during a run, when a system that waited for the lock would wait for itself.
    is_lent: AtomicBool,
    systems: Mutex<S>,
}

impl<S: ?Sized> SharedSystems<S> {
    /// Ignores poisoning, since a schedule can go on after a system's panic.
    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, S> {
        self.systems.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(crate) fn lend(&self) -> LentSystems<'_, S> {
        let systems = self.lock();
        self.is_lent.store(true, Relaxed);
        LentSystems { systems, is_lent: &self.is_lent }
    }
}

pub(crate) struct LentSystems<'a, S: ?Sized> {
    systems: MutexGuard<'a, S>,
    is_lent: &'a AtomicBool,
}

impl<S> Deref for LentSystems<'_, S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.systems
    }
}

impl<S> DerefMut for LentSystems<'_, S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.systems
    }
}

impl<S: ?Sized> Drop for LentSystems<'_, S> {
    fn drop(&mut self) {
        self.is_lent.store(false, Relaxed);
    }
}

/// The systems of each schedule that runs on a world, oldest first. They leave when their schedule is dropped.
#[derive(Clone, Default)]
pub(crate) struct WorldSystems {
    schedules: Vec<Weak<SharedSystems<dyn SystemSet>>>,
    /// Whether a system has asked for a restore, which its frame has yet to report.
    pub(crate) has_refused_restore: bool,
}

impl WorldSystems {
    pub(crate) fn add<S: SystemSet + 'static>(&mut self, systems: S) -> Arc<SharedSystems<S>> {
        let shared =
            Arc::new(SharedSystems { is_lent: AtomicBool::new(false), systems: Mutex::new(systems) });
        let weak: Weak<SharedSystems<S>> = Arc::downgrade(&shared);
        self.schedules.retain(|known| known.strong_count() > 0);
        self.schedules.push(weak);
        shared
    }

    /// Visits those that are not running.
    pub(super) fn each(&self, visit: &mut dyn FnMut(&mut dyn SystemSet)) {
        for shared in self.schedules.iter().filter_map(Weak::upgrade) {
            if !shared.is_lent.load(Relaxed) {
                visit(&mut *shared.lock());
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.schedules.iter().all(|known| known.strong_count() == 0)
    }

    pub(crate) fn are_running(&self) -> bool {
        self.schedules.iter().filter_map(Weak::upgrade).any(|shared| shared.is_lent.load(Relaxed))
    }

    /// The state of each system, in the order they run. Fails in mid-frame, or if a waiting command cannot be copied.
    pub(crate) fn states(&self) -> Result<Vec<SystemState>> {
        if self.are_running() {
            return Err(in_mid_frame());
        }
        let mut states = Vec::new();
        let mut outcome = Ok(());
        self.each(&mut |systems| {
            systems.copy_states(&mut states).unwrap_or_else(|error| error.add_to(&mut outcome))
        });
        outcome.map(|()| states)
    }

    pub(crate) fn starting_resources(&self) -> Vec<ComponentType> {
        let mut all = Vec::new();
        self.each(&mut |systems| all.extend(systems.starting_resources()));
        all
    }

    pub(super) fn first_unread(&self, queue: ComponentType) -> u64 {
        self.first_unread_among(queue, true)
    }

    pub(super) fn first_unread_by_state(&self, queue: ComponentType) -> u64 {
        self.first_unread_among(queue, false)
    }

    fn first_unread_among(&self, queue: ComponentType, counts_presentation: bool) -> u64 {
        let mut first = u64::MAX;
        self.each(&mut |systems| {
            first = systems.first_unread(queue, counts_presentation).map_or(first, |own| own.min(first))
        });
        first
    }
}

pub(crate) fn in_mid_frame() -> Error {
    let message = "a world cannot be copied, saved, restored or resumed while its systems are running";
    Error::new(ErrorKind::InvalidOperation, message)
        .with_help("let the system ask for it in a resource or an event, and do it between two frames")
}

impl World {
    /// Gives each system the state with its name, after the rest of the world was replaced. A system without such a
    /// state keeps its own, but sees everything as changed. Readers keep their place in a queue that `is_kept`.
    pub(crate) fn set_system_states(
        &mut self,
        states: &[SystemState],
        is_kept: fn(ComponentType) -> bool,
        strangers: &Strangers,
    ) {
        let mut unused: Vec<_> = states.iter().rev().collect();
        self.resources.systems.clone().each(&mut |systems| {
            systems
                .set_states(self, &mut unused, is_kept, strangers)
                .expect("what was copied once can be copied again");
        });
    }
}

//! The state of systems, as part of their world.
//!
//! A schedule and its world share the [`Systems`]. The schedule borrows them for a run, and between runs the world
//! copies, hashes and replaces their state with the rest of its own.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::declaration::SystemId;
use super::groups::PresentationGroup;
use super::schedule::Systems;
use crate::commands::Commands;
use crate::component::ComponentType;
use crate::storage::{ComponentRef, ComponentValue, Version};
use crate::world::World;

/// The part of a system or group that affects results. `V` is a value, or its encoded form.
pub(crate) struct SystemState<V = ComponentValue> {
    /// The full path.
    pub(crate) name: String,
    pub(crate) is_enabled: bool,
    /// Whether the system has started and not stopped since.
    pub(crate) is_running: bool,
    pub(crate) last_run: Version,
    /// The `Local`s, event cursors and watchers' memories. All are `Data`.
    pub(crate) kept: Vec<V>,
    /// The commands that wait for a later frame.
    pub(crate) commands: Commands,
}

pub(super) struct SharedSystems {
    systems: Mutex<Systems>,
    /// Set during a run, when a system that waited for the lock would wait for itself.
    is_lent: AtomicBool,
}

impl SharedSystems {
    pub(super) fn new(systems: Systems) -> Arc<Self> {
        Arc::new(Self { systems: Mutex::new(systems), is_lent: AtomicBool::new(false) })
    }

    /// Ignores poisoning, since a schedule can go on after a system's panic.
    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, Systems> {
        self.systems.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(super) fn lend(&self) -> LentSystems<'_> {
        let systems = self.lock();
        self.is_lent.store(true, Relaxed);
        LentSystems { systems, is_lent: &self.is_lent }
    }
}

pub(super) struct LentSystems<'a> {
    systems: MutexGuard<'a, Systems>,
    is_lent: &'a AtomicBool,
}

impl Deref for LentSystems<'_> {
    type Target = Systems;

    #[inline]
    fn deref(&self) -> &Systems {
        &self.systems
    }
}

impl DerefMut for LentSystems<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Systems {
        &mut self.systems
    }
}

impl Drop for LentSystems<'_> {
    #[inline]
    fn drop(&mut self) {
        self.is_lent.store(false, Relaxed);
    }
}

/// The systems of each schedule that runs on a world, oldest first. They leave when their schedule is dropped.
#[derive(Clone, Default)]
pub(crate) struct WorldSystems {
    schedules: Vec<Weak<SharedSystems>>,
    /// Whether a system has asked for a restore, which its frame has yet to report.
    pub(crate) has_refused_restore: bool,
}

impl WorldSystems {
    pub(super) fn add(&mut self, systems: &Arc<SharedSystems>) {
        self.schedules.retain(|known| known.strong_count() > 0);
        self.schedules.push(Arc::downgrade(systems));
    }

    /// Visits those that are not running.
    fn each(&self, visit: &mut dyn FnMut(&mut Systems)) {
        for shared in self.schedules.iter().filter_map(Weak::upgrade) {
            if !shared.is_lent.load(Relaxed) {
                visit(&mut shared.lock());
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

    /// The resources that the world had once the create hooks had run.
    pub(crate) fn starting_resources(&self) -> Vec<ComponentType> {
        let mut all = Vec::new();
        self.each(&mut |systems| all.extend(&systems.starting_resources));
        all
    }

    /// The number of the first event in `queue` that some system has yet to read.
    pub(crate) fn first_unread(&self, queue: ComponentType) -> u64 {
        let mut first = u64::MAX;
        self.each(&mut |systems| {
            let cursors = systems.nodes.iter().flat_map(|node| node.storage.locals.cursors_in(queue));
            first = cursors.fold(first, u64::min);
        });
        first
    }

    /// Lets `map` replace each reference in a `Local`.
    pub(crate) fn map_references(&self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.each(&mut |systems| {
            systems.nodes.iter_mut().for_each(|node| node.storage.locals.map_references(map))
        });
    }

    /// Visits what differs from a new schedule, with its system's name: each changed `Local`, and `None` for a system
    /// that is switched off. Presentation is passed over.
    pub(crate) fn each_difference(&self, visit: &mut dyn FnMut(&str, Option<ComponentRef<'_>>)) {
        self.each(&mut |Systems { nodes, .. }| {
            for (at, node) in nodes.iter().enumerate() {
                let mut above = std::iter::successors(Some(at), |&at| nodes[at].place.parent);
                if above.all(|at| nodes[at].id != SystemId::of::<PresentationGroup>()) {
                    if !node.is_enabled {
                        visit(&node.name, None);
                    }
                    node.storage.locals.changed().for_each(|value| visit(&node.name, Some(value)));
                }
            }
        });
    }
}

pub(super) fn in_mid_frame() -> Error {
    let message = "a world cannot be copied, saved, restored or resumed while its systems are running";
    Error::new(ErrorKind::InvalidOperation, message)
        .with_help("let the system ask for it in a resource or an event, and do it between two frames")
}

impl World {
    /// Gives each system the state with its name, after the rest of the world was replaced. A system without such a
    /// state keeps its own, but sees everything as changed. Readers keep their place in a queue that `is_kept`.
    pub(crate) fn set_system_states(&mut self, states: &[SystemState], is_kept: fn(ComponentType) -> bool) {
        let mut unused: Vec<_> = states.iter().rev().collect();
        self.resources.systems.clone().each(&mut |systems| {
            systems.follow(self, is_kept);
            systems.set_states(&mut unused, is_kept).expect("what was copied once can be copied again");
        });
    }
}

impl Systems {
    fn copy_states(&self, states: &mut Vec<SystemState>) -> Result<()> {
        states.reserve(self.nodes.len());
        for node in &self.nodes {
            let mut kept = node.storage.locals.copies()?;
            if !node.is_mirror {
                kept.extend(node.storage.watchers.memories());
            }
            states.push(SystemState {
                name: node.name.clone(),
                is_enabled: node.is_enabled,
                is_running: node.is_running,
                last_run: node.last_run,
                kept,
                commands: node.storage.commands.try_clone().map_err(|error| error.in_system(&node.name))?,
            });
        }
        Ok(())
    }

    /// `unused` is in reverse order. A value is restored only into a slot of the same type.
    fn set_states(
        &mut self,
        unused: &mut Vec<&SystemState>,
        is_kept: fn(ComponentType) -> bool,
    ) -> Result<()> {
        for node in &mut self.nodes {
            let Some(at) = unused.iter().rposition(|state| state.name == node.name) else {
                node.last_run = Version::START;
                continue;
            };
            let state = unused.remove(at);
            node.is_enabled = state.is_enabled;
            node.is_running = state.is_running;
            node.last_run = if node.is_mirror { Version::START } else { state.last_run };
            node.storage.commands =
                if node.takes_commands { state.commands.try_clone()? } else { Commands::new() };
            node.storage.locals.restore(&state.kept, is_kept)?;
            if !node.is_mirror {
                node.storage.watchers.recall(&state.kept, state.last_run);
            }
        }
        Ok(())
    }
}

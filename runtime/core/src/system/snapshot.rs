//! Copying the state of systems, for snapshots and saved games.

use kiln_ecs_base::diagnostic::Result;

use super::schedule::Schedule;
use crate::commands::Commands;
use crate::storage::{ComponentValue, Version};
use crate::world::{Snapshot, World};

/// The part of a system or group that affects results.
pub struct SystemState {
    /// The full path.
    pub name: String,
    /// Whether the system is switched on.
    pub is_enabled: bool,
    /// Whether the system has started and not stopped since.
    pub is_running: bool,
    /// The world's version when the system last ran.
    pub last_run: Version,
    /// The `Local`s, event cursors and watchers' memories. All are `Data`.
    pub kept: Vec<ComponentValue>,
    /// The commands that wait for a later frame.
    pub commands: Commands,
}

impl Schedule {
    /// The state of each system, in the order they run. Fails if a waiting command cannot be copied.
    #[doc(hidden)]
    pub fn states(&self) -> Result<Vec<SystemState>> {
        let states = self.nodes.iter().map(|node| {
            let mut kept = node.storage.locals.copies()?;
            if !node.is_mirror {
                kept.extend(node.storage.watchers.memories());
            }
            Ok(SystemState {
                name: node.name.clone(),
                is_enabled: node.is_enabled,
                is_running: node.is_running,
                last_run: node.last_run,
                kept,
                commands: node.storage.commands.try_clone().map_err(|error| error.in_system(&node.name))?,
            })
        });
        states.collect()
    }

    /// Gives each system the state with its name. A system without such a state keeps its present state, but sees
    /// everything as changed. A saved value is restored only into a slot of the same type.
    #[doc(hidden)]
    pub fn set_states(&mut self, states: &[SystemState]) -> Result<()> {
        let mut unused: Vec<_> = states.iter().rev().collect();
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
            node.storage.locals.restore(&state.kept)?;
            if !node.is_mirror {
                node.storage.watchers.recall(&state.kept, state.last_run);
            }
        }
        Ok(())
    }

    /// Copies the world as [`World::snapshot`] does, together with the state of these systems: their `Local`s,
    /// switches, unread events, waiting commands, and what their change filters have seen.
    ///
    /// # Errors
    /// If an opaque component or a waiting command cannot be copied.
    pub fn snapshot(&self, world: &World) -> Result<Snapshot> {
        Ok(Snapshot { systems: Some(Box::new(self.states()?)), ..world.snapshot()? })
    }

    /// Goes back to a snapshot, so that the same input gives the same frames again. No hook runs.
    ///
    /// If the snapshot came from `World::snapshot`, the systems keep their state and see everything as changed.
    pub fn restore(&mut self, world: &mut World, snapshot: &Snapshot) {
        let states = snapshot.systems.as_ref().and_then(|states| states.downcast_ref::<Vec<SystemState>>());
        world.restore_copy(snapshot, states.is_some());
        self.adopt(world);
        self.set_states(states.map_or(&[], Vec::as_slice)).expect("what was copied once can be copied again");
    }
}

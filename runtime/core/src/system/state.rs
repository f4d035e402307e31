//! Copying, hashing and replacing the state of systems, for their world.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::declaration::SystemId;
use super::groups::PresentationGroup;
use super::schedule::Systems;
use crate::commands::Commands;
use crate::component::ComponentType;
use crate::storage::{ComponentRef, Version};
use crate::world::{SystemSet, SystemState, World};

impl SystemSet for Systems {
    fn copy_states(&self, states: &mut Vec<SystemState>) -> Result<()> {
        states.reserve(self.nodes.len());
        for node in &self.nodes {
            let mut kept = node.storage.locals.copies()?;
            if !node.is_mirror {
                kept.extend(node.storage.watchers.memories());
            }
            let commands = &node.storage.commands;
            let commands = (!commands.is_empty()).then(|| commands.try_clone()).transpose();
            states.push(SystemState {
                name: node.name.clone(),
                is_enabled: node.is_enabled,
                is_running: node.is_running,
                last_run: node.last_run,
                kept,
                commands: commands
                    .map_err(|error| error.in_system(&node.name))?
                    .map(|waiting| Box::new(waiting) as _),
            });
        }
        Ok(())
    }

    fn set_states(
        &mut self,
        world: &mut World,
        unused: &mut Vec<&SystemState>,
        is_kept: fn(ComponentType) -> bool,
    ) -> Result<()> {
        self.follow(world, is_kept);
        for node in &mut self.nodes {
            let Some(at) = unused.iter().rposition(|state| state.name == node.name) else {
                node.last_run = Version::START;
                continue;
            };
            let state = unused.remove(at);
            node.is_enabled = state.is_enabled;
            node.is_running = state.is_running;
            node.last_run = if node.is_mirror { Version::START } else { state.last_run };
            let waiting = state
                .commands
                .as_ref()
                .filter(|_| node.takes_commands)
                .and_then(|waiting| waiting.downcast_ref());
            node.storage.commands = waiting.map(Commands::try_clone).transpose()?.unwrap_or_default();
            node.storage.locals.restore(&state.kept, is_kept)?;
            if !node.is_mirror {
                node.storage.watchers.recall(&state.kept, state.last_run);
            }
        }
        Ok(())
    }

    fn starting_resources(&self) -> &[ComponentType] {
        &self.starting_resources
    }

    fn first_unread(&self, queue: ComponentType) -> Option<u64> {
        self.nodes.iter().flat_map(|node| node.storage.locals.cursors_in(queue)).min()
    }

    fn map_references(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.nodes.iter_mut().for_each(|node| node.storage.locals.map_references(map));
    }

    fn each_difference(&self, visit: &mut dyn FnMut(&str, Option<ComponentRef<'_>>)) {
        for (at, node) in self.nodes.iter().enumerate() {
            let mut above = std::iter::successors(Some(at), |&at| self.nodes[at].place.parent);
            if above.all(|at| self.nodes[at].id != SystemId::of::<PresentationGroup>()) {
                if !node.is_enabled {
                    visit(&node.name, None);
                }
                node.storage.locals.changed().for_each(|value| visit(&node.name, Some(value)));
            }
        }
    }
}

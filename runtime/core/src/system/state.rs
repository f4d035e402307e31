//! Copying, hashing and replacing the state of systems, for their world.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::node::Node;
use super::schedule::Systems;
use crate::commands::Commands;
use crate::component::ComponentType;
use crate::storage::{ComponentRef, Strangers, Version};
use crate::world::{SystemSet, SystemState, World};

impl Node {
    pub(super) fn state(&self) -> Result<SystemState> {
        let mut kept = self.storage.locals.copies()?;
        if !self.watches_for_view {
            kept.extend(self.storage.watchers.memories());
        }
        Ok(SystemState {
            name: self.name.clone(),
            is_enabled: self.is_enabled,
            is_running: self.is_running,
            last_run: self.last_run,
            watches_for_view: self.watches_for_view,
            kept,
            commands: None,
        })
    }
}

impl Systems {
    /// Those whose state is the game's. In a match, that leaves presentation out.
    fn nodes_of_state(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| !(self.is_in_match && node.is_presentation))
    }
}

impl SystemSet for Systems {
    fn copy_states(&self, states: &mut Vec<SystemState>) -> Result<()> {
        states.reserve(self.nodes.len());
        for node in self.nodes_of_state() {
            let commands = &node.storage.commands;
            let commands = (!commands.is_empty()).then(|| commands.try_clone()).transpose();
            let commands =
                commands.map_err(|error| error.in_system(&node.name))?.map(|waiting| Box::new(waiting) as _);
            states.push(SystemState { commands, ..node.state()? });
        }
        Ok(())
    }

    fn set_states(
        &mut self,
        world: &mut World,
        unused: &mut Vec<&SystemState>,
        is_kept: fn(ComponentType) -> bool,
        strangers: &Strangers,
    ) -> Result<()> {
        self.follow(world, is_kept);
        for node in &mut self.nodes {
            if node.watches_for_view {
                node.storage.watchers.estrange(strangers);
            }
            let is_state = !(self.is_in_match && node.is_presentation);
            let Some(at) =
                is_state.then(|| unused.iter().rposition(|state| state.name == node.name)).flatten()
            else {
                node.last_run = Version::START;
                continue;
            };
            let state = unused.remove(at);
            node.is_enabled = state.is_enabled;
            node.is_running = state.is_running;
            node.last_run = if node.watches_for_view { Version::START } else { state.last_run };
            let waiting = state
                .commands
                .as_ref()
                .filter(|_| node.takes_commands)
                .and_then(|waiting| waiting.downcast_ref());
            node.storage.commands = waiting.map(Commands::try_clone).transpose()?.unwrap_or_default();
            node.storage.locals.restore(&state.kept, is_kept)?;
            if !node.watches_for_view {
                node.storage.watchers.recall(&state.kept, state.last_run);
            }
        }
        Ok(())
    }

    fn starting_resources(&self) -> &[ComponentType] {
        &self.starting_resources
    }

    fn first_unread(&self, queue: ComponentType, counts_presentation: bool) -> Option<u64> {
        self.nodes_of_state()
            .filter(|node| counts_presentation || !node.is_presentation)
            .flat_map(|node| node.storage.locals.cursors_in(queue))
            .min()
    }

    fn map_references(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.nodes.iter_mut().for_each(|node| node.storage.locals.map_references(map));
    }

    fn each_difference(&self, visit: &mut dyn FnMut(&str, Option<ComponentRef<'_>>)) {
        for node in self.nodes.iter().filter(|node| !node.is_presentation) {
            if !node.is_enabled {
                visit(&node.name, None);
            }
            node.storage.locals.changed().for_each(|value| visit(&node.name, Some(value)));
        }
    }
}

//! Saving and resuming the game.

use super::App;
use crate::commands::Commands;
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::entity_scene::{SavedSystem, SavedWorld};
use crate::system::SystemState;

impl App {
    /// Saves the world with the state of the systems: their `Local`s, switches, unread events, and what their change
    /// filters have seen.
    ///
    /// # Errors
    /// If an entity has an opaque component, or commands are waiting for a later frame.
    pub fn save(&self) -> Result<SavedWorld> {
        let states = self.schedule.states()?;
        if let Some(state) = states.iter().find(|state| !state.commands.is_empty()) {
            let error = Error::new(
                ErrorKind::InvalidOperation,
                "commands that wait for a later frame cannot be saved",
            );
            return Err(error
                .with_help("save after a frame that leaves none waiting")
                .in_system(&state.name));
        }
        SavedWorld::with_systems(&self.world, &states.into_iter().map(saved).collect::<Vec<_>>())
    }

    /// Goes on from a saved game, so that the same input gives the same frames as it would have. No hook runs.
    ///
    /// A system that was not in the saved game keeps its state, and sees everything as changed.
    ///
    /// # Errors
    /// If the game is damaged, or does not fit the program's types. Nothing changes then.
    pub fn resume(&mut self, game: &SavedWorld) -> Result<()> {
        let known: Vec<_> = self.schedule.states()?.into_iter().map(saved).collect();
        // Generic resources, such as the queues of events, do not register themselves.
        for ty in self.world.resources().map(|resource| resource.ty()).collect::<Vec<_>>() {
            self.world.register(ty);
        }
        let systems = game.resume_systems(&mut self.world, &known)?;
        self.schedule.adopt(&mut self.world);
        self.schedule.set_states(&systems.into_iter().map(resumed).collect::<Vec<_>>())
    }
}

fn saved(SystemState { name, is_enabled, is_running, last_run, kept, .. }: SystemState) -> SavedSystem {
    SavedSystem { name, is_enabled, is_running, last_run, kept }
}

fn resumed(SavedSystem { name, is_enabled, is_running, last_run, kept }: SavedSystem) -> SystemState {
    SystemState { name, is_enabled, is_running, last_run, kept, commands: Commands::new() }
}

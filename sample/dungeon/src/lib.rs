//! The rules of the dungeon. Nothing here draws, or reads a key.
//!
//! A tick's only input is each player's [`Buttons`](hero::Buttons), and all that the rules remember is in the world.
//! That is why the same game can be scripted, saved, replayed and played over a network. Lengths are pixels, with y up.

pub mod combat;
pub mod flow;
pub mod hero;
pub mod items;
pub mod looks;
pub mod monsters;
pub mod party;
pub mod physics;
pub mod rooms;
pub mod script;
pub mod tiles;

use kiln_ecs::prelude::*;

/// The folder of the maps, the prefabs and the tuning.
pub const ASSETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets");

/// A game at its title screen, with its scenes in `folder`.
pub fn new_game(selection: Selection, folder: SceneFolder) -> Result<App> {
    let mut app = App::with_selection(selection)?;
    app.set_scene_folder(folder);
    Ok(app)
}

/// Where something is on the floor.
pub fn spot(transform: &LocalTransform) -> Vec2 {
    transform.position.truncate()
}

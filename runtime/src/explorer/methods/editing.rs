//! Changing the world.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::reflect::{self, pointer};
use kiln_ecs_core::storage::dead_entity;
use kiln_ecs_core::world::World;
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use crate::explorer::game::Game;

fn change(game: &Game, change: impl FnOnce(&mut World) -> Result<()> + Send + 'static) -> Result<Value> {
    game.ask(|app, session| {
        if session.replay.is_some() {
            return Err(refusal("a replay cannot be changed"));
        }
        session.note_hash(app);
        change(app.world_mut())?;
        session.note_edit("the game was edited");
        Ok(json!({}))
    })
}

/// Edits a component, or a resource if the request names no entity.
fn edit(
    game: &Game,
    arguments: &Arguments,
    edit: impl FnOnce(&mut Value, &str) -> Result<()> + Send + 'static,
) -> Result<Value> {
    let entity = arguments.optional("entity")?;
    let name: String = arguments.get("type")?;
    let path: String = arguments.optional("path")?.unwrap_or_default();
    change(game, move |world| match entity {
        Some(entity) => reflect::edit(world, entity, &name, |whole| edit(whole, &path)),
        None => reflect::edit_resource(world, &name, |whole| edit(whole, &path)),
    })
}

pub(super) fn set(game: &Game, arguments: &Arguments) -> Result<Value> {
    let value = arguments.get("value")?;
    edit(game, arguments, |whole, path| pointer::put(whole, path, value))
}

pub(super) fn erase(game: &Game, arguments: &Arguments) -> Result<Value> {
    edit(game, arguments, pointer::erase)
}

pub(super) fn add(game: &Game, arguments: &Arguments) -> Result<Value> {
    let entity = arguments.get("entity")?;
    let name: String = arguments.get("type")?;
    let value = arguments.get("value").unwrap_or_else(|_| json!({}));
    change(game, move |world| reflect::add(world, entity, &name, value))
}

pub(super) fn remove(game: &Game, arguments: &Arguments) -> Result<Value> {
    let entity = arguments.get("entity")?;
    let name: String = arguments.get("type")?;
    change(game, move |world| match world.contains(entity) {
        true => reflect::remove(world, entity, &name),
        false => Err(dead_entity(entity)),
    })
}

pub(super) fn enable(game: &Game, arguments: &Arguments) -> Result<Value> {
    let entity = arguments.get("entity")?;
    let name: Option<String> = arguments.optional("type")?;
    let is_enabled = arguments.get("enabled")?;
    change(game, move |world| match name {
        Some(name) => reflect::set_enabled(world, entity, &name, is_enabled),
        None => world.set_active(entity, is_enabled),
    })
}

pub(super) fn despawn(game: &Game, arguments: &Arguments) -> Result<Value> {
    let entity = arguments.get("entity")?;
    change(game, move |world| if world.despawn(entity) { Ok(()) } else { Err(dead_entity(entity)) })
}

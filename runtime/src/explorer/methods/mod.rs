//! The methods of the protocol, which the manual describes. Each runs on its request's thread.

mod arguments;
mod authoring;
mod comparing;
mod editing;
mod frames;
mod level;
mod map;
mod origin;
mod overview;
mod past;
mod rows;
mod search;
mod tree;
mod types;
mod values;

pub(super) use arguments::Arguments;
use kiln_ecs_base::diagnostic::Result;
use serde_json::Value;

use super::game::{Game, lock};

pub(super) type Method = fn(&Game, &Arguments) -> Result<Value>;

/// Calls `method` on the game, or on the replay that is open if the request asks for that.
pub(super) fn call(method: Method, game: &Game, arguments: &Arguments) -> Result<Value> {
    if arguments.optional("replay")? != Some(true) {
        return method(game, arguments);
    }
    let viewer = lock(&game.viewer).clone();
    method(&*viewer.ok_or_else(|| arguments::refusal("no replay is open"))?, arguments)
}

pub(super) fn named(name: &str) -> Option<Method> {
    Some(match name {
        "status" => overview::status,
        "systems" => overview::systems,
        "system" => overview::system,
        "archetypes" => overview::archetypes,
        "log" => overview::log,
        "types" => types::types,
        "children" => tree::children,
        "search" => search::search,
        "map" => map::map,
        "entity" => values::entity,
        "resources" => values::resources,
        "set" => editing::set,
        "erase" => editing::erase,
        "add" => editing::add,
        "remove" => editing::remove,
        "enable" => editing::enable,
        "despawn" => editing::despawn,
        "origin" => origin::origin,
        "objects" => level::objects,
        "object" => level::object,
        "baked_entity" => level::baked_entity,
        "prefabs" => level::prefabs,
        "author" => authoring::author,
        "undo" => authoring::undo,
        "redo" => authoring::redo,
        "pause" => frames::pause,
        "resume" => frames::resume,
        "step" => frames::step,
        "record" => frames::record,
        "rewind" => frames::rewind,
        "pause_when" => frames::pause_when,
        "diff" => comparing::diff,
        "parting" => comparing::parting,
        "blame" => past::blame,
        "save_replay" => past::save_replay,
        "open_replay" => past::open_replay,
        "close_replay" => past::close_replay,
        "swap_sides" => frames::swap_sides,
        _ => return None,
    })
}

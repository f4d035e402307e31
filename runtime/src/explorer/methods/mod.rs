//! The methods of the protocol, which the manual describes. Each runs on its request's thread.

mod arguments;
mod editing;
mod frames;
mod map;
mod origin;
mod overview;
mod rows;
mod search;
mod tree;
mod types;
mod values;

pub(super) use arguments::Arguments;
use kiln_ecs_base::diagnostic::Result;
use serde_json::Value;

use super::game::Game;

pub(super) type Method = fn(&Game, &Arguments) -> Result<Value>;

pub(super) fn named(name: &str) -> Option<Method> {
    Some(match name {
        "status" => overview::status,
        "systems" => overview::systems,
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
        "author" => origin::author,
        "pause" => frames::pause,
        "resume" => frames::resume,
        "step" => frames::step,
        "record" => frames::record,
        "rewind" => frames::rewind,
        "diff" => frames::diff,
        _ => return None,
    })
}

//! Where entities are. Small tables are given whole, and large ones share what room is left.

use std::time::Instant;

use glam::Vec3;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_core::component::{Name, Prefab};
use kiln_ecs_core::storage::Table;
use kiln_ecs_core::transform::LocalToWorld;
use kiln_ecs_core::world::World;
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::rows::Types;
use crate::explorer::game::Game;

const MAX_POINTS: usize = 3000;
/// The entities of a table with at most this many rows come with their names.
const MAX_NAMED_ROWS: usize = 12;

struct Layer {
    types: Types,
    count: usize,
    points: Vec<(Entity, Vec3)>,
    names: Vec<Name>,
}

fn placed_tables(world: &World) -> Vec<&Table> {
    let tables = world.store().tables_in_order().map(|(_, table)| table);
    tables
        .filter(|table| table.column::<LocalToWorld>().is_some() && table.column::<Prefab>().is_none())
        .collect()
}

fn layers(world: &World, deadline: Instant) -> (Vec<Layer>, usize) {
    let mut tables = placed_tables(world);
    let total = tables.iter().map(|table| table.len()).sum();
    tables.stable_sort_by_key(|table| table.len());
    let mut room = MAX_POINTS;
    let mut layers = Vec::new();
    for (at, table) in tables.iter().enumerate() {
        let share = (room / (tables.len() - at)).max(1);
        let matrices = table.slice::<LocalToWorld>().unwrap_or_default();
        let rows = table.entities().iter().zip(matrices).step_by(table.len().div_ceil(share).max(1));
        let points: Vec<_> = rows.map(|(&entity, matrix)| (entity, matrix.position())).collect();
        let names = table
            .slice::<Name>()
            .filter(|names| names.len() <= MAX_NAMED_ROWS && names.len() == points.len());
        room = room.saturating_sub(points.len());
        layers.push(Layer {
            types: Types::of(table),
            count: table.len(),
            points,
            names: names.unwrap_or_default().to_vec(),
        });
        if room == 0 || (layers.len() > 100 && Instant::now() >= deadline) {
            break;
        }
    }
    (layers, total)
}

pub(super) fn map(game: &Game, arguments: &Arguments) -> Result<Value> {
    if let Some(scene) = arguments.optional("scene")? {
        return super::level::map(game, scene);
    }
    let (layers, total) = game.ask_within_turn(|app, _, deadline| Ok(layers(app.world(), deadline)))?;
    let layers = layers.iter().map(|layer| {
        json!({
            "types": layer.types.text(),
            "count": layer.count,
            "entities": layer.points.iter().map(|(entity, _)| entity.to_string()).collect::<Value>(),
            "positions": layer.points.iter().flat_map(|(_, position)| position.to_array()).collect::<Value>(),
            "names": layer.names.iter().map(Name::as_str).collect::<Value>(),
        })
    });
    Ok(json!({ "layers": layers.collect::<Value>(), "total": total }))
}

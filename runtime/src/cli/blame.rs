//! `replay --blame`: which system changed an entity.

use std::io::Write;

use kiln_ecs_base::diagnostic::{Error, printable};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::reflect::{self, find_component, parse_entity};
use kiln_ecs_core::world::World;

use super::Stop;
use crate::app::App;
use crate::matches::{Blame, Replay};

/// The value at a path such as `Health.now` or `LocalTransform.position.x`, as JSON.
fn value_at(world: &World, entity: Entity, field: &str) -> Option<String> {
    let mut steps = field.split('.');
    let whole = reflect::get(world, entity, steps.next()?).ok()?;
    steps.try_fold(&whole, reflect::pointer::member).map(ToString::to_string)
}

pub(super) fn write(
    replay: &Replay,
    app: App,
    wanted: String,
    field: Option<String>,
    out: &mut dyn Write,
) -> Result<(), Stop> {
    let subject =
        printable(&format!("{wanted} {}", field.as_deref().unwrap_or_default())).trim_end().to_owned();
    if let Some(component) = field.as_deref().and_then(|field| field.split('.').next()) {
        find_component(app.world(), component)?;
    }
    let handle = parse_entity(&wanted);

    let read = move |world: &World| {
        let entity =
            handle.or_else(|| world.find_by_name(&wanted)).filter(|&entity| world.contains(entity))?;
        field.as_deref().map_or_else(|| Some(entity.to_string()), |field| value_at(world, entity, field))
    };
    let blames = replay.blame(app, read)?;
    if blames.iter().all(|blame| blame.value.is_none()) {
        return Err(Error::other(format!("the replay never has `{subject}`")).into());
    }
    for Blame { tick, system, value } in blames {
        let by = system.map(|system| format!(", by {system}")).unwrap_or_default();
        writeln!(out, "tick {tick}: {}{by}", value.as_deref().unwrap_or("none"))?;
    }
    Ok(())
}

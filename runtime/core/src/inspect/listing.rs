//! Lists of entities, for a terminal or a script.

use std::io::{self, Write};

use kiln_ecs_base::data::dynamic::Notation;
use kiln_ecs_base::diagnostic::json_text;
use kiln_ecs_base::entity::Entity;

use super::components;
use super::values::text_of;
use crate::component::Name;
use crate::world::World;

/// Writes each entity, with a line for each of its components.
///
/// # Errors
/// If `out` fails.
pub fn write_text(
    world: &World,
    entities: impl IntoIterator<Item = Entity>,
    mut out: impl Write,
) -> io::Result<()> {
    for entity in entities {
        writeln!(out, "{entity} {}", name_of(world, entity).as_deref().unwrap_or("(no name)"))?;
        let mut listed = components(world, entity).into_iter().filter(|component| !component.ty.is::<Name>());
        listed.try_for_each(|component| writeln!(out, "  {component}"))?;
    }
    Ok(())
}

/// Writes `{"entities":[{"name":…,"entity":…,"components":{"Type":value},"disabled":["Type"]}]}`, an entity a line.
///
/// A reference is its target's `entity`, a blob is its content, and an opaque value is `null`.
///
/// # Errors
/// If `out` fails.
///
/// ```
/// use kiln_ecs::{Name, World, inspect};
///
/// let mut world = World::new();
/// world.spawn(Name::new("Hero"));
/// let mut json = Vec::new();
/// inspect::write_json(&world, world.entities(), &mut json)?;
/// assert!(String::from_utf8_lossy(&json).contains(r#""name":"Hero""#));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_json(
    world: &World,
    entities: impl IntoIterator<Item = Entity>,
    mut out: impl Write,
) -> io::Result<()> {
    out.write_all(b"{\"entities\":[")?;
    for (at, entity) in entities.into_iter().enumerate() {
        let mut values = Vec::new();
        let mut disabled = Vec::new();
        for value in world.components(entity) {
            let ty = value.ty();
            // A user's type keeps the short name that it shares with a built-in one.
            let is_shadowed = world.components(entity).any(|other| other.ty().name() == ty.short_name());
            let key = json_text(if is_shadowed { ty.name() } else { ty.short_name() });
            values.push(format!(
                "{key}:{}",
                text_of(world, value, Notation::Json).as_deref().unwrap_or("null")
            ));
            disabled.extend((!world.is_type_enabled(entity, ty)).then_some(key));
        }
        let comma = if at == 0 { "" } else { "," };
        let name = name_of(world, entity);
        write!(out, "{comma}\n{{\"name\":{},\"entity\":\"{entity}\",", name.as_deref().unwrap_or("null"))?;
        write!(out, "\"components\":{{{}}},\"disabled\":[{}]}}", values.join(","), disabled.join(","))?;
    }
    out.write_all(b"\n]}\n")
}

fn name_of(world: &World, entity: Entity) -> Option<String> {
    world.get::<Name>(entity).map(|name| json_text(name.as_str()))
}

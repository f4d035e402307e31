//! The order of systems, as text or as a graph.

use std::io::{self, Write};

use kiln_ecs_base::selection::Selection;
use kiln_ecs_core::system::{Schedule, SystemInfo};
use kiln_ecs_core::world::World;

use super::Stop;

pub(super) fn write(selection: &Selection, as_graph: bool, out: &mut dyn Write) -> Result<(), Stop> {
    let world = || World::with_selection(selection.clone());
    let schedules =
        [("Each frame", Schedule::new(&mut world())?), ("Each bake", Schedule::for_baking(&mut world())?)];
    Ok(if as_graph { write_graph(&schedules, out) } else { write_text(&schedules, out) }?)
}

fn write_text(schedules: &[(&str, Schedule)], out: &mut dyn Write) -> io::Result<()> {
    for (title, schedule) in schedules {
        writeln!(out, "{title}:")?;
        schedule.to_string().lines().try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    let ambiguities: Vec<_> = schedules.iter().flat_map(|(_, schedule)| schedule.ambiguities()).collect();
    if !ambiguities.is_empty() {
        writeln!(out, "Ordered only by their paths:")?;
    }
    ambiguities.iter().try_for_each(|pair| writeln!(out, "  {pair}"))
}

/// A dashed edge leads from a group to each member, and a solid one to what must run later.
fn write_graph(schedules: &[(&str, Schedule)], out: &mut dyn Write) -> io::Result<()> {
    let quoted =
        |system: SystemInfo| format!("\"{}\"", system.name().replace('\\', "\\\\").replace('"', "\\\""));
    writeln!(out, "digraph systems {{\n  rankdir=LR;")?;
    for (title, schedule) in schedules {
        for system in schedule.systems() {
            let name = quoted(system);
            let group = system.group().map_or_else(|| format!("\"{title}\""), quoted);
            writeln!(out, "  {name} [shape={}];", if system.is_group() { "folder" } else { "box" })?;
            writeln!(out, "  {group} -> {name} [style=dashed, arrowhead=none];")?;
            system
                .followers()
                .try_for_each(|later| writeln!(out, "  {name} -> {} [constraint=false];", quoted(later)))?;
        }
    }
    writeln!(out, "}}")
}

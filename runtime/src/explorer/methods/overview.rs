//! The game as a whole.

use std::collections::BTreeMap;
use std::time::Duration;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::inspect;
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use super::tree::{key_of, scene_of};
use crate::app::App;
use crate::explorer::game::{Game, lock};
use crate::explorer::journal::Direction;

fn scenes(app: &App) -> Value {
    let world = app.world();
    let mut counts: BTreeMap<_, _> = world.scenes().map(|scene| (Some(scene), 0)).collect();
    for (_, table) in world.store().tables_in_order() {
        *counts.entry(scene_of(world, table)).or_default() += table.len();
    }
    let describe = |(scene, count): (&Option<_>, &usize)| match *scene {
        Some(scene) => json!({
            "node": format!("scene:{}", key_of(scene)),
            "path": scene.path(world).map(|path| path.to_string_lossy()),
            "live": app.live_scene(scene).is_some(),
            "entities": count,
        }),
        None => json!({ "node": "scene:none", "entities": count }),
    };
    counts.iter().map(describe).collect()
}

pub(super) fn status(game: &Game, _: &Arguments) -> Result<Value> {
    let (mut status, recorded) = game.ask(|app, session| {
        let status = json!({
            "run": format!("{:016x}", session.run),
            "frame": session.timeline.now,
            "entities": app.world().len(),
            "scenes": scenes(app),
            "match": app.match_rules.is_some(),
            "paused": session.is_paused(),
            "pause_when": session.pause_when.as_ref().map(|own| &own.query),
            "recording": session.recording.is_on,
            "timeline": session.timeline.range().map(|range| [*range.start(), *range.end()]),
            "revision": session.timeline.revision,
"can_rewind": session.replay.is_some() || !app.follows_log(),
            "replay": session.replay.as_ref().map(|own| json!({ "name": own.name, "other": own.other.as_ref().map(|(name, _)| name) })),
            "notice": session.log.notice.as_ref().map(|(number, text)| json!({ "number": number, "text": text })),
            "logged": session.log.count,
            "failing": session.log.has_failed_last(),
        });
        Ok((status, session.timeline.key_frames().collect::<Vec<_>>()))
    })?;
    let program = std::env::current_exe().unwrap_or_default();
    status["program"] = json!(program.file_stem().map(|name| name.to_string_lossy()));
    status["recorded"] = recorded.into();
    status["undo"] = game.journal.label(Direction::Undo).into();
    status["redo"] = game.journal.label(Direction::Redo).into();
    status["has_replay"] = lock(&game.viewer).is_some().into();
    Ok(status)
}

pub(super) fn systems(game: &Game, _: &Arguments) -> Result<Value> {
    let (systems, timeline) = game.ask(|app, session| {
        let systems = app.schedule().systems();
        let systems =
            systems.map(|own| (own.name().to_owned(), own.depth(), own.is_group(), own.is_running()));
        Ok((systems.collect::<Vec<_>>(), session.timings.clone()))
    })?;
    let microseconds = |time: &Duration| (time.as_nanos() / 100) as f64 / 10.0;
    let systems = systems.iter().enumerate().map(|(at, (name, depth, is_group, is_running))| {
        let times = timeline.iter().map(|frame| frame.systems.get(at).map_or(0.0, microseconds));
        json!({ "name": name, "depth": depth, "group": is_group, "running": is_running, "microseconds": times.collect::<Value>() })
    });
    Ok(json!({
        "systems": systems.collect::<Value>(),
        "frames": timeline.iter().map(|frame| frame.frame).collect::<Value>(),
        "microseconds": timeline.iter().map(|frame| microseconds(&frame.whole)).collect::<Value>(),
    }))
}

pub(super) fn system(game: &Game, arguments: &Arguments) -> Result<Value> {
    let name: String = arguments.get("name")?;
    game.ask(move |app, _| {
        let named = |is_it: &dyn Fn(&str) -> bool| app.schedule().systems().find(|system| is_it(system.name()));
        let system = named(&|own| own == name).or_else(|| named(&|own| own.ends_with(&format!("::{name}"))));
        let system = system.ok_or_else(|| refusal(format!("there is no system `{name}`")).with_help("`systems` lists them"))?;
        let accesses = system.accesses();
        let queries = system.matches(app.world()).into_iter();
        Ok(json!({
            "reads": accesses.reads,
            "writes": accesses.writes,
            "queries": queries.map(|query| json!({ "components": query.components, "entities": query.entities })).collect::<Value>(),
            "place": system.reasons_for_place(),
            "idle": system.reason_for_idling(),
        }))
    })
}

pub(super) fn archetypes(game: &Game, _: &Arguments) -> Result<Value> {
    let archetypes = game.ask(|app, _| Ok(inspect::archetypes(app.world())))?;
    let archetypes = archetypes.iter().map(|info| {
        json!({
            "types": info.types.iter().map(|ty| ty.name()).collect::<Value>(),
            "entities": info.entities,
            "tables": info.tables,
            "chunks": info.chunks,
            "capacity": info.capacity,
            "bytes": info.bytes,
        })
    });
    Ok(json!({ "archetypes": archetypes.collect::<Value>() }))
}

pub(super) fn log(game: &Game, _: &Arguments) -> Result<Value> {
    game.ask(|_, session| Ok(json!({ "entries": session.log.to_json() })))
}

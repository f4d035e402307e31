//! Pausing, stepping, going back, and comparing two frames.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_core::reflect::{Packed, is_writable};
use kiln_ecs_core::storage::ComponentRef;
use kiln_ecs_core::world::{Snapshot, World};
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::rows::{PAGE, Row};
use crate::app::App;
use crate::explorer::fields::{differences, shortened};
use crate::explorer::game::Game;
use crate::explorer::session::{Recording, Session, frame_of};

fn control(
    game: &Game,
    act: impl FnOnce(&mut App, &mut Session) -> Result<()> + Send + 'static,
) -> Result<Value> {
    game.ask(|app, session| act(app, session).map(|()| json!({ "frame": frame_of(app) })))
}

/// Pauses, and keeps the frame so that the user can always return to it.
fn hold(app: &App, session: &mut Session) -> Result<()> {
    session.steps_left = 0;
    if std::mem::replace(&mut session.is_paused, true) {
        Ok(())
    } else {
        session.history.record(app, frame_of(app))
    }
}

pub(super) fn pause(game: &Game, _: &Arguments) -> Result<Value> {
    control(game, |app, session| {
        // A game that cannot be copied can still be paused.
        hold(app, session).ok();
        Ok(())
    })
}

pub(super) fn resume(game: &Game, _: &Arguments) -> Result<Value> {
    control(game, |_, session| {
        session.is_paused = false;
        Ok(())
    })
}

pub(super) fn step(game: &Game, _: &Arguments) -> Result<Value> {
    control(game, |app, session| {
        if !session.is_paused {
            hold(app, session).ok();
        }
        session.steps_left += 1;
        Ok(())
    })?;
    // The answer waits for the frame, so that a script can read what it did.
    loop {
        if let Some(frame) = game.ask(|app, session| Ok((session.steps_left == 0).then(|| frame_of(app))))? {
            return Ok(json!({ "frame": frame }));
        }
    }
}

pub(super) fn record(game: &Game, arguments: &Arguments) -> Result<Value> {
    let recording = match (arguments.get("recording")?, arguments.optional("while_cheap")?) {
        (false, _) => Recording::Off,
        (true, Some(true)) => Recording::WhileCheap,
        (true, _) => Recording::On,
    };
    control(game, move |app, session| {
        session.history.set_recording(app, recording);
        if !session.history.is_recording() || session.is_paused {
            return Ok(());
        }
        let outcome = session.history.record(app, frame_of(app));
        outcome.inspect_err(|_| session.history.set_recording(app, Recording::Off))
    })
}

pub(super) fn rewind(game: &Game, arguments: &Arguments) -> Result<Value> {
    let frame = arguments.get("frame")?;
    control(game, move |app, session| {
        let snapshot = session.history.get(frame)?;
        hold(app, session)?;
        app.restore(&snapshot);
        Ok(())
    })
}

fn world_of(snapshot: &Snapshot) -> World {
    let mut world = World::new();
    world.restore(snapshot);
    world
}

/// What differs between two lists of values. It says nothing of opaque ones, nor of Kiln's bookkeeping.
fn changes<'w>(
    before: impl Iterator<Item = ComponentRef<'w>>,
    after: impl Iterator<Item = ComponentRef<'w>>,
) -> impl Iterator<Item = [Option<ComponentRef<'w>>; 2]> {
    let is_shown = |value: &ComponentRef| !value.ty().is_opaque() && is_writable(value.ty());
    let mut pairs: Vec<_> = before.filter(is_shown).map(|old| [Some(old), None]).collect();
    for new in after.filter(is_shown) {
        match pairs.iter_mut().find(|[old, _]| old.is_some_and(|old| old.ty() == new.ty())) {
            Some(pair) => pair[1] = Some(new),
            None => pairs.push([None, Some(new)]),
        }
    }
    pairs.into_iter().filter(|pair| !matches!(pair, [Some(old), Some(new)] if old.same(*new)))
}

fn describe(pair: [Option<ComponentRef>; 2]) -> Value {
    let name = pair.iter().flatten().next().map(|value| value.ty().name());
    match pair.map(|value| Some(Packed::of(value?).ok()?.to_json())) {
        [Some(old), Some(new)] => {
            json!({ "type": name, "change": "changed", "fields": differences(&old, &new) })
        }
        [None, new] => json!({ "type": name, "change": "added", "value": new.as_ref().map(shortened) }),
        [old, None] => json!({ "type": name, "change": "removed", "value": old.as_ref().map(shortened) }),
    }
}

fn toggles<'w>(before: &'w World, after: &'w World, entity: Entity) -> impl Iterator<Item = Value> {
    let kept = after
        .components(entity)
        .map(|value| value.ty())
        .filter(move |&ty| before.get_value(entity, ty).is_some());
    kept.filter_map(move |ty| match [before, after].map(|world| world.is_type_enabled(entity, ty)) {
        [false, true] => Some(json!({ "type": ty.name(), "change": "enabled" })),
        [true, false] => Some(json!({ "type": ty.name(), "change": "disabled" })),
        _ => None,
    })
}

pub(super) fn diff(game: &Game, arguments: &Arguments) -> Result<Value> {
    let frames: [u64; 2] = [arguments.get("from")?, arguments.get("to")?];
    let only: Option<Entity> = arguments.optional("entity")?;
    let offset = arguments.optional("offset")?.unwrap_or(0);
    let snapshots =
        game.ask(move |_, session| Ok([session.history.get(frames[0])?, session.history.get(frames[1])?]))?;
    let [before, after] = &snapshots.map(|snapshot| world_of(&snapshot));

    let changes_of = |entity| changes(before.components(entity), after.components(entity));
    let is_wanted = |entity: &Entity| only.is_none_or(|only| only == *entity);
    let (kept, spawned): (Vec<_>, Vec<_>) =
        after.entities().filter(is_wanted).partition(|&entity| before.contains(entity));
    let despawned: Vec<_> =
        before.entities().filter(is_wanted).filter(|&entity| !after.contains(entity)).collect();
    let is_changed = |&entity: &Entity| {
        changes_of(entity).next().is_some() || toggles(before, after, entity).next().is_some()
    };
    let mut changed: Vec<_> = kept.into_iter().filter(is_changed).collect();
    // Rare kinds of entity come first: the one shark before the fifty thousand fish.
    changed.stable_sort_by_key(|&entity| after.store().row_of(entity).map(|(table, _)| table.len()));

    let kinds =
        [("spawned", &spawned, after), ("despawned", &despawned, before), ("changed", &changed, after)];
    let all = kinds
        .iter()
        .flat_map(|&(kind, entities, world)| entities.iter().map(move |&entity| (kind, entity, world)));
    let entities = all.skip(offset).take(PAGE).map(|(kind, entity, world)| {
        let components = changes_of(entity).map(describe).chain(toggles(before, after, entity));
        json!({ "row": Row::of(world, entity).to_json(), "change": kind, "components": components.collect::<Value>() })
    });
    Ok(json!({
        "spawned": spawned.len(),
        "despawned": despawned.len(),
        "changed": changed.len(),
        "entities": entities.collect::<Value>(),
        "resources": changes(before.resources(), after.resources()).map(describe).collect::<Value>(),
    }))
}

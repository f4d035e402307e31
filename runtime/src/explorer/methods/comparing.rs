//! Comparing two recorded frames, or the two sides of a desync.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_core::reflect::{Packed, is_writable};
use kiln_ecs_core::storage::ComponentRef;
use kiln_ecs_core::world::{Snapshot, World};
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use super::past::Past;
use super::rows::{PAGE, Row};
use crate::explorer::fields::{differences, is_large};
use crate::explorer::game::Game;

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

fn describe(pair: [Option<ComponentRef>; 2], field_offset: usize) -> Value {
    let name = pair.iter().flatten().next().map_or("", |value| value.ty().name());
    let [old, new] = pair.map(|value| Some(Packed::of(value?).ok()?.to_json()));
    let change = match (&old, &new) {
        (Some(old), Some(new)) => return differences(name, old, new, field_offset),
        (None, _) => "added",
        (_, None) => "removed",
    };
    let [old, new] = [old, new].map(Option::unwrap_or_default);
    if !is_large(&old) && !is_large(&new) {
        return json!({ "type": name, "change": change, "value": if old.is_null() { new } else { old } });
    }
    let mut listed = differences(name, &old, &new, field_offset);
    listed["change"] = change.into();
    listed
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
    let only: Option<Entity> = arguments.optional("entity")?;
    let offset = arguments.optional("offset")?.unwrap_or(0);
    let field_offset = arguments.optional("field_offset")?.unwrap_or(0);
    let describe = |pair| describe(pair, field_offset);
    let past = Past::of(game)?;
    let later_side =
        if arguments.optional("sides")? == Some(true) { past.other_side()? } else { &past.timeline };
    let states = [
        past.replay(&past.timeline, |replayer| replayer.state_at(arguments.get("from")?, false))?,
        past.replay(later_side, |replayer| replayer.state_at(arguments.get("to")?, true))?,
    ];
    let [before, after] = &states.each_ref().map(|own| world_of(&own.state));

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
        "from": states[0].tick.0,
    "to": states[1].tick.0,
    "spawned": spawned.len(),
        "despawned": despawned.len(),
        "changed": changed.len(),
        "entities": entities.collect::<Value>(),
        "resources": changes(before.resources(), after.resources()).map(describe).collect::<Value>(),
    }))
}

/// Finds the first frame in which the two sides are known to differ.
pub(super) fn parting(game: &Game, _: &Arguments) -> Result<Value> {
    let past = Past::of(game)?;
    let sides = [&past.timeline, past.other_side()?];
    let ranges = sides.map(|side| side.range().expect("a replay has a key frame"));
    let (mut first, last) =
        (*ranges[0].start().max(ranges[1].start()), *ranges[0].end().min(ranges[1].end()));
    if first > last {
        return Err(refusal("the two replays have no tick in common"));
    }
    let (mut found, mut end) = (Value::Null, last + 1);
    // Once they differ they stay apart. A frame that cannot be played again gives way to the next key frame.
    while first < end {
        let middle = first + (end - first) / 2;
        let state_of = |side, frame| past.replay(side, |replayer| replayer.state_at(frame, true));
        let (mut own, mut other) = (state_of(sides[0], middle)?, state_of(sides[1], middle)?);
        let known = own.tick.max(other.tick);
        if own.tick != other.tick {
            (own, other) = (state_of(sides[0], known.0)?, state_of(sides[1], known.0)?);
        }
        match own.state.difference(&other.state).filter(|_| own.tick == other.tick) {
            Some(difference) => {
                let entity = difference.entity.map(|entity| entity.to_string());
                found =
                    json!({ "frame": own.tick.0, "difference": difference.to_string(), "entity": entity });
                end = middle;
            }
            None => first = middle + 1,
        }
    }
    Ok(json!({ "parting": found }))
}

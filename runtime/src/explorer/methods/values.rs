//! The components of an entity, and the resources.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::component::{Buffer, Child, ComponentType, EntityGuid, Name};
use kiln_ecs_core::reflect::Packed;
use kiln_ecs_core::storage::{ComponentRef, dead_entity};
use kiln_ecs_core::world::{Relations, World};
use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::rows::{self, PAGE, Row};
use crate::explorer::game::Game;

struct CopiedValue {
    ty: ComponentType,
    is_enabled: bool,
    /// `None` if the type is opaque.
    value: Option<Packed>,
}

/// Values, with the names of the entities that they refer to.
struct CopiedValues {
    values: Vec<CopiedValue>,
    /// The name is `None` for an entity that has been despawned.
    names: Vec<(Entity, Option<Name>)>,
}

impl CopiedValues {
    fn of<'w>(world: &World, values: impl Iterator<Item = (ComponentRef<'w>, bool)>) -> Self {
        let copy = |(value, is_enabled): (ComponentRef, _)| CopiedValue {
            ty: value.ty(),
            is_enabled,
            value: Packed::of(value).ok(),
        };
        let values: Vec<_> = values.map(copy).collect();
        let targets =
            values.iter().flat_map(|own| &own.value).flat_map(|value| value.entities().iter().take(PAGE));
        let name = |entity| world.contains(entity).then(|| world.get(entity).cloned().unwrap_or_default());
        let names =
            targets.filter(|entity| !entity.is_null()).map(|&entity| (entity, name(entity))).collect();
        Self { values, names }
    }

    fn to_json(&self, key: &str, longest_list: usize) -> Value {
        let values = self.values.iter().map(|CopiedValue { ty, is_enabled, value }| {
            let mut json = json!({ "type": ty.name(), "enabled": is_enabled });
            if let Some(value) = value {
                (json["value"], json["cut"]) = value.to_short_json(longest_list);
            }
            json
        });
        let names = self
            .names
            .iter()
            .map(|(entity, name)| (entity.to_string(), json!(name.as_ref().map(Name::as_str))));
        json!({ key: values.collect::<Value>(), "names": names.collect::<Map<_, _>>() })
    }
}

/// For each relation, the first page of the entities that point at `entity`.
fn sources(world: &World, entity: Entity) -> Vec<(String, Vec<Row>)> {
    let relations =
        world.resource::<Relations>().into_iter().flat_map(|relations| relations.all_sources(entity));
    let listed = relations.map(|(name, sources)| {
        (name.to_owned(), sources.take(PAGE).map(|source| Row::of(world, source)).collect::<Vec<_>>())
    });
    listed.filter(|(_, rows)| !rows.is_empty()).collect()
}

fn longest_list(arguments: &Arguments) -> Result<usize> {
    Ok(arguments.optional("longest_list")?.unwrap_or(usize::MAX))
}

pub(super) fn entity(game: &Game, arguments: &Arguments) -> Result<Value> {
    let entity = arguments.get("entity")?;
    let (row, guid, copied, sources) = game.ask(move |app, _| {
        let world = app.world();
        if !world.contains(entity) {
            return Err(dead_entity(entity));
        }
        // A long list of children would be copied whole for each request, and the tree shows children better.
        let is_long_child_list =
            |value: &ComponentRef| value.downcast::<Buffer<Child>>().is_some_and(|list| list.len() > PAGE);
        let shown = world.components(entity).filter(|value| !is_long_child_list(value));
        let values = shown.map(|value| (value, world.is_type_enabled(entity, value.ty())));
        let guid = world.get::<EntityGuid>(entity).copied();
        Ok((Row::of(world, entity), guid, CopiedValues::of(world, values), sources(world, entity)))
    })?;
    let mut json = copied.to_json("components", longest_list(arguments)?);
    json["row"] = row.to_json();
    json["guid"] = json!(guid.map(|guid| guid.0.to_string()));
    json["sources"] =
        sources.iter().map(|(name, rows)| json!({ "relation": name, "rows": rows::to_json(rows) })).collect();
    Ok(json)
}

pub(super) fn resources(game: &Game, arguments: &Arguments) -> Result<Value> {
    let copied = game.ask(|app, _| {
        // An index of relations grows with the world, and an entity's `sources` show it better.
        let shown = app.world().resources().filter(|value| !value.ty().is::<Relations>());
        Ok(CopiedValues::of(app.world(), shown.map(|value| (value, true))))
    })?;
    Ok(copied.to_json("resources", longest_list(arguments)?))
}

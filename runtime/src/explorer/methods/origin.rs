//! Where an entity came from, and what the game has done to it since.

use kiln_ecs_base::data::Encoder;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::component::{ComponentType, EntityGuid, Name};
use kiln_ecs_core::entity_scene::{Baseline, SceneId};
use kiln_ecs_core::packing::{Blobs, Key, NULL_TOKEN, Packer, Records};
use kiln_ecs_core::reflect::{self, is_writable};
use kiln_ecs_core::storage::dead_entity;
use kiln_ecs_core::world::World;
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use super::level::{self, ObjectId, describe_place};
use super::tree::key_of;
use crate::baking::Bake;
use crate::explorer::fields::differences;
use crate::explorer::game::Game;
use crate::live::{LiveScene, SharedBake};

/// Stands for an entity that no scene made.
const UNBAKED: u64 = NULL_TOKEN - 1;

struct Baked {
    scene: u64,
    guid: Guid,
    /// The baked output that the entity's scene was last patched to, if it was baked in this process.
    baseline: Option<Records>,
    bake: Option<SharedBake>,
    /// Its components, encoded as baked ones are.
    values: Vec<(ComponentType, Vec<u8>)>,
}

fn values_as_baked(world: &World, entity: Entity) -> Vec<(ComponentType, Vec<u8>)> {
    let key = |entity| world.get::<EntityGuid>(entity).map_or(UNBAKED, |guid| Key::of(guid.0).0);
    let values = world.components(entity).filter(|value| !value.ty().is_opaque() && is_writable(value.ty()));
    let values = values.map(|value| {
        let mut bytes = Vec::new();
        value
            .encode(&mut Encoder::new(&mut bytes, &mut Packer { entity: key, blobs: &mut Blobs::default() }));
        (value.ty(), bytes)
    });
    values.collect()
}

fn find(game: &Game, entity: Entity) -> Result<Option<Baked>> {
    game.ask(move |app, _| {
        let world = app.world();
        if !world.contains(entity) {
            return Err(dead_entity(entity));
        }
        let (Some(&EntityGuid(guid)), Some(&scene)) = (world.get(entity), world.get::<SceneId>(entity))
        else {
            return Ok(None);
        };
        let baseline = match scene.state(world).map(|scene| &scene.baseline) {
            Some(Baseline::Baked(records)) => Some(records.clone()),
            _ => None,
        };
        let bake = app.live_scene(scene).map(LiveScene::shared_bake);
        Ok(Some(Baked { scene: key_of(scene), guid, baseline, bake, values: values_as_baked(world, entity) }))
    })
}

/// What the game has done to the baked components.
fn game_changes(baked: &Baked) -> Option<Vec<Value>> {
    let baseline = baked.baseline.as_ref()?;
    let record = baseline.get(Key::of(baked.guid))?;
    let entity_text = |key| match (key, baseline.get(Key(key)).and_then(|target| target.get::<Name>())) {
        (NULL_TOKEN, _) => "null".to_owned(),
        (UNBAKED, _) => "an entity of the game's".to_owned(),
        (_, name) => format!("{} #{:04x}", name.unwrap_or_default(), key as u16),
    };
    let mut changes = Vec::new();
    for cell in record.cells().filter(|cell| is_writable(cell.ty)) {
        let data = cell.ty.try_data()?;
        let to_json = |bytes| reflect::to_json(data, bytes, &entity_text);
        match baked.values.iter().find(|(ty, _)| *ty == cell.ty) {
            None => changes.push(json!({ "type": cell.ty.name(), "change": "removed" })),
            Some((_, now)) if now == cell.value => {}
            Some((_, now)) => {
                changes.push(differences(cell.ty.name(), &to_json(cell.value), &to_json(now), 0))
            }
        }
    }
    let added = baked.values.iter().filter(|(ty, _)| record.cell(*ty).is_none());
    changes.extend(added.map(|(ty, _)| json!({ "type": ty.name(), "change": "added" })));
    Some(changes)
}

fn describe_source(bake: &Bake, &Baked { scene, guid, .. }: &Baked) -> Result<Value> {
    let Some(provenance) = bake.provenance(guid) else { return Ok(Value::Null) };
    let id = ObjectId { scene, guid: Some(guid) };
    let mut source = if provenance.is_additional { json!({}) } else { level::describe(bake.scene(), id)? };
    let bakers = provenance.bakers.iter();
    let bakers = bakers.map(
        |own| json!({ "baker": own.baker, "added": own.added.iter().map(|ty| ty.name()).collect::<Value>() }),
    );
    source["bakers"] = bakers.collect();
    source["place"] = describe_place(&provenance.place);
    source["additional"] = provenance.is_additional.into();
    source["object"] = provenance.object.into();
    Ok(source)
}

pub(super) fn origin(game: &Game, arguments: &Arguments) -> Result<Value> {
    let Some(baked) = find(game, arguments.get("entity")?)? else { return Ok(json!({ "baked": false })) };
    let source = baked.bake.as_ref().map(|bake| describe_source(&bake.lock(), &baked)).transpose()?;
    Ok(json!({ "baked": true, "changes": game_changes(&baked), "source": source }))
}

/// The object that `entity` was baked from.
pub(super) fn object_of(game: &Game, entity: Entity) -> Result<ObjectId> {
    let baked = find(game, entity)?.ok_or_else(|| refusal("no scene has made the entity"))?;
    Ok(ObjectId { scene: baked.scene, guid: Some(baked.guid) })
}

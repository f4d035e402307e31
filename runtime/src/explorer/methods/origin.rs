//! Where an entity came from, and writing a value back to there.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use kiln_ecs_base::data::Encoder;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Place, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::component::{ComponentType, EntityGuid, Name};
use kiln_ecs_core::entity_scene::{Baseline, SceneId};
use kiln_ecs_core::packing::{Blobs, Key, NULL_TOKEN, Packer, Records, write_atomically_if};
use kiln_ecs_core::reflect::{self, is_writable, pointer};
use kiln_ecs_core::storage::dead_entity;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Rewritten, revision_of};
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use crate::baking::Bake;
use crate::explorer::fields::differences;
use crate::explorer::game::Game;
use crate::live::{LiveScene, SharedBake};

/// Baking may not yet have read what the last request wrote.
const TIME_TO_CATCH_UP: Duration = Duration::from_secs(2);
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Stands for an entity that no scene made.
const UNBAKED: u64 = NULL_TOKEN - 1;

struct Baked {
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

fn find(game: &Game, arguments: &Arguments) -> Result<Option<Baked>> {
    let entity = arguments.get("entity")?;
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
        Ok(Some(Baked { guid, baseline, bake, values: values_as_baked(world, entity) }))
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
                let fields = differences(&to_json(cell.value), &to_json(now));
                changes.push(json!({ "type": cell.ty.name(), "change": "changed", "fields": fields }));
            }
        }
    }
    let added = baked.values.iter().filter(|(ty, _)| record.cell(*ty).is_none());
    changes.extend(added.map(|(ty, _)| json!({ "type": ty.name(), "change": "added" })));
    Some(changes)
}

fn describe_place(place: &Place) -> Value {
    json!({ "file": place.file().to_string_lossy(), "line": place.line() })
}

fn describe_source(bake: &Bake, guid: Guid) -> Result<Value> {
    let Some(provenance) = bake.provenance(guid) else { return Ok(Value::Null) };
    let bakers = provenance.bakers.iter();
    let bakers = bakers.map(
        |own| json!({ "baker": own.baker, "added": own.added.iter().map(|ty| ty.name()).collect::<Value>() }),
    );
    let mut source = json!({
        "object": provenance.object,
        "place": describe_place(&provenance.place),
        "additional": provenance.is_additional,
        "bakers": bakers.collect::<Value>(),
    });
    if !provenance.is_additional {
        let scene = bake.scene();
        let layers = scene.layers_of(guid)?.into_iter().map(|layer| {
            json!({ "place": describe_place(&layer.place), "revision": layer.revision.map(|own| format!("{own:016x}")) })
        });
        source["layers"] = layers.collect();
        source["values"] = scene.values_of(guid)?;
        source["schema"] = scene.schema_of(guid)?.into();
    }
    Ok(source)
}

pub(super) fn origin(game: &Game, arguments: &Arguments) -> Result<Value> {
    let Some(baked) = find(game, arguments)? else { return Ok(json!({ "baked": false })) };
    let source = baked.bake.as_ref().map(|bake| describe_source(&bake.lock(), baked.guid)).transpose()?;
    Ok(json!({ "baked": true, "changes": game_changes(&baked), "source": source }))
}

fn saved_since() -> Error {
    refusal("the file has been saved since this was read")
        .with_help("look at its values again, and repeat the edit")
}

pub(super) fn author(game: &Game, arguments: &Arguments) -> Result<Value> {
    /// Serialises writes, so that two requests cannot both pass the check that the file is unchanged.
    static WRITING: Mutex<()> = Mutex::new(());

    let layer = arguments.optional("layer")?.unwrap_or(0);
    let revision =
        u64::from_str_radix(&arguments.get::<String>("revision")?, 16).map_err(|_| saved_since())?;
    let path: String = arguments.get("path")?;
    let Some(Baked { guid, bake: Some(bake), .. }) = find(game, arguments)? else {
        return Err(
            refusal("the entity is of no scene that is open live").with_help("open it with `App::open_live`")
        );
    };
    let _alone = WRITING.lock();
    let started = Instant::now();
    let (file, before, after) = loop {
        let bake = bake.lock();
        let scene = bake.scene();
        let layers = scene.layers_of(guid)?;
        let is_behind = |place: &Place| {
            started.elapsed() < TIME_TO_CATCH_UP
                && fs::read_to_string(scene.resolve(place.file()))
                    .is_ok_and(|text| revision_of(without_mark(&text)) == revision)
        };
        match layers.get(layer).filter(|own| own.revision.is_some_and(|own| own != revision)) {
            Some(other) if is_behind(&other.place) => drop(bake),
            Some(_) => return Err(error_on_disk(&bake).unwrap_or_else(saved_since)),
            None => {
                let mut wanted = scene.values_of(guid)?;
                match arguments.optional("erase")? {
                    Some(true) => pointer::erase(&mut wanted, &path)?,
                    _ => pointer::put(&mut wanted, &path, arguments.get("value")?)?,
                }
                let Rewritten { path, before, after, trial } = scene.rewrite(guid, layer, &path, &wanted)?;
                bake.try_out(trial)?;
                break (path, before, after);
            }
        }
        thread::sleep(Duration::from_millis(10));
    };
    write(&file, &before, &after).map_err(|error| error_on_disk(&bake.lock()).unwrap_or(error))?;
    Ok(json!({ "revision": format!("{:016x}", revision_of(&after)) }))
}

/// Why the scene cannot be read as its files now are, which is why the game has not followed them.
fn error_on_disk(bake: &Bake) -> Option<Error> {
    let mut scene = bake.scene().fresh_copy();
    scene.reload();
    scene.check().err()
}

fn without_mark(text: &str) -> &str {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

fn write(path: &Path, before: &str, after: &str) -> Result<()> {
    let cannot_write = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => saved_since(),
        _ => Error::new(ErrorKind::InvalidOperation, format!("cannot write `{}`: {error}", path.display())),
    };
    let on_disk = fs::read_to_string(path).map_err(cannot_write)?;
    if without_mark(&on_disk) != before {
        return Err(saved_since());
    }
    if fs::metadata(path).is_ok_and(|file| file.permissions().readonly()) {
        return Err(cannot_write(io::ErrorKind::PermissionDenied.into()));
    }
    let mark = &on_disk[..on_disk.len() - before.len()];
    let is_as_it_was = || {
        if fs::read(path)? == on_disk.as_bytes() { Ok(()) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    };
    write_atomically_if(path, format!("{mark}{after}").as_bytes(), is_as_it_was).map_err(cannot_write)
}

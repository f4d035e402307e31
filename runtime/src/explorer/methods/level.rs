//! A live scene's objects, as its files have them.

use std::fmt;
use std::path::Path;

use kiln_ecs_base::diagnostic::{Place, Result};
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::component::{EntityGuid, Prefab};
use kiln_ecs_scene::{Object, Scene};
use serde_json::{Value, json};

use super::arguments::{Argument, Arguments, refusal};
use super::rows::PAGE;
use super::search::words;
use super::tree::{key_of, scene_of};
use crate::explorer::game::Game;
use crate::live::{LiveScene, SharedBake};

const MAX_POINTS: usize = 3000;
const MAX_PREFABS: usize = 500;
const PREFAB_EXTENSIONS: [&str; 7] = ["ron", "json", "gltf", "glb", "tmx", "tmj", "ldtk"];

/// An object, written `scene:KEY/GUID`; or the top of a scene, written as its `node`.
#[derive(Clone, Copy)]
pub(super) struct ObjectId {
    pub(super) scene: u64,
    pub(super) guid: Option<Guid>,
}

impl Argument for ObjectId {
    const EXPECTED: &str = "an object, or the `node` of a scene";

    fn read(json: &Value) -> Option<Self> {
        let mut parts = json.as_str()?.strip_prefix("scene:")?.splitn(2, '/');
        let scene = parts.next()?.parse().ok()?;
        let guid = parts.next().map(|digits| u128::from_str_radix(digits, 16)).transpose().ok()?;
        Some(Self { scene, guid: guid.map(Guid::from_bits) })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scene:{}", self.scene)?;
        self.guid.iter().try_for_each(|guid| write!(f, "/{guid}"))
    }
}

impl ObjectId {
    fn beside(self, scene: &Scene, object: Object) -> String {
        Self { guid: (object != Object::TOP).then(|| scene.objects()[object].guid), ..self }.to_string()
    }
}

pub(super) fn bake_of(game: &Game, scene: u64) -> Result<SharedBake> {
    game.ask(move |app, _| {
        let id = app.world().scenes().find(|&id| key_of(id) == scene);
        let live = id.and_then(|id| app.live_scene(id)).map(LiveScene::shared_bake);
        live.ok_or_else(|| refusal("the scene is not open live").with_help("open it with `App::open_live`"))
    })
}

/// The objects below `top` in the order of their files, without templates and what bakers have placed.
fn all_below(scene: &Scene, top: Object) -> impl Iterator<Item = Object> {
    scene.objects().subtree(top).skip(1)
}

fn row(scene: &Scene, id: ObjectId, object: Object) -> Value {
    let record = &scene.objects()[object];
    json!({
        "object": id.beside(scene, object),
        "name": record.name.as_deref(),
        "types": scene.types_of(object).collect::<Vec<_>>().join(", "),
        "has_children": !record.children.is_empty(),
        "prefab": scene.prefab_of(object),
        "in_prefab": scene.is_in_prefab(object),
        "disabled": !record.active,
    })
}

/// A word is part of a name or of a prefab's path, or an authoring type. `+Type` insists on one, and `-Type` shuns it.
fn matcher(scene: &Scene, query: &str) -> Result<impl Fn(Object) -> bool> {
    let words = words(query);
    for word in &words {
        if word.contains(['<', '>', '=', '~']) {
            return Err(refusal("a level is searched by name and authoring type")
                .with_help("search the game by value"));
        }
        word.strip_prefix(['+', '-']).map(|name| scene.check_type(name)).transpose()?;
    }
    Ok(move |object| {
        let has = |name: &str| scene.types_of(object).any(|own| own.eq_ignore_ascii_case(name));
        let texts = [scene.objects()[object].name.as_deref().map(str::to_owned), scene.prefab_of(object)];
        words.iter().all(|word| match word.split_at_checked(1) {
            Some(("+", name)) => has(name),
            Some(("-", name)) => !has(name),
            _ => {
                has(word)
                    || texts.iter().flatten().any(|text| text.to_lowercase().contains(&word.to_lowercase()))
            }
        })
    })
}

pub(super) fn objects(game: &Game, arguments: &Arguments) -> Result<Value> {
    let id: ObjectId = arguments.get("of")?;
    let offset = arguments.optional("offset")?.unwrap_or(0);
    let bake = bake_of(game, id.scene)?;
    let bake = bake.lock();
    let scene = bake.scene();
    let parent = scene.object_with(id.guid)?;
    let found: Vec<_> = match arguments.optional::<String>("query")? {
        Some(query) => {
            let matches = matcher(scene, &query)?;
            all_below(scene, parent).filter(|&object| matches(object)).collect()
        }
        None => scene.objects()[parent].children.to_vec(),
    };
    let rows = found.iter().skip(offset).take(PAGE).map(|&object| row(scene, id, object));
    Ok(json!({ "rows": rows.collect::<Value>(), "total": found.len() }))
}

pub(super) fn describe_place(place: &Place) -> Value {
    json!({ "file": place.file().to_string_lossy(), "line": place.line() })
}

/// What it takes to edit an object.
pub(super) fn describe(scene: &Scene, id: ObjectId) -> Result<Value> {
    let object = scene.object_with(id.guid)?;
    let layers = scene.layers_of(object).into_iter().map(|layer| {
        let revision = layer.revision.map(|own| format!("{own:016x}"));
        json!({ "place": describe_place(&layer.place), "revision": revision, "overrides": layer.overrides })
    });
    let ancestors = scene.objects().lineage(object).skip(1).map(|above| id.beside(scene, above));
    Ok(json!({
        "row": row(scene, id, object),
        "ancestors": ancestors.collect::<Value>(),
        "position": scene.matrix_of(object).w_axis.truncate().to_array(),
        "layers": layers.collect::<Value>(),
        "values": scene.values_of(object),
        "schema": scene.types_schema(),
    }))
}

pub(super) fn object(game: &Game, arguments: &Arguments) -> Result<Value> {
    let id: ObjectId = arguments.get("object")?;
    describe(bake_of(game, id.scene)?.lock().scene(), id)
}

pub(super) fn baked_entity(game: &Game, arguments: &Arguments) -> Result<Value> {
    let ObjectId { scene, guid } = arguments.get("object")?;
    game.ask(move |app, _| {
        let world = app.world();
        let tables = world.store().tables_in_order().map(|(_, table)| table);
        let mut own = tables.filter(|table| {
            table.column::<Prefab>().is_none() && scene_of(world, table).map(key_of) == Some(scene)
        });
        let entity = own.find_map(|table| {
            Some(table.entities()[table.slice::<EntityGuid>()?.iter().position(|own| Some(own.0) == guid)?])
        });
        Ok(json!({ "entity": entity.map(|entity| entity.to_string()) }))
    })
}

/// The objects as layers of the map, by their authoring types. A large scene is thinned out.
pub(super) fn map(game: &Game, id: ObjectId) -> Result<Value> {
    let bake = bake_of(game, id.scene)?;
    let bake = bake.lock();
    let scene = bake.scene();
    let total = all_below(scene, Object::TOP).count();
    let mut layers = std::collections::BTreeMap::<_, Vec<_>>::new();
    for object in all_below(scene, Object::TOP).step_by(total.div_ceil(MAX_POINTS).max(1)) {
        layers.entry(scene.types_of(object).collect::<Vec<_>>().join(", ")).or_default().push(object);
    }
    let layers = layers.iter().map(|(types, objects)| {
        let positions = objects.iter().flat_map(|&object| scene.matrix_of(object).w_axis.truncate().to_array());
        json!({
            "types": if types.is_empty() { "No components" } else { types },
            "count": objects.len(),
            "entities": objects.iter().map(|&object| id.beside(scene, object)).collect::<Value>(),
            "positions": positions.collect::<Value>(),
            "names": objects.iter().map(|&object| scene.objects()[object].name.as_deref().unwrap_or_default()).collect::<Value>(),
        })
    });
    Ok(json!({ "layers": layers.collect::<Value>(), "total": total }))
}

fn list_files(folder: &Path, prefix: &str, found: &mut Vec<String>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_PREFABS) {
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().to_string_lossy()));
        if found.len() == MAX_PREFABS || name[prefix.len()..].starts_with('.') || name == "target" {
            continue;
        } else if path
            .extension()
            .is_some_and(|own| PREFAB_EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
        {
            found.push(name);
        } else if prefix.matches('/').count() < 2 && path.is_dir() {
            list_files(&path, &format!("{name}/"), found);
        }
    }
}

/// The files near a scene that may be prefabs.
pub(super) fn prefabs(game: &Game, arguments: &Arguments) -> Result<Value> {
    let bake = bake_of(game, arguments.get::<ObjectId>("object")?.scene)?;
    let path = {
        let bake = bake.lock();
        bake.scene().resolve(bake.scene().path())
    };
    let mut found = Vec::new();
    list_files(path.parent().unwrap_or(&path), "", &mut found);
    found.retain(|name| Some(name.as_ref()) != path.file_name());
    found.sort_unstable();
    Ok(json!({ "prefabs": found }))
}

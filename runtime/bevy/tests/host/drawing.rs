//! glTF files and maps become Bevy's meshes, lights and sprites, and follow their saves.

use bevy::prelude::*;
use bevy::render::render_resource::Face;
use kiln_bevy::{KilnEntity, KilnPlugin};
use kiln_ecs::{SceneFolder, Selection};
use serde_json::{Value, json};

use crate::rig::{Rig, TICK};

const COURTYARD: &[u8] = include_bytes!("../../examples/assets/courtyard.gltf");
const FLAGSTONES: &[u8] = include_bytes!("../../examples/assets/flagstones.png");
const GARDEN: &str = include_str!("../../examples/assets/garden.tmx");
const TILES: &[u8] = include_bytes!("../../examples/assets/tiles.png");

/// The courtyard's meshes, by their places in its file and their numbers of vertices.
const FLOOR: (usize, usize) = (0, 4);
const PILLAR: (usize, usize) = (2, 48);
const CRATE: (usize, usize) = (3, 24);

/// The courtyard's meshes, materials and lights, with other nodes.
fn level(nodes: Value) -> Value {
    let mut level: Value = serde_json::from_slice(COURTYARD).unwrap();
    level["scenes"][0]["nodes"] = Vec::from_iter(0..nodes.as_array().unwrap().len()).into();
    level["nodes"] = nodes;
    level
}

fn open(path: &'static str, files: &[(&str, &[u8])]) -> Rig {
    let kiln = KilnPlugin::new(move |mut app| app.open(path).map(|_| app));
    Rig::drawing(kiln.selection(Selection::none()), files)
}

fn open_level(level: &Value) -> Rig {
    open(
        "levels/a.gltf",
        &[("levels/a.gltf", level.to_string().as_bytes()), ("levels/flagstones.png", FLAGSTONES)],
    )
}

fn parts(rig: &mut Rig, name: &str) -> Vec<Entity> {
    let entity = rig.find(name);
    rig.mirror(entity)
        .and_then(|mirror| rig.app.world().get::<Children>(mirror))
        .map_or(vec![], |all| all.to_vec())
}

fn look(rig: &mut Rig, name: &str) -> Option<(Mesh, StandardMaterial)> {
    let &[part] = &parts(rig, name)[..] else { return None };
    let world = rig.app.world();
    let mesh = world.resource::<Assets<Mesh>>().get(world.get::<Mesh3d>(part)?)?;
    let materials = world.resource::<Assets<StandardMaterial>>();
    Some((mesh.clone(), materials.get(world.get::<MeshMaterial3d<StandardMaterial>>(part)?)?.clone()))
}

fn vertices(rig: &mut Rig, name: &str) -> Option<usize> {
    look(rig, name).map(|(mesh, _)| mesh.count_vertices())
}

fn assets<A: Asset>(rig: &Rig) -> usize {
    rig.app.world().resource::<Assets<A>>().len()
}

#[test]
fn a_save_changes_meshes_materials_textures_lights_and_places() {
    let lamp = json!({ "name": "Lamp", "extensions": { "KHR_lights_punctual": { "light": 1 } } });
    let mut level =
        level(json!([{ "name": "Box", "mesh": CRATE.0 }, { "name": "Floor", "mesh": FLOOR.0 }, lamp]));
    let mut rig = open_level(&level);
    let texture_width = |rig: &mut Rig| {
        let texture = look(rig, "Floor")?.1.base_color_texture?;
        rig.app.world().resource::<Assets<Image>>().get(&texture).map(Image::width)
    };
    rig.until(|rig| vertices(rig, "Box") == Some(CRATE.1) && texture_width(rig) == Some(64));
    assert_eq!(look(&mut rig, "Box").unwrap().1.base_color, Color::linear_rgb(0.36, 0.2, 0.06));
    assert_eq!(rig.count::<PointLight>(), 1);

    level["materials"][CRATE.0]["pbrMetallicRoughness"]["baseColorFactor"] = json!([0, 1, 0, 1]);
    level["meshes"][CRATE.0]["primitives"][0] = level["meshes"][PILLAR.0]["primitives"][0].clone();
    level["meshes"][CRATE.0]["primitives"][0]["material"] = CRATE.0.into();
    level["nodes"][0]["translation"] = json!([1, 2, 3]);
    level["nodes"][2]["extensions"]["KHR_lights_punctual"]["light"] = 0.into();
    rig.save("levels/a.gltf", level.to_string());
    rig.until(|rig| vertices(rig, "Box") == Some(PILLAR.1) && rig.count::<DirectionalLight>() == 1);
    rig.frame(TICK);
    assert_eq!(look(&mut rig, "Box").unwrap().1.base_color, Color::linear_rgb(0.0, 1.0, 0.0));
    let part = parts(&mut rig, "Box")[0];
    assert_eq!(rig.app.world().get::<GlobalTransform>(part).unwrap().translation(), Vec3::new(1.0, 2.0, 3.0));
    assert_eq!((rig.count::<Mesh3d>(), rig.count::<PointLight>()), (2, 0));

    rig.save("levels/flagstones.png", TILES);
    rig.until(|rig| texture_width(rig) == Some(96));
}

#[test]
fn a_saved_texture_has_its_material_prepared_again() {
    let mut rig = open_level(&level(json!([{ "name": "Floor", "mesh": FLOOR.0 }])));
    rig.until(|rig| look(rig, "Floor").is_some());
    let part = parts(&mut rig, "Floor")[0];
    let material = rig.app.world().get::<MeshMaterial3d<StandardMaterial>>(part).unwrap().id();
    rig.until(|rig| rig.app.world().resource::<AssetServer>().is_loaded_with_dependencies(material));
    let is_modified = |rig: &mut Rig| {
        let mut events = rig.app.world_mut().resource_mut::<Messages<AssetEvent<StandardMaterial>>>();
        events.drain().any(|event| event.is_modified(material))
    };
    is_modified(&mut rig);
    rig.save("levels/flagstones.png", TILES);
    rig.until(is_modified);
}

#[test]
fn a_mesh_that_is_turned_under_a_stretched_parent_is_sheared() {
    let turned = json!({ "name": "Box", "mesh": CRATE.0, "rotation": [0, 0, 0.6, 0.8] });
    let mut level = level(json!([{ "scale": [3, 1, 1], "children": [1] }, turned]));
    level["scenes"][0]["nodes"] = json!([0]);
    let mut rig = open_level(&level);
    let is_stretched_by = |rig: &mut Rig, stretch| {
        let wanted = Mat4::from_scale(Vec3::new(stretch, 1.0, 1.0))
            * Mat4::from_quat(Quat::from_xyzw(0.0, 0.0, 0.6, 0.8));
        let shown = parts(rig, "Box").pop().and_then(|part| rig.app.world().get::<GlobalTransform>(part));
        shown.is_some_and(|shown| shown.to_matrix().abs_diff_eq(wanted, 1e-5))
    };
    rig.until(|rig| is_stretched_by(rig, 3.0));
    level["nodes"][0]["scale"][0] = 1.into();
    rig.save("levels/a.gltf", level.to_string());
    rig.until(|rig| is_stretched_by(rig, 1.0));
}

#[test]
fn a_skinned_mesh_is_drawn_without_its_joints() {
    let mut rig = open("a.gltf", &[("a.gltf", include_bytes!("skinned.gltf"))]);
    rig.until(|rig| vertices(rig, "Thing") == Some(3));
    assert!(!look(&mut rig, "Thing").unwrap().0.contains_attribute(Mesh::ATTRIBUTE_JOINT_INDEX));
}

#[test]
fn a_node_that_loses_its_mesh_keeps_its_light_and_what_the_game_attached() {
    let light = json!({ "KHR_lights_punctual": { "light": 1 } });
    let mut rig = open_level(&level(json!([{ "name": "Lamp", "mesh": CRATE.0, "extensions": light }])));
    rig.until(|rig| rig.count::<Mesh3d>() == 1);
    let lamp = rig.find("Lamp");
    let mirror = rig.mirror(lamp).unwrap();
    let moth = rig.app.world_mut().spawn(ChildOf(mirror)).id();
    rig.save("levels/a.gltf", level(json!([{ "name": "Lamp", "extensions": light }])).to_string());
    rig.until(|rig| rig.count::<Mesh3d>() == 0);
    let left = parts(&mut rig, "Lamp");
    assert!(left.len() == 2 && left.contains(&moth) && rig.count::<PointLight>() == 1);
}

#[test]
fn closing_a_level_frees_its_entities_and_assets() {
    let mut rig = open_level(&level(json!([])));
    let counts = |rig: &mut Rig| {
        let assets =
            [assets::<Gltf>, assets::<Mesh>, assets::<StandardMaterial>, assets::<Image>].map(|of| of(rig));
        (rig.count::<Transform>(), assets)
    };
    rig.frame(TICK);
    let empty = counts(&mut rig);
    let nodes = json!([{ "name": "Floor", "mesh": FLOOR.0 }, { "mesh": CRATE.0, "scale": [-1, 1, 1] }]);
    rig.save("levels/b.gltf", level(nodes).to_string());
    let scene = rig.edit(|app| app.open("levels/b.gltf").unwrap());
    rig.until(|rig| look(rig, "Floor").is_some());
    rig.edit(|app| app.close(scene));
    assert_eq!(rig.count::<Mesh3d>(), 0);
    rig.until(|rig| counts(rig) == empty);
}

#[test]
fn a_mirrored_mesh_shows_its_outside_and_a_hidden_one_nothing() {
    let hidden = json!({ "KHR_node_visibility": { "visible": false } });
    let mut rig = open_level(&level(json!([
        { "name": "Left", "mesh": CRATE.0, "scale": [-1, 1, 1] },
        { "name": "Right", "mesh": PILLAR.0 },
        { "name": "Hidden", "mesh": PILLAR.0, "extensions": hidden },
    ])));
    let culls = |rig: &mut Rig, name| look(rig, name).and_then(|(_, material)| material.cull_mode);
    rig.until(|rig| (culls(rig, "Left"), culls(rig, "Right")) == (Some(Face::Front), Some(Face::Back)));
    assert_eq!(rig.count::<Mesh3d>(), 2);
}

#[test]
fn a_prefab_that_has_left_its_scene_keeps_its_mesh_after_a_resume_and_a_renumbering() {
    let mut prop = level(json!([{ "name": "Box", "mesh": CRATE.0 }]));
    let text = prop.to_string();
    let files = [
        ("game/levels/a.ron", &br#"(objects: [(name: "Loot", prefab: "../props/box.gltf")])"#[..]),
        ("game/props/box.gltf", text.as_bytes()),
        ("game/props/flagstones.png", FLAGSTONES),
    ];
    let mut rig = Rig::drawing(KilnPlugin::new(Ok).selection(Selection::none()), &files);
    let folder = SceneFolder::new(rig.folder.path().join("assets/game"));
    let saved = rig.edit(|app| {
        app.set_scene_folder(folder);
        let scene = app.open("levels/a.ron").unwrap();
        let loot = app.world().find_by_name("Loot").unwrap();
        app.world_mut().leave_scene(loot).unwrap();
        app.close(scene);
        app.save().unwrap()
    });
    rig.edit(|app| app.resume(&saved).unwrap());
    rig.until(|rig| vertices(rig, "Loot") == Some(CRATE.1));

    prop["meshes"].as_array_mut().unwrap().swap(PILLAR.0, CRATE.0);
    prop["materials"][CRATE.0]["pbrMetallicRoughness"]["metallicFactor"] = 1.into();
    prop["nodes"][0]["mesh"] = PILLAR.0.into();
    rig.save("game/props/box.gltf", prop.to_string());
    rig.until(|rig| look(rig, "Loot").is_some_and(|(_, material)| material.metallic == 1.0));
    rig.frame(TICK);
    assert_eq!((vertices(&mut rig, "Loot"), rig.count::<Mesh3d>()), (Some(CRATE.1), 1));
}

#[test]
fn a_baked_file_is_drawn_from_the_source_beside_it() {
    use kiln_ecs::baking::{Bake, BakeOptions};

    let mut rig = open_level(&level(json!([])));
    rig.save("levels/b.gltf", level(json!([{ "name": "Box", "mesh": CRATE.0 }])).to_string());
    let source = rig.folder.path().join("assets/levels/b.gltf");
    let scene = kiln_ecs::authoring::Scene::open(&source, &Selection::none().with_module("kiln_bevy"));
    let mut bake = Bake::new(scene, BakeOptions::new()).unwrap();
    bake.pass().unwrap();
    bake.entity_scene().unwrap().write(source.with_file_name("shipped.entities")).unwrap();
    rig.edit(|app| app.open("levels/shipped.entities").unwrap());
    rig.until(|rig| vertices(rig, "Box") == Some(CRATE.1));
}

#[test]
fn a_file_outside_the_asset_folder_is_not_loaded() {
    let scene = br#"(objects: [(prefab: "../garden.tmx"), (prefab: "garden.tmx")])"#;
    let garden = GARDEN.as_bytes();
    let mut rig = open("a.ron", &[("a.ron", scene), ("../garden.tmx", garden), ("garden.tmx", garden)]);
    assert_eq!((rig.count::<KilnEntity>(), rig.count::<Sprite>()), (12, 248));
}

/// Each sprite of an object, with its place in the world.
fn sprites(rig: &mut Rig, name: &str) -> Vec<(Sprite, GlobalTransform)> {
    let parts = parts(rig, name);
    let world = rig.app.world();
    parts
        .iter()
        .map(|&part| (world.get::<Sprite>(part).unwrap().clone(), *world.get(part).unwrap()))
        .collect()
}

fn open_garden() -> Rig {
    open("maps/garden.tmx", &[("maps/garden.tmx", GARDEN.as_bytes()), ("maps/tiles.png", TILES)])
}

#[test]
fn tiles_are_placed_flipped_layered_and_animated() {
    let mut rig = open_garden();
    let (ground, flags) = (sprites(&mut rig, "Ground"), sprites(&mut rig, "Flags"));
    assert_eq!((ground.len(), ground[21].1.translation().xy()), (240, Vec2::new(24.0, -24.0)));
    assert_eq!(flags[0].0.rect, Some(Rect::new(80.0, 0.0, 96.0, 16.0)));
    assert_eq!(flags[0].0.image.path().unwrap().to_string(), "maps/tiles.png");
    let top_rights = flags.iter().map(|(sprite, place)| {
        let corner = Vec3::new(1.0, if sprite.flip_y { -1.0 } else { 1.0 }, 0.0);
        (place.rotation() * corner).xy().round().to_array()
    });
    assert_eq!(Vec::from_iter(top_rights), [[1.0, 1.0], [-1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]]);
    assert!(ground[239].1.translation().z < flags[0].1.translation().z && flags[3].1.translation().z < 0.0);

    let pond = |rig: &mut Rig| sprites(rig, "Ground")[75].0.rect.unwrap().min.x;
    let frames = [(); 4].map(|()| {
        rig.frame(TICK * 13);
        pond(&mut rig)
    });
    assert_eq!(frames, [32.0, 48.0, 48.0, 32.0]);
}

#[test]
fn a_saved_map_is_painted_and_sorted_again() {
    let mut rig = open_garden();
    let named = GARDEN.replacen("\"Tree\"", "\"Oak\"", 1);
    rig.save("maps/garden.tmx", &named);
    rig.until(|rig| rig.kiln().world().find_by_name("Oak").is_some());
    let is_oak_in_front = |rig: &mut Rig| {
        let [oak, flag] = ["Oak", "Flag"].map(|name| sprites(rig, name)[0].1.translation().z);
        oak > flag
    };
    assert!(is_oak_in_front(&mut rig));

    rig.save("maps/garden.tmx", named.replace("y=\"96\"", "y=\"63\"").replace("0,6,", "0,0,"));
    rig.until(|rig| sprites(rig, "Flags").len() == 3);
    assert!(!is_oak_in_front(&mut rig));
    assert_eq!(rig.count::<Sprite>(), 247);
}

#[test]
fn a_map_warns_of_what_is_not_drawn_and_leaves_out_hidden_layers() {
    let map = GARDEN
        .replace("\"Ground\"", "\"Ground\" visible=\"0\"")
        .replace("\"Flags\"", "\"Flags\" parallaxx=\"2\"");
    let mut rig = open("a.tmx", &[("a.tmx", map.as_bytes()), ("tiles.png", TILES)]);
    assert_eq!(rig.count::<Sprite>(), 8);
    let app = rig.kiln().app();
    let [warning] = app.scene_warnings(app.world().scenes().next().unwrap()) else {
        panic!("not one warning")
    };
    assert_eq!(warning.message(), "Bevy draws it without its parallax");
}

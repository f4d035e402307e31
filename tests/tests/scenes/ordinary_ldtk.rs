//! Projects as LDtk really saves them. The right values are those of LDtk's own renderer.

use kiln_ecs::authoring::Scene;
use kiln_ecs::authoring::imported::*;
use kiln_ecs::baking::BakeOptions;
use kiln_ecs::math::UVec2;
use kiln_ecs::prelude::*;
use serde_json::{Value, json};

use crate::map_kit::{attached, component, drawn_in, in_memory, input, position, quietly};
use crate::rig::{Rig, selection};

#[derive(Authoring, Component, Clone)]
#[authoring(bake)]
struct Sentry {
    post: Vec2,
}

#[derive(Authoring)]
struct Stash {
    amounts: Vec<u32>,
}

#[derive(Authoring)]
struct Shelf {
    amounts: Vec<Option<u32>>,
}

#[derive(Authoring)]
struct Switch {
    amounts: Option<ObjectRef>,
}

const HERE: &str = module_path!();
const ENTITY: &str = "/levels/0/layerInstances/0/entityInstances/0";

fn text_of(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/scenes/inputs/formats/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// The input `name`, with a new value at each pointer.
fn edited(name: &str, edits: &[(&str, Value)]) -> (Scene, Vec<String>) {
    let mut project: Value = serde_json::from_str(&text_of(name)).unwrap();
    edits.iter().for_each(|(pointer, value)| *project.pointer_mut(pointer).unwrap() = value.clone());
    in_memory(HERE, &[(name, &project.to_string())])
}

#[test]
fn a_point_is_in_the_world_wherever_its_level_is_placed() {
    let mut scene = Scene::from_text("no/such/a.ron", text_of("06_point_in_prefab.ron"), &selection(HERE));
    scene.set_file("06_point_in_prefab.ldtk", text_of("06_point_in_prefab.ldtk"));
    let mut rig = Rig::of_scene(scene, BakeOptions::new().verify(true));
    rig.pass().unwrap();
    assert_eq!(rig.get::<Sentry>("Sentry").post, Vec2::new(1056.0, -24.0));

    rig.edit("Room", |scene, room| scene.set_position(room, Vec3::Y));
    assert_eq!(rig.get::<Sentry>("Sentry").post, Vec2::new(56.0, -23.0));
    let room = r#"(prefab: "06_point_in_prefab.ldtk", overrides: { "Level_0": (position: (4, 0, 0)) })"#;
    rig.save(&format!("(scale: (2, 2, 2), children: [{room}])"));
    assert_eq!(rig.get::<Sentry>("Sentry").post, Vec2::new(120.0, -48.0));

    for x in [7, 9] {
        rig.save(&format!(
            r#"(position: ({x}, 0, 0), components: {{ "Row": (of: "06_point_in_prefab.ldtk", at: [0]) }})"#
        ));
        assert_eq!(rig.get::<Sentry>("Sentry").post.x, 56.0 + x as f32);
    }
}

#[test]
fn an_entitys_picture_follows_its_render_mode() {
    let sign = "Level_0/Things/Sign";
    let scene = quietly(input(HERE, "08_tile_render_mode.ldtk"));
    assert_eq!(drawn_in(attached(&scene, sign)), [0.0, -16.0, 16.0, 0.0]);
    let bounds = Shape::Rectangle { min: Vec2::new(0.0, -16.0), max: Vec2::new(48.0, 0.0) };
    assert_eq!(*attached::<Shape>(&scene, sign), bounds);

    // The entity is 32 by 8 around its middle, and its tile 16 by 16.
    let whole = [-16.0, -4.0, 16.0, 4.0];
    for (mode, drawn, part, fill) in [
        ("Stretch", whole, [0, 0, 16, 16], Fill::Stretch),
        ("FitInside", [-4.0, -4.0, 4.0, 4.0], [0, 0, 16, 16], Fill::Stretch),
        ("Cover", whole, [0, 6, 16, 4], Fill::Stretch),
        ("FullSizeCropped", [-8.0, -4.0, 8.0, 4.0], [0, 4, 16, 8], Fill::Stretch),
        ("FullSizeUncropped", [-8.0, -8.0, 8.0, 8.0], [0, 0, 16, 16], Fill::Stretch),
        ("Repeat", whole, [0, 0, 16, 16], Fill::Repeat),
        ("NineSlice", whole, [0, 0, 16, 16], Fill::NineSlice([1, 2, 3, 4])),
    ] {
        let edits = [
            ("/defs/entities/0/tileRenderMode", json!(mode)),
            ("/defs/entities/0/nineSliceBorders", json!([1, 2, 3, 4])),
            (&format!("{ENTITY}/width"), json!(32)),
            (&format!("{ENTITY}/height"), json!(8)),
            (&format!("{ENTITY}/__pivot"), json!([0.5, 0.5])),
        ];
        let scene = quietly(edited("08_tile_render_mode.ldtk", &edits));
        let sprite = attached::<Sprite>(&scene, sign);
        let found = [sprite.corner.x, sprite.corner.y, sprite.size.x, sprite.size.y];
        assert_eq!((drawn_in(sprite), found, sprite.fill), (drawn, part, fill), "{mode}");
    }
}

#[test]
fn a_background_is_cropped_and_placed_and_a_far_layer_shrinks() {
    let scene = quietly(input(HERE, "09_level_background.ldtk"));
    let sprite = attached::<Sprite>(&scene, "Level_0");
    assert_eq!((sprite.corner, sprite.size), (UVec2::new(0, 32), UVec2::new(128, 64)));
    assert_eq!(drawn_in(sprite), [0.0, -128.0, 256.0, 0.0]);

    let rig = crate::map_kit::baked("a.ldtk", text_of("09_parallax_scaling.ldtk"), &[]);
    assert_eq!(position(&rig, "Cloud"), Vec3::new(48.0, -24.0, 0.0));
    let scene =
        quietly(edited("09_parallax_scaling.ldtk", &[("/defs/layers/0/parallaxScaling", json!(false))]));
    assert_eq!(scene.scale(scene.find("Level_0/Things").unwrap()), None);
    assert_eq!(attached::<Appearance>(&scene, "Level_0/Things").parallax_origin, Vec2::new(128.0, -64.0));
}

#[test]
fn a_repeated_background_is_aligned_at_its_pivot() {
    // The level is 256 by 128.
    let placement = json!({ "topLeftPx": [0, 0], "scale": [1, 1], "cropRect": [0, 0, 100, 100] });
    for (pivot, cut_off) in [(0.0, [0.0, 0.0]), (0.5, [22.0, 86.0]), (1.0, [44.0, 72.0])] {
        let edits = [
            ("/levels/0/bgPos", json!("Repeat")),
            ("/levels/0/__bgPos", placement.clone()),
            ("/levels/0/bgPivotX", json!(pivot)),
            ("/levels/0/bgPivotY", json!(pivot)),
        ];
        let scene = quietly(edited("09_level_background.ldtk", &edits));
        assert_eq!(attached::<Sprite>(&scene, "Level_0").repeat_offset.to_array(), cut_off);
    }
}

#[test]
fn a_levels_fields_and_neighbours_and_an_entitys_tags_can_be_read() {
    let scene = quietly(input(HERE, "14_level_fields.ldtk"));
    let fields = Vec::from_iter(attached::<Properties>(&scene, "Level_0").iter());
    assert_eq!(fields, [("gravity", "12"), ("music", "caves")]);

    let edits = [
        ("/levels/0/worldDepth", json!(-1)),
        ("/levels/0/__neighbours", json!([{ "levelIid": "next", "dir": "e" }])),
        (&format!("{ENTITY}/__tags"), json!(["loot"])),
    ];
    let scene = quietly(edited("17_null_in_array.ldtk", &edits));
    let level = attached::<Level>(&scene, "Level_0");
    assert_eq!(
        (level.size, level.depth, &*level.neighbours[0].direction),
        (Vec2::new(256.0, 128.0), -1, "e")
    );
    assert_eq!(attached::<Properties>(&scene, "Level_0/Things/Stash").tags(), ["loot"]);
}

#[test]
fn an_empty_entry_or_a_deleted_target_is_left_out_or_none() {
    let name = "17_null_in_array.ldtk";
    assert_eq!(component::<Stash>(&quietly(input(HERE, name)), "Level_0/Things/Stash").amounts, [3, 5]);
    let identifier = format!("{ENTITY}/__identifier");
    let scene = quietly(edited(name, &[(&identifier, json!("Shelf"))]));
    assert_eq!(component::<Shelf>(&scene, "Level_0/Things/Shelf").amounts, [Some(3), None, Some(5)]);

    let field =
        json!({ "__identifier": "amounts", "__type": "EntityRef", "__value": { "entityIid": "gone" } });
    let (scene, warnings) =
        edited(name, &[(&identifier, json!("Switch")), (&format!("{ENTITY}/fieldInstances/0"), field)]);
    assert!(component::<Switch>(&scene, "Level_0/Things/Switch").amounts.is_none());
    assert_eq!(warnings.len(), 1);
}

#[test]
fn a_project_from_before_version_1_or_saved_as_json_is_read() {
    let entity = json!({ "__identifier": "Sign", "px": [1, 2], "width": 8, "height": 8,
        "__tile": { "tilesetUid": 1, "srcRect": [8, 0, 8, 8] } });
    let project = json!({ "jsonVersion": "0.9.3",
        "defs": { "tilesets": [{ "uid": 1, "relPath": "a.png", "pxWid": 32, "tileGridSize": 8 }],
            "layers": [{ "uid": 2, "intGridValues": [{ "identifier": "Wall" }] }] },
        "levels": [{ "identifier": "Old", "layerInstances": [{ "__identifier": "All", "__type": "IntGrid", "layerDefUid": 2,
            "__gridSize": 8, "__cWid": 1, "__cHei": 1, "__tilesetDefUid": 1, "intGridCsv": [1],
            "autoLayerTiles": [{ "px": [0, 0], "t": 5 }], "entityInstances": [entity] }] }] });
    let scene = quietly(in_memory(HERE, &[("old.json", &project.to_string())]));
    let layer = attached::<TileLayer>(&scene, "Old/All");
    let sprite = layer.sprite(&layer.tiles[0]);
    assert_eq!((sprite.corner, drawn_in(&sprite)), (UVec2::new(8, 8), [0.0, -8.0, 8.0, 0.0]));
    assert_eq!(layer.values[0].name.as_deref(), Some("Wall"));
    assert_eq!(attached::<Sprite>(&scene, "Old/All/Sign").corner, UVec2::new(8, 0));
}

#[test]
fn a_repeated_iid_is_numbered() {
    let level: Value =
        serde_json::from_str::<Value>(&text_of("17_null_in_array.ldtk")).unwrap()["levels"][0].take();
    let scene = quietly(edited("17_null_in_array.ldtk", &[("/levels", json!([level, level]))]));
    assert!(scene.find(&format!("{}#2", level["iid"].as_str().unwrap())).is_some());
}

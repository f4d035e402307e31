//! LDtk projects as scenes.

use kiln_ecs::math::{IVec2, UVec2};
use kiln_ecs::prelude::*;
use serde_json::{Value, json};

use crate::kit::Amount;
use crate::map_kit::*;
use crate::rig::{assert_says, bakers_run, file};

fn field(name: &str, kind: &str, value: Value) -> Value {
    json!({ "__identifier": name, "__type": kind, "__value": value })
}

fn entity(name: &str, iid: &str, fields: Vec<Value>) -> Value {
    json!({ "__identifier": name, "iid": iid, "px": [8, 4], "__pivot": [0.5, 1], "width": 6, "height": 10, "fieldInstances": fields })
}

fn layer(name: &str, kind: &str) -> Value {
    json!({ "__identifier": name, "__type": kind, "iid": name, "layerDefUid": 2, "__gridSize": 8, "__cWid": 2, "__cHei": 2,
        "__pxTotalOffsetX": 1, "__pxTotalOffsetY": 2, "__tilesetDefUid": 1, "intGridCsv": [], "entityInstances": [] })
}

pub fn project() -> Value {
    let fields = vec![
        field("Health", "Int", json!(3)),
        field("motto", "String", json!("(not RON")),
        field("temper", "LocalEnum.Temper", json!(null)),
        field("moods", "Array<LocalEnum.Temper>", json!(["Calm", "Fierce"])),
        field("color", "Color", json!("#00FF00")),
        field("boss", "EntityRef", json!({ "entityIid": "chief", "levelIid": "cellar" })),
        field("route", "Array<Point>", json!([{ "cx": 1, "cy": 0 }])),
        field("home", "Point", json!({ "cx": 1, "cy": 2 })),
        field("Value", "Int", json!(6)),
    ];
    let mut folk = layer("Folk", "Entities");
    folk["entityInstances"] = json!([entity("Guard", "sentry", fields)]);
    let mut walls = layer("Walls", "IntGrid");
    walls["intGridCsv"] = json!([0, 1, 2, 0]);
    walls["autoLayerTiles"] = json!([{ "px": [8, 0], "t": 5, "f": 2 }, { "px": [0, 8], "t": 0, "f": 0 }, { "px": [9, 0], "t": 1, "f": 1 }]);
    let mut below = layer("Below", "Entities");
    below["entityInstances"] =
        json!([entity("Chief", "chief", vec![field("Prefab", "FilePath", json!("chief.ron"))])]);
    below["entityInstances"][0]["__tile"] = json!({ "tilesetUid": 1, "x": 8, "y": 0, "w": 8, "h": 16 });
    json!({
        "jsonVersion": "1.5.3",
        "worldLayout": "Free",
        "defs": {
            "tilesets": [{ "uid": 1, "identifier": "Cave", "relPath": "art/cave.png", "tileGridSize": 8, "__cWid": 4,
                "enumTags": [{ "enumValueId": "Solid", "tileIds": [5] }], "customData": [{ "tileId": 1, "data": "wet" }] }],
            "layers": [{ "uid": 2, "intGridValues": [{ "value": 1, "identifier": "Wall" }, { "value": 2, "identifier": null }] }],
        },
        "levels": [
            { "identifier": "Hall", "iid": "hall", "worldX": 100, "worldY": 50, "pxWid": 16, "pxHei": 16, "layerInstances": [folk, walls] },
            { "identifier": "Cellar", "iid": "cellar", "worldX": -16, "worldY": 0, "layerInstances": [below],
                "fieldInstances": [field("Value", "Int", json!(2))] },
        ],
    })
}

fn chief() -> String {
    file(r#"(components: { "Value": 9 })"#)
}

#[track_caller]
fn bake(project: &Value) -> crate::rig::Rig {
    baked("a.ldtk", project.to_string(), &[("chief.ron", &chief())])
}

#[test]
fn levels_and_layers_are_parents_with_their_offsets() {
    let mut rig = bake(&project());
    assert_eq!(
        (position(&rig, "Guard"), position(&rig, "Chief")),
        (Vec3::new(109.0, -56.0, 0.0), Vec3::new(-7.0, -6.0, 0.0))
    );
    assert_eq!(rig.get::<ShapeText>("Guard").0, "Rectangle { min: Vec2(-3.0, 0.0), max: Vec2(3.0, 10.0) }");
    assert_holds(&rig.get::<SpriteText>("Chief").0, &["art/cave.png", "UVec2(8, 0)", "UVec2(8, 16)"]);
    assert_eq!(rig.scene().find("sentry"), rig.scene().find("Hall/Folk/Guard"));
}

#[test]
fn a_linear_layout_lays_levels_end_to_end_in_any_of_several_worlds() {
    let mut project = project();
    project["worlds"] = json!([{ "identifier": "Upper", "iid": "upper", "worldLayout": "LinearVertical", "levels": project["levels"].take() }]);
    let mut rig = bake(&project);
    assert_eq!((position(&rig, "Hall"), position(&rig, "Cellar")), (Vec3::ZERO, Vec3::new(0.0, -16.0, 0.0)));
    assert!(rig.scene().find("Upper/Cellar/Below/Chief").is_some());
}

#[test]
fn fields_fill_the_type_that_the_identifier_names() {
    let rig = bake(&project());
    assert_eq!(*rig.get::<Guarding>("Guard"), Guarding { health: 3, boss: rig.entity("Chief") });
    let guard = guard_at(&rig, "sentry");
    assert_eq!((&*guard.motto, &guard.temper, guard.color), ("(not RON", &None, Some(Vec3::Y)));
    assert_eq!(guard.moods, [Temper::Calm, Temper::Fierce]);
    assert_eq!((&guard.route[..], guard.home), (&[Vec2::new(113.0, -56.0)][..], Some(IVec2::new(1, 2))));
    assert_eq!(["Guard", "Chief", "Cellar"].map(|name| rig.get::<Amount>(name).0), [6, 9, 2]);
}

#[test]
fn an_int_grid_has_values_and_the_stacked_tiles_of_its_rules() {
    let rig = bake(&project());
    let tiles: Vec<_> = painted(&rig)
        .iter()
        .map(|tile| (tile.cell.to_array(), tile.stack, tile.index, tile.position.x, tile.flips[0]))
        .collect();
    assert_eq!(tiles, [([1, 0], 0, 5, 12.0, false), ([1, 0], 1, 1, 13.0, true), ([0, 1], 0, 0, 4.0, false)]);
    assert_eq!(painted(&rig)[0].corner, UVec2::new(8, 8));
    let mut values = all::<Counted>(&rig);
    values.sort_by_key(|value| value.1);
    assert_eq!(values, [Counted(IVec2::X, 1, Some("Wall".into())), Counted(IVec2::Y, 2, None)]);
    assert_holds(&rig.get::<LayerNotes>("Walls").0, &["\"Solid\": \"true\"", "\"data\": \"wet\""]);
}

#[test]
fn a_separate_level_file_is_followed_and_an_edit_patches_only_itself() {
    let mut project = project();
    let mut rig = bake(&project);
    let mut hall = project["levels"][0].clone();
    project["levels"][0]["layerInstances"] = Value::Null;
    project["levels"][0]["externalRelPath"] = json!("a\\Hall.ldtkl");
    rig.scene().set_text(format!("\u{feff}{project:#}").replace('\n', "\r\n"));
    assert_says(&rig.pass().unwrap_err(), &["a.ldtk:", "Hall.ldtkl"]);
    let mut save = |level: &Value| {
        rig.scene().set_file("a/Hall.ldtkl", format!("{level:#}"));
        rig.pass().map(|pass| (pass.changes.len(), bakers_run(&pass)))
    };
    assert_eq!(save(&hall).unwrap(), (0, vec![]));
    hall["layerInstances"][1]["intGridCsv"][0] = json!(1);
    assert_eq!(save(&hall).unwrap(), (1, vec!["tiles@Walls".to_owned()]));
    hall["layerInstances"][0]["entityInstances"][0]["px"] = json!([0, 0]);
    assert_eq!(save(&hall).unwrap(), (1, vec![]));
    hall["layerInstances"][0]["entityInstances"][0]["fieldInstances"][8]["__value"] = json!(-1);
    let error = save(&hall).unwrap_err();
    assert_says(&error, &["Hall.ldtkl:", "-1 is negative", "object: Hall/Folk/Guard"]);
}

#[test]
fn a_bad_project_is_an_error_with_its_place() {
    let cases = [
        ("/jsonVersion", json!("0.7.2"), "open it in LDtk 1"),
        ("/levels/0/layerInstances/1/intGridCsv", json!([1]), "should have 4 cells"),
        ("/levels/0/layerInstances/1/__tilesetDefUid", json!(7), "no tileset 7"),
        ("/levels/0/layerInstances/1/__gridSize", json!(0), "size of 0"),
    ];
    for (pointer, value, phrase) in cases {
        let mut project = project();
        *project.pointer_mut(pointer).unwrap() = value;
        let error = open("a.ldtk", project.to_string(), &[("chief.ron", &chief())]).pass().unwrap_err();
        assert_says(&error, &["a.ldtk:1:", phrase]);
    }
}

#[test]
fn tile_layers_are_ordered_from_the_back_in_each_level() {
    let mut project = project();
    project["levels"][0]["layerInstances"] =
        json!([layer("High", "Tiles"), layer("Folk", "Entities"), layer("Low", "IntGrid")]);
    project["levels"][1]["layerInstances"] = json!([layer("Alone", "Tiles")]);
    let rig = bake(&project);
    assert_eq!(["Low", "High", "Alone"].map(|name| rig.get::<LayerOrder>(name).0), [0, 1, 0]);
}

//! Maps as Tiled really saves them. The right values are those of Tiled's own reader and renderers.

use std::time::Duration;

use kiln_ecs::authoring::Scene;
use kiln_ecs::authoring::imported::*;
use kiln_ecs::math::{BVec2, IVec2, UVec2};
use kiln_ecs::prelude::*;
use serde_json::json;

use crate::map_kit::{attached, component, drawn_in, in_memory, input, quietly};
use crate::rig::assert_says;

#[derive(Authoring, Debug, PartialEq)]
struct Armour {
    front: u32,
    back: u32,
}

#[derive(Authoring)]
struct Knight {
    armour: Armour,
    squire: Option<FileRef>,
}

#[derive(Authoring)]
struct Guard {
    #[authoring(default = 10)]
    health: u32,
}

#[derive(Authoring)]
struct Chest {
    gold: u32,
}

#[derive(Authoring, Debug, PartialEq)]
enum Temper {
    Calm,
    Fierce,
    Sly,
}

#[derive(Authoring)]
struct Beast {
    temper: Temper,
    #[authoring(default)]
    moods: Vec<Temper>,
    #[authoring(default)]
    mask: u32,
}

#[derive(Authoring)]
struct Lever {
    opens: Option<ObjectRef>,
    #[authoring(default)]
    also: Vec<ObjectRef>,
}

#[derive(Authoring)]
struct Door {
    key: ObjectRef,
}

const HERE: &str = module_path!();
const SHEET: &str = r#"<image source="art/sheet_64x32.png" width="64" height="32"/>"#;

#[track_caller]
fn read(name: &str) -> Scene {
    quietly(input(HERE, name))
}

fn map(attributes: &str, body: &str) -> String {
    format!(r#"<map width="2" height="2" tilewidth="16" tileheight="16" {attributes}>{body}</map>"#)
}

fn things(objects: &str) -> String {
    map("", &format!(r#"<objectgroup id="1" name="Things">{objects}</objectgroup>"#))
}

fn ground(cells: &str) -> String {
    format!(r#"<layer name="Ground" width="2" height="2"><data encoding="csv">{cells}</data></layer>"#)
}

#[track_caller]
fn read_text(text: &str) -> Scene {
    quietly(in_memory(HERE, &[("a.tmx", text)]))
}

#[track_caller]
fn first_tile(scene: &Scene) -> (&TileLayer, &Tile) {
    let layer = attached::<TileLayer>(scene, "Ground");
    (layer, &layer.tiles[0])
}

fn polygon<const N: usize>(points: [[f32; 2]; N]) -> Shape {
    Shape::Polygon(points.map(Vec2::from).into())
}

#[test]
fn an_image_without_a_size_is_measured_and_watched() {
    let scene = read("01_image_without_size.tmx");
    let (layer, tile) = first_tile(&scene);
    assert_eq!(layer.sprite(tile).corner, UVec2::new(16, 16));
    assert!(scene.files().iter().any(|file| file.ends_with("art/sheet_64x32.png")));

    let scene = read_text(&map(
        "",
        r#"<tileset firstgid="1"><tile id="0"><image source="art/block_64x64.png"/></tile></tileset>
        <imagelayer name="Sky"><image source="art/sky_128x128.png" trans="ff00ff"/></imagelayer>
        <objectgroup><object id="1" gid="1"/></objectgroup>"#,
    ));
    assert_eq!(drawn_in(attached(&scene, "1")), [0.0, 0.0, 64.0, 64.0]);
    assert_eq!(drawn_in(attached(&scene, "Sky")), [0.0, -128.0, 128.0, 0.0]);
    assert_eq!(attached::<Sprite>(&scene, "Sky").color_key, Some([255, 0, 255]));

    let lost =
        map("", r#"<tileset firstgid="1" tilewidth="8" tileheight="8"><image source="lost.png"/></tileset>"#);
    assert!(in_memory(HERE, &[("a.tmx", &lost)]).1[0].contains("`lost.png` cannot be read"));
}

#[test]
fn collision_shapes_follow_an_isometric_grid_and_their_templates() {
    let scene = read("02_isometric_grid_collision.tmx");
    let (layer, tile) = first_tile(&scene);
    assert_eq!(
        layer.info(tile).unwrap().shapes,
        [polygon([[32.0, 32.0], [64.0, 16.0], [32.0, 0.0], [0.0, 16.0]])]
    );
    let scene = read("04_template_in_collision_group/map.tmx");
    let (layer, tile) = first_tile(&scene);
    assert_eq!(layer.info(tile).unwrap().shapes, [polygon([[0.0, 0.0], [16.0, 0.0], [16.0, 16.0]])]);
    assert_eq!(layer.info(tile).unwrap().shape_info[0].name.as_deref(), Some("Ramp"));
}

#[test]
fn a_class_property_replaces_its_templates_whole() {
    let scene = read("03_class_property_replaces_templates/map.tmx");
    assert_eq!(component::<Knight>(&scene, "1").armour, Armour { front: 9, back: 1 });
}

#[test]
fn cells_of_odd_hexagons_and_oblique_maps_stand_where_tiled_draws_them() {
    let scene = read("05_hexagonal_odd_rows.tmx");
    let rows = Vec::from_iter(first_tile(&scene).0.tiles.iter().map(|tile| tile.position.y));
    assert_eq!(rows, [-14.5, -234.5]);

    let scene = read("19_oblique.tmx");
    let (layer, tile) = first_tile(&scene);
    assert_eq!((tile.cell, tile.position), (IVec2::new(1, 2), Vec2::new(44.0, -40.0)));
    assert_eq!(drawn_in(&layer.sprite(tile)), [40.0, -48.0, 56.0, -32.0]);
    assert_eq!(scene.position(scene.find("1").unwrap()), Some(Vec3::new(32.0, -32.0, 0.0)));
    assert_eq!(
        *attached::<Shape>(&scene, "1"),
        polygon([[0.0, 0.0], [16.0, 0.0], [24.0, -16.0], [8.0, -16.0]])
    );
}

#[test]
fn a_tiles_lists_and_files_are_text_that_a_baker_can_use() {
    let scene = read("07_tile_info_list_and_file/map.tmx");
    let (layer, tile) = first_tile(&scene);
    let properties = &layer.info(tile).unwrap().properties;
    assert_eq!((&*properties["drops"], &*properties["sound"]), (r#"["coin", "gem"]"#, "sets/step.wav"));
}

#[test]
fn a_picture_follows_the_fill_mode_and_render_size_of_its_tileset() {
    let scene = read("08_fillmode.tmx");
    assert_eq!(drawn_in(attached(&scene, "1")), [16.0, 0.0, 48.0, 32.0]);
    assert_eq!(
        *attached::<Shape>(&scene, "1"),
        Shape::Rectangle { min: Vec2::ZERO, max: Vec2::new(64.0, 32.0) }
    );

    const DIAGONAL: u32 = 1 << 29;
    for (attributes, cell, expected) in [
        ("", 1, [0.0, -16.0, 32.0, 0.0]),
        ("", 1 + DIAGONAL, [0.0, -16.0, 16.0, 16.0]),
        (r#"tilerendersize="grid""#, 1, [0.0, -16.0, 16.0, 0.0]),
        (r#"tilerendersize="grid" fillmode="preserve-aspect-fit""#, 1, [0.0, -12.0, 16.0, -4.0]),
    ] {
        let tileset =
            format!(r#"<tileset firstgid="1" tilewidth="32" tileheight="16" {attributes}>{SHEET}</tileset>"#);
        let scene = read_text(&map("", &(tileset + &ground(&format!("{cell},0,0,0")))));
        let (layer, tile) = first_tile(&scene);
        assert_eq!(drawn_in(&layer.sprite(tile)), expected, "{attributes}");
    }
}

#[test]
fn tiles_are_drawn_in_the_maps_render_order() {
    let text = map(r#"renderorder="left-up""#, &format!(r#"<tileset firstgid="1"/>{}"#, ground("1,2,3,4")));
    let scene = read_text(&text);
    let order = Vec::from_iter(first_tile(&scene).0.tiles_in_drawing_order().iter().map(|tile| tile.index));
    assert_eq!(order, [3, 2, 1, 0]);
}

#[test]
fn members_that_are_not_written_have_the_projects_defaults() {
    assert_eq!(component::<Guard>(&read("10_project_defaults/rust_default.tmx"), "1").health, 25);
    assert_eq!(component::<Chest>(&read("10_project_defaults/no_rust_default.tmx"), "1").gold, 50);
}

#[test]
fn an_older_project_has_its_defaults_in_an_object_types_file() {
    let xml = r#"<objecttypes><objecttype name="Chest"><property name="gold" type="int" default="8"/></objecttype></objecttypes>"#;
    let json = r#"[{"name": "Chest", "properties": [{"name": "gold", "type": "int", "value": 8}]}]"#;
    let (text, project) = (things(r#"<object id="1" type="Chest"/>"#), r#"{"objectTypesFile": "types"}"#);
    for types in [xml, json] {
        let scene =
            quietly(in_memory(HERE, &[("a.tmx", &text), ("a.tiled-project", project), ("types", types)]));
        assert_eq!(component::<Chest>(&scene, "1").gold, 8);
    }
    quietly(in_memory(HERE, &[("a.tmx", &things("")), ("a.tiled-project", project)]));
}

#[test]
fn the_project_is_found_above_the_map_and_followed() {
    let folder = tempfile::tempdir().unwrap();
    let project = |back: u32| {
        let types = json!([
            { "name": "Knight", "type": "class", "members": [
                { "name": "armour", "type": "class", "propertyType": "Armour", "value": { "front": 4 } },
                { "name": "squire", "type": "file", "value": "folk/squire.ron" },
                { "name": "note", "type": "string", "value": "for designers" }] },
            { "name": "Armour", "type": "class", "members": [
                { "name": "back", "type": "int", "value": back },
                { "name": "front", "type": "int", "value": 1 },
                { "name": "shine", "type": "bool", "value": true }] },
        ]);
        std::fs::write(
            folder.path().join("game.tiled-project"),
            json!({ "propertyTypes": types }).to_string(),
        )
        .unwrap();
    };
    project(2);
    let path = folder.path().join("maps/north/a.tmx");
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, things(r#"<object id="1" type="Knight"/>"#)).unwrap();
    let mut scene = Scene::open(&path, &Selection::none().with_module(HERE));
    assert_eq!(scene.check().unwrap(), []);
    let knight = component::<Knight>(&scene, "1");
    assert_eq!(knight.armour, Armour { front: 4, back: 2 });
    assert_eq!(knight.squire.as_ref().unwrap().as_str(), "../../folk/squire.ron");
    assert_eq!(attached::<Properties>(&scene, "1").get("note"), Some("for designers"));
    project(3);
    scene.reload();
    scene.check().unwrap();
    assert_eq!(component::<Knight>(&scene, "1").armour.back, 3);
}

#[test]
fn a_tile_object_has_its_tiles_animation_and_collision_shapes() {
    let scene = read("13_tile_object_animation_and_collision.tmx");
    let torch = attached::<TileObject>(&scene, "1");
    let frames =
        Vec::from_iter(torch.frames.iter().map(|frame| (frame.index, frame.duration, frame.sprite.corner.x)));
    assert_eq!(frames, [(1, Duration::from_millis(100), 16), (2, Duration::from_millis(150), 32)]);
    assert_eq!(torch.shapes, [Shape::Rectangle { min: Vec2::new(4.0, 0.0), max: Vec2::new(12.0, 8.0) }]);

    // Twice the size, and upside down.
    let text = include_str!("inputs/formats/13_tile_object_animation_and_collision.tmx");
    let scene = read_text(
        &text
            .replace(r#"gid="2""#, r#"gid="1073741826""#)
            .replace(r#""16" height="16"/>"#, r#""32" height="32"/>"#),
    );
    let shapes = &attached::<TileObject>(&scene, "1").shapes;
    assert_eq!(*shapes, [Shape::Rectangle { min: Vec2::new(8.0, 16.0), max: Vec2::new(24.0, 32.0) }]);
}

#[test]
fn layers_tell_their_order_and_how_they_are_shown() {
    let scene = read("14_object_layer_order.tmx");
    let layers = ["Ground", "Actors", "Roof"].map(|name| *attached::<Layer>(&scene, name));
    assert_eq!(layers.map(|layer| (layer.order, layer.is_sorted_by_y)), [(0, false), (1, true), (2, false)]);
    assert_eq!(
        attached::<Sprite>(&read("14_repeatx.tmx"), "Sky").fill,
        Fill::Endless(BVec2::new(true, false))
    );

    let scene = read_text(&map(
        r##"backgroundcolor="#00ff00" parallaxoriginx="5" parallaxoriginy="6""##,
        r#"<group name="Far" parallaxx="0.5" mode="color-dodge"/>"#,
    ));
    let far = attached::<Appearance>(&scene, "Far");
    assert_eq!((far.parallax_origin, far.blend), (Vec2::new(5.0, -6.0), BlendMode::ColorDodge));
    let level = attached::<Level>(&scene, "map");
    assert_eq!((level.size, level.background), (Vec2::splat(32.0), Some(Vec4::new(0.0, 1.0, 0.0, 1.0))));
}

#[test]
fn objects_may_repeat_an_id_and_a_reference_means_the_first() {
    let scene = read("15_repeated_object_ids.tmx");
    assert_eq!(scene.children(scene.find("Things")).len(), 3);
    let target = component::<Lever>(&scene, "2").opens.as_ref().unwrap().object().unwrap();
    assert_eq!(scene.objects().path(target), "Things/First");
    let scene = read_text(&map("", r#"<group id="1" name="A"/><group id="1" name="B"/>"#));
    assert_eq!((scene.find("layer 1"), scene.find("layer 1#2")), (scene.find("A"), scene.find("B")));
}

#[test]
fn the_json_forms_are_read() {
    for name in ["16_json_map.json", "16_json_map.tmj", "16_json_tileset.tmx"] {
        let scene = read(name);
        let (layer, tile) = first_tile(&scene);
        assert_eq!((tile.cell, layer.sprite(tile).corner), (IVec2::X, UVec2::new(16, 16)), "{name}");
    }
    assert_eq!(component::<Guard>(&read("16_json_map.json"), "1").health, 3);
}

/// Every object with its pose, components and attachments.
fn described(scene: &Scene) -> String {
    let objects = scene.objects();
    let attachments = objects
        .all()
        .map(|object| format!("{:?}\n", objects[object].extra.imported.as_ref().map(|it| &it.0)));
    let guids =
        objects.all().map(|object| format!("{:?} {:?}\n", objects[object].guid, objects[object].pose));
    attachments.chain(guids).collect()
}

#[test]
fn json_gives_all_that_xml_gives() {
    let project = json!({ "propertyTypes": [{ "name": "Loot", "type": "class", "members": [
        { "name": "sound", "type": "file", "value": "" }, { "name": "glow", "type": "color", "value": "" }] }] });
    let xml = map(
        r##"orientation="hexagonal" hexsidelength="6" staggeraxis="x" staggerindex="even" infinite="1" class="Cave""##,
        r##"<tileset firstgid="1" name="s" tilewidth="16" tileheight="16" columns="4" objectalignment="top">
          <tileoffset x="1" y="2"/><image source="art/sheet_64x32.png" width="64" height="32" trans="ff00ff"/>
          <tile id="1" type="Guard"><properties><property name="health" type="int" value="4"/></properties>
           <objectgroup><object id="1" x="1" y="2"><polyline points="0,0 3,4"/></object></objectgroup>
           <animation><frame tileid="2" duration="50"/></animation></tile></tileset>
        <group id="1" name="All" offsetx="3" opacity="0.5" visible="0" tintcolor="#80ff0000">
         <layer id="2" name="Ground" width="2" height="2"><data encoding="csv"><chunk x="-2" y="0" width="2" height="1">2,2147483649</chunk></data></layer>
         <layer id="3" width="1" height="1"><data encoding="base64">AgAAAA==</data></layer>
         <imagelayer id="4" repeaty="1"><image source="art/sky_128x128.png"/></imagelayer>
         <objectgroup id="5" draworder="index">
          <object id="1" gid="2" x="5" rotation="30"/><object id="2" width="3" height="4"><ellipse/></object>
          <object id="3"><point/></object><object id="4" template="kinds/sign.tx" x="9"><properties>
           <property name="loot" type="class" propertytype="Loot"><properties><property name="sound" type="file" value="./a/../b.wav"/></properties></property>
           <property name="list" type="list"><item type="int" value="1"/><item value="two"/></property></properties></object>
         </objectgroup></group>"##,
    );
    let template = r##"<template><object name="Sign" width="8" height="9"><text bold="1" halign="right" color="#ff0000">Hi</text></object></template>"##;
    let from_xml = in_memory(
        HERE,
        &[("a.tmx", &xml), ("kinds/sign.tx", template), ("a.tiled-project", &project.to_string())],
    );

    let tile = json!({ "id": 1, "type": "Guard", "properties": [{ "name": "health", "type": "int", "value": 4 }],
        "objectgroup": { "type": "objectgroup", "objects": [{ "id": 1, "x": 1, "y": 2, "polyline": [{ "x": 0, "y": 0 }, { "x": 3, "y": 4 }] }] },
        "animation": [{ "tileid": 2, "duration": 50 }] });
    let objects = json!([{ "id": 1, "gid": 2, "x": 5, "rotation": 30, "type": "" }, { "id": 2, "width": 3, "height": 4, "ellipse": true },
        { "id": 3, "point": true }, { "id": 4, "template": "kinds/sign.tj", "x": 9, "properties": [
            { "name": "loot", "type": "class", "propertytype": "Loot", "value": { "sound": "./a/../b.wav" } },
            { "name": "list", "type": "list", "value": [{ "type": "int", "value": 1 }, { "type": "string", "value": "two" }] }] }]);
    let layers = json!([{ "type": "group", "id": 1, "name": "All", "offsetx": 3, "opacity": 0.5, "visible": false, "tintcolor": "#80ff0000", "layers": [
            { "type": "tilelayer", "id": 2, "name": "Ground", "width": 2, "height": 2, "startx": -2,
                "chunks": [{ "x": -2, "y": 0, "width": 2, "height": 1, "data": [2, 2147483649_u32] }] },
            { "type": "tilelayer", "id": 3, "width": 1, "height": 1, "encoding": "base64", "compression": "", "data": "AgAAAA==" },
            { "type": "imagelayer", "id": 4, "repeaty": true, "image": "art/sky_128x128.png" },
            { "type": "objectgroup", "id": 5, "draworder": "index", "objects": objects }] }]);
    let json = json!({ "type": "map", "width": 2.0, "height": 2, "tilewidth": 16, "tileheight": 16, "orientation": "hexagonal",
        "hexsidelength": 6, "staggeraxis": "x", "staggerindex": "even", "infinite": true, "class": "Cave",
        "tilesets": [{ "firstgid": 1, "name": "s", "tilewidth": 16, "tileheight": 16, "columns": 4, "objectalignment": "top",
            "tileoffset": { "x": 1, "y": 2 }, "image": "art/sheet_64x32.png", "imagewidth": 64, "imageheight": 32,
            "transparentcolor": "#ff00ff", "tiles": [tile], "wangsets": [] }],
        "layers": layers });
    let template = json!({ "type": "template", "object": { "name": "Sign", "width": 8, "height": 9,
        "text": { "text": "Hi", "bold": true, "halign": "right", "color": "#ff0000" } } });
    let files = [("a.tmj", json), ("kinds/sign.tj", template), ("a.tiled-project", project)]
        .map(|(name, json)| (name, json.to_string()));
    let from_json = quietly(in_memory(HERE, &files.each_ref().map(|(name, text)| (*name, &**text))));

    assert_eq!(described(&from_json), described(&quietly(from_xml)));
    assert_eq!(component::<Guard>(&from_json, "1").health, 4);
    assert_eq!(
        attached::<Properties>(&from_json, "4").get("loot"),
        Some(r#"{"glow": null, "sound": "b.wav"}"#)
    );
    assert_eq!(attached::<Properties>(&from_json, "map").class(), Some("Cave"));
    let style = attached::<TextStyle>(&from_json, "4");
    assert_eq!((style.is_bold, style.alignment, style.size), (true, Vec2::X, 16));
}

#[test]
fn json_from_before_tiled_1_2_is_read() {
    let json = json!({ "version": 1, "tilewidth": 8, "tileheight": 8,
        "tilesets": [{ "firstgid": 1, "tiles": { "3": { "type": "Chest" } }, "tileproperties": { "3": { "gold": 7 } },
            "tilepropertytypes": { "3": { "gold": "int" } } }],
        "layers": [{ "type": "objectgroup", "objects": [
            { "id": 1, "gid": 4, "properties": { "sound": "a\\b.wav" }, "propertytypes": { "sound": "file" } }] }] });
    let scene = quietly(in_memory(HERE, &[("old.json", &json.to_string())]));
    assert_eq!(component::<Chest>(&scene, "1").gold, 7);
    assert_eq!(attached::<Properties>(&scene, "1").get("sound"), Some("a/b.wav"));
}

#[test]
fn an_enum_that_is_stored_as_a_number_gives_its_names_or_that_number() {
    assert_eq!(component::<Beast>(&read("18_enums_as_numbers/number.tmx"), "1").temper, Temper::Fierce);
    let text = things(
        r#"<object id="1" type="Beast"><properties><property name="temper" type="int" propertytype="Temper" value="0"/>
        <property name="moods" type="int" propertytype="Moods" value="5"/>
        <property name="mask" type="int" propertytype="Moods" value="6"/></properties></object>"#,
    );
    let scene = quietly(in_memory(HERE, &[("18_enums_as_numbers/flags.tmx", &text)]));
    let beast = component::<Beast>(&scene, "1");
    assert_eq!(
        (&beast.temper, &beast.moods[..], beast.mask),
        (&Temper::Calm, &[Temper::Calm, Temper::Sly][..], 6)
    );
}

#[test]
fn a_reference_to_a_deleted_object_is_empty_where_the_field_allows() {
    let (scene, warnings) = input(HERE, "20_dangling_reference.tmx");
    assert!(component::<Lever>(&scene, "1").opens.is_none());
    assert_eq!(warnings, [r#"the reference to "2" is left empty, since that object is gone"#]);

    let list = r#"<property name="also" type="list"><item type="object" value="9"/><item type="object" value="1"/></property>"#;
    let text = things(&format!(r#"<object id="1" type="Lever"><properties>{list}</properties></object>"#));
    let (mut scene, warnings) = in_memory(HERE, &[("a.tmx", &text)]);
    assert_eq!((component::<Lever>(&scene, "1").also.len(), warnings.len()), (1, 1));

    scene.set_text(things(r#"<object type="Door"><properties><property name="key" type="object" value="9"/></properties></object>"#));
    assert_says(&scene.check().unwrap_err(), &["a.tmx:1:", "there is no object \"9\""]);
}

#[test]
fn ordinary_names_raise_no_warning_and_can_be_read() {
    let scene = read("22_ordinary_names.tmx");
    assert_eq!(attached::<Properties>(&scene, "1").class(), Some("Floor"));
    let fan = Vec::from_iter(attached::<Properties>(&scene, "2").iter());
    assert_eq!(
        fan,
        [("action", "blow"), ("animation", "spin"), ("color", "#ffff0000"), ("direction", "left")]
    );
    for name in ["section", "animated", "Doom", "Chess piece", "Feast", "level"] {
        read_text(&things(&format!(r#"<object type="{name}"/>"#)));
    }
    for slip in ["Dor", "chest", "Knigth", "Sektion"] {
        assert_eq!(
            in_memory(HERE, &[("a.tmx", &things(&format!(r#"<object type="{slip}"/>"#)))]).1.len(),
            1,
            "{slip}"
        );
    }
}

#[test]
fn what_is_not_read_raises_one_warning() {
    let body = r#"<editorsettings><export format="json"/></editorsettings><group glow="1" locked="1"/><group glow="2"/>
        <imagelayer><image format="png"><data encoding="base64">AAAA</data></image></imagelayer>"#;
    let warnings = in_memory(HERE, &[("a.tmx", &map("", body))]).1;
    assert_eq!(warnings, ["`glow` of a Tiled group is passed over", "an embedded image is passed over"]);
}

#[test]
fn an_infinite_map_saved_as_json_without_its_image_reads_as_its_xml_does() {
    let text = r#"{ "width": 100, "height": 50, "tilewidth": 8, "tileheight": 8, "infinite": true,
        "tilesets": [{ "firstgid": 1, "image": "gone.png", "columns": 4, "tilecount": 0 }],
        "layers": [{ "type": "tilelayer", "id": 1, "width": 16, "height": 16,
            "chunks": [{ "x": -1, "y": 0, "width": 1, "height": 1, "data": [3] }] }] }"#;
    let scene = quietly(in_memory(HERE, &[("a.tmj", text)]));
    let layer = attached::<TileLayer>(&scene, "layer 1");
    assert_eq!((layer.size.to_array(), layer.tiles[0].index), ([100, 50], 2));
}

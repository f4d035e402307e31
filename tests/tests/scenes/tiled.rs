//! Tiled maps as scenes and prefabs.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use base64::Engine;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use kiln_ecs::math::UVec2;
use kiln_ecs::prelude::*;

use crate::kit::{Amount, Armour, Stats};
use crate::map_kit::*;
use crate::rig::{assert_says, bakers_run, file, selection};

const TILESET: &str = r#"<tileset firstgid="1" name="cave" tilewidth="16" tileheight="16" tilecount="8" columns="4" margin="1" spacing="2"><image source="art\cave.png" width="72" height="36"/></tileset>"#;

pub fn map(attributes: &str, body: &str) -> String {
    let size = r#"width="3" height="2" tilewidth="16" tileheight="8""#;
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<map {size} {attributes}>\n{TILESET}\n{body}\n</map>\n"
    )
}

pub fn layer(data: &str) -> String {
    format!(r#"<layer id="1" name="Ground" width="3" height="2">{data}</layer>"#)
}

fn csv(cells: &str) -> String {
    layer(&format!("<data encoding=\"csv\">\n{cells}\n</data>"))
}

fn objects(objects: &str) -> String {
    map("", &format!(r#"<objectgroup id="2" name="Things">{objects}</objectgroup>"#))
}

pub fn packed(compression: &str, cells: &[u32]) -> String {
    let bytes: Vec<_> = cells.iter().flat_map(|cell| cell.to_le_bytes()).collect();
    let mut packed = Vec::new();
    match compression {
        "zlib" => ZlibEncoder::new(&mut packed, Compression::fast()).write_all(&bytes).unwrap(),
        "gzip" => GzEncoder::new(&mut packed, Compression::fast()).write_all(&bytes).unwrap(),
        "zstd" => {
            ruzstd::encoding::compress(&bytes[..], &mut packed, ruzstd::encoding::CompressionLevel::Fastest)
        }
        _ => packed = bytes,
    }
    let text = base64::engine::general_purpose::STANDARD.encode(packed);
    format!("<data encoding=\"base64\" compression=\"{compression}\">\n   {text}\n  </data>")
}

#[test]
fn every_encoding_and_compression_gives_the_same_tiles_with_their_flips() {
    let cells = [1, 0, 0x8000_0006, 0, 0x4000_0002, 0x2000_0003];
    let expected = painted(&baked("a.tmx", map("", &csv("1,0,2147483654,\n0,1073741826,536870915")), &[]));
    let summary: Vec<_> =
        expected.iter().map(|tile| (tile.cell.to_array(), tile.index, tile.flips)).collect();
    let [no, yes] = [false, true];
    assert_eq!(
        summary,
        [
            ([0, 0], 0, [no; 3]),
            ([2, 0], 5, [yes, no, no]),
            ([1, 1], 1, [no, yes, no]),
            ([2, 1], 2, [no, no, yes])
        ]
    );
    assert_eq!(expected[1].position, Vec2::new(40.0, -4.0));
    assert_eq!(
        (expected[1].image.as_deref(), expected[1].corner),
        (Some("art/cave.png"), UVec2::new(19, 19))
    );
    let as_elements =
        format!("<data>{}</data>", cells.map(|cell| format!("<tile gid=\"{cell}\"/>")).concat());
    for data in ["", "zlib", "gzip", "zstd"]
        .map(|compression| packed(compression, &cells))
        .iter()
        .chain([&as_elements])
    {
        assert_eq!(painted(&baked("a.tmx", map("", &layer(data)), &[])), expected, "{data}");
    }
}

#[test]
fn an_infinite_map_has_cells_on_every_side() {
    let chunks = r#"<data encoding="csv"><chunk x="16" y="0" width="1" height="1">2</chunk><chunk x="-2" y="-16" width="2" height="1">0,1</chunk></data>"#;
    let empty = r#"<layer id="5" width="3" height="2"><data encoding="csv"/></layer>"#;
    let tiles = painted(&baked("a.tmx", map(r#"infinite="1""#, &(layer(chunks) + empty)), &[]));
    let places: Vec<_> = tiles.iter().map(|tile| (tile.cell.to_array(), tile.position.to_array())).collect();
    assert_eq!(places, [([-1, -16], [-8.0, 124.0]), ([16, 0], [264.0, -4.0])]);
}

#[test]
fn cells_and_objects_stand_where_each_orientation_draws_them() {
    let body = csv("0,1,0,\n1,0,0")
        + r#"<objectgroup><object name="A" x="8" y="0" width="8" height="8"/></objectgroup>"#;
    let cases = [
        (r#"orientation="isometric""#, [[24.0, -8.0], [8.0, -8.0]], [24.0, -4.0]),
        (
            r#"orientation="staggered" staggeraxis="y" staggerindex="odd""#,
            [[24.0, -4.0], [16.0, -8.0]],
            [8.0, 0.0],
        ),
        (
            r#"orientation="hexagonal" hexsidelength="8" staggeraxis="x" staggerindex="even""#,
            [[20.0, -4.0], [8.0, -16.0]],
            [8.0, 0.0],
        ),
    ];
    for (attributes, centres, object) in cases {
        let rig = baked("a.tmx", map(attributes, &body), &[]);
        assert_eq!(
            Vec::from_iter(painted(&rig).iter().map(|tile| tile.position.to_array())),
            centres,
            "{attributes}"
        );
        assert_eq!(position(&rig, "A").truncate().to_array(), object);
    }
    let slanted = baked("a.tmx", map(cases[0].0, &body), &[]);
    assert_eq!(
        slanted.get::<ShapeText>("A").0,
        "Polygon([Vec2(0.0, 0.0), Vec2(8.0, -4.0), Vec2(0.0, -8.0), Vec2(-8.0, -4.0)])"
    );
}

#[test]
fn offsets_add_up_through_groups_and_y_is_up() {
    let body = r#"<group id="3" name="Outer" offsetx="100" offsety="10" visible="0"><objectgroup id="2" name="Things" offsety="5">
        <object id="3" name="A" x="1.5" y="2" rotation="90"/></objectgroup>
        <imagelayer id="4" name="Sky" offsetx="7"><image source="sky.png" width="64" height="32"/></imagelayer></group>"#;
    let mut rig = baked("a.tmx", map("", body), &[]);
    assert_eq!(position(&rig, "A"), Vec3::new(101.5, -17.0, 0.0));
    assert!(rig.get::<LocalToWorld>("A").0.x_axis.abs_diff_eq(Vec4::NEG_Y, 1e-6));
    assert_holds(&rig.get::<SpriteText>("Sky").0, &["sky.png", "UVec2(64, 32)"]);
    assert_eq!(rig.scene().find("3"), rig.scene().find("Outer/Things/A"));
}

#[test]
fn each_kind_of_object_has_its_shape() {
    let cases = [
        ("", "", "Rectangle { min: Vec2(0.0, -4.0), max: Vec2(8.0, 0.0) }"),
        ("", "<ellipse/>", "Ellipse { min: Vec2(0.0, -4.0), max: Vec2(8.0, 0.0) }"),
        ("", "<point/>", "Point"),
        ("", r#"<polygon points="0,0 3,-2.5"/>"#, "Polygon([Vec2(0.0, 0.0), Vec2(3.0, 2.5)])"),
        ("", r#"<polyline points="1,1"/>"#, "Polyline([Vec2(1.0, -1.0)])"),
        (
            "",
            "<text>a &amp; b</text>",
            r#"Text { text: "a & b", min: Vec2(0.0, -4.0), max: Vec2(8.0, 0.0) }"#,
        ),
        (r#"gid="2""#, "", "Rectangle { min: Vec2(0.0, 0.0), max: Vec2(8.0, 4.0) }"),
    ];
    for (attributes, inside, shape) in cases {
        let object = format!(
            r#"<object id="1" name="A" x="9" y="9" width="8" height="4" {attributes}>{inside}</object>"#
        );
        assert_eq!(baked("a.tmx", objects(&object), &[]).get::<ShapeText>("A").0, shape);
    }
}

pub const GUARDS: &str = r##"<object id="1" name="Captain" type="Guard"/>
<object id="2" name="Sentry" class="Guard" x="4"><properties>
 <property name="health" type="int" value="3"/>
 <property name="motto" value="12"/>
 <property name="temper" propertytype="Temper" value="Fierce"/>
 <property name="color" type="color" value="#80ff0000"/>
 <property name="glow" type="color" value="#80ff0001"/>
 <property name="boss" type="object" value="1"/>
 <property name="prefab" type="file" value="loot\gem.ron"/>
 <property name="armour" type="class" propertytype="Armour"><properties><property name="back" type="int" value="2"/></properties></property>
 <property name="route">[(1, 2), // there
 (3, 4)] // and back</property>
 <property name="Value" type="int" value="7"/>
 <property name="LinkedGroup" value=""/>
 <property name="BakingOnly" type="bool" value="false"/>
 <property name="numbers" type="class" propertytype="Stats"><properties><property name="speed" type="float" value="5"/></properties></property>
 <property name="for another tool" value="(("/>
</properties></object>"##;

#[test]
fn a_class_takes_its_fields_and_other_properties_are_components() {
    let rig = baked("a.tmx", objects(GUARDS), &[]);
    assert_eq!(*rig.get::<Guarding>("Sentry"), Guarding { health: 3, boss: rig.entity("Captain") });
    assert_eq!(rig.get::<Guarding>("Captain").health, 10);
    let guard = guard_at(&rig, "2");
    assert_eq!((&*guard.motto, &guard.temper), ("12", &Some(Temper::Fierce)));
    assert_eq!((guard.color, guard.glow), (Some(Vec3::X), Some([255, 0, 1, 128])));
    assert_eq!(guard.prefab.as_ref().unwrap().as_str(), "loot/gem.ron");
    assert_eq!(guard.armour, Some(Armour { front: 0, back: 2 }));
    assert_eq!(guard.route, [Vec2::new(1.0, 2.0), Vec2::new(3.0, 4.0)]);
    assert_eq!((rig.get::<Amount>("Sentry").0, rig.get::<Stats>("Sentry").speed), (7, 5));
    assert!(rig.has::<Buffer<Linked>>("Sentry"));
}

#[test]
fn flags_and_bare_lists_need_no_brackets_and_a_blank_keeps_the_default() {
    let text = objects(
        r#"<object id="1" type="Guard"><properties><property name="moods" propertytype="Temper" value="Calm,Fierce"/>
        <property name="home" value="3, -4"/><property name="health" value=""/><property name="color" value=" "/>
        <property name="route" value=""/></properties></object>"#,
    );
    let rig = baked("a.tmx", text, &[]);
    let guard = guard_at(&rig, "1");
    assert_eq!(guard.moods, [Temper::Calm, Temper::Fierce]);
    assert_eq!(
        (guard.home, guard.health, guard.color, guard.route.len()),
        (Some([3, -4].into()), 10, None, 0)
    );
}

#[test]
fn a_misspelt_class_field_or_component_warns() {
    let text = objects(
        r#"<object name="A" type="Gaurd"/><object name="B" type="Guard"><properties>
        <property name="helth" value="1"/><property name="Statz" value=""/></properties></object>"#,
    );
    let warnings = open("a.tmx", text, &[]).pass().unwrap().warnings;
    let helps: Vec<_> =
        warnings.iter().map(|warning| (warning.object().unwrap(), warning.help().unwrap())).collect();
    assert_eq!(
        helps,
        [
            ("Things/A", "did you mean the component `Guard`?"),
            ("Things/B", "did you mean the field `health`?"),
            ("Things/B", "did you mean the component `Stats`?"),
        ]
    );
}

pub const SHARED: [(&str, &str); 3] = [
    (
        "kinds/guard.tx",
        r#"<template><tileset firstgid="5" source="../sets/folk.tsx"/>
<object name="Folk" gid="2147483654"><properties><property name="health" type="int" value="4"/>
<property name="Value" value="1"/></properties></object></template>"#,
    ),
    (
        "sets/folk.tsx",
        r#"<tileset name="folk" tilewidth="10" tileheight="20" tilecount="2" columns="2" objectalignment="center">
<image source="folk.png" width="20" height="20"/><tile id="1" type="Guard"><properties><property name="health" type="int" value="2"/>
<property name="motto" value="Halt"/><property name="prefab" type="file" value="gem.ron"/></properties>
<objectgroup><object x="1" y="2" width="3" height="4"/></objectgroup><animation><frame tileid="0" duration="50"/></animation></tile></tileset>"#,
    ),
    ("sets/gem.ron", ""),
];

#[test]
fn an_object_inherits_from_its_template_and_its_tile_and_follows_their_files() {
    let text = objects(
        r#"<object id="1" template="kinds\guard.tx"/>
        <object id="2" name="Own" template="kinds/guard.tx"><properties><property name="health" type="int" value="9"/></properties></object>"#,
    );
    let mut rig = baked("a.tmx", text, &SHARED);
    assert_eq!(["1", "2"].map(|id| guard_at(&rig, id).health), [4, 9]);
    assert_eq!(guard_at(&rig, "1").prefab.as_ref().unwrap().as_str(), "sets/gem.ron");
    assert_eq!(rig.get::<ShapeText>("Folk").0, "Rectangle { min: Vec2(-5.0, -10.0), max: Vec2(5.0, 10.0) }");
    assert_holds(
        &rig.get::<SpriteText>("Own").0,
        &["sets/folk.png", "corner: UVec2(10, 0)", "horizontal: true"],
    );
    assert_eq!(rig.save_file(SHARED[0].0, &SHARED[0].1.replace("\"4\"", "\"5\"")), ["guard@Folk"]);
    assert_eq!(rig.save_file(SHARED[1].0, &SHARED[1].1.replace("Halt", "Pass")), ["guard@Folk", "guard@Own"]);
    rig.scene().set_file(SHARED[0].0, SHARED[0].1.replace("value=\"1\"", "value=\"one\""));
    assert_says(&rig.pass().unwrap_err(), &["guard.tx:3:1", "whole number", "object: Things/"]);
    assert_eq!(rig.get::<Guarding>("Folk").health, 5);
}

#[test]
fn a_tileset_tells_of_single_tiles() {
    let body = format!(r#"<tileset firstgid="9" source="sets/folk.tsx"/>{}"#, csv("10,0,0,0,0,0"))
        .replace("<layer", "<layer opacity=\"0.5\" visible=\"0\"");
    let rig = baked("a.tmx", map("", &body), &SHARED);
    assert_eq!((painted(&rig)[0].index, painted(&rig)[0].image.as_deref()), (1, Some("sets/folk.png")));
    let shape = "Rectangle { min: Vec2(1.0, 14.0), max: Vec2(4.0, 18.0) }";
    assert_holds(
        &rig.get::<LayerNotes>("Ground").0,
        &["Some(\"Guard\")", "\"motto\": \"Halt\"", shape, "(0, 50ms)", "is_visible: false, opacity: 0.5"],
    );
}

#[test]
fn painting_a_tile_or_moving_an_object_patches_only_that() {
    let version = |cells: &str, x: u32| {
        let things: String = (1..=30)
            .map(|id| format!(r#"<object id="{id}" type="Guard" x="{}"/>"#, if id == 7 { x } else { id }))
            .collect();
        map("", &format!(r#"{}<objectgroup id="2">{things}</objectgroup>"#, csv(cells)))
    };
    let mut rig = baked("a.tmx", version("0,1,1,1,1,1", 7), &[]);
    let mut save = |text: String| {
        rig.scene().set_text(text);
        let pass = rig.pass().unwrap();
        (pass.changes.len(), bakers_run(&pass))
    };
    assert_eq!(save(version("2,1,1,1,1,1", 7)), (1, vec!["tiles@Ground".to_owned()]));
    assert_eq!(save(version("2,1,3,1,1,1", 7)).0, 1);
    assert_eq!(save(version("2,0,3,1,1,1", 7)).0, 1);
    assert_eq!(save(version("2,0,3,1,1,1", 99)), (1, vec![]));
    let compressed = version("", 99).replace(&csv(""), &layer(&packed("zlib", &[2, 0, 3, 1, 1, 1])));
    assert_eq!(save(compressed), (0, vec![]));
}

#[test]
fn a_large_map_is_patched_live_and_a_save_and_a_snapshot_catch_up_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("big cave (2).tmx");
    let write = |path: &Path, text: &str| {
        std::fs::write(folder.path().join("draft"), text).unwrap();
        std::fs::rename(folder.path().join("draft"), path).unwrap();
    };
    let version = |first: u32| {
        let cells = [&[first][..], &[1; 2499]].concat();
        let layer = format!(r#"<layer id="1" width="50" height="50">{}</layer>"#, packed("zstd", &cells));
        map("", &layer).replace(TILESET, r#"<tileset firstgid="1" source="set.tsx"/>"#)
    };
    write(&folder.path().join("set.tsx"), TILESET);
    write(&path, &version(0));
    let start = || {
        let mut app = App::with_selection(selection("scenes::map_kit")).unwrap();
        app.open_live(&path).unwrap();
        app
    };
    // The number of tiles, the cell that the game has changed, and the image of the first.
    let state = |app: &App| {
        let tiles = app.world().read::<&Painted, ()>();
        let dug: Vec<_> =
            tiles.iter().filter(|tile| tile.index == 77).map(|tile| tile.cell.to_array()).collect();
        (tiles.count(), dug, tiles.iter().next().unwrap().image.clone().unwrap())
    };
    let await_reload = |app: &mut App| {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !app.reloads().iter().any(|reload| !reload.outcome.as_ref().unwrap().pass.changes.is_empty()) {
            assert!(Instant::now() < deadline, "no reload came");
            std::thread::sleep(Duration::from_millis(2));
            app.update().unwrap();
        }
        app.update().unwrap();
    };
    let mut app = start();
    app.world_mut().query::<&mut Painted, ()>().for_each(|tile| {
        if tile.cell.to_array() == [5, 5] {
            tile.index = 77;
        }
    });
    let saved = app.save().unwrap();
    let snapshot = app.snapshot().unwrap();
    write(&path, &version(2));
    await_reload(&mut app);
    assert_eq!(state(&app), (2500, vec![[5, 5]], "art/cave.png".to_owned()));
    write(&folder.path().join("set.tsx"), &TILESET.replace("cave.png", "ice.png"));
    await_reload(&mut app);
    let expected = (2500, vec![[5, 5]], "art/ice.png".to_owned());
    assert_eq!(state(&app), expected);
    app.restore(&snapshot);
    app.update().unwrap();
    assert_eq!(state(&app), expected);
    let mut later = start();
    later.resume(&saved).unwrap();
    assert_eq!(state(&later), expected);
}

#[test]
fn a_map_places_prefabs_and_is_one() {
    let room = objects(
        r#"<object id="1" name="Crate" x="5"><properties><property name="prefab" value="../crate.ron"/>
        <property name="Stats" value="(speed: 4)"/></properties></object>"#,
    )
    .replace(TILESET, r#"<properties><property name="Value" value="8"/></properties>"#);
    let files =
        [("rooms/a.tmx", &*room), ("crate.ron", &*file(r#"(components: { "Stats": (tags: ["wood"]) })"#))];
    let rig = baked(
        "a.ron",
        file(
            r#"(name: "Room", prefab: "rooms/a.tmx", position: (100, 0, 0), overrides: { "1": (name: "Box") })"#,
        ),
        &files,
    );
    assert_eq!((position(&rig, "Box").x, rig.get::<Amount>("Room").0), (105.0, 8));
    assert_eq!((rig.get::<Stats>("Box").speed, rig.get::<Stats>("Box").tags.len()), (4, 1));
}

#[test]
fn a_map_reads_the_same_however_it_was_saved() {
    let text = map("", &format!("{}<objectgroup>{GUARDS}</objectgroup>", csv("1,2,3,\n4,5,6")))
        .replace("Captain", "Kapitän");
    let utf16 = format!("\u{feff}{}", text.replace("UTF-8", "UTF-16"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let with_doctype = text.replace("<map", "<!DOCTYPE map SYSTEM \"map.dtd\">\n<!-- <a> --><map");
    let spellings =
        [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r"), with_doctype];
    let mut rig = baked("A.TMX", &text, &[]);
    for bytes in spellings.map(String::into_bytes).into_iter().chain([utf16]) {
        rig.scene().set_text(bytes);
        assert!(rig.pass().unwrap().changes.is_empty());
    }
}

#[test]
fn a_bad_map_is_an_error_with_its_place() {
    let huge = layer(&packed("zlib", &[0])).replace("\"3\"", "\"70000\"").replace("\"2\"", "\"70000\"");
    let cases = [
        (csv("1,2"), "a.tmx:4:", "should have 6 cells, and has 2"),
        (csv("1,x"), "a.tmx:4:", "cell 2 of the tile data"),
        (layer(&packed("gzip", &[0; 100_000])), "a.tmx:4:", "should have 6 cells, and has more"),
        (huge, "a.tmx:4:1", "limit of 1 GiB"),
        (layer(&packed("zlib", &[0; 6]).replace("zlib", "zstd")), "a.tmx:4:", "damaged"),
        (layer(&packed("lzma", &[0; 6])), "a.tmx:4:", "`zlib`, `gzip` or `zstd`"),
        ("<group>".repeat(100_000), "a.tmx:4:", "256 levels"),
        ("<group>".repeat(270) + &"</group>".repeat(270), "a.tmx:4:", "256 levels"),
        ("<group></layer>".into(), "a.tmx:4:8", "malformed"),
        (r#"<group offsetx="inf"/>"#.into(), "a.tmx:4:8", "finite"),
        (r#"<tileset firstgid="9" source="gone.tsx"/>"#.into(), "a.tmx:4:23", "gone.tsx"),
        (
            r#"<tileset firstgid="9" source="set.tsj"/>"#.into(),
            "set.tsj:1:1",
            "expected a Tiled tileset, found a map",
        ),
    ];
    for (body, place, phrase) in cases {
        assert_says(
            &open("a.tmx", map("", &body), &[("set.tsj", r#"{"type": "map"}"#)]).pass().unwrap_err(),
            &[place, phrase],
        );
    }
    assert_says(&open("a.tmj", "```json\n{}", &[]).pass().unwrap_err(), &["neither XML nor JSON"]);
    assert_says(&open("a.tmx", "\n", &[]).pass().unwrap_err(), &["is empty"]);
    let entity = map("", "").replace("<map", "<!DOCTYPE map [<!ENTITY a \"b\">]><map");
    assert_says(&open("a.tmx", entity, &[]).pass().unwrap_err(), &["a.tmx:2:", "entities"]);
    let warnings = open("a.tmx", map("", &csv("0,0,0,0,99,0")), &[]).pass().unwrap().warnings;
    assert_holds(warnings[0].message(), &["[1, 1]", "`cave` lacks"]);
}

#[test]
fn tile_layers_know_their_order_through_groups() {
    let named = |name: &str| {
        format!(r#"<layer name="{name}" width="1" height="1"><data encoding="csv">1</data></layer>"#)
    };
    let body = format!("{}<objectgroup/><group>{}</group>{}", named("Low"), named("Middle"), named("High"));
    let rig = baked("a.tmx", map("", &body), &[]);
    assert_eq!(["Low", "Middle", "High"].map(|name| rig.get::<LayerOrder>(name).0), [0, 1, 2]);
}

#[test]
fn a_tile_finds_its_class_in_its_own_tileset() {
    let walls = r#"<tileset firstgid="9" name="walls"><tile id="0" type="Wall"/></tileset>"#;
    let rig = baked("a.tmx", map("", &format!("{walls}{}", csv("1,9,0,0,0,0"))), &[]);
    assert_eq!(rig.get::<Classes>("Ground").0, [(1, "Wall".to_owned())]);
}

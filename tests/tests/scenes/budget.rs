//! A small file that asks for much memory loads in what its job needs, or is refused, and the scene goes on.

use kiln_ecs::authoring::Scene;
use kiln_ecs::authoring::imported::{Shape, TileLayer};
use kiln_ecs::baking::BakeOptions;
use kiln_ecs::prelude::*;
use serde_json::{Value, json};

use crate::map_kit::attached;
use crate::rig::{Rig, assert_says, file, selection};
use crate::tiled::{map, packed};

const BUDGET: u64 = 16 << 20;
const REFUSAL: &[&str] = &["memory budget of 16 MiB"];

#[derive(Authoring)]
struct Essay(String);

/// Makes this many of something, for as long as it is let.
#[derive(Authoring)]
enum Flood {
    Entities(u64),
    Keys(u64),
    Elements(u64),
    Copies(u64, PrefabRef),
    Bytes(usize),
    Blob(usize),
}

#[derive(Component, Clone)]
#[component(buffer)]
struct Drop(u64);

#[derive(Component, Clone)]
struct Heap(String, Blob<String>);

#[baker]
fn flood(flood: &Flood, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::NONE);
    match flood {
        Flood::Entities(count) => (0..*count).for_each(|_| _ = baker.additional_entity(TransformUsage::NONE)),
        Flood::Keys(count) => (0..*count).for_each(|number| {
            baker.keyed_entity((number, "a".repeat(100_000)), TransformUsage::NONE);
        }),
        Flood::Elements(count) => {
            baker.add(entity, Buffer::<Drop>::new());
            (0..*count).for_each(|number| baker.append(entity, Drop(number)));
        }
        Flood::Copies(count, prefab) => {
            (0..*count).for_each(|number| baker.place(number, prefab, Pose::IDENTITY))
        }
        Flood::Bytes(length) => baker.add(entity, Heap("a".repeat(*length), Blob::default())),
        Flood::Blob(length) => baker.add(entity, Heap(String::new(), Blob::new("a".repeat(*length)))),
    }
}

fn rig(path: &str, text: &str, files: &[(&str, &str)]) -> Rig {
    let mut scene = Scene::from_text(format!("no/such/{path}"), "", &selection(module_path!()));
    scene.set_memory_budget(BUDGET);
    files.iter().for_each(|(path, text)| scene.set_file(path, text));
    scene.set_text(text);
    Rig::of_scene(scene, BakeOptions::new().verify(true))
}

fn flooding(with: &str) -> String {
    format!(r#"(components: {{ "Flood": {with} }}),"#)
}

const KEEPER: &str = r#"(name: "Keeper", components: { "Value": 1 }),"#;

#[test]
fn a_save_that_asks_for_too_much_is_refused_and_the_next_one_is_patched_in() {
    let essay = file(&format!(r#"(components: {{ "Essay": "{}" }})"#, "a".repeat(100_000)));
    let painted = format!(r#"<layer width="200" height="200">{}</layer>"#, packed("zlib", &[1; 40_000]));
    let painted = map("", &painted);
    let nested = |inner: &str| file(&flooding(&format!(r#"Copies(1000, "{inner}")"#)));
    let (outer, middle, leaf) = (nested("middle.ron"), nested("leaf.ron"), file("()"));
    let maps = Vec::from_iter((0..8).map(|number| format!("{number}.tmx")));
    let mut files =
        vec![("essay.ron", &*essay), ("outer.ron", &outer), ("middle.ron", &middle), ("leaf.ron", &leaf)];
    files.extend(maps.iter().map(|name| (&**name, &*painted)));
    let mut rig = rig("a.ron", &file(KEEPER), &files);
    rig.pass().unwrap();
    let keeper = rig.entity("Keeper");
    for greedy in [
        r#"(prefab: "essay.ron"),"#.repeat(100),
        maps.iter().map(|name| format!(r#"(prefab: "{name}"),"#)).collect(),
        flooding(r#"Copies(1000, "outer.ron")"#),
        flooding(&format!(r#"Copies({}, "leaf.ron")"#, u64::MAX)),
        flooding(&format!("Entities({})", u64::MAX)),
        flooding(&format!("Elements({})", u64::MAX)),
        flooding("Keys(200)"),
        flooding("Bytes(100000)").repeat(100),
        flooding("Blob(1000000)").repeat(100),
        "(),".repeat(100_000),
    ] {
        assert_says(&rig.try_save(&format!("{KEEPER}{greedy}")).unwrap_err(), REFUSAL);
        assert!(rig.try_save(KEEPER).unwrap().changes.is_empty());
        assert_eq!(rig.entity("Keeper"), keeper);
    }
}

#[test]
fn what_an_earlier_version_held_does_not_count_against_the_next() {
    let painted =
        map("", &format!(r#"<layer width="300" height="300">{}</layer>"#, packed("zlib", &[1; 90_000])));
    let mut rig = rig("a.ron", &file(r#"(prefab: "a.tmx")"#), &[("a.tmx", &painted), ("b.tmx", &painted)]);
    rig.pass().unwrap();
    rig.save(r#"(prefab: "b.tmx")"#);
    rig.save_file("b.tmx", &painted.replace("<layer", r#"<layer name="Again""#));
    assert_says(&rig.try_save(r#"(prefab: "a.tmx"), (prefab: "b.tmx")"#).unwrap_err(), REFUSAL);
    rig.scene().set_memory_budget(2 * BUDGET);
    rig.pass().unwrap();

    rig.scene().set_memory_budget(BUDGET);
    rig.save(&(flooding("Entities(20000)") + KEEPER));
    assert_eq!(rig.save(&(flooding("Entities(20001)") + KEEPER)), ["flood@"]);
}

#[test]
fn placed_copies_cannot_outgrow_the_budget_with_their_prefab() {
    let mut rig = rig("a.ron", &file(&flooding(r#"Copies(1000, "leaf.ron")"#)), &[("leaf.ron", &file("()"))]);
    rig.pass().unwrap();
    rig.scene().set_file("leaf.ron", file(&format!("(children: [{}])", "(),".repeat(1000))));
    assert_says(&rig.pass().unwrap_err(), REFUSAL);
}

#[test]
fn objects_share_their_template_and_layers_their_tilesets() {
    let properties: String =
        (0..2000).map(|number| format!(r#"<property name="p{number}" value="x"/>"#)).collect();
    let points = "1,2 ".repeat(20_000);
    let template = format!(
        r#"<template><object><properties>{properties}</properties><polygon points="{points}"/></object></template>"#
    );
    let objects: String = (1..=2000).map(|id| format!(r#"<object id="{id}" template="big.tx"/>"#)).collect();
    let tilesets: String = (10..2010).map(|first| format!(r#"<tileset firstgid="{first}"/>"#)).collect();
    let layers = r#"<layer id="1"/><layer id="2"/>"#.to_owned() + &"<layer/>".repeat(2000);
    let text = map("", &format!("{tilesets}{layers}<objectgroup>{objects}</objectgroup>"));
    let mut rig = rig("a.tmx", &text, &[("big.tx", &template)]);
    rig.pass().unwrap();
    let scene = rig.bake.scene();
    assert!(std::ptr::eq(attached::<Shape>(scene, "1"), attached(scene, "2000")));
    let [first, second] = ["layer 1", "layer 2"].map(|id| &attached::<TileLayer>(scene, id).tilesets);
    assert!(first.len() == 2001 && std::ptr::eq(&first[..], &second[..]));
}

#[test]
fn importers_are_charged_for_what_they_multiply() {
    let essay = format!(
        r#"<template><object><properties><property name="Essay" value="{}"/></properties></object></template>"#,
        "a".repeat(100_000)
    );
    let text =
        map("", &format!("<objectgroup>{}</objectgroup>", r#"<object template="big.tx"/>"#.repeat(100)));
    assert_says(&rig("a.tmx", &text, &[("big.tx", &essay)]).pass().unwrap_err(), REFUSAL);

    let class = |level: u32| {
        let member = |name| json!({ "name": name, "type": "class", "propertyType": format!("C{}", level + 1), "value": {} });
        json!({ "name": format!("C{level}"), "type": "class", "members": [member("a"), member("b")] })
    };
    let project = json!({ "propertyTypes": Vec::from_iter((0..60).map(class)) }).to_string();
    assert_says(
        &rig("a.tmx", &map(r#"class="C0""#, ""), &[("a.tiled-project", &project)]).pass().unwrap_err(),
        REFUSAL,
    );

    let instances = json!({ "asset": { "version": "2.0" }, "accessors": [{ "type": "VEC3", "componentType": 5126, "count": 100_000 }],
        "nodes": [{ "extensions": { "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 0 } } } }] });
    assert_says(&rig("a.gltf", &instances.to_string(), &[]).pass().unwrap_err(), REFUSAL);

    let mut nodes = vec![json!({ "name": "a".repeat(100_000), "children": Vec::from_iter(1..=200) })];
    nodes.extend((0..200).map(|id| json!({ "extras": { "id": id } })));
    let long_paths = json!({ "asset": { "version": "2.0" }, "nodes": nodes });
    assert_says(&rig("a.gltf", &long_paths.to_string(), &[]).pass().unwrap_err(), REFUSAL);

    let project =
        json!({ "jsonVersion": "1.5.3", "levels": vec![json!({ "externalRelPath": "a.ldtkl" }); 1000] });
    let error =
        rig("a.ldtk", &project.to_string(), &[("a.ldtkl", r#"{"identifier": "A"}"#)]).pass().unwrap_err();
    assert_says(&error, &["two levels name the file `a.ldtkl`"]);
}

#[test]
fn a_long_name_or_list_is_charged_each_time_that_it_is_copied() {
    let long = "a".repeat(100_000);
    let refuses = |path: &str, text: &str, files: &[(&str, &str)]| {
        assert_says(&rig(path, text, files).pass().unwrap_err(), REFUSAL);
    };
    let gltf = |node: fn(u32) -> Value, mut file: Value| {
        file["asset"] = json!({ "version": "2.0" });
        file["nodes"] = (0..200).map(node).collect();
        refuses("a.gltf", &file.to_string(), &[]);
    };
    let lens = json!({ "yfov": 1, "znear": 1 });
    gltf(
        |_| json!({ "camera": 0 }),
        json!({ "cameras": [{ "name": long, "type": "perspective", "perspective": lens }] }),
    );
    gltf(
        |_| json!({ "extensions": { "KHR_lights_punctual": { "light": 0 } } }),
        json!({ "extensions": { "KHR_lights_punctual": { "lights": [{ "name": long, "type": "point" }] } } }),
    );
    for mesh in [json!({ "name": long }), json!({ "weights": vec![1; 1000] })] {
        gltf(|weight| json!({ "mesh": 0, "weights": [weight] }), json!({ "meshes": [mesh] }));
    }

    let tile =
        |body: String| map("", &format!(r#"<tileset firstgid="99"><tile id="0">{body}</tile></tileset>"#));
    let shapes = tile(format!("<objectgroup>{}</objectgroup>", r#"<object template="a.tx"/>"#.repeat(200)));
    refuses("a.tmx", &shapes, &[("a.tx", &format!(r#"<template><object name="{long}"/></template>"#))]);
    let members: String = (0..200).map(|number| format!(r#"<property name="{number}"/>"#)).collect();
    let class =
        format!(r#"<property name="{long}" type="class"><properties>{members}</properties></property>"#);
    refuses("a.tmx", &tile(format!("<properties>{class}</properties>")), &[]);

    let project = json!({ "propertyTypes": [{ "name": "C", "type": "class", "members": [{ "name": "a", "propertyType": long }] }] });
    let uses = r#"<property name="p" type="class" propertytype="C"/>"#.repeat(200);
    let text = map("", &format!("<properties>{uses}</properties>"));
    refuses("a.tmx", &text, &[("a.tiled-project", &project.to_string())]);
}

#[cfg(unix)]
#[test]
fn links_to_a_folder_make_neither_a_cycle_nor_countless_prefabs() {
    let folder = tempfile::tempdir().unwrap();
    ["a", "b"]
        .into_iter()
        .for_each(|link| std::os::unix::fs::symlink(".", folder.path().join(link)).unwrap());
    let twice = |name: &str| file(&format!(r#"(children: [(prefab: "a/{name}"), (prefab: "b/{name}")])"#));
    let check = |name: &str| {
        let mut scene = Scene::open(folder.path().join(name), &selection(""));
        scene.set_memory_budget(BUDGET);
        let error = scene.check().unwrap_err();
        // The watcher reads each file again once it follows it, which must not look like a save.
        let followed = scene.take_files_to_follow();
        assert!(!scene.reload_saved(&followed));
        error
    };
    std::fs::write(folder.path().join("loop.ron"), twice("loop.ron")).unwrap();
    assert_says(&check("loop.ron"), &["prefab cycle: a/loop.ron → a/a/loop.ron"]);
    for level in 0..30 {
        std::fs::write(folder.path().join(format!("{level}.ron")), twice(&format!("{}.ron", level + 1)))
            .unwrap();
    }
    std::fs::write(folder.path().join("30.ron"), file("()")).unwrap();
    assert_says(&check("0.ron"), REFUSAL);
}

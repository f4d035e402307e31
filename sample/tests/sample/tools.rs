//! Kiln's subcommands, on the sample's types.

use std::io;

use kiln_ecs::cli::{Status, Tools};
use serde_json::{Value, json};

use crate::support::Folder;

fn having<'a>(listing: &'a Value, component: &str) -> Vec<&'a Value> {
    listing["entities"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entity| entity["components"].get(component).is_some())
        .collect()
}

#[test]
fn a_baked_file_is_the_same_from_any_folder_and_plays_as_its_scene_does() {
    let (folder, other) = (Folder::new(), Folder::new());
    folder.run("bake reef.ron -o reef.entities");
    other.run("bake -o reef.entities");
    assert_eq!(folder.read("reef.entities"), other.read("reef.entities"));
    let [from_scene, from_file] = ["reef.ron", "reef.entities"].map(|scene| {
        folder.run(&format!("{scene} --headless --frames 30 --boids 500 --dump boids.csv"));
        folder.read("boids.csv")
    });
    assert!(from_scene == from_file);
    assert_eq!(folder.run("diff reef.ron reef.entities"), "no changes\n");
    assert_eq!(folder.run("check reef.entities"), "reef.entities: ok, 12 entities\n");
}

#[test]
fn a_failed_bake_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("old.entities", "old");
    folder.write("bad.ron", "(objects: [");
    folder.fail("bake bad.ron -o old.entities", 1);
    folder.fail("bake reef.ron -o gold_fish.ron", 2);
    assert_eq!(folder.read("old.entities"), b"old");
    assert!(folder.fail("inspect old.entities", 1).contains("not an entity scene"));
}

#[test]
fn inspect_shows_each_world() {
    let folder = Folder::new();
    let [main, conversion, all] = ["", "--world conversion", "--all-objects"]
        .map(|options| folder.json(&format!("inspect --json {options}")));
    let counts = |listing| {
        ["Prefab", "Waypoint", "Bounds", "Waypoints"].map(|component| having(listing, component).len())
    };
    assert_eq!((counts(&main), counts(&conversion)), ([2, 0, 0, 0], [2, 12, 10, 0]));
    assert_eq!((having(&main, "LocalToWorld").len(), having(&all, "LocalToWorld").len()), (12, 25));
    let school = having(&main, "School")[1];
    assert_eq!(
        (&school["name"], &school["components"]["LocalToWorld"][14]),
        (&json!("Silver school"), &json!(120.0))
    );
    assert!(folder.run("inspect").contains("\"Shark\"\n  BoidObstacle\n"));
}

#[test]
fn check_reports_every_error_and_goes_on_to_the_next_edit() {
    let folder = Folder::new();
    folder.vary("reef.ron", "bad.ron", "\"BoidObstacle\"", "\"BoidObstacel\"");
    folder.vary("bad.ron", "bad.ron", "seconds: 24", "seconds: \"long\"");
    folder.vary("reef.ron", "next.ron", "seconds: 18", "seconds: 9");
    assert!(
        folder.run("check reef.ron next.ron").ends_with("next.ron: ok, 1 bakers run, 1 entities changed\n")
    );
    let output = folder.command("check reef.ron bad.ron next.ron").output().unwrap();
    let [results, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        output.status.code() == Some(1) && results.contains("bad.ron: failed\nnext.ron: ok"),
        "{results}"
    );
    assert!(messages.contains("`BoidObstacle`") && messages.contains("\"long\""), "{messages}");
}

#[test]
fn diff_shows_the_field_that_changed() {
    let folder = Folder::new();
    folder.vary("reef.ron", "next.ron", "count: 25000", "count: 7");
    let expected = "0 created, 0 destroyed, 1 edited\n~ \"Silver school\"\n    School.count: 25000 -> 7\n";
    assert_eq!(folder.run("diff reef.ron next.ron"), expected);
}

#[test]
fn systems_are_listed_in_order_and_as_a_graph() {
    let folder = Folder::new();
    let text = folder.run("systems");
    assert!(
        ["match_schools", "boid::steer", "TransformGroup", "sample_routes"]
            .map(|name| text.find(name).unwrap())
            .is_sorted()
    );
    assert!(folder.run("systems --dot").contains("\"sample::swim::swim\" -> \"sample::animation::animate\""));
}

#[test]
fn the_schema_describes_the_samples_types() {
    assert!(
        Folder::new().json("schema").to_string().contains("How far fish keep from the nearest obstacle.")
    );
}

#[test]
fn a_closed_pipe_is_quiet_and_other_arguments_are_left_to_the_program() {
    let (mut closed, mut messages) = (io::pipe().unwrap().1, Vec::new());
    let mut run = |argument| Tools::new().run(["game", argument], &mut closed, &mut messages);
    assert_eq!([run("schema"), run("--fullscreen")], [Some(Status::Done), None]);
    assert!(messages.is_empty());
    assert_eq!(Tools::new().run(["game", "check"], &mut closed, &mut messages), Some(Status::BadUsage));
}

#[test]
fn a_tiled_map_is_a_scene() {
    let folder = Folder::new();
    let map = r#"<map tilewidth="8" tileheight="8"><objectgroup><object id="1" type="BoidSchool"><properties>
        <property name="prefab" type="file" value="gold_fish.ron"/><property name="count" type="int" value="12"/>
        </properties></object></objectgroup></map>"#;
    folder.vary("gold_fish.ron", "pond.tmx", include_str!("../../scenes/gold_fish.ron"), map);
    assert_eq!(folder.json("pond.tmx --headless --frames 1")["boids"], 12);
}

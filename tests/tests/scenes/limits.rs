//! A file that asks for too much is refused by the name of the limit.

use kiln_ecs::authoring::Scene;
use kiln_ecs::prelude::*;

use crate::rig::{Rig, assert_says, file, selection};

fn nested(levels: usize, innermost: &str) -> String {
    format!("{}({innermost}){}", "(children: [".repeat(levels - 1), "])".repeat(levels - 1))
}

#[test]
fn objects_go_256_levels_deep() {
    let rig = Rig::new(&nested(
        256,
        r#"name: "Deep", components: { "Probe": (ask: WorldPosition), "Use": [Dynamic] }"#,
    ));
    assert!(rig.has::<LocalToWorld>("Deep"));
    for levels in [257, 100_000] {
        assert_says(&Rig::unbaked("", &nested(levels, "")).pass().unwrap_err(), &["limit of 256 levels"]);
    }
}

#[test]
fn the_levels_of_a_prefab_count_where_it_is_placed() {
    let mut rig =
        Rig::with_prefabs(&[("p.ron", &nested(200, ""))], &nested(57, r#"id: "last", prefab: "p.ron""#));
    assert_says(
        &rig.try_save(&nested(58, r#"id: "last", prefab: "p.ron""#)).unwrap_err(),
        &["limit of 256 levels"],
    );
    rig.reparent("last", None, 0);
}

#[test]
fn values_and_prefabs_nest_only_so_far() {
    let value = format!(r#"(components: {{ "Value": {} }})"#, "[".repeat(100_000));
    assert_says(&Rig::unbaked("", &value).pass().unwrap_err(), &["nested more than 128 levels"]);
    let mut rig = Rig::unbaked("", r#"(prefab: "0.ron")"#);
    (0..1000).for_each(|link| {
        rig.scene().set_file(&format!("{link}.ron"), file(&format!(r#"(prefab: "{}.ron")"#, link + 1)))
    });
    assert_says(&rig.pass().unwrap_err(), &["limit of 256 levels"]);
}

#[test]
fn ten_million_objects_are_counted_before_any_is_made() {
    let placed_twice = r#"(prefab: "6.ron"), (prefab: "6.ron")"#.repeat(5).replace(")(", "), (");
    let as_templates = (0..10)
        .map(|copy| format!(r#"(components: {{ "Spawner": "copy{copy}.ron" }}),"#))
        .collect::<String>();
    for objects in
        [r#"(prefab: "40.ron")"#, r#"(components: { "Spawner": "40.ron" })"#, &placed_twice, &as_templates]
    {
        let mut rig = Rig::unbaked("", objects);
        rig.scene().set_file("0.ron", file("()"));
        for level in 1..=40 {
            let children = format!(r#"(prefab: "{}.ron"),"#, level - 1).repeat(10);
            rig.scene().set_file(&format!("{level}.ron"), file(&format!("(children: [{children}])")));
        }
        (0..10)
            .for_each(|copy| rig.scene().set_file(&format!("copy{copy}.ron"), file(r#"(prefab: "6.ron")"#)));
        assert_says(&rig.pass().unwrap_err(), &["limit of 10 million objects"]);
    }
}

#[test]
fn a_file_over_a_gibibyte_or_a_folder_is_refused_unread() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge.ron");
    std::fs::File::create(&path).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_says(&Scene::open(&path, &selection("")).check().unwrap_err(), &["huge.ron", "limit of 1 GiB"]);
    assert_says(&Scene::open(folder.path(), &selection("")).check().unwrap_err(), &["not a regular file"]);
}

#[derive(Authoring)]
struct Chain(Option<Asset<Chain>>);

#[test]
fn a_data_file_cannot_lead_back_to_itself() {
    let mut rig = Rig::unbaked(module_path!(), r#"(components: { "Chain": "a.ron" })"#);
    rig.scene().set_file("a.ron", r#""b.ron""#);
    rig.scene().set_file("b.ron", r#""a.ron""#);
    assert_says(&rig.pass().unwrap_err(), &["`a.ron` leads back to itself", "b.ron:1:1"]);
    rig.save_file("b.ron", "None");
}

#[test]
fn part_of_a_chain_of_prefabs_that_was_refused_can_be_used() {
    let mut scene = Scene::from_text("level.ron", file(r#"(prefab: "0.ron")"#), &selection(""));
    for level in 0..299 {
        scene.set_file(&format!("{level}.ron"), file(&format!(r#"(prefab: "{}.ron")"#, level + 1)));
    }
    scene.set_file("299.ron", file("()"));
    assert_says(&scene.check().unwrap_err(), &["limit of 256 levels"]);
    scene.set_text(file(r#"(prefab: "199.ron")"#));
    assert_eq!(scene.check().unwrap(), []);
}

#[test]
fn a_game_can_lower_the_limit_on_objects() {
    let mut scene =
        Scene::from_text("level.ron", file(r#"(prefab: "a.ron"), (prefab: "a.ron")"#), &selection(""));
    scene.set_file("a.ron", file(&nested(5, "")));
    scene.set_object_limit(9);
    assert_says(&scene.check().unwrap_err(), &["limit of 9 objects"]);
    scene.set_object_limit(10);
    assert_eq!(scene.check().unwrap(), []);
}

/// It runs itself again, with 2 GB of address space.
#[cfg(target_os = "linux")]
#[test]
fn a_scene_that_would_not_fit_in_memory_is_an_error() {
    if std::env::var_os("KILN_IS_CONFINED").is_none() {
        let script = r#"ulimit -v 2000000 && exec "$0" a_scene_that_would_not_fit_in_memory"#;
        let mut confined = std::process::Command::new("sh");
        confined.args(["-c", script]).arg(std::env::current_exe().unwrap()).env("KILN_IS_CONFINED", "1");
        let output = String::from_utf8(confined.output().unwrap().stdout).unwrap();
        return assert!(output.contains("1 passed"), "{output}");
    }
    let mut scene = Scene::from_text("level.ron", file(r#"(prefab: "0.ron")"#), &selection(""));
    for level in 0..22 {
        let next = format!(r#"(prefab: "{}.ron")"#, level + 1);
        scene.set_file(&format!("{level}.ron"), file(&format!("(children: [{next}, {next}])")));
    }
    scene.set_file("22.ron", file("()"));
    assert_says(&scene.check().unwrap_err(), &["memory budget of 1024 MiB"]);
    scene.set_memory_budget(u64::MAX);
    assert_says(&scene.check().unwrap_err(), &["5120 MiB", "cannot be had"]);
}

//! A game that changes its working directory. That is the whole process's, so this test has a program to itself.

use std::time::Duration;
use std::{env, fs, thread};

use kiln_ecs::prelude::*;

#[derive(Authoring, Component, Clone)]
struct Gold(u32);

#[baker]
fn bake_gold(gold: &Gold, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), gold.clone());
}

fn chest(gold: u32) -> String {
    format!(r#"(objects: [(components: {{ "Gold": {gold} }})])"#)
}

#[track_caller]
fn until_gold(app: &mut App, gold: u32) {
    for _ in 0..6000 {
        app.update().unwrap();
        let world = app.world();
        if world.entities().any(|entity| world.get::<Gold>(entity).is_some_and(|own| own.0 == gold)) {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("the save with {gold} gold was never patched in");
}

#[test]
fn a_live_scene_with_a_relative_path_stays_where_it_was_opened() {
    let [home, elsewhere] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let save = |name: &str, text: &str| fs::write(home.path().join(name), text).unwrap();
    save("level.ron", &chest(1));
    fs::write(elsewhere.path().join("level.ron"), chest(99)).unwrap();
    env::set_current_dir(&home).unwrap();
    let mut app = App::new().unwrap();
    let scene = app.open_live("level.ron").unwrap();
    env::set_current_dir(&elsewhere).unwrap();

    save("level.ron", &chest(2));
    until_gold(&mut app, 2);
    save("chest.ron", &chest(3));
    save("level.ron", r#"(objects: [(prefab: "chest.ron")])"#);
    until_gold(&mut app, 3);

    let snapshot = app.snapshot().unwrap();
    app.close(scene);
    app.restore(&snapshot);
    save("chest.ron", &chest(4));
    until_gold(&mut app, 4);
}

//! Entity scenes, saved worlds and change sets, as they are and behind a mended checksum.
//! Seed it with `tests/tests/files/golden` and `tests/tests/state/golden`.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/files/support.rs"]
mod support;

#[allow(dead_code)]
#[path = "../../tests/state/kit.rs"]
mod kit;

use std::sync::LazyLock;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::diff::{ChangeSet, Patcher, Precedence};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld};
use kiln_ecs::{App, Result, Selection, World, inspect};

fn town_types() -> Selection {
    Selection::none().with_module("stored::kit")
}

/// A later edition of the level of the saves in `state/golden`.
static TOWN: LazyLock<EntityScene> = LazyLock::new(|| {
    let text =
        include_str!("../../tests/state/golden/town.ron").replace("10", "11").replace("Barrel", "Cask");
    let text = text.replace("morale: 5", "morale: 6").replace("Take one", "Take two");
    let mut bake = Bake::new(Scene::from_text("town.ron", text, &town_types()), BakeOptions::new()).unwrap();
    bake.pass().unwrap();
    bake.entity_scene().unwrap()
});

/// Resumes, catches up, and saves again. The app has no scene folder, so it reads no file.
fn go_on(bytes: &[u8], precedence: Precedence) {
    let mut app = App::with_selection(town_types()).unwrap();
    let before = app.world().state_hash();
    if SavedWorld::from_bytes(bytes).and_then(|saved| app.resume(&saved)).is_err() {
        return assert_eq!(app.world().state_hash(), before, "a failed resume changes nothing");
    }
    std::hint::black_box(app.resume_report().to_string());
    for scene in app.world().scenes().take(3).collect::<Vec<_>>() {
        if let Ok(report) = TOWN.catch_up(app.world_mut(), scene, precedence) {
            std::hint::black_box(report.changes.to_string());
        }
    }
    if let Ok(saved) = app.save() {
        let mut later = App::with_selection(town_types()).unwrap();
        later.resume(&saved).expect("what was written can be read");
    }
}

fn read(bytes: &[u8], world: &mut World) -> Result<()> {
    match bytes.get(4..8) {
        Some(b"save") => SavedWorld::from_bytes(bytes)?.resume(world),
        Some(b"diff") => {
            let changes = ChangeSet::from_bytes(bytes, world)?;
            std::hint::black_box(changes.to_string());
            Patcher::new().apply(&changes, world).map(drop)
        }
        _ => EntityScene::from_bytes(bytes)?.load(world).map(drop),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    let mut world = World::with_selection(Selection::none().with_module("stored::support"));
    world.restore(&support::camp().snapshot().unwrap());
    world.instantiate(support::named(&world, "archer")).unwrap();
    read(&bytes, &mut world).ok();
    support::reseal(&mut bytes);
    go_on(&bytes, if bytes.len().is_multiple_of(2) { Precedence::Game } else { Precedence::Scene });
    let before = world.state_hash();
    match read(&bytes, &mut world) {
        Ok(()) => inspect::write_json(&world, world.entities(), std::io::sink()).unwrap(),
        Err(_) => assert_eq!(world.state_hash(), before, "a failed read changes nothing"),
    }
});

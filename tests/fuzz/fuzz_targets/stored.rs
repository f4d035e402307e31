//! Entity scenes, saved worlds and change sets, as they are and behind a mended checksum.
//! Seed it with `tests/tests/files/golden` and `tests/tests/state/golden`. If `KILN_SEEDS` names a folder, such as the
//! corpus, it first writes saves with memories and a change set with pairs there, in the newest formats.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/files/support.rs"]
mod support;

#[allow(dead_code)]
#[path = "../../tests/state/kit.rs"]
mod kit;

use std::path::Path;
use std::sync::LazyLock;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::diff::{ChangeSet, Differ, OutputFilter, Patcher, Precedence};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld, SceneSection};
use kiln_ecs::{App, Name, Parent, Result, Selection, World, inspect};

fn town_types() -> Selection {
    Selection::none().with_module("stored::kit")
}

const SECTIONS: [SceneSection; 2] = [SceneSection(1), SceneSection(2)];

const CAVES: &str = r#"
    (name: "Cart", position: (9, 0, 0), components: { "Section": (index: 1), "Chest": (capacity: 10, coins: 2) }, children: [
        (name: "Barrel", components: { "Chest": (capacity: 1, coins: 1), "Sign": "Take one" }),
        (name: "Barrel", position: (1, 0, 0), components: { "Chest": (capacity: 1, coins: 1) }),
    ]),
    (name: "Owl", components: { "Section": (index: 2), "Watch": "Cart", "Climate": (rain: 10, wind: 1) }),
"#;

/// The level of the saves in `state/golden`, with two more sections.
fn town(edit: fn(String) -> String) -> Scene {
    let text = include_str!("../../tests/state/golden/town.ron").replace("\n])", &format!("{CAVES}])"));
    Scene::from_text("town.ron", edit(text), &town_types())
}

fn later_edition(text: String) -> String {
    let text = text.replace("10", "11").replace("Barrel", "Cask");
    text.replace("morale: 5", "morale: 6").replace("Take one", "Take two")
}

fn baked(scene: Scene) -> Bake {
    let mut bake = Bake::new(scene, BakeOptions::new()).unwrap();
    bake.pass().unwrap();
    bake
}

static FIRST_TOWN: LazyLock<EntityScene> = LazyLock::new(|| baked(town(|text| text)).entity_scene().unwrap());
static TOWN: LazyLock<EntityScene> = LazyLock::new(|| baked(town(later_edition)).entity_scene().unwrap());

fn write_seeds(folder: &Path) {
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.join(name), bytes).unwrap();
    let mut app = App::with_selection(town_types()).unwrap();
    let world = app.world_mut();
    let scene = FIRST_TOWN.load(world).unwrap();
    let [cart, chest, owl] = ["Cart", "Chest", "Owl"].map(|name| support::named(world, name));
    let barrels: Vec<_> = world.children(cart).collect();
    world.get_mut::<kit::Chest>(barrels[0]).unwrap().coins = 0;
    world.leave_scene(barrels[1]).unwrap();
    world.reparent(chest, Some(cart)).unwrap();
    world.spawn((Name::new("Arrow"), Parent(cart), kit::Watches(owl)));
    world.resource_mut::<kit::Climate>().unwrap().wind = 7;
    SECTIONS.into_iter().for_each(|section| scene.unload_section(world, section).unwrap());
    write("unloaded.save", app.save().unwrap().as_bytes());
    TOWN.catch_up(app.world_mut(), scene, Precedence::Game).unwrap();
    write("updated.save", app.save().unwrap().as_bytes());
    scene.put_away(app.world_mut()).unwrap();
    let scene = TOWN.load(app.world_mut()).unwrap();
    scene.put_away(app.world_mut()).unwrap();
    write("put-away.save", app.save().unwrap().as_bytes());

    let mut differ = Differ::for_objects(OutputFilter::new());
    differ.diff(&baked(town(|text| text)).output().unwrap()).unwrap();
    let renamed = baked(town(|text| text.replace("Barrel", "Cask").replace("10", "11")));
    write("paired.changes", &differ.diff(&renamed.output().unwrap()).unwrap().to_bytes().unwrap());
}

/// Applies a change set to the town as a scene.
fn patch_town(bytes: &[u8]) {
    let mut world = World::with_selection(town_types());
    if let Ok(changes) = ChangeSet::from_bytes(bytes, &world) {
        let scene = FIRST_TOWN.load(&mut world).unwrap();
        Patcher::for_scene(scene).apply(&changes, &mut world).ok();
    }
}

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
        for section in SECTIONS {
            TOWN.load_section(app.world_mut(), scene, section).ok();
        }
        scene.unload_section(app.world_mut(), SECTIONS[0]).ok();
    }
    if app.world().scenes_put_away().next().is_some() {
        TOWN.load(app.world_mut()).ok();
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

libfuzzer_sys::fuzz_target!(init: std::env::var_os("KILN_SEEDS").iter().for_each(|folder| write_seeds(folder.as_ref())), |bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    let mut world = World::with_selection(Selection::none().with_module("stored::support"));
    world.restore(&support::camp().snapshot().unwrap());
    world.instantiate(support::named(&world, "archer")).unwrap();
    read(&bytes, &mut world).ok();
    support::reseal(&mut bytes);
    go_on(&bytes, if bytes.len().is_multiple_of(2) { Precedence::Game } else { Precedence::Scene });
    patch_town(&bytes);
    let before = world.state_hash();
    match read(&bytes, &mut world) {
        Ok(()) => inspect::write_json(&world, world.entities(), std::io::sink()).unwrap(),
        Err(_) => assert_eq!(world.state_hash(), before, "a failed read changes nothing"),
    }
});

//! Saves of `golden/town.ron` in each format version. Every later release must resume them, so they are never
//! written again. In each, the chest was looted and its sign rewritten, and the barrel despawned.

use kiln_ecs::prelude::*;

use crate::kit::{Says, Team, Watches};
use crate::support::*;

const TOWN: &str = include_str!("golden/town.ron");
const VERSION_1: &[u8] = include_bytes!("golden/town-1.save");
const VERSION_2: &[u8] = include_bytes!("golden/town-2.save");

const VERSION_3: &[u8] = include_bytes!("golden/town-3.save");

fn updated_town() -> String {
    let town = TOWN.replace("capacity: 10, coins: 10", "capacity: 20, coins: 15");
    town.replace("Take one", "Take two")
        .replace("morale: 5", "morale: 6")
        .replace("capacity: 3", "capacity: 4")
}

#[track_caller]
fn assert_is_played_town(app: &App, capacity: u32, morale: u32) {
    let chest = named(app, "Chest");
    let guard = named(app, "Guard");
    assert_eq!(names(app), ["Chest", "Guard"]);
    assert_eq!(chest_of(app, "Chest"), (capacity, 0));
    assert_eq!(*app.world().get::<Says>(chest).unwrap().0, "Empty");
    assert_eq!(app.world().get(guard), Some(&Watches(chest)));
    assert_eq!(app.world().get(guard), Some(&Team { colour: 1, morale }));
}

#[test]
fn every_version_resumes_whole_without_its_level() {
    for (version, bytes) in [(1, VERSION_1), (2, VERSION_2), (3, VERSION_3)] {
        assert_eq!(bytes[8], version);
        let mut app = new_app();
        app.resume(&SavedWorld::from_bytes(bytes).unwrap()).unwrap();
        frame(&mut app);
        assert_is_played_town(&app, 10, 5);
    }
}

#[test]
fn versions_2_and_3_reopen_their_level_and_catch_up() {
    for bytes in [VERSION_2, VERSION_3] {
        let levels = Levels::new();
        levels.write_bytes("town.ron", updated_town());
        let mut app = levels.app();
        let report = app.resume_with(&SavedWorld::from_bytes(bytes).unwrap(), &Default::default()).unwrap();
        assert_eq!(report.scenes[0].outcome.as_ref().unwrap().patch.conflicts.len(), 2);
        assert_is_played_town(&app, 20, 6);
    }
}

#[test]
fn version_1_takes_the_scene_that_is_open_and_then_catches_up_like_any_other() {
    let levels = Levels::new();
    levels.write_bytes("town.ron", TOWN);
    let mut app = levels.app();
    let town = app.open(levels.path("town.ron")).unwrap();
    app.resume(&SavedWorld::from_bytes(VERSION_1).unwrap()).unwrap();
    assert_is_played_town(&app, 10, 5);

    levels.write_bytes("town.ron", updated_town());
    let mut later = levels.app();
    later.resume(&save(&app)).unwrap();
    assert_is_played_town(&later, 20, 6);
    app.close(town);
    assert!(app.world().is_empty());
}

#[test]
fn no_altered_byte_of_version_2_causes_a_panic_or_half_a_resume() {
    let levels = Levels::new();
    let scene = kiln_ecs::authoring::Scene::from_text("town.ron", updated_town(), &kit());
    let mut bake = kiln_ecs::baking::Bake::new(scene, Default::default()).unwrap();
    bake.pass().unwrap();
    bake.entity_scene().unwrap().write(levels.path("town.entities")).unwrap();
    let options = kiln_ecs::ResumeOptions::new().match_by_order(true);
    let scenes_start = VERSION_2.windows(8).position(|window| window == b"town.ron").unwrap() - 16;
    let mut refused = 0;
    for (at, change) in (scenes_start..VERSION_2.len()).zip([1, 0x80, 2].into_iter().cycle()) {
        let mut bytes = VERSION_2.to_vec();
        bytes[at] ^= change;
        mend_checksum(&mut bytes);
        let mut app = new_app();
        app.open(levels.path("town.entities")).unwrap();
        let before = app.world().state_hash();
        match app.resume_with(&SavedWorld::from_bytes(bytes).unwrap(), &options).map(ToString::to_string) {
            Ok(_) => new_app().resume(&save(&app)).unwrap(),
            Err(_) => {
                refused += 1;
                assert_eq!(app.world().state_hash(), before);
            }
        }
    }
    assert!(refused > 0);
}

#[test]
#[ignore = "run it by hand, for a format version that is not released yet"]
fn write_the_save_of_the_newest_version() {
    let levels = Levels::new();
    levels.write_bytes("town.ron", TOWN);
    let mut app = levels.app();
    app.open("town.ron").unwrap();
    loot(&mut app, "Chest");
    let [chest, barrel] = ["Chest", "Barrel"].map(|name| named(&app, name));
    app.world_mut().add(chest, Says(Blob::new("Empty".to_owned()))).unwrap();
    app.world_mut().despawn(barrel);
    frame(&mut app);
    let saved = app.save().unwrap();
    saved.write(format!("tests/state/golden/town-{}.save", saved.as_bytes()[8])).unwrap();
}

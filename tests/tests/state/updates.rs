//! A player's save, opened by a game whose levels have changed.

use kiln_ecs::diff::Precedence;
use kiln_ecs::prelude::*;
use kiln_ecs::scenes::{Pace, SceneEvent};
use kiln_ecs::{ResumeOptions, SceneFolder};

use crate::kit::{Chest, Lamp, Says, Team, Watches};
use crate::support::*;

const FORMS: [&str; 2] = ["town.ron", "town.entities"];

fn played(levels: &Levels, name: &str) -> App {
    levels.write(
        name,
        &[chest("Looted", 10, 10), chest("Full", 10, 10), chest("Burnt", 1, 1), chest("Cut", 1, 1)],
    );
    let mut game = levels.app();
    game.open(levels.path(name)).unwrap();
    loot(&mut game, "Looted");
    let burnt = named(&game, "Burnt");
    game.world_mut().despawn(burnt);
    frame(&mut game);
    game
}

fn update(levels: &Levels, name: &str) {
    levels.write(
        name,
        &[chest("Looted", 20, 15), chest("Full", 10, 15), chest("Burnt", 2, 2), chest("New", 3, 3)],
    );
}

#[test]
fn continuing_is_one_call_and_takes_in_the_update() {
    for name in FORMS {
        let levels = Levels::new();
        let saved = save(&played(&levels, name));
        update(&levels, name);
        let mut later = levels.app();
        later.resume(&saved).unwrap();
        assert_eq!(names(&later), ["Full", "Looted", "New"]);
        assert_eq!(["Looted", "Full", "New"].map(|name| chest_of(&later, name)), [(20, 0), (10, 15), (3, 3)]);
        assert_eq!(
            later.resume_report().to_string(),
            format!(
                "`{name}` has changed: 1 created, 1 destroyed, 2 edited\n\
                 `Chest.coins` of `Looted` stays 0, though the scene now says 15"
            )
        );

        let mut still_later = levels.app();
        still_later.resume(&save(&later)).unwrap();
        assert_eq!(still_later.resume_report().to_string(), format!("`{name}` is unchanged"));
        assert_eq!(still_later.world().state_hash(), later.world().state_hash());
    }
}

#[test]
fn a_save_outlasts_a_move_of_the_folder() {
    let first = Levels::new();
    let saved = save(&played(&first, "town.entities"));
    drop(first);
    let second = Levels::new();
    update(&second, "town.entities");
    let mut later = second.app();
    later.resume(&saved).unwrap();
    assert_eq!(chest_of(&later, "New"), (3, 3));
}

#[test]
fn a_save_from_the_source_goes_on_with_the_shipped_file() {
    let levels = Levels::new();
    let saved = save(&played(&levels, "town.ron"));
    update(&levels, "town.entities");
    let mut later = new_app();
    let town = later.open(levels.path("town.entities")).unwrap();
    later.resume_with(&saved, &ResumeOptions::new().match_by_order(true)).unwrap();
    assert_eq!(chest_of(&later, "Looted"), (20, 0));
    later.close(town);
    assert!(later.world().is_empty());
}

#[test]
fn a_save_is_whole_without_its_level_and_catches_up_when_that_is_back() {
    for name in FORMS {
        let levels = Levels::new();
        let game = played(&levels, name);
        levels.write_bytes(name, "(objects: [");
        let mut later = levels.app();
        later.resume(&save(&game)).unwrap();
        assert_says(later.resume_report(), &["stays as it was saved", name]);
        assert_eq!(later.world().state_hash(), game.world().state_hash());

        update(&levels, name);
        later.resume(&save(&later)).unwrap();
        assert_eq!(names(&later), ["Full", "Looted", "New"]);
        assert_eq!(chest_of(&later, "Looted"), (20, 0));
    }
}

#[test]
fn a_save_cannot_name_a_file_outside_the_folder() {
    let levels = Levels::new();
    levels.write("secret.ron", &[chest("Key", 1, 1)]);
    let mut forger = new_app();
    forger.open(levels.path("secret.ron")).unwrap();
    let saved = save(&forger);
    levels.write("secret.ron", &[chest("Password", 1, 1)]);

    let mut game = new_app();
    game.resume(&saved).unwrap();
    assert_says(game.resume_report(), &["no scene folder", "set_scene_folder"]);
    game.set_scene_folder(SceneFolder::new(levels.path("game")));
    game.resume(&saved).unwrap();
    assert_says(game.resume_report(), &["outside the scene folder"]);
    assert_eq!(names(&game), ["Key"]);
}

#[test]
fn only_loaded_sections_catch_up_and_the_others_come_new() {
    let in_section = |name, section, coins| {
        object(name, &format!(r#""Section": (index: {section}), "Chest": (capacity: 9, coins: {coins})"#))
    };
    for name in FORMS {
        let levels = Levels::new();
        levels.write(name, &[in_section("Near", 1, 1), in_section("Far", 2, 1), in_section("Leaves", 1, 1)]);
        let mut game = levels.app();
        let town = requests(&mut game).open_main_section(name, Pace::Blocking);
        requests(&mut game).load_section(town, SceneSection(1), Pace::Blocking);
        serve(&mut game);

        levels.write(name, &[in_section("Near", 1, 2), in_section("Far", 2, 2), in_section("Leaves", 2, 2)]);
        let mut later = levels.app();
        later.resume(&save(&game)).unwrap();
        assert_eq!(names(&later), ["Near"]);
        requests(&mut later).load_section(town, SceneSection(2), Pace::Blocking);
        assert!(serve(&mut later).contains(&SceneEvent::SectionLoaded(town, SceneSection(2))));
        assert_eq!(["Near", "Far", "Leaves"].map(|name| chest_of(&later, name)), [(9, 2); 3]);
    }
}

#[test]
fn shared_values_references_blobs_and_switches_catch_up() {
    let guard = |colour, morale, watch, sign| {
        let team = format!(r#""Team": (colour: {colour}, morale: {morale})"#);
        object("Guard", &format!(r#"{team}, "Watch": "{watch}", "Sign": "{sign}", "Lamp": {colour}"#))
    };
    for name in FORMS {
        let levels = Levels::new();
        levels.write(name, &[chest("A", 1, 1), guard(1, 5, "A", "halt")]);
        let mut game = levels.app();
        game.open(levels.path(name)).unwrap();
        let entity = named(&game, "Guard");
        game.world_mut().add(entity, Team { colour: 1, morale: 0 }).unwrap();
        game.world_mut().set_enabled::<Lamp>(entity, false).unwrap();

        levels.write(name, &[chest("A", 1, 1), chest("B", 1, 1), guard(2, 6, "B", "pass")]);
        let mut later = levels.app();
        later.resume(&save(&game)).unwrap();
        let world = later.world();
        assert_eq!(world.get(entity), Some(&Team { colour: 2, morale: 0 }));
        assert_eq!(world.get(entity), Some(&Watches(named(&later, "B"))));
        assert_eq!(*world.get::<Says>(entity).unwrap().0, "pass");
        assert!(world.get(entity) == Some(&Lamp(2)) && !world.is_enabled::<Lamp>(entity));
    }
}

#[test]
fn a_bare_world_catches_up_with_bytes() {
    let levels = Levels::new();
    let mut game = World::new();
    let scene = levels.bake(&[chest("A", 1, 1)]).load(&mut game).unwrap();
    let mut later = World::new();
    SavedWorld::from_world(&game).unwrap().resume(&mut later).unwrap();
    let report = levels.bake(&[chest("A", 2, 1)]).catch_up(&mut later, scene, Precedence::Game).unwrap();
    assert_says(report.changes, &["Chest.capacity: 1 -> 2"]);
    assert_eq!(later.read::<&Chest, ()>().single().unwrap().capacity, 2);
}

#[test]
fn the_baseline_of_a_level_that_was_hardly_touched_takes_hardly_any_room() {
    let levels = Levels::new();
    let chests: Vec<_> = (0..2000).map(|at| chest(&format!("Chest {at}"), at, 5)).collect();
    let baked = levels.bake(&chests);
    let mut game = World::new();
    baked.load(&mut game).unwrap();
    game.query::<&mut Chest, ()>().iter_mut().step_by(100).for_each(|chest| chest.coins = 0);
    let with_baseline = SavedWorld::from_world(&game).unwrap().as_bytes().len();
    game.entities().collect::<Vec<_>>().into_iter().for_each(|entity| game.leave_scene(entity).unwrap());
    game.scenes().collect::<Vec<_>>().into_iter().for_each(|scene| scene.unload(&mut game));
    let without = SavedWorld::from_world(&game).unwrap().as_bytes().len();
    assert!(with_baseline < without + without / 100, "{with_baseline} bytes against {without}");
}

#[test]
fn a_large_update_reaches_exactly_the_rows_that_differ() {
    use kiln_ecs::EntityGuid;
    use kiln_ecs::guid::Guid;

    // The second edition cuts, adds, alters and switches off a few lamps among many.
    let edition = |is_second: bool| {
        let mut baked = World::new();
        for at in (0..3000_u32).filter(|at| at % 211 != u32::from(is_second)) {
            let light = at + u32::from(is_second && at % 97 == 0);
            let lamp =
                baked.spawn((EntityGuid(Guid::from_bits(at.into())), Name::new(at.to_string()), Lamp(light)));
            baked.set_enabled::<Lamp>(lamp, at % 7 != 0 && !(is_second && at % 101 == 0)).unwrap();
        }
        EntityScene::from_world(&baked, &Default::default()).unwrap()
    };
    let mut game = World::new();
    let scene = edition(false).load(&mut game).unwrap();
    edition(true).catch_up(&mut game, scene, Precedence::Game).unwrap();
    let caught_up = EntityScene::from_world(&game, &Default::default()).unwrap();
    assert!(caught_up.as_bytes() == edition(true).as_bytes());
}

#[test]
fn without_a_scene_folder_a_level_that_has_only_moved_is_recognised_and_its_namesake_is_not() {
    for name in FORMS {
        let [first, moved, other] = [(); 3].map(|()| Levels::new());
        first.write(name, &[chest("Old", 1, 1)]);
        moved.write(name, &[chest("Old", 1, 1)]);
        other.write(name, &[chest("Other", 1, 1)]);
        let mut game = new_app();
        game.open(first.path(name)).unwrap();
        for (levels, is_same) in [(&moved, true), (&other, false)] {
            let mut later = new_app();
            let town = later.open(levels.path(name)).unwrap();
            later.resume(&save(&game)).unwrap();
            assert_eq!(later.resume_report().scenes[0].outcome.is_ok(), is_same);
            later.close(town);
            assert_eq!(later.world().is_empty(), is_same);
        }
    }
}

#[test]
fn a_reference_that_is_null_because_its_target_was_gone_follows_the_next_update() {
    let levels = Levels::new();
    let write = |target: &str| {
        let watchers = ["Guard", "Deserter"].map(|name| {
            let watched = if name == "Deserter" && target == "Burnt" { "A" } else { target };
            object(name, &format!(r#""Watch": "{watched}""#))
        });
        levels
            .write("town.ron", &[&watchers[..], &["A", "B", "Burnt"].map(|name| chest(name, 1, 1))].concat());
    };
    write("A");
    let mut game = levels.app();
    game.open(levels.path("town.ron")).unwrap();
    let [guard, deserter, burnt] = ["Guard", "Deserter", "Burnt"].map(|name| named(&game, name));
    game.world_mut().despawn(burnt);
    game.world_mut().add(deserter, Watches(Entity::NULL)).unwrap();
    for target in ["Burnt", "B"] {
        write(target);
        let saved = save(&game);
        game = levels.app();
        game.resume(&saved).unwrap();
    }
    assert_eq!(game.world().get(guard), Some(&Watches(named(&game, "B"))));
    assert_eq!(game.world().get(deserter), Some(&Watches(Entity::NULL)));
}

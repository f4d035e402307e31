//! Tuning a live scene while the world goes back and forth in time.

use std::fs;

use kiln_ecs::diff::Precedence;
use kiln_ecs::prelude::*;
use kiln_ecs::{Result, ResumeOptions};

use crate::kit::{Breeds, Chest};
use crate::support::*;

fn until_names(app: &mut App, expected: &[&str]) {
    until(app, |app| names(app) == expected);
}

fn town() -> (Levels, App, SceneId) {
    let levels = Levels::new();
    levels.write("town.ron", &[chest("Old", 1, 1)]);
    let mut app = new_app();
    let town = app.open_live(levels.path("town.ron")).unwrap();
    (levels, app, town)
}

#[test]
fn an_object_that_was_added_since_a_snapshot_or_a_save_is_there_after_going_back() {
    for way in ["app", "world", "save"] {
        let (levels, mut app, _) = town();
        loot(&mut app, "Old");
        let snapshot = app.snapshot().unwrap();
        let saved = save(&app);
        levels.write("town.ron", &[chest("Old", 2, 1), chest("New", 5, 5)]);
        until_names(&mut app, &["New", "Old"]);
        match way {
            "app" => app.restore(&snapshot),
            "world" => app.world_mut().restore(&snapshot),
            _ => app.resume(&saved).unwrap(),
        }
        frame(&mut app);
        assert_eq!([chest_of(&app, "Old"), chest_of(&app, "New")], [(2, 0), (5, 5)], "{way}");
        assert_says(app.resume_report(), &["town.ron` has changed: 1 created, 0 destroyed, 1 edited"]);
        levels.write("town.ron", &[chest("Old", 2, 1), chest("New", 6, 5)]);
        until(&mut app, |app| chest_of(app, "New") == (6, 5));
    }
}

#[test]
fn a_live_scene_without_an_app_catches_up_when_it_is_polled() -> Result<()> {
    use kiln_ecs::baking::{Bake, BakeOptions};

    let source = kiln_ecs::authoring::Scene::from_text("town.ron", file(&[chest("Old", 1, 1)]), &kit());
    let mut world = World::new();
    let (mut live, _) = kiln_ecs::live::LiveScene::open(Bake::new(source, BakeOptions::new())?, &mut world)?;
    let snapshot = world.snapshot()?;
    live.edit(|scene| scene.set_text(file(&[chest("New", 2, 2)])));
    live.wait(&mut world, std::time::Duration::from_secs(60)).unwrap().outcome?;
    world.restore(&snapshot);
    assert_eq!(live.poll(&mut world).unwrap().outcome?.patch.entities(), 2);
    assert!(all_named(&world, "Old").is_empty() && live.poll(&mut world).is_none());

    let saved = SavedWorld::from_world(&world)?;
    live.close(&mut world);
    let source = kiln_ecs::authoring::Scene::from_text("town.ron", file(&[chest("Newer", 1, 1)]), &kit());
    let (mut live, _) = kiln_ecs::live::LiveScene::open(Bake::new(source, BakeOptions::new())?, &mut world)?;
    saved.resume(&mut world)?;
    live.poll(&mut world).unwrap().outcome?;
    assert_eq!(world.read::<&Name, ()>().single()?.as_str(), "Newer");
    Ok(())
}

#[test]
fn the_file_wins_a_conflict_while_tuning_unless_the_options_say_otherwise() {
    let (levels, mut app, _) = town();
    loot(&mut app, "Old");
    let saved = save(&app);
    levels.write("town.ron", &[chest("Old", 1, 9)]);
    until(&mut app, |app| chest_of(app, "Old") == (1, 9));
    app.resume(&saved).unwrap();
    assert_says(app.resume_report(), &["`Chest.coins` of `Old` is now 9, though the game had made it 0"]);
    app.resume_with(&saved, &ResumeOptions::new().precedence(Precedence::Game)).unwrap();
    assert_eq!(chest_of(&app, "Old"), (1, 0));
}

mod fragile {
    use kiln_ecs::prelude::*;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    /// It can be written, but 13 cannot be read.
    #[derive(Clone)]
    struct Lucky(u32);

    impl Serialize for Lucky {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.0.serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for Lucky {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            match u32::deserialize(deserializer)? {
                13 => Err(serde::de::Error::custom("unlucky")),
                number => Ok(Self(number)),
            }
        }
    }

    #[derive(Authoring)]
    struct Ticket(u32);

    #[derive(Component, Clone)]
    struct Draw(#[data(serde)] Lucky);

    #[baker]
    fn bake_ticket(ticket: &Ticket, baker: &mut Baker) {
        baker.add(baker.entity(TransformUsage::NONE), Draw(Lucky(ticket.0)));
    }
}

#[test]
fn the_changes_of_a_patch_that_failed_come_with_the_next_save() {
    let levels = Levels::new();
    let write = |coins, ticket| {
        levels.write(
            "fair.ron",
            &[chest("Prize", 9, coins), object("Stall", &format!(r#""Ticket": {ticket}"#))],
        );
    };
    write(1, 1);
    let mut app = App::with_selection(kit().with_module("state::catching_up::fragile")).unwrap();
    app.open_live(levels.path("fair.ron")).unwrap();
    write(2, 13);
    until(&mut app, |app| app.reloads().iter().any(|reload| reload.outcome.is_err()));
    assert_eq!(chest_of(&app, "Prize"), (9, 1));
    write(2, 14);
    until(&mut app, |app| app.reloads().iter().any(|reload| reload.outcome.is_ok()));
    assert_eq!(chest_of(&app, "Prize"), (9, 2));
}

#[test]
fn a_level_that_was_closed_and_opened_again_is_the_one_in_the_save() {
    let (levels, mut app, first) = town();
    loot(&mut app, "Old");
    let saved = save(&app);
    app.close(first);
    let second = app.open_live(levels.path("town.ron")).unwrap();
    app.resume(&saved).unwrap();
    assert_eq!(second.current(app.world()), first);
    levels.write("town.ron", &[chest("Old", 7, 1)]);
    until(&mut app, |app| chest_of(app, "Old") == (7, 0));
    app.close(second);
    assert!(app.world().is_empty() && app.world().scenes().next().is_none());
}

#[test]
fn a_live_level_that_was_closed_is_followed_again_when_it_comes_back() {
    let (levels, mut app, town) = town();
    let snapshot = app.snapshot().unwrap();
    app.close(town);
    levels.write("town.ron", &[chest("Old", 2, 1)]);
    app.restore(&snapshot);
    assert_eq!(chest_of(&app, "Old"), (2, 1));
    levels.write("town.ron", &[chest("Old", 3, 1)]);
    until(&mut app, |app| chest_of(app, "Old") == (3, 1));
}

#[test]
fn closing_the_menu_after_resuming_leaves_the_level() {
    let (levels, game, _) = town();
    levels.write("menu.ron", &[chest("Button", 0, 0)]);
    let mut later = new_app();
    let menu = later.open(levels.path("menu.ron")).unwrap();
    later.resume(&save(&game)).unwrap();
    assert!(!menu.is_open(later.world()));
    later.close(menu);
    assert_eq!(names(&later), ["Old"]);
}

#[test]
fn no_scene_is_taken_for_another() {
    let (levels, mut app, town) = town();
    levels.write("cave.ron", &[chest("Bat", 0, 0)]);
    levels.write("hud.ron", &[chest("Bar", 0, 0)]);
    let saved = save(&app);
    let cave = app.open_live(levels.path("cave.ron")).unwrap();
    app.resume(&saved).unwrap();
    let hud = app.open_live(levels.path("hud.ron")).unwrap();
    assert!(hud != cave && app.live_scene(cave).is_none());
    levels.write("cave.ron", &[chest("Bat", 0, 0), chest("Troll", 0, 0)]);
    levels.write("hud.ron", &[chest("Map", 0, 0)]);
    until_names(&mut app, &["Map", "Old"]);
    app.close(cave);
    assert!(app.world().scenes().eq([town, hud]));
    assert_eq!(names(&app), ["Map", "Old"]);
}

fn imp(id: &str, coins: u32) -> [String; 1] {
    let tail = chest("Tail", 1, coins);
    [format!(r#"({id} name: "Imp", components: {{ "Lamp": 1, "Watch": "Imp/Tail" }}, children: [{tail}])"#)]
}

fn nest(prefab: &str) -> [String; 1] {
    [object("Nest", &format!(r#""Nest": "{prefab}""#))]
}

fn hatch(app: &mut App) -> Entity {
    let template = app.world().get::<Breeds>(named(app, "Nest")).unwrap().0;
    app.world_mut().instantiate(template).unwrap()
}

fn tail_coins(app: &App, imp: Entity) -> Option<u32> {
    let tail = app.world().get::<crate::kit::Watches>(imp)?.0;
    Some(app.world().get::<Chest>(tail)?.coins)
}

#[test]
fn instances_live_on_when_a_prefab_with_an_id_moves() {
    let levels = Levels::new();
    levels.write("imp.ron", &imp(r#"id: "imp","#, 1));
    levels.write("pit.ron", &nest("imp.ron"));
    let mut app = new_app();
    let pit = app.open_live(levels.path("pit.ron")).unwrap();
    let instance = hatch(&mut app);
    assert_eq!(app.world().components(instance).count() + 2, {
        app.world().components(pit.template(app.world(), "imp.ron").unwrap()).count()
    });
    let saved = save(&app);

    levels.write("monsters/imp.ron", &imp(r#"id: "imp","#, 2));
    levels.write("pit.ron", &nest("monsters/imp.ron"));
    until(&mut app, |app| pit.template(app.world(), "monsters/imp.ron").is_ok());
    fs::remove_file(levels.path("imp.ron")).unwrap();
    assert_eq!(tail_coins(&app, instance), Some(2));
    levels.write("monsters/imp.ron", &imp(r#"id: "imp","#, 3));
    until(&mut app, |app| tail_coins(app, instance) == Some(3));

    let mut later = levels.app();
    later.resume(&saved).unwrap();
    assert_eq!(tail_coins(&later, instance), Some(3));
    assert_eq!(names(&later), names(&app));
}

#[test]
fn the_instances_of_a_template_that_goes_are_counted_and_a_players_save_keeps_them() {
    let levels = Levels::new();
    levels.write("imp.ron", &imp("", 1));
    levels.write("demon.ron", &[chest("Demon", 1, 1)]);
    levels.write("pit.ron", &nest("imp.ron"));
    let mut app = new_app();
    app.open_live(levels.path("pit.ron")).unwrap();
    let instances = [hatch(&mut app), hatch(&mut app)];
    let saved = save(&app);

    levels.write("pit.ron", &nest("demon.ron"));
    until_names(&mut app, &["Demon", "Nest"]);
    let patch = &app.reloads()[0].outcome.as_ref().unwrap().patch;
    assert_eq!(patch.orphans, 2);
    assert_says(&patch.warnings[0], &["\"Imp\" is gone, and its instances (2) go with it"]);

    let mut later = levels.app();
    later.resume(&saved).unwrap();
    assert_says(later.resume_report(), &["its instances (2) stay as they are"]);
    assert_eq!(instances.map(|instance| tail_coins(&later, instance)), [Some(1); 2]);
    assert_eq!(names(&later), ["Demon", "Imp", "Imp", "Nest", "Tail", "Tail"]);
}

#[test]
fn a_child_that_is_cut_from_a_prefab_is_no_orphan() {
    let levels = Levels::new();
    levels.write("imp.ron", &imp("", 1));
    levels.write("pit.ron", &nest("imp.ron"));
    let mut app = levels.app();
    app.open(levels.path("pit.ron")).unwrap();
    hatch(&mut app);
    levels.write("imp.ron", &[object("Imp", r#""Lamp": 1"#)]);
    let mut later = levels.app();
    later.resume(&save(&app)).unwrap();
    assert_eq!(later.resume_report().to_string(), "`pit.ron` has changed: 0 created, 2 destroyed, 2 edited");
    assert_eq!(names(&later), ["Imp", "Imp", "Nest"]);
}

//! Systems that open and close scenes.

use kiln_ecs::prelude::*;
use kiln_ecs::scenes::{Pace, SceneEvent};

use crate::kit::{Breeds, Chest};
use crate::support::*;

const PACES: [Pace; 2] = [Pace::Blocking, Pace::Streamed];

mod door {
    use kiln_ecs::prelude::*;
    use kiln_ecs::scenes::{Pace, SceneEvent, SceneRequests};

    #[derive(Component, Clone)]
    pub struct Entered {
        pub leads_to: String,
        pub carrying: Entity,
    }

    /// Each answer, with the number of named entities that were there when it came.
    #[derive(Resource, Clone, Default)]
    #[resource(default)]
    pub struct Heard(pub Vec<(SceneEvent, usize)>);

    #[system]
    fn go_through(
        doors: Query<(&Entered, &SceneId)>,
        scenes: ResMut<SceneRequests>,
        commands: &mut Commands,
    ) {
        for (door, &level) in &doors {
            commands.leave_scene(door.carrying);
            scenes.close(level, Pace::Blocking);
            scenes.open(&door.leads_to, Pace::Blocking);
        }
    }

    #[system]
    fn listen(mut answers: EventReader<SceneEvent>, named: Query<&Name>, heard: ResMut<Heard>) {
        heard.0.extend(answers.read().iter().map(|answer| (answer.clone(), named.count())));
    }
}

#[test]
fn a_door_leads_to_the_next_level_and_the_sword_comes_along() {
    let levels = Levels::new();
    let sword = format!(
        r#"(name: "Sword", components: {{ "Chest": (capacity: 1, coins: 1) }}, children: [{}])"#,
        chest("Gem", 1, 1)
    );
    levels.write("town.entities", &[chest("Door", 1, 1), sword]);
    levels.write("deep/cave.entities", &[chest("Bat", 1, 1)]);
    let play = || {
        let mut app = App::with_selection(kit().with_module("state::requests::door")).unwrap();
        app.set_scene_folder(kiln_ecs::SceneFolder::new(levels.folder()));
        let town = app.open(levels.path("town.entities")).unwrap();
        frame(&mut app);
        let entered = door::Entered { leads_to: "deep/cave.entities".into(), carrying: named(&app, "Sword") };
        let door = named(&app, "Door");
        app.world_mut().add(door, entered).unwrap();
        frame(&mut app);
        (app, town)
    };
    let (mut app, town) = play();
    let saved_in_the_doorway = save(&app);
    frame(&mut app);
    assert_eq!(names(&app), ["Bat", "Gem", "Sword"]);
    let cave = app.world().scenes().next().unwrap();
    let heard = &app.world().resource::<door::Heard>().unwrap().0;
    assert_eq!(*heard, [(SceneEvent::Closed(town), 3), (SceneEvent::Opened(cave), 3)]);
    assert_eq!(cave.path(app.world()), Some("deep/cave.entities".as_ref()));

    let (mut replay, _) = play();
    replay.resume(&saved_in_the_doorway).unwrap();
    frame(&mut replay);
    assert_eq!(replay.world().state_hash(), app.world().state_hash());
}

#[test]
fn an_entity_that_has_left_its_scene_is_neither_patched_nor_made_again() {
    let levels = Levels::new();
    levels.write("town.ron", &[chest("Sword", 1, 1)]);
    let mut game = levels.app();
    game.open(levels.path("town.ron")).unwrap();
    let sword = named(&game, "Sword");
    game.world_mut().leave_scene(sword).unwrap();
    levels.write("town.ron", &[chest("Sword", 2, 2)]);
    let mut later = levels.app();
    later.resume(&save(&game)).unwrap();
    assert_eq!(chest_of(&later, "Sword"), (1, 1));
    later.world_mut().despawn(sword);
    assert_says(later.world_mut().leave_scene(sword).unwrap_err(), &["does not exist"]);
}

#[test]
fn a_request_that_fails_says_why_and_changes_nothing() {
    let levels = Levels::new();
    levels.write("game/town.entities", &[object("Far", r#""Section": (index: 1), "Lamp": 1"#)]);
    levels.write_bytes("game/bad.entities", "KILN");
    levels.write("secret.ron", &[chest("Key", 1, 1)]);
    let absolute = levels.path("secret.ron").display().to_string();
    for pace in PACES {
        let mut app = new_app();
        app.set_scene_folder(kiln_ecs::SceneFolder::new(levels.path("game")));
        let town = requests(&mut app).open("town.entities", pace);
        serve(&mut app);
        let assert_fails = |app: &mut App, phrase| {
            let [SceneEvent::Failed { error, .. }] = &serve(app)[..] else { panic!("no failure: {phrase}") };
            assert_says(error, &[phrase]);
            assert!(names(app) == ["Far"] && app.world().scenes().eq([town]));
        };
        for (path, phrase) in [
            ("none.ron", "cannot read"),
            ("bad.entities", "damaged"),
            ("../secret.ron", "outside the scene folder"),
            ("deep\\..\\..\\secret.ron", "outside the scene folder"),
            (&absolute, "outside the scene folder"),
        ] {
            requests(&mut app).open(path, pace);
            assert_fails(&mut app, phrase);
        }
        requests(&mut app).load_section(town, SceneSection(7), pace);
        assert_fails(&mut app, "no section 7");
        requests(&mut app).unload_section(town, SceneSection(0), pace);
        assert_fails(&mut app, "unload those first");
    }
}

#[test]
fn a_template_is_found_by_its_path_from_source_and_shipped() {
    let levels = Levels::new();
    levels.write("monsters/imp.ron", &[chest("Imp", 4, 4)]);
    for name in ["pit.ron", "pit.entities"] {
        levels.write(name, &[object("Nest", r#""Nest": "monsters/imp.ron""#)]);
        let mut app = new_app();
        let pit = app.open(levels.path(name)).unwrap();
        let template = app.world().get::<Breeds>(named(&app, "Nest")).unwrap().0;
        let instance = app.world_mut().instantiate(template).unwrap();
        assert_eq!(app.world().get::<Chest>(instance).unwrap().coins, 4);
        for path in ["monsters/imp.ron", "./monsters\\imp.ron", "other/../monsters/imp.ron"] {
            assert_eq!(pit.template(app.world(), path).unwrap(), template);
        }
        assert_says(pit.template(app.world(), "imp.ron").unwrap_err(), &["no template of `imp.ron`"]);
    }
}

#[test]
fn a_program_that_asks_for_nothing_has_no_resources_for_it() {
    let mut app = new_app();
    frame(&mut app);
    assert!(app.world().resources().all(|resource| !resource.ty().name().contains("Scene")));
}

#[test]
fn a_second_copy_is_a_scene_of_its_own_though_its_id_was_given_before_a_restore() {
    let levels = Levels::new();
    levels.write("room.entities", &[chest("Bed", 1, 1)]);
    for pace in PACES {
        let mut app = levels.app();
        let first = requests(&mut app).open("room.entities", pace);
        serve(&mut app);
        let snapshot = app.snapshot().unwrap();
        requests(&mut app).close(first, pace);
        requests(&mut app).open("room.entities", pace);
        serve(&mut app);
        app.restore(&snapshot);
        let second = requests(&mut app).open("room.entities", pace);
        serve(&mut app);
        assert!(app.world().scenes().eq([first, second]));
        app.close(second);
        assert_eq!(app.world().get(named(&app, "Bed")), Some(&first));
    }
}

#[test]
fn a_failure_that_no_system_reads_is_the_error_of_its_frame() {
    #[derive(Input, Clone, Default)]
    struct Nudge(bool);
    fn listen(_: EventReader<SceneEvent>) {}

    let levels = Levels::new();
    let asking = |selection| {
        let mut app = App::with_selection(selection).unwrap();
        app.set_scene_folder(SceneFolder::new(levels.folder()));
        requests(&mut app).open("none.ron", Pace::Blocking);
        app
    };
    let mut app = asking(kit());
    assert_says(app.update().unwrap_err(), &["cannot read", "none.ron"]);
    app.update().unwrap();

    let hearing = || kit().with_system(System::new(listen));
    let showing = || kit().with_system(System::new(listen).update_in_group(PresentationGroup));
    asking(hearing()).update().unwrap();
    asking(showing()).update().unwrap();
    let mut app = asking(hearing());
    app.schedule_mut().set_enabled(listen, false).unwrap();
    app.update().unwrap_err();

    let play = |selection| {
        let mut game = Match::local(asking(selection)).unwrap();
        game.update_by(std::time::Duration::from_millis(50), &[Nudge(false)])
    };
    play(hearing()).unwrap();
    for selection in [kit(), showing()] {
        assert_says(play(selection).unwrap_err(), &["none.ron"]);
    }
}

//! Requests that are served over several frames.

use std::collections::BTreeSet;

use kiln_ecs::EntityGuid;
use kiln_ecs::diff::OutputFilter;
use kiln_ecs::guid::Guid;
use kiln_ecs::prelude::*;
use kiln_ecs::scenes::{Pace, SceneEvent};

use crate::kit::{Chest, Lamp, Team, Watches};
use crate::support::*;

/// Far more than the steps of one frame give handles to.
const TREES: u32 = 30_000;
const FOREST: SceneSection = SceneSection(1);

fn guid(number: u32) -> EntityGuid {
    EntityGuid(Guid::from_bits(number.into()))
}

/// Section 0 has 2,000 chests. Each tree of section 1 watches one of them or, if it is odd, the tree before it.
fn forest() -> EntityScene {
    let mut baked = World::new();
    let chests = (0..2000).map(|at| (guid(at), Chest { capacity: at, coins: 0 }));
    let chests = baked.spawn_batch(chests).to_vec();
    let mut last = Entity::NULL;
    for at in 0..TREES {
        let target = if at % 2 == 0 { chests[at as usize % 2000] } else { last };
        last = baked.spawn((
            guid(2000 + at),
            FOREST,
            Team { colour: at % 3, morale: 0 },
            Lamp(at),
            Watches(target),
        ));
        baked.set_enabled::<Lamp>(last, !at.is_multiple_of(5)).unwrap();
    }
    EntityScene::from_world(&baked, &OutputFilter::new()).unwrap()
}

fn trees(app: &App) -> usize {
    app.world().read::<&Watches, ()>().count()
}

#[track_caller]
fn assert_has_forest(app: &App) {
    let world = app.world();
    assert_eq!([trees(app), world.len()], [TREES as usize, TREES as usize + 2000]);
    for (tree, watches) in world.read::<(Entity, &Watches), ()>().iter() {
        let at = world.get::<Lamp>(tree).unwrap().0;
        assert_eq!(world.is_enabled::<Lamp>(tree), !at.is_multiple_of(5));
        assert_eq!(world.get::<Team>(tree).unwrap().colour, at % 3);
        match at % 2 {
            0 => assert_eq!(world.get::<Chest>(watches.0).unwrap().capacity, at % 2000),
            _ => assert_eq!(world.get(watches.0), Some(&Lamp(at - 1))),
        }
    }
}

/// An app with section 0 of the forest.
fn clearing() -> (Levels, App, SceneId) {
    static FILE: std::sync::LazyLock<EntityScene> = std::sync::LazyLock::new(forest);
    let levels = Levels::new();
    levels.write_bytes("forest.entities", FILE.as_bytes());
    let mut app = levels.app();
    let scene = requests(&mut app).open_main_section("forest.entities", Pace::Blocking);
    serve(&mut app);
    (levels, app, scene)
}

#[test]
fn a_section_appears_whole_while_the_game_moves_what_it_refers_to() {
    let (_levels, mut app, scene) = clearing();
    let chests: Vec<_> = app.world().entities().collect();
    let mut random = fastrand::Rng::with_seed(1);
    requests(&mut app).load_section(scene, FOREST, Pace::Streamed);
    until(&mut app, |app| {
        let is_loaded = scene.is_section_loaded(app.world(), FOREST);
        assert_eq!(app.world().events::<SceneEvent>().len(), usize::from(is_loaded));
        assert_eq!(trees(app), if is_loaded { TREES as usize } else { 0 });
        assert_eq!(app.world().len(), app.world().entities().count());
        let chest = random.choice(&chests).copied().unwrap();
        app.world_mut().add(chest, Team { colour: random.u32(10..20), morale: 0 }).unwrap();
        let passer = app.world_mut().spawn(());
        app.world_mut().despawn(passer);
        is_loaded
    });
    assert_has_forest(&app);
}

#[test]
fn a_section_vanishes_at_once_and_its_handles_are_used_again() {
    let (_levels, mut app, scene) = clearing();
    requests(&mut app).load_section(scene, FOREST, Pace::Streamed);
    serve(&mut app);
    let old: Vec<_> = app.world().read::<Entity, With<Watches>>().iter().collect();
    requests(&mut app).unload_section(scene, FOREST, Pace::Streamed);
    assert_eq!(serve(&mut app), [SceneEvent::SectionUnloaded(scene, FOREST)]);

    let world = app.world_mut();
    assert_eq!(world.len(), 2000);
    for &tree in old.iter().step_by(97) {
        assert!(!world.contains(tree) && !world.is_alive(tree) && !world.is_enabled::<Lamp>(tree));
        assert!(world.get::<Lamp>(tree).is_none() && world.get_mut::<Watches>(tree).is_none());
        assert!(world.get::<Team>(tree).is_none() && world.components(tree).next().is_none());
        assert!(world.read::<Entity, ()>().get(tree).is_none());
        assert!(world.read::<Option<&Lamp>, ()>().get(tree).is_none());
        assert!(world.query::<&mut Watches, ()>().get_mut(tree).is_none());
        assert!(world.add(tree, Lamp(0)).is_err() && world.set_enabled::<Lamp>(tree, true).is_err());
        assert!(world.take::<Lamp>(tree).is_none() && world.instantiate(tree).is_err());
        world.remove::<Watches>(tree);
        assert!(!world.despawn(tree));
    }

    app.finish_scene_requests();
    requests(&mut app).load_section(scene, FOREST, Pace::Streamed);
    serve(&mut app);
    assert_has_forest(&app);
    assert!(old.iter().all(|&tree| !app.world().contains(tree)));
    assert!(app.world().entities().all(|entity| entity.index() < TREES + 2000));
}

#[test]
fn a_snapshot_or_a_save_from_any_frame_of_a_stream_goes_on_with_it() {
    let (levels, mut app, scene) = clearing();
    requests(&mut app).load_section(scene, FOREST, Pace::Streamed);
    let mut moments = Vec::new();
    let mut slot_counts = BTreeSet::new();
    until(&mut app, |app| {
        let passer = app.world_mut().spawn(());
        app.world_mut().despawn(passer);
        if slot_counts.insert(passer.index()) && moments.len() < 3 {
            moments.push((app.snapshot().unwrap(), save(app), app.world().state_hash()));
        }
        requests(app).waiting() == 0
    });
    requests(&mut app).unload_section(scene, FOREST, Pace::Streamed);
    requests(&mut app).load_section(scene, FOREST, Pace::Streamed);
    frame(&mut app);
    moments.push((app.snapshot().unwrap(), save(&app), app.world().state_hash()));

    for (snapshot, saved, hash) in moments {
        let mut later = levels.app();
        later.resume(&saved).unwrap();
        app.restore(&snapshot);
        for app in [&mut app, &mut later] {
            assert_eq!(app.world().state_hash(), hash);
            serve(app);
            assert_has_forest(app);
        }
    }
}

#[test]
fn a_blocking_request_finishes_the_streams_before_it() {
    let (_levels, mut app, scene) = clearing();
    requests(&mut app).load_section(scene, FOREST, Pace::Streamed);
    frame(&mut app);
    requests(&mut app).load_section(scene, FOREST, Pace::Blocking);
    frame(&mut app);
    assert_eq!(requests(&mut app).waiting(), 0);
    assert_has_forest(&app);
}

#[test]
fn finishing_requests_before_each_frame_gives_the_world_of_blocking_ones() {
    let hashes = [Pace::Streamed, Pace::Blocking].map(|pace| {
        let (_levels, mut app, scene) = clearing();
        requests(&mut app).load_section(scene, FOREST, pace);
        requests(&mut app).unload_section(scene, FOREST, pace);
        requests(&mut app).load_section(scene, FOREST, pace);
        app.finish_scene_requests();
        frame(&mut app);
        app.world().state_hash()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn a_scene_that_is_closed_under_a_stream_fails_it() {
    let (_levels, mut app, scene) = clearing();
    requests(&mut app).load_section(scene, FOREST, Pace::Streamed);
    frame(&mut app);
    let is_under_way = requests(&mut app).waiting() == 1;
    app.close(scene);
    let answers = serve(&mut app);
    assert_eq!(matches!(answers[..], [SceneEvent::Failed { .. }]), is_under_way);
    app.finish_scene_requests();
    assert!(app.world().is_empty());
    // No handle is lost.
    let spawned = app.world_mut().spawn_batch((0..TREES + 2000).map(Lamp));
    assert!(spawned.iter().all(|entity| entity.index() < TREES + 2000));
}

#[test]
fn a_cleanup_component_outlasts_a_streamed_close() {
    #[derive(Component, Clone)]
    #[component(cleanup)]
    struct Voice;

    let (_levels, mut app, scene) = clearing();
    let singer = app.world().entities().next().unwrap();
    app.world_mut().add(singer, Voice).unwrap();
    requests(&mut app).close(scene, Pace::Streamed);
    assert_eq!(serve(&mut app), [SceneEvent::Closed(scene)]);
    assert!(app.world().is_remnant(singer) && app.world().len() == 1);
}

#[test]
fn a_section_is_loaded_without_decoding_the_others() {
    let levels = Levels::new();
    let part = |name, index| object(name, &format!(r#""Section": (index: {index}), "Lamp": 1"#));
    let mut bytes = levels.bake(&[part("Sound", 1), part("Rotten", 2)]).into_bytes();
    let name = bytes.windows(6).position(|window| window == b"Rotten").unwrap();
    bytes[name] = 0xFF;
    mend_checksum(&mut bytes);
    levels.write_bytes("town.entities", bytes);

    let mut app = levels.app();
    let town = requests(&mut app).open_main_section("town.entities", Pace::Streamed);
    requests(&mut app).load_section(town, SceneSection(1), Pace::Streamed);
    requests(&mut app).load_section(town, SceneSection(2), Pace::Streamed);
    let answers = serve(&mut app);
    assert_eq!(names(&app), ["Sound"]);
    assert_says(format!("{answers:?}"), &["Failed", "town.entities", "damaged"]);
}

#[test]
fn a_section_that_streams_in_during_a_reload_has_the_new_values() {
    let levels = Levels::new();
    let write = |coins| {
        let far = object("Far", &format!(r#""Section": (index: 1), "Chest": (capacity: 9, coins: {coins})"#));
        levels.write("town.ron", &[chest("Near", 9, coins), far]);
    };
    write(0);
    let mut app = new_app();
    app.set_scene_folder(kiln_ecs::SceneFolder::new(levels.folder()).live(true));
    let town = requests(&mut app).open("town.ron", Pace::Streamed);
    serve(&mut app);
    for coins in 1..4 {
        write(coins);
        until(&mut app, |app| {
            let is_loaded = town.is_section_loaded(app.world(), SceneSection(1));
            if !is_loaded {
                requests(app).load_section(town, SceneSection(1), Pace::Streamed);
                return false;
            }
            assert_eq!(chest_of(app, "Far"), chest_of(app, "Near"));
            requests(app).unload_section(town, SceneSection(1), Pace::Streamed);
            chest_of(app, "Near").1 == coins
        });
    }
}

mod reactions {
    use kiln_ecs::observer;
    use kiln_ecs::observer::{Add, On, Remove};
    use kiln_ecs::prelude::*;

    use crate::kit::Lamp;

    #[derive(Component, Clone)]
    #[component(relation, when_target_goes = despawn)]
    pub struct StandsOn(pub Entity);

    /// How many lamps there are.
    #[derive(Resource, Clone, Default)]
    #[resource(default)]
    pub struct Lamps(pub i32);

    #[observer]
    fn count_in(_: On<Add, Lamp>, lamps: ResMut<Lamps>) {
        lamps.0 += 1;
    }

    #[observer]
    fn count_out(_: On<Remove, Lamp>, lamps: ResMut<Lamps>) {
        lamps.0 -= 1;
    }
}

#[test]
fn observers_relations_and_child_lists_follow_a_section_at_either_pace() {
    let levels = Levels::new();
    let children = ["c", "a", "b"].map(|name| chest(name, 1, 1)).join(", ");
    let section = r#""Section": (index: 1)"#;
    let cart = format!(
        r#"(name: "Cart", components: {{ {section}, "Lamp": 1, "Chest": (capacity: 1, coins: 1) }}, children: [{children}])"#
    );
    let planks = (0..9).map(|at| object(&format!("Plank {at}"), &format!(r#"{section}, "Sign": "x""#)));
    levels.write("yard.entities", &planks.chain([cart]).collect::<Vec<_>>());
    for pace in [Pace::Blocking, Pace::Streamed] {
        let mut app = App::with_selection(kit().with_module("state::streaming::reactions")).unwrap();
        app.set_scene_folder(kiln_ecs::SceneFolder::new(levels.folder()));
        let lamps = |app: &App| app.world().resource::<reactions::Lamps>().unwrap().0;
        let yard = requests(&mut app).open("yard.entities", pace);
        serve(&mut app);
        assert_eq!(lamps(&app), 1);
        let children: Vec<_> = app.world().children(named(&app, "Cart")).collect();
        assert_eq!(children, ["c", "a", "b"].map(|name| named(&app, name)));

        for floor in ["Plank 3", "Cart", "a"].map(|name| named(&app, name)) {
            app.world_mut().spawn(reactions::StandsOn(floor));
        }
        requests(&mut app).unload_section(yard, SceneSection(1), pace);
        serve(&mut app);
        assert_eq!((lamps(&app), app.world().len()), (0, 0), "{pace:?}");
    }
}

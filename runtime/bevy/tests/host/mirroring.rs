//! Bevy has the entities that the game has, whatever happens to them.

use ::bevy::prelude as bevy;
use kiln_bevy::{KilnEntity, KilnPlugin, Mirrored};
use kiln_ecs::prelude::*;

use crate::rig::{Rig, TICK, only};

#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Hull(u32);

#[derive(Component, Clone)]
struct Flag;

#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[component(shared)]
struct Fleet(u8);

#[derive(Authoring)]
struct Dock {
    ship: PrefabRef,
}

#[derive(Component, Clone)]
struct Builds(Entity);

#[baker]
fn bake_hull(hull: &Hull, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), *hull);
}

#[baker]
fn bake_dock(dock: &Dock, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Builds(baker.template(&dock.ship)));
}

fn at(x: f32) -> LocalTransform {
    LocalTransform::from_position(Vec3::X * x)
}

fn plugin() -> KilnPlugin {
    KilnPlugin::new(Ok).selection(only(module_path!())).mirror::<Hull>()
}

fn scene(objects: &str) -> String {
    format!("(objects: [{objects}])")
}

fn ship(name: &str, x: u32, hull: u32) -> String {
    format!(r#"(name: "{name}", position: ({x}, 0, 0), components: {{ "Hull": ({hull}) }}),"#)
}

#[test]
fn only_what_differs_is_written() {
    let mut rig = Rig::new(plugin(), &[]);
    let ships = rig.edit(|app| {
        app.world_mut().spawn((Flag, at(9.0)));
        app.world_mut().spawn_batch((0..600).map(|number| (Hull(number), at(1.0)))).to_vec()
    });
    assert_eq!(rig.check::<Hull>().len(), 600);

    let since = rig.app.world_mut().increment_change_tick();
    rig.edit(|app| {
        app.world_mut().query::<(&mut Hull, &mut LocalTransform), ()>().for_each(|_| {});
        app.world_mut().get_mut::<Hull>(ships[3]).unwrap().0 = 1000;
        app.world_mut().get_mut::<LocalTransform>(ships[400]).unwrap().position.y = 2.0;
    });
    rig.check::<Hull>();
    let world = rig.app.world_mut();
    let now = world.change_tick();
    let mut all = world.query::<(&KilnEntity, bevy::Ref<Mirrored<Hull>>, bevy::Ref<bevy::Transform>)>();
    let written = Vec::from_iter(all.iter(world).filter_map(|(entity, hull, place)| {
        use bevy::DetectChanges;
        let written = [hull.last_changed(), place.last_changed()].map(|tick| tick.is_newer_than(since, now));
        written.contains(&true).then_some((entity.0, written))
    }));
    assert_eq!(written, [(ships[3], [true, false]), (ships[400], [false, true])]);
}

#[test]
fn a_mirror_lasts_until_its_last_component_goes_and_takes_its_children() {
    let mut rig = Rig::new(plugin().mirror::<Flag>().mirror::<Flag>(), &[]);
    let ship = rig.edit(|app| app.world_mut().spawn((Hull(1), Flag, at(1.0))));
    let mirror = rig.mirror(ship).unwrap();
    let smoke = rig.app.world_mut().spawn(bevy::ChildOf(mirror)).id();

    rig.edit(|app| app.world_mut().remove::<Flag>(ship));
    assert_eq!((rig.mirror(ship), rig.count::<Mirrored<Flag>>()), (Some(mirror), 0));
    rig.edit(|app| app.world_mut().remove::<Hull>(ship));
    assert_eq!((rig.mirror(ship), rig.check::<Hull>()), (None, vec![]));
    assert!(rig.app.world().get_entity(smoke).is_err());
}

#[test]
fn a_shared_component_is_mirrored() {
    let mut rig = Rig::new(plugin().mirror::<Fleet>(), &[]);
    let [ship, _] = rig.edit(|app| [1.0, 2.0].map(|x| app.world_mut().spawn((Fleet(1), at(x)))));
    rig.edit(|app| app.world_mut().add(ship, Fleet(2)).unwrap());
    assert_eq!(rig.check::<Fleet>(), [Fleet(1), Fleet(2)]);
}

#[test]
fn a_tree_moves_sleeps_and_goes_as_one() {
    let mut rig = Rig::new(plugin(), &[]);
    let root = rig.edit(|app| {
        let world = app.world_mut();
        let root = world.spawn(at(10.0));
        let ship = world.spawn((Hull(1), at(1.0), Parent(root)));
        world.spawn((Hull(2), at(1.0), Parent(ship)));
        world.spawn((Hull(3), at(0.0)));
        root
    });
    rig.edit(|app| app.world_mut().get_mut::<LocalTransform>(root).unwrap().position.x = 20.0);
    assert_eq!(rig.check::<Hull>().len(), 3);
    rig.edit(|app| app.world_mut().set_active(root, false).unwrap());
    assert_eq!(rig.check::<Hull>(), [Hull(3)]);
    rig.edit(|app| app.world_mut().set_active(root, true).unwrap());
    assert_eq!(rig.check::<Hull>().len(), 3);
    rig.edit(|app| app.world_mut().despawn(root));
    assert_eq!(rig.check::<Hull>(), [Hull(3)]);
}

#[test]
fn instances_show_and_follow_their_prefab_until_the_scene_closes() {
    let level = scene(r#"(name: "Dock", components: { "Dock": (ship: "ship.ron") })"#);
    let files = [("level.ron", level), ("ship.ron", scene(&ship("Ship", 0, 5)))];
    let mut rig = Rig::new(plugin(), &files.each_ref().map(|(path, text)| (*path, text.as_bytes())));
    let level = rig.edit(|app| app.open("level.ron").unwrap());
    assert_eq!(rig.check::<Hull>(), []);

    let dock = rig.find("Dock");
    rig.edit(|app| {
        let template = app.world().get::<Builds>(dock).unwrap().0;
        app.world_mut().instantiate_batch(template, 2).unwrap();
    });
    assert_eq!(rig.check::<Hull>(), [Hull(5); 2]);
    rig.save("ship.ron", scene(&ship("Ship", 0, 6)));
    rig.until(|rig| rig.check::<Hull>() == [Hull(6); 2]);
    rig.edit(|app| app.close(level));
    assert_eq!(rig.check::<Hull>(), []);
}

#[test]
fn a_save_moves_adds_and_removes_mirrors_and_a_broken_one_leaves_them() {
    let level = scene(&(ship("A", 1, 1) + &ship("B", 2, 2)));
    let mut rig = Rig::new(plugin(), &[("level.ron", level.as_bytes())]);
    rig.edit(|app| app.open("level.ron").unwrap());
    let kept = rig.find("A");
    let mirror = rig.mirror(kept).unwrap();

    rig.save("level.ron", "(objects: [");
    rig.until(|rig| rig.kiln().app().reloads().iter().any(|reload| reload.outcome.is_err()));
    assert_eq!(rig.check::<Hull>(), [Hull(1), Hull(2)]);
    rig.save("level.ron", scene(&(ship("A", 7, 1) + &ship("C", 3, 3))));
    rig.until(|rig| rig.check::<Hull>() == [Hull(1), Hull(3)]);
    assert_eq!(rig.app.world().get::<bevy::Transform>(mirror).unwrap().translation.x, 7.0);
}

#[test]
fn a_restore_and_a_resume_bring_back_what_was_there() {
    let mut rig = Rig::new(plugin(), &[]);
    let [kept, sunk] = rig.edit(|app| [1, 2].map(|hull| app.world_mut().spawn((Hull(hull), at(1.0)))));
    let (snapshot, saved) = rig.edit(|app| (app.snapshot().unwrap(), app.save().unwrap()));
    let mirror = rig.mirror(kept);
    let play = |app: &mut App| {
        app.world_mut().add(kept, (Hull(10), at(5.0))).unwrap();
        app.world_mut().despawn(sunk);
        app.world_mut().spawn((Hull(3), at(3.0)));
    };
    rig.edit(play);
    assert_eq!(rig.check::<Hull>(), [Hull(3), Hull(10)]);
    rig.edit(|app| app.restore(&snapshot));
    assert_eq!((rig.check::<Hull>(), rig.mirror(kept)), (vec![Hull(1), Hull(2)], mirror));
    rig.edit(play);
    rig.edit(|app| app.resume(&saved).unwrap());
    assert_eq!(rig.check::<Hull>(), [Hull(1), Hull(2)]);
}

#[test]
fn a_handle_that_a_rollback_gives_to_another_entity_gets_a_new_mirror() {
    let mut rig = Rig::new(plugin().mirror::<Flag>(), &[]);
    let snapshot = rig.edit(|app| app.snapshot().unwrap());
    let first = rig.edit(|app| app.world_mut().spawn((Hull(1), Flag, at(1.0))));
    let old = rig.mirror(first).unwrap();
    let second = rig.edit(|app| {
        app.restore(&snapshot);
        app.world_mut().spawn((Hull(1), at(1.0)))
    });
    assert_eq!(first, second);
    assert!(rig.app.world().get_entity(old).is_err());
    assert_eq!((rig.check::<Hull>(), rig.count::<Mirrored<Flag>>()), (vec![Hull(1)], 0));
}

#[test]
fn frames_that_the_game_ran_by_itself_apply_in_their_order() {
    let mut rig = Rig::new(plugin(), &[]);
    rig.edit(|app| {
        let [_, sunk] = [1, 2].map(|hull| app.world_mut().spawn((Hull(hull), at(1.0))));
        app.update_by(TICK).unwrap();
        app.world_mut().despawn(sunk);
    });
    assert_eq!(rig.check::<Hull>(), [Hull(1)]);
}

#[test]
fn a_mirror_that_bevy_has_despawned_stays_gone() {
    let mut rig = Rig::new(plugin(), &[]);
    let ship = rig.edit(|app| app.world_mut().spawn((Hull(1), at(1.0))));
    let mirror = rig.mirror(ship).unwrap();
    rig.app.world_mut().despawn(mirror);
    rig.edit(|app| app.world_mut().add(ship, (Hull(2), at(2.0))).unwrap());
    assert_eq!(rig.count::<KilnEntity>(), 0);
    rig.edit(|app| app.world_mut().despawn(ship));
    assert_eq!(rig.mirror(ship), None);
}

#[test]
fn an_entity_that_is_scaled_to_nothing_has_a_finite_transform() {
    let mut rig = Rig::new(plugin(), &[]);
    let ship = rig.edit(|app| app.world_mut().spawn((Hull(1), LocalTransform { scale: 0.0, ..at(1.0) })));
    let shown = rig.app.world().get::<bevy::Transform>(rig.mirror(ship).unwrap()).unwrap();
    assert_eq!(*shown, bevy::Transform::from_xyz(1.0, 0.0, 0.0).with_scale(bevy::Vec3::ZERO));
}

#[test]
fn another_game_replaces_the_mirrors_unless_it_fails_to_start() {
    let mut rig = Rig::new(plugin(), &[]);
    rig.edit(|app| [1, 2].map(|hull| app.world_mut().spawn((Hull(hull), at(1.0)))));
    assert!(rig.kiln().start(|mut app| app.open("missing.ron").map(|_| app)).is_err());
    rig.frame(TICK);
    assert_eq!(rig.check::<Hull>(), [Hull(1), Hull(2)]);

    let next = |mut app: App| {
        app.world_mut().spawn((Hull(3), at(4.0)));
        Ok(app)
    };
    rig.kiln().start(next).unwrap();
    rig.frame(TICK);
    assert_eq!(rig.check::<Hull>(), [Hull(3)]);
    rig.kiln().stop();
    rig.frame(TICK);
    assert_eq!(rig.check::<Hull>(), []);
}

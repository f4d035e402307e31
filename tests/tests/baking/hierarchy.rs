//! Child lists, relations and observers under baking and patching.

use kiln_ecs::observer::{Add, On, Remove, Replace};
use kiln_ecs::prelude::*;
use kiln_ecs::{EntityGuid, observer};

use crate::kit::{Amount, Spawns};
use crate::rig::{Rig, file, find, selection};

const MOVES: &str = r#"components: { "Use": [Dynamic] }"#;
const SPAWNER: &str = r#"(name: "Spawner", components: { "Spawner": "ship.ron" }),"#;

/// A root with a child for each letter. They lie in several tables.
fn family(root: &str, letters: &str) -> String {
    let child = |letter: char| {
        let value = if u32::from(letter) % 2 == 0 { r#""Value": 1"# } else { "" };
        format!(r#"(name: "{letter}", components: {{ "Use": [Renderable], {value} }}),"#)
    };
    format!(r#"(name: "{root}", {MOVES}, children: [{}])"#, letters.chars().map(child).collect::<String>())
}

fn letters(world: &World, parent: Entity) -> String {
    world.children(parent).map(|child| world.get::<Name>(child).unwrap().as_str()).collect()
}

#[test]
fn children_come_in_file_order_from_source_a_baked_file_and_a_patch() {
    let mut rig = Rig::new(&family("Root", "abcde"));
    let root = rig.entity("Root");
    assert_eq!(letters(&rig.world, root), "abcde");
    rig.world.spawn((Name::new("X"), Parent(root)));
    for order in ["ebcda", "fbcda", "bda"] {
        rig.save(&family("Root", order));
        assert_eq!(letters(&rig.world, root).replace('X', ""), order);
    }
    rig.save(&family("Root", "edcba"));
    let mut shipped = World::new();
    rig.bake.entity_scene().unwrap().load(&mut shipped).unwrap();
    assert_eq!(letters(&shipped, find(&shipped, "Root").unwrap()), "edcba");
}

#[test]
fn instances_have_their_children_in_file_order_and_follow_a_reordering() {
    let mut rig = Rig::with_prefabs(&[("ship.ron", &family("Ship", "abcde"))], SPAWNER);
    let instance = rig.world.instantiate(rig.get::<Spawns>("Spawner").0).unwrap();
    assert_eq!(letters(&rig.world, instance), "abcde");
    rig.save_file("ship.ron", &file(&family("Ship", "cfab")));
    assert_eq!(letters(&rig.world, instance), "cfab");
    assert!(rig.world.despawn(instance) && !rig.world.contains(instance));
}

#[test]
fn a_child_that_is_authored_inactive_stays_off_when_its_root_comes_on() {
    let ship = |active: bool| {
        format!(r#"(name: "Ship", active: {active}, children: [(name: "Flame", active: false, {MOVES})])"#)
    };
    for active in [true, false] {
        let mut rig = Rig::with_prefabs(&[("ship.ron", &ship(active))], SPAWNER);
        let instance = rig.world.instantiate(rig.get::<Spawns>("Spawner").0).unwrap();
        let flame = rig.world.children(instance).next().unwrap();
        if active {
            rig.world.set_active(instance, false).unwrap();
        }
        rig.world.set_active(instance, true).unwrap();
        assert!(!rig.world.has::<Disabled>(instance) && rig.world.has::<Disabled>(flame));
    }
}

#[test]
fn instances_get_the_new_size_of_their_root_and_stay_where_they_are() {
    let ship = |x: f32, scale: Vec3| {
        format!(r#"(name: "Ship", position: ({x}, 0, 0), scale: ({}, {}, {}))"#, scale.x, scale.y, scale.z)
    };
    let mut rig = Rig::with_prefabs(&[("ship.ron", &ship(0.0, Vec3::splat(2.0)))], SPAWNER);
    let instance = rig.world.instantiate(rig.get::<Spawns>("Spawner").0).unwrap();
    rig.world.get_mut::<LocalTransform>(instance).unwrap().position = Vec3::Y;
    for (x, scale) in [
        (1.0, Vec3::new(2.0, 3.0, 2.0)),
        (2.0, Vec3::new(2.0, 4.0, 2.0)),
        (3.0, Vec3::splat(5.0)),
        (3.0, Vec3::ONE),
    ] {
        rig.save_file("ship.ron", &file(&ship(x, scale)));
        let post = rig.world.get::<PostTransformMatrix>(instance).map_or(Mat4::IDENTITY, |post| post.0);
        let matrix = rig.world.get::<LocalTransform>(instance).unwrap().to_matrix() * post;
        assert_eq!(matrix, Mat4::from_translation(Vec3::Y) * Mat4::from_scale(scale));
    }
}

#[test]
fn a_tiny_scale_that_differs_between_axes_is_not_taken_for_uniform() {
    let rig = Rig::new(&format!(r#"(name: "Tiny", scale: (0.001, 0.002, 0.001), {MOVES})"#));
    assert_eq!(rig.get::<PostTransformMatrix>("Tiny").0, Mat4::from_scale(Vec3::new(0.001, 0.002, 0.001)));
}

#[derive(Authoring)]
struct Guard(ObjectRef);

#[derive(Component, Clone)]
#[component(relation, requires = Alertness)]
struct Guards(Entity);

#[derive(Component, Clone, Debug, Default, PartialEq)]
struct Alertness(u32);

#[baker]
fn guard(guard: &Guard, baker: &mut Baker) {
    let target = baker.entity_of(guard.0.object(), TransformUsage::NONE);
    baker.add(baker.entity(TransformUsage::NONE), Guards(target));
}

#[derive(Authoring)]
struct Alert(u32);

#[baker]
fn alert(alert: &Alert, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Alertness(alert.0));
}

#[test]
fn a_relation_is_baked_from_a_reference_and_follows_a_patch() {
    let level = |post: &str, more: &str| {
        format!(
            r#"(name: "Gate", {MOVES}), (name: "Keep", {MOVES}), (name: "Ann", components: {{ "Guard": "{post}", {more} }})"#
        )
    };
    let mut rig = Rig::with_module(module_path!(), &level("Gate", r#""Alert": 5"#));
    let guards =
        |rig: &Rig| ["Gate", "Keep"].map(|post| rig.world.sources::<Guards>(rig.entity(post)).count());
    assert_eq!((guards(&rig), rig.get("Ann")), ([1, 0], &Alertness(5)));
    rig.save(&level("Keep", ""));
    assert_eq!((guards(&rig), rig.get("Ann")), ([0, 1], &Alertness(0)));
    assert!(!rig.has_in_conversion::<Alertness>("Ann"));
}

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Heard(Vec<String>);

#[observer]
fn added(on: On<Add, Amount>, parents: Query<&Parent>, names: Query<&Name>, heard: ResMut<Heard>) {
    heard.0.push(format!(
        "+{} under {}",
        on.value().0,
        names.get(parents.get(on.entity()).unwrap().0).unwrap()
    ));
}

#[observer]
fn replaced(on: On<Replace, Amount>, heard: ResMut<Heard>) {
    heard.0.push(format!("{}>{}", on.previous().0, on.value().0));
}

#[observer]
fn removed(on: On<Remove, Amount>, heard: ResMut<Heard>) {
    heard.0.push(format!("-{}", on.value().0));
}

#[test]
fn observers_hear_of_a_scene_when_all_of_it_is_there() {
    let level = |value: i32| {
        format!(
            r#"(name: "Root", {MOVES}, children: [(name: "Leaf", components: {{ "Use": [Renderable], "Value": {value} }})])"#
        )
    };
    let mut app = App::with_selection(selection(module_path!())).unwrap();
    let heard = |app: &mut App| std::mem::take(&mut app.world_mut().resource_or_default::<Heard>().0);
    let mut rig = Rig::unbaked("", &level(1));
    let mut patcher = kiln_ecs::diff::Patcher::new();
    for (objects, expected) in
        [(level(1), "+1 under Root"), (level(2), "1>2"), (String::new(), "-2"), (level(3), "+3 under Root")]
    {
        patcher.apply(&rig.try_save(&objects).unwrap().changes, app.world_mut()).unwrap();
        assert_eq!(heard(&mut app), [expected]);
    }
    let scenes = [(); 2].map(|()| rig.bake.entity_scene().unwrap().load(app.world_mut()).unwrap());
    let guid = rig.get::<EntityGuid>("Leaf").0;
    let leaves = scenes.map(|scene| scene.find(app.world(), guid).unwrap());
    assert_eq!(leaves.map(|leaf| *app.world().get::<SceneId>(leaf).unwrap()), scenes);
    scenes[0].unload(app.world_mut());
    assert_eq!(heard(&mut app), ["+3 under Root", "+3 under Root", "-3"]);
    assert_eq!(scenes[0].find(app.world(), guid), None);
}

//! The memory that a baked scene holds, and that loading one of its sections asks for.

use kiln_ecs::Workers;
use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::BakeOptions;
use kiln_ecs::prelude::*;

use crate::counting::{BYTES_FREED, BYTES_TAKEN};
use crate::kit::Amount;
use crate::rig::{Rig, file, selection};

#[derive(Authoring, Component, Clone)]
struct Turning {
    speed: f32,
}

#[baker]
fn turning(turning: &Turning, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), turning.clone());
}

#[derive(Authoring)]
struct Shape(u32);

#[derive(Component, Clone)]
struct Outline(Blob<u32>, Entity);

#[baker]
fn shape(shape: &Shape, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::NONE);
    baker.add(entity, Outline(Blob::new(shape.0), entity));
}

/// A rig that does all its work on this thread.
fn rig_of(path: &std::path::Path) -> Rig {
    Rig::of_scene(Scene::open(path, &selection(module_path!())), BakeOptions::new().workers(Workers::new(1)))
}

#[test]
fn a_live_object_with_two_components_stays_within_its_bytes() {
    // The hash tables are as full as with 100,000, and no column is long enough to bypass the allocator.
    const OBJECTS: usize = 12_500;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("level.ron");
    let mut rig = rig_of(&path);
    let object = |at| {
        let components = format!(r#""Turning": (speed: {at}), "Value": {at}"#);
        format!(r#"(name: "Crate {at}", position: ({at}, 0, 1), components: {{ {components} }}),"#)
    };
    std::fs::write(&path, file(&(0..OBJECTS).map(object).collect::<String>())).unwrap();

    let taken = BYTES_TAKEN.get();
    let freed = BYTES_FREED.get();
    rig.scene().reload();
    rig.pass().unwrap();
    let held = (BYTES_TAKEN.get() - taken - (BYTES_FREED.get() - freed)) / OBJECTS;
    assert_eq!(rig.world.len(), OBJECTS);
    println!("{held} bytes for each object");
    assert!((1000..1550).contains(&held), "{held} bytes for each object");
}

/// The bytes that loading and unloading asks for, for each of so many sections.
fn bytes_per_section(sections: usize) -> usize {
    let object = |at| format!(r#"(components: {{ "Section": (index: {at}), "Shape": {at} }}),"#);
    let rig = Rig::with_module(module_path!(), &(0..sections).map(object).collect::<String>());
    let file = rig.bake.entity_scene().unwrap();
    let all: Vec<_> = file.sections().collect();
    let mut world = World::new();
    let scene = SceneId::new(&mut world);

    let taken = BYTES_TAKEN.get();
    all.iter().for_each(|&section| file.load_section(&mut world, scene, section).unwrap());
    assert_eq!(world.len(), sections);
    all.iter().rev().for_each(|&section| scene.unload_section(&mut world, section).unwrap());
    assert_eq!(world.len(), 0);
    (BYTES_TAKEN.get() - taken) / sections
}

#[test]
fn a_section_costs_the_same_however_many_there_are() {
    let few = bytes_per_section(100);
    let many = bytes_per_section(1000);
    assert!(2 * many < 3 * few, "{few} bytes for each of 100 sections, and {many} for each of 1,000");
}

#[test]
fn components_that_lie_in_the_files_text_go_along_when_their_object_is_moved() {
    let leaf = r#"(name: "C", components: { "Value": 3 })"#;
    let branch = format!(r#"(name: "B", components: {{ "Value": 2 }}, children: [{leaf}])"#);
    let mut rig = Rig::new(&format!(r#"(name: "A", children: [{branch}]), (name: "D")"#));
    let parent = rig.scene().find("D");
    rig.edit("A/B", |scene, object| scene.move_object(object, parent, 0));
    assert_eq!(rig.get::<Amount>("B").0, 2);
    assert_eq!(rig.get::<Amount>("C").0, 3);
    assert!(rig.scene().to_ron().contains(r#""Value": 3,"#));
}

#[test]
fn unloaded_sections_take_memory_for_what_the_game_changed() {
    const OBJECTS: usize = 1000;
    let sections = kiln_tests::cases(100) as usize;
    let mut baked = World::new();
    for at in 0..sections * OBJECTS {
        let guid = EntityGuid(kiln_ecs::guid::Guid::default().derive("crate", at as u64));
        let pose = LocalTransform::from_position(Vec3::X * at as f32);
        let section = SceneSection((1 + at / OBJECTS) as i32);
        baked.spawn((guid, section, Name::new(format!("Crate {at}")), pose, Turning { speed: 1.0 }));
    }
    let file = EntityScene::from_world(&baked, &Default::default()).unwrap();

    let held = || BYTES_TAKEN.get().wrapping_sub(BYTES_FREED.get());
    let mut world = World::new();
    let empty = held();
    let scene = file.load(&mut world).unwrap();
    let loaded = held().wrapping_sub(empty);
    world.query::<&mut Turning, ()>().iter_mut().step_by(100).for_each(|turning| turning.speed = 0.0);
    file.sections().skip(1).for_each(|section| scene.unload_section(&mut world, section).unwrap());
    let remembered = held().wrapping_sub(empty);
    println!("{loaded} bytes loaded, and {remembered} remembered");
    assert!(20 * remembered < loaded, "{loaded} bytes loaded, and {remembered} remembered");

    file.sections().for_each(|section| file.load_section(&mut world, scene, section).unwrap());
    let stopped = world.read::<&Turning, ()>().iter().filter(|turning| turning.speed == 0.0).count();
    assert_eq!((world.len(), stopped), (sections * OBJECTS, sections * OBJECTS / 100));
}

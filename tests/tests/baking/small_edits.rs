//! One tile of a layer, or one override of an instance, costs only its own work.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::BakeOptions;
use kiln_ecs::prelude::*;

use crate::rig::{Rig, file, selection};

#[derive(Authoring)]
struct Strip(Vec<u32>);

#[derive(Component, Clone)]
struct Cell(u32);

/// The first cell's entity.
#[derive(Component, Clone)]
struct Head(Entity);

#[baker]
fn strip(strip: &Strip, baker: &mut Baker) {
    let painted = strip.0.iter().zip(0..).filter(|(picture, _)| **picture != 0);
    let mut head = None;
    for (&picture, column) in painted {
        let entity = baker.keyed_entity(column, TransformUsage::RENDERABLE);
        baker.add(entity, Cell(picture));
        if picture == 9 {
            baker.add(entity, Head(*head.get_or_insert(entity)));
        }
        head.get_or_insert(entity);
    }
}

#[test]
fn only_the_entities_that_a_baker_makes_differently_are_made_again() {
    let version =
        |x: u32, cells: &str| format!(r#"(position: ({x}, 0, 0), components: {{ "Strip": [{cells}] }})"#);
    let mut rig = Rig::with_module(module_path!(), &version(0, "1, 0, 3, 4, 9"));
    let cells = |rig: &Rig| {
        let query = rig.bake.conversion_world().read::<(Entity, &Cell), ()>();
        Vec::from_iter(query.iter().map(|(entity, cell)| (entity, cell.0)))
    };
    // The pictures of the cells that the conversion world has had to make, and how many entities were patched.
    let mut save = |text: String| {
        let before = cells(&rig);
        let patched = rig.try_save(&text).unwrap().changes.len();
        let mut made =
            Vec::from_iter(cells(&rig).iter().filter(|cell| !before.contains(cell)).map(|cell| cell.1));
        made.sort_unstable();
        (made, patched)
    };
    // What refers to another additional entity is always made again.
    assert_eq!(save(version(0, "1, 2, 3, 4, 9")), (vec![2, 9], 1));
    assert_eq!(save(version(0, "5, 2, 3, 4, 9")), (vec![5, 9], 1));
    assert_eq!(save(version(0, "5, 0, 3, 4, 0")), (vec![], 2));
    assert_eq!(save(version(7, "5, 0, 3, 4, 1")), (vec![1], 4));
}

static DECODED: AtomicUsize = AtomicUsize::new(0);

fn count_one() -> u32 {
    DECODED.fetch_add(1, Relaxed);
    0
}

#[derive(Authoring)]
struct Counted {
    #[authoring(default = count_one())]
    _unwritten: u32,
}

#[test]
fn an_edit_to_an_instance_decodes_only_the_targets_of_its_overrides() {
    let house = |number| {
        format!(
            r#"(name: "{number}", components: {{ "Counted": () }}, children: [(name: "Door", components: {{ "Counted": () }})]),"#
        )
    };
    let town = file(&format!("(children: [{}])", String::from_iter((0..100).map(house))));
    let version = |keys: &str| file(&format!(r#"(prefab: "town.ron", {keys})"#));
    let mut scene = Scene::from_text("no/such/level.ron", version(""), &selection(module_path!()));
    scene.set_file("town.ron", town);
    let mut rig = Rig::of_scene(scene, BakeOptions::new());
    rig.pass().unwrap();
    let mut decoded_for = |keys: &str| {
        DECODED.store(0, Relaxed);
        rig.scene().set_text(version(keys));
        rig.pass().unwrap();
        DECODED.load(Relaxed)
    };
    assert_eq!(decoded_for(r#"overrides: { "7/Door": (components: { "Value": 1 }) }"#), 2);
    assert_eq!(decoded_for(r#"overrides: { "7/Door": (components: { "Value": 2 }) }"#), 2);
    assert_eq!(decoded_for(r#"overrides: { "8": (name: "Inn") }"#), 3);
    assert_eq!(decoded_for(""), 1);
    assert_eq!(decoded_for("position: (1, 0, 0)"), 0);
}

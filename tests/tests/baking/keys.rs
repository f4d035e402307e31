//! Additional entities with keys, and asking whether a component is disabled.

use std::collections::BTreeMap;

use kiln_ecs::prelude::*;

use crate::kit::{Amount, Seen};
use crate::rig::{NO_BAKERS, Rig, assert_says};

fn by_amount(rig: &Rig) -> BTreeMap<i32, Entity> {
    rig.world.read::<(&Amount, Entity), ()>().iter().map(|(amount, entity)| (amount.0, entity)).collect()
}

#[test]
fn painting_one_tile_leaves_the_others_alone() {
    let tiles = |from| format!("{:?}", Vec::from_iter(from..1000));
    let mut rig = Rig::new(&format!(r#"(name: "A", components: {{ "Tiles": {} }})"#, tiles(1)));
    let before = by_amount(&rig);
    let object = rig.scene().find("A").unwrap();
    rig.scene().set_component_text(object, "Tiles", Some(&tiles(0))).unwrap();
    let changes = rig.pass().unwrap().changes;
    assert_eq!((changes.created().count(), changes.edited().count(), changes.destroyed().count()), (1, 0, 0));
    assert_eq!(by_amount(&rig).split_off(&1), before);
}

#[test]
fn a_key_that_is_used_twice_is_an_error() {
    let error = Rig::unbaked("", r#"(name: "A", components: { "Tiles": [1, 2, 1] })"#).pass().unwrap_err();
    assert_says(&error, &["uses the key 1 twice", "object: A"]);
}

#[derive(Authoring)]
struct Mixed(bool);

#[baker]
fn mixed(mixed: &Mixed, baker: &mut Baker) {
    if mixed.0 {
        baker.add(baker.keyed_entity("0", TransformUsage::NONE), Amount(1));
        baker.add(baker.keyed_entity(0, TransformUsage::NONE), Amount(2));
    }
    baker.add(baker.additional_entity(TransformUsage::NONE), Amount(0));
}

#[test]
fn keyed_entities_do_not_shift_those_without_keys() {
    let mut rig = Rig::with_module(module_path!(), r#"(name: "A", components: { "Mixed": false })"#);
    let unkeyed = by_amount(&rig)[&0];
    rig.set("A", "Mixed", "true");
    assert_eq!((by_amount(&rig)[&0], rig.world.len()), (unkeyed, 3));
}

#[test]
fn a_baker_that_asks_whether_a_component_is_disabled_runs_again_for_that_alone() {
    let mut rig =
        Rig::new(r#"(name: "A", components: { "Probe": (ask: NoteDisabled, of: "B") }), (name: "B")"#);
    assert_eq!(rig.set("B", "Note", "1"), NO_BAKERS);
    assert_eq!(rig.get::<Seen>("A").0, "false");
    assert_eq!(rig.edit("B", |scene, object| scene.set_disabled(object, &["Note"])), ["probe@A"]);
    assert_eq!(rig.get::<Seen>("A").0, "true");
    assert_eq!(rig.set("B", "Note", "2"), NO_BAKERS);
}

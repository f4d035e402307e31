//! What bakers make, and how it is taken back.

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::BakeOptions;
use kiln_ecs::prelude::*;
use kiln_ecs::{Disabled, EntityGuid, Workers};

use crate::kit::{Amount, Extra, Seen, Stats, Target};
use crate::rig::{NO_BAKERS, Rig, file, selection};

#[derive(Authoring)]
struct Lamp {
    lit: bool,
}

#[derive(Component, Clone)]
#[component(enableable)]
struct Glow(u8);

#[derive(Component, Clone)]
struct Socket;

#[baker]
fn glow(lamp: &Lamp, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::NONE);
    baker.add(entity, Glow(1));
    baker.set(entity, Glow(2));
    baker.set_enabled::<Glow>(entity, lamp.lit);
}

#[baker(include_disabled)]
fn socket(_: &Lamp, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Socket);
    if baker.child_count(baker.object()) > 0 {
        baker.warn("a lamp's children are in the dark");
    }
}

#[derive(Authoring)]
struct Price(i32);

#[baker]
fn price(price: &Price, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Amount(price.0));
}

fn extras(rig: &Rig, name: &str) -> Vec<Entity> {
    rig.get::<Buffer<Extra>>(name).iter().map(|extra| extra.0).collect()
}

#[test]
fn all_bakers_of_a_type_run_and_each_runs_again_for_its_own_reasons() {
    let mut rig = Rig::with_module(module_path!(), r#"(name: "A", components: { "Lamp": (lit: false) })"#);
    assert!(
        rig.has::<Socket>("A")
            && rig.get::<Glow>("A").0 == 2
            && !rig.world.is_enabled::<Glow>(rig.entity("A"))
    );
    assert_eq!(rig.set("A", "Lamp", "(lit: true)"), ["glow@A", "socket@A"]);
    assert!(rig.world.is_enabled::<Glow>(rig.entity("A")));
    assert_eq!(rig.edit("A", |scene, a| scene.add_object(Some(a), None).map(drop)), ["socket@A"]);
}

#[test]
fn a_warning_names_the_object_and_does_not_stop_the_pass() {
    let mut rig =
        Rig::unbaked(module_path!(), r#"(name: "A", components: { "Lamp": (lit: true) }, children: [()])"#);
    let warnings = rig.pass().unwrap().warnings;
    assert_eq!(
        (warnings.len(), warnings[0].object(), warnings[0].place().unwrap().line()),
        (1, Some("A"), Some(1))
    );
    assert!(rig.has::<Socket>("A"));
}

#[test]
fn removing_a_component_withdraws_its_output_and_leaves_the_rest() {
    let mut rig = Rig::new(r#"(name: "A", components: { "Extras": (count: 2), "Value": 1, "Stats": () })"#);
    let (entity, made) = (rig.entity("A"), extras(&rig, "A"));
    assert_eq!(rig.set("A", "Extras", ""), NO_BAKERS);
    assert!(made.iter().all(|&extra| !rig.world.contains(extra)) && !rig.has::<Buffer<Extra>>("A"));
    assert_eq!(rig.set("A", "Value", ""), NO_BAKERS);
    assert!(rig.entity("A") == entity && rig.has::<Stats>("A") && !rig.has::<Amount>("A"));
}

#[test]
fn a_type_can_pass_from_one_baker_to_another_in_one_save() {
    let mut rig = Rig::with_module(module_path!(), r#"(name: "A", components: { "Value": 1 })"#);
    assert_eq!(rig.save(r#"(name: "A", components: { "Price": 2 })"#), ["price@A"]);
    assert_eq!(rig.get::<Amount>("A").0, 2);
    assert_eq!(rig.save(r#"(name: "A", components: { "Value": 3 })"#), ["value@A"]);
    assert_eq!(rig.get::<Amount>("A").0, 3);
}

#[test]
fn a_disabled_component_is_not_baked_but_is_still_found() {
    let objects = r#"(name: "A", components: { "Lamp": (lit: true), "Note": 7, "Probe": (ask: Note) })"#;
    let mut rig = Rig::with_module(module_path!(), objects);
    assert_eq!(rig.edit("A", |scene, a| scene.set_disabled(a, &["Lamp", "Note"])), ["socket@A"]);
    assert!(!rig.has::<Glow>("A") && rig.has::<Socket>("A") && rig.get::<Seen>("A").0 == "[7]");
    assert_eq!(rig.edit("A", |scene, a| scene.set_disabled(a, &[])), ["glow@A", "socket@A"]);
}

#[test]
fn inactive_and_static_reach_descendants_and_additional_entities_without_a_baker() {
    let mut rig = Rig::new(r#"(name: "Top", children: [(name: "A", components: { "Extras": (count: 1) })])"#);
    let entities = [rig.entity("A"), extras(&rig, "A")[0]];
    for is_on in [true, false] {
        assert_eq!(
            rig.edit("Top", |scene, top| scene.set_active(top, !is_on).and(scene.set_static(top, is_on))),
            NO_BAKERS
        );
        assert!(
            entities
                .iter()
                .all(|&entity| (rig.world.has::<Disabled>(entity), rig.world.has::<Static>(entity))
                    == (is_on, is_on))
        );
    }
    assert_eq!(rig.save(r#"(name: "B", active: false, components: { "Value": 1 })"#), ["value@B"]);
}

#[test]
fn additional_entities_are_known_by_their_ordinal() {
    let mut rig = Rig::new(r#"(name: "A", components: { "Extras": (count: 2), "Section": (index: 3) })"#);
    let before = extras(&rig, "A");
    assert_eq!(rig.set("A", "Extras", "(count: 3)"), ["extras@A"]);
    let after = extras(&rig, "A");
    assert_eq!(after[..2], before);
    assert_eq!(rig.world.get(after[2]), Some(&Amount(2)));
    assert_eq!(rig.world.get(after[2]), Some(&Target(rig.entity("A"))));
    assert_eq!(rig.world.get(after[2]), Some(&SceneSection(3)));
}

#[test]
fn remaking_the_same_additional_entities_sends_nothing() {
    let mut rig = Rig::new(r#"(name: "A", components: { "Extras": (count: 2, flags: [Dynamic]) })"#);
    let pass = rig
        .try_save(r#"(name: "A", components: { "Extras": (count: 2, flags: [Dynamic, Dynamic]) })"#)
        .unwrap();
    assert!(pass.bakers_run.len() == 1 && pass.changes.is_empty());
}

#[test]
fn provenance_names_the_object_the_file_and_the_bakers() {
    let prefab = r#"(children: [(name: "Fin", components: { "Value": 1, "Extras": (count: 1) })])"#;
    let rig = Rig::with_prefabs(&[("fish.ron", prefab)], r#"(name: "Nemo", prefab: "fish.ron")"#);
    let provenance = |entity| rig.bake.provenance(rig.world.get::<EntityGuid>(entity).unwrap().0).unwrap();
    let (fin, extra) = (provenance(rig.entity("Fin")), provenance(extras(&rig, "Fin")[0]));
    assert!(fin.object == "Nemo/Fin" && fin.place.file().ends_with("fish.ron") && !fin.is_additional);
    assert!(
        fin.bakers[1].baker == "value" && fin.bakers[1].added == [kiln_ecs::ComponentType::of::<Amount>()]
    );
    assert!(extra.is_additional && extra.object == "Nemo/Fin" && extra.bakers[0].baker == "extras");
}

#[test]
fn the_file_is_the_same_for_any_folder_and_any_number_of_threads() {
    let object = |n| {
        format!(
            r#"(name: "N{}", position: ({n}, 0, 0), components: {{ "Extras": (count: 1, flags: [Dynamic]), "Value": {n} }}),"#,
            n % 7
        )
    };
    let text = file(&(0..5000).map(object).collect::<String>());
    let bytes = [("a/level.ron", 1), ("b/c/other.ron", 2), ("level.ron", 7)].map(|(path, threads)| {
        let mut rig = Rig::of_scene(
            Scene::from_text(path, &text, &selection("")),
            BakeOptions::new().workers(Workers::new(threads)),
        );
        assert_eq!(rig.pass().unwrap().bakers_run.len(), 10_000);
        rig.bake.entity_scene().unwrap().into_bytes()
    });
    assert!(bytes[0] == bytes[1] && bytes[0] == bytes[2]);
}

/// Files and change sets hold guids, so how they are derived may never change.
#[test]
fn guids_are_frozen() {
    let rig = Rig::with_prefabs(
        &[("p.ron", r#"(name: "Root", children: [(name: "Part", components: { "Value": 1 })])"#)],
        r#"(name: "A", components: { "Spawner": "p.ron", "Extras": (count: 1) }), (name: "B", id: "b", components: { "Value": 1 })"#,
    );
    let entities =
        [rig.entity("A"), rig.entity("B"), rig.entity("Root"), rig.entity("Part"), extras(&rig, "A")[0]];
    let guids = entities.map(|entity| rig.world.get::<EntityGuid>(entity).unwrap().0.to_string());
    assert_eq!(
        guids,
        [
            "d09efffb076ba0f68b8f67734f4bbd5a",
            "cf77adbb81cf58b7eb1cdb7ec268a0c7",
            "7f03ba1fdd7663dce350d931653cc4a2",
            "b899591a4855b598b77a4154f7ae7ffb",
            "80a270bbd8cc88e54928a3aa451aafa9"
        ]
    );
}

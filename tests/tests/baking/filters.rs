//! What stays in the conversion world.

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::BakeOptions;
use kiln_ecs::prelude::*;

use crate::kit::{Amount, Extra, Target};
use crate::rig::{NO_BAKERS, Rig, file, find, selection};

#[derive(Authoring)]
struct Scaffold;

#[derive(Component, Clone)]
#[baking_type]
struct Lasting;

#[derive(Component, Clone)]
#[temporary_baking_type]
struct Fleeting;

#[baker]
fn scaffold(_: &Scaffold, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::NONE);
    baker.add(entity, Lasting);
    baker.add(entity, Fleeting);
}

#[derive(Authoring)]
struct Hide;

#[baker]
fn hide(_: &Hide, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), BakingOnly);
    let hidden = baker.additional_entity(TransformUsage::NONE);
    baker.add(hidden, BakingOnly);
}

const FAMILY: &str = r#"(name: "Top", active: false, components: { "Extras": (count: 1) }, children: [(name: "Child", components: { "Value": 1 })])"#;

#[test]
fn a_baking_type_stays_behind_and_a_temporary_one_is_gone_after_the_pass() {
    let mut rig = Rig::unbaked(
        module_path!(),
        r#"(name: "Off", active: false, components: { "Scaffold": (), "Spawner": "p.ron" })"#,
    );
    rig.save_file("p.ron", &file(r#"(name: "Template", components: { "Scaffold": () })"#));
    rig.pass().unwrap();
    for name in ["Off", "Template"] {
        assert!(rig.has_in_conversion::<Lasting>(name) && !rig.has_in_conversion::<Fleeting>(name));
        assert!(!rig.has::<Lasting>(name) && !rig.has::<Fleeting>(name));
    }
    let mut loaded = World::new();
    rig.bake.entity_scene().unwrap().load(&mut loaded).unwrap();
    assert!(!loaded.has::<Lasting>(find(&loaded, "Off").unwrap()));
}

#[test]
fn a_baking_only_entity_stays_behind_and_references_to_it_are_null() {
    let mut rig =
        Rig::new(r#"(name: "A", components: { "Aim": (at: "B") }), (name: "B", components: { "Value": 1 })"#);
    assert_eq!(rig.set("B", "BakingOnly", "()"), NO_BAKERS);
    assert!(
        !rig.is_output("B") && rig.has_in_conversion::<Amount>("B") && rig.get::<Target>("A").0.is_null()
    );
    assert_eq!(rig.set("B", "BakingOnly", ""), NO_BAKERS);
    assert_eq!(rig.get::<Target>("A").0, rig.entity("B"));
}

#[test]
fn the_tag_hides_one_entity_and_the_marker_its_descendants_too_but_neither_hides_additional_ones() {
    let mut rig = Rig::with_module(module_path!(), FAMILY);
    let extra = rig.get::<Buffer<Extra>>("Top")[0].0;
    rig.set("Top", "Hide", "()");
    assert!(!rig.is_output("Top") && rig.is_output("Child") && rig.world.len() == 2);
    rig.set("Top", "BakingOnly", "()");
    assert_eq!(rig.world.entities().collect::<Vec<_>>(), [extra]);
    assert_eq!(rig.save(FAMILY), NO_BAKERS);
    assert!(rig.is_output("Top") && rig.is_output("Child"));
}

#[test]
fn the_nearest_section_marker_wins_and_edits_to_it_are_followed() {
    let mut rig = Rig::new(FAMILY);
    let sections = |rig: &Rig| {
        ["Top", "Child"]
            .map(|name| rig.world.get::<SceneSection>(rig.entity(name)).map_or(0, |section| section.0))
    };
    assert_eq!(rig.set("Top", "Section", "(index: 4)"), NO_BAKERS);
    assert_eq!(sections(&rig), [4, 4]);
    rig.set("Top/Child", "Section", "(index: 0)");
    assert_eq!(sections(&rig), [4, 0]);
    assert_eq!(
        rig.bake.entity_scene().unwrap().sections().collect::<Vec<_>>(),
        [SceneSection(0), SceneSection(4)]
    );
}

#[test]
fn a_negative_section_is_dropped_with_a_warning() {
    let mut rig = Rig::unbaked("", &FAMILY.replace(r#""Extras""#, r#""Section": (index: -1), "Extras""#));
    assert!(rig.pass().unwrap().warnings[0].message().contains("section -1"));
    assert!(rig.world.is_empty());
}

#[test]
fn all_objects_keeps_each_with_a_world_matrix() {
    let objects = r#"(name: "Bare", position: (1, 0, 0), children: [
        (name: "Hidden", components: { "BakingOnly": () }), (name: "Manual", components: { "Use": [Manual] }),
    ])"#;
    let mut rig = Rig::of_scene(
        Scene::from_text("level.ron", file(objects), &selection("")),
        BakeOptions::new().all_objects(true),
    );
    rig.pass().unwrap();
    assert_eq!(["Bare", "Hidden", "Manual"].map(|name| rig.get::<LocalToWorld>(name).0.w_axis.x), [1.0; 3]);
    assert_eq!(rig.bake.output().unwrap().len(), 3);
}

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

/// What a game gets from the file.
fn shipped(rig: &Rig) -> World {
    let mut loaded = World::new();
    rig.bake.entity_scene().unwrap().load(&mut loaded).unwrap();
    loaded
}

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
    let loaded = shipped(&rig);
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
fn additional_entities_follow_their_object_from_section_to_section() {
    let mut rig = Rig::new(FAMILY);
    let extra = rig.get::<Buffer<Extra>>("Top")[0].0;
    for index in [4, 2] {
        assert_eq!(rig.set("Top", "Section", &format!("(index: {index})")), NO_BAKERS);
        assert_eq!(rig.world.get(extra), Some(&SceneSection(index)));
    }
}

#[test]
fn a_reference_or_a_parent_in_another_section_is_kept_live_and_in_a_file() {
    let rig = Rig::new(
        r#"(name: "Boat", components: { "Section": (index: 1), "Use": [Dynamic] }, children: [
            (name: "Gull", components: { "Section": (index: 2), "Use": [Dynamic], "Aim": (at: "Boat") }),
        ])"#,
    );
    assert_eq!([rig.get::<Target>("Gull").0, rig.get::<Parent>("Gull").0], [rig.entity("Boat"); 2]);
    let loaded = shipped(&rig);
    let gull = find(&loaded, "Gull").unwrap();
    let boat = find(&loaded, "Boat").unwrap();
    assert_eq!((loaded.get(gull), loaded.get(gull)), (Some(&Target(boat)), Some(&Parent(boat))));
}

#[test]
fn a_file_holds_neither_baking_only_entities_nor_those_that_nobody_asked_for() {
    let rig = Rig::new(
        r#"(name: "Kept", components: { "Aim": (at: "Guide") }), (name: "Unasked"),
        (name: "Guide", components: { "Value": 1, "BakingOnly": () })"#,
    );
    let loaded = shipped(&rig);
    assert_eq!((loaded.len(), loaded.get(find(&loaded, "Kept").unwrap())), (1, Some(&Target(Entity::NULL))));
}

#[test]
fn the_marker_on_a_template_s_child_hides_its_descendants_until_it_goes() {
    let prefab = |marker: &str| {
        format!(
            r#"(children: [(components: {{ {marker} }}, children: [(name: "Deep", components: {{ "Value": 1 }})])])"#
        )
    };
    let mut rig = Rig::with_prefabs(
        &[("p.ron", &prefab(r#""BakingOnly": ()"#))],
        r#"(components: { "Spawner": "p.ron" })"#,
    );
    assert!(!rig.is_output("Deep") && rig.has_in_conversion::<Amount>("Deep"));
    assert_eq!(rig.save_file("p.ron", &file(&prefab(""))), NO_BAKERS);
    assert!(rig.has::<Prefab>("Deep"));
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

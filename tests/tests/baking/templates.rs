//! Prefabs as templates, and linked groups.

use kiln_ecs::prelude::*;
use kiln_ecs::{Linked, Prefab};

use crate::kit::{Amount, Extra, Seen, Spawns};
use crate::rig::{NO_BAKERS, Rig, assert_says, bakers_run, file};

const FISH: &str =
    r#"(name: "Fish", components: { "Value": 1 }, children: [(name: "Fin", components: { "Value": 2 })])"#;

fn spawner(name: &str, prefab: &str) -> String {
    format!(r#"(name: "{name}", components: {{ "Spawner": "{prefab}" }}),"#)
}

/// The members' names, with "+" for an additional entity.
fn group<'r>(rig: &'r Rig, root: &str) -> Vec<&'r str> {
    rig.get::<Buffer<Linked>>(root)
        .iter()
        .map(|member| rig.world.get::<Name>(member.0).map_or("+", Name::as_str))
        .collect()
}

#[test]
fn a_prefab_is_baked_once_however_it_is_named_and_a_placed_one_is_ordinary() {
    let mut rig = Rig::unbaked(
        "",
        &[
            &spawner("A", "sea/fish.ron"),
            &spawner("B", "./sea/../sea/fish.ron"),
            r#"(name: "Placed", prefab: "sea/fish.ron")"#,
        ]
        .concat(),
    );
    assert_eq!(
        rig.save_file("sea/fish.ron", &file(FISH)),
        ["spawner@A", "spawner@B", "value@Fin", "value@Fin", "value@Fish", "value@Placed"]
    );
    assert_eq!(rig.get::<Spawns>("A"), rig.get::<Spawns>("B"));
    assert_eq!(rig.world.entities().filter(|&entity| rig.world.has::<Prefab>(entity)).count(), 2);
    assert!(!rig.has::<Prefab>("Placed") && !rig.has::<Buffer<Linked>>("Placed"));
}

#[test]
fn templates_may_refer_to_one_another_and_go_with_the_last_reference_from_the_scene() {
    let prefabs = [("hen.ron", &*spawner("Hen", "egg.ron")), ("egg.ron", &*spawner("Egg", "hen.ron"))];
    let mut rig = Rig::with_prefabs(&prefabs, &[spawner("A", "hen.ron"), spawner("B", "egg.ron")].concat());
    assert_eq!(
        (rig.get::<Spawns>("Hen").0, rig.get::<Spawns>("Egg").0),
        (rig.entity("Egg"), rig.entity("Hen"))
    );
    assert_eq!(rig.save(&spawner("B", "egg.ron")), NO_BAKERS);
    assert!(rig.is_output("Hen"));
    assert_eq!(rig.save(""), NO_BAKERS);
    assert!(rig.world.is_empty() && rig.bake.conversion_world().is_empty());
}

#[test]
fn looking_into_a_prefab_is_a_dependency_and_makes_no_template() {
    let mut rig = Rig::with_prefabs(
        &[("p.ron", FISH)],
        r#"(name: "A", components: { "Probe": (ask: Note, of_prefab: "p.ron") })"#,
    );
    assert_eq!(
        rig.save_file("p.ron", &file(&FISH.replace(r#""Value": 1"#, r#""Note": 5, "Value": -1"#))),
        ["probe@A"]
    );
    assert!(rig.get::<Seen>("A").0 == "[5]" && !rig.is_output("Fish"));
}

#[test]
fn editing_a_prefab_bakes_what_changed_and_reaches_the_game_s_instances() {
    let mut rig = Rig::with_prefabs(&[("p.ron", FISH)], &spawner("A", "p.ron"));
    let instance = rig.world.instantiate(rig.get::<Spawns>("A").0).unwrap();
    rig.world.get_mut::<LocalTransform>(instance).unwrap().position.x = 9.0;
    let edited = FISH.replace('2', "3").replace(r#""Fish","#, r#""Fish", position: (1, 1, 1),"#);
    assert_eq!(rig.save_file("p.ron", &file(&edited)), ["value@Fin"]);
    let fin = rig.world.get::<Buffer<Linked>>(instance).unwrap()[1].0;
    assert_eq!(rig.world.get(fin), Some(&Amount(3)));
    assert_eq!(rig.world.get::<LocalTransform>(instance).unwrap().position.to_array(), [9.0, 0.0, 0.0]);
}

#[test]
fn a_prefab_that_is_deleted_fails_the_pass_until_it_returns() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fish.ron");
    std::fs::write(&path, file(FISH)).unwrap();
    let mut rig = Rig::new(&format!(r#"(name: "A", components: {{ "Spawner": {path:?} }})"#));
    std::fs::remove_file(&path).unwrap();
    rig.scene().reload();
    assert_says(&rig.pass().unwrap_err(), &["cannot read", "fish.ron", "object: A"]);
    std::fs::write(&path, file(FISH)).unwrap();
    rig.scene().reload();
    assert_eq!(bakers_run(&rig.pass().unwrap()), NO_BAKERS);
}

#[test]
fn a_template_s_group_is_its_root_then_each_descendant_with_its_additional_entities() {
    let prefab = r#"(name: "Root", components: { "Extras": (count: 1) }, children: [
        (name: "Off", active: false, components: { "Extras": (count: 2) }, children: [(name: "Deep", components: { "Value": 1 })]),
        (name: "Unasked"), (name: "Hidden", components: { "Value": 1, "BakingOnly": () }), (name: "Last", components: { "Value": 1 }),
    ])"#;
    let rig = Rig::with_prefabs(&[("p.ron", prefab)], &spawner("A", "p.ron"));
    assert_eq!(group(&rig, "Root"), ["Root", "+", "Off", "+", "+", "Deep", "Last"]);
    assert!(rig.world.has::<Prefab>(rig.get::<Buffer<Extra>>("Off")[0].0));
}

#[test]
fn the_linked_group_marker_keeps_all_descendants_for_as_long_as_it_is_there() {
    let mut rig = Rig::new(
        r#"(name: "Cart", components: { "LinkedGroup": (), "Value": 1 }, children: [(name: "Axle", children: [(name: "Wheel")])])"#,
    );
    assert_eq!(group(&rig, "Cart"), ["Cart", "Axle", "Wheel"]);
    assert_eq!(rig.edit("Cart/Axle/Wheel", |scene, wheel| scene.remove_object(wheel)), NO_BAKERS);
    assert_eq!(group(&rig, "Cart"), ["Cart", "Axle"]);
    assert_eq!(rig.set("Cart", "LinkedGroup", ""), NO_BAKERS);
    assert!(!rig.is_output("Axle") && !rig.has_in_conversion::<Buffer<Linked>>("Cart"));
}

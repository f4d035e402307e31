//! Prefabs that are placed, nested and overridden.

use kiln_ecs::prelude::*;

use crate::kit::{Amount, Armour, Stats, Target};
use crate::rig::{NO_BAKERS, Rig, assert_says, file};

const KNIGHT: &str = r#"(name: "Knight", position: (1, 2, 3), scale: (2, 2, 2), children: [(name: "Sword")],
    components: { "Stats": (speed: 5, armour: (front: 6, back: 7), tags: ["a", "b"]), "Value": 1, "Use": [Dynamic] })"#;

#[test]
fn overrides_go_field_by_field_through_structs_and_lists_go_whole() {
    let objects = r#"(prefab: "knight.ron", position: (9, 0, 0), components: { "Stats": (armour: (back: 0), tags: ["c"]) })"#;
    let rig = Rig::with_prefabs(&[("knight.ron", KNIGHT)], objects);
    assert_eq!(
        rig.get::<Stats>("Knight"),
        &Stats { speed: 5, armour: Armour { front: 6, back: 0 }, tags: vec!["c".into()] }
    );
    let local = rig.get::<LocalTransform>("Knight");
    assert_eq!((local.position, local.scale), (Vec3::X * 9.0, 2.0));
}

#[test]
fn without_leaves_a_component_out_and_one_written_anew_starts_from_nothing() {
    let objects =
        r#"(prefab: "knight.ron", without: ["Value", "Stats"], components: { "Stats": (speed: 2) })"#;
    let rig = Rig::with_prefabs(&[("knight.ron", KNIGHT)], objects);
    assert!(!rig.has::<Amount>("Knight") && rig.get::<Stats>("Knight").armour == Armour::default());
}

#[test]
fn prefabs_nest_with_paths_from_their_own_folders_and_children_are_appended() {
    let captain =
        r#"(prefab: "../units/knight.ron", components: { "Stats": (speed: 8) }, children: [(name: "Flag")])"#;
    let objects = r#"(name: "Hero", prefab: "ranks/captain.ron", components: { "LinkedGroup": (), "Stats": (armour: (front: 1)) }, children: [(name: "Dog")])"#;
    let mut rig = Rig::with_prefabs(&[("units/knight.ron", KNIGHT), ("ranks/captain.ron", captain)], objects);
    let names: Vec<_> = rig
        .get::<Buffer<Linked>>("Hero")
        .iter()
        .map(|member| rig.world.get::<Name>(member.0).unwrap().to_string())
        .collect();
    assert_eq!(names, ["Hero", "Sword", "Flag", "Dog"]);
    assert_eq!(rig.save_file("units/knight.ron", &file(&KNIGHT.replace("speed: 5", "speed: 4"))), NO_BAKERS);
    assert_eq!(
        rig.save_file("units/knight.ron", &file(&KNIGHT.replace("back: 7", "back: 2"))),
        ["stats@Hero"]
    );
    let stats = rig.get::<Stats>("Hero");
    assert_eq!((stats.speed, &stats.armour), (8, &Armour { front: 1, back: 2 }));
}

#[test]
fn an_id_or_a_path_counts_only_in_the_file_that_holds_it() {
    let turret = r#"(name: "Turret", id: "base", components: { "Aim": (at: "gun"), "LinkedGroup": () }, children: [
        (id: "gun", name: "Gun", components: { "Aim": (at: "base") }), (components: { "Aim": (at: "Turret/Gun") }),
    ])"#;
    let objects = r#"(name: "Left", prefab: "t.ron", children: [(name: "Gun")]), (name: "Right", prefab: "t.ron"),
        (name: "Decoy", id: "gun", components: { "Aim": (at: "Right/Gun") })"#;
    let rig = Rig::with_prefabs(&[("t.ron", turret)], objects);
    for name in ["Left", "Right"] {
        let members: Vec<_> = rig.get::<Buffer<Linked>>(name).iter().map(|member| member.0).collect();
        let targets: Vec<_> =
            members[..3].iter().map(|&member| rig.world.get::<Target>(member).unwrap().0).collect();
        assert_eq!(targets, [members[1], members[0], members[1]]);
    }
    assert_eq!(rig.get::<Target>("Decoy"), rig.get::<Target>("Right"));
}

#[test]
fn a_cycle_is_listed_and_can_be_mended() {
    let mut rig = Rig::unbaked("", r#"(name: "A", prefab: "a.ron")"#);
    rig.scene().set_file("a.ron", file(r#"(children: [(prefab: "b.ron")])"#));
    rig.scene().set_file("b.ron", file(r#"(prefab: "a.ron")"#));
    assert_says(&rig.pass().unwrap_err(), &["prefab cycle: a.ron → b.ron → a.ron", "b.ron:1:21"]);
    assert_eq!(rig.save_file("b.ron", &file(r#"(name: "B", components: { "Value": 1 })"#)), ["value@B"]);
}

#[test]
fn a_prefab_has_one_root() {
    let mut rig = Rig::unbaked("", r#"(prefab: "a.ron")"#);
    rig.scene().set_file("a.ron", file("(), ()"));
    assert_says(&rig.pass().unwrap_err(), &["one root object, and this file has 2", "a.ron:1:16"]);
}

//! Prefabs that bakers place.

use kiln_ecs::prelude::*;

use crate::kit::{Amount, Seen, Spawns, Target};
use crate::rig::{Rig, assert_says, file};

const TREE: &str = r#"(name: "Tree", components: { "Use": [Renderable], "Aim": (at: "Tree/Nest") }, children: [
    (name: "Nest", components: { "Value": 1, "Probe": (ask: NearestAbove) }),
])"#;

fn row(at: &str) -> String {
    let row = format!(r#""Row": (of: "tree.ron", at: {at})"#);
    format!(
        r#"(name: "A", position: (0, 0, 5), components: {{ {row}, "Note": 7, "Probe": (ask: Descendants) }})"#
    )
}

fn trees(rig: &Rig) -> Vec<(Entity, Vec3)> {
    let trees = rig.world.read::<(Entity, &LocalToWorld), With<Target>>().iter();
    let mut trees: Vec<_> = trees.map(|(entity, place)| (entity, place.position())).collect();
    trees.sort_by(|left, right| left.1.x.total_cmp(&right.1.x));
    trees
}

#[test]
fn each_copy_is_baked_where_it_stands_and_refers_to_its_own_parts() {
    let rig = Rig::with_prefabs(&[("tree.ron", TREE)], &row("[1, 2]"));
    let [(first, here), (second, there)] = trees(&rig)[..] else { panic!("there are two") };
    assert_eq!((here, there), (Vec3::new(1.0, 0.0, 5.0), Vec3::new(2.0, 0.0, 5.0)));
    assert_ne!(rig.world.get::<Target>(first), rig.world.get::<Target>(second));
    assert_eq!((&*rig.get::<Seen>("Nest").0, &*rig.get::<Seen>("A").0), ("[7]", ""));
    assert_eq!(rig.world.len(), 5);
}

#[test]
fn one_more_copy_bakes_only_that_and_the_rest_follow_their_prefab() {
    let from = |first| row(&format!("{:?}", Vec::from_iter(first..200)));
    let mut rig = Rig::with_prefabs(&[("tree.ron", TREE)], &from(1));
    let before = trees(&rig);
    assert_eq!(rig.save(&from(0)), ["aim@Tree", "probe@Nest", "row@A", "usage@Tree", "value@Nest"]);
    assert_eq!(trees(&rig)[1..], before);

    assert_eq!(rig.save_file("tree.ron", &file(&TREE.replace('1', "2"))), ["value@Nest"; 200]);
    rig.scene().set_file("tree.ron", "(");
    rig.pass().unwrap_err();
    rig.save_file("tree.ron", &file(&TREE.replace('1', "3")));
    assert_eq!(trees(&rig)[1..], before);
    assert!(rig.world.read::<&Amount, ()>().iter().all(|amount| amount.0 == 3));

    rig.set("A", "Row", "");
    assert_eq!(rig.world.len(), 1);
}

#[test]
fn what_is_placed_in_a_template_is_instantiated_with_it() {
    let prefabs = [("tree.ron", TREE), ("row.ron", &row("[1, 2]"))];
    let mut rig = Rig::with_prefabs(&prefabs, r#"(name: "S", components: { "Spawner": "row.ron" })"#);
    assert_eq!(trees(&rig), []);
    rig.world.instantiate(rig.get::<Spawns>("S").0).unwrap();
    assert_eq!(trees(&rig).len(), 2);
}

#[test]
fn a_copy_that_fails_to_bake_can_be_taken_away() {
    let mut rig = Rig::with_prefabs(&[("tree.ron", &TREE.replace('1', "-1"))], &row("[]"));
    assert_says(&rig.try_save(&row("[1]")).unwrap_err(), &["-1 is negative", "A/Tree/Nest"]);
    rig.save(&row("[]"));
    assert_eq!(rig.world.len(), 1);
}

#[test]
fn a_prefab_that_places_itself_is_an_error_until_it_is_mended() {
    let mut rig = Rig::unbaked("", &row("[1]"));
    rig.scene().set_file("tree.ron", file(&row("[1, 2]")));
    for _ in 0..2 {
        assert_says(&rig.pass().unwrap_err(), &["`tree.ron` is placed inside itself"]);
    }
    rig.save_file("tree.ron", &file(TREE));
    assert_eq!(trees(&rig).len(), 1);
}

#[test]
fn what_is_placed_counts_towards_the_limit_on_objects() {
    let mut rig = Rig::with_prefabs(&[("tree.ron", TREE)], &row("[1]"));
    rig.scene().set_object_limit(7);
    rig.save(&row("[1, 2]"));
    assert_says(&rig.try_save(&row("[1, 2, 3]")).unwrap_err(), &["limit of 7 objects"]);
    rig.scene().set_object_limit(2);
    assert_says(&rig.try_save(&row("[]")).unwrap_err(), &["limit of 2 objects"]);
}

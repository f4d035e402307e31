//! Which bakers an edit runs again.

use kiln_ecs::math::Vec3;
use kiln_ecs::prelude::*;

use crate::kit::{Amount, Seen, Target};
use crate::rig::{NO_BAKERS, Rig, bakers_run};

const PROBE: [&str; 1] = ["probe@Me"];

/// `Top/Mid/Me/{A/Deep, B}` and `Other`, with the probe on `Me`.
fn family(probe: &str) -> Rig {
    Rig::new(&format!(
        r#"(name: "Top", id: "top", children: [(name: "Mid", id: "mid", children: [
            (name: "Me", id: "me", components: {{ "Probe": ({probe}) }}, children: [
                (name: "A", id: "a", children: [(name: "Deep", id: "deep")]), (name: "B", id: "b"),
            ]),
        ])]), (name: "Other", id: "other")"#
    ))
}

fn seen(rig: &Rig) -> &str {
    &rig.get::<Seen>("Me").0
}

fn move_to(rig: &mut Rig, object: &str, x: f32) -> Vec<String> {
    rig.edit(object, |scene, object| scene.set_position(object, Vec3::X * x))
}

#[test]
fn editing_a_component_runs_its_baker_and_those_that_looked_it_up_and_no_more() {
    let mut rig = Rig::new(
        r#"(name: "Source", components: { "Note": 1, "Value": 1, "Stats": () }),
           (name: "Me", components: { "Probe": (ask: Note, of: "Source") }),
           (name: "Far", components: { "Probe": (ask: Note, of: "Me"), "Value": 1 })"#,
    );
    assert_eq!(rig.set("Source", "Value", "2"), ["value@Source"]);
    assert_eq!(rig.set("Source", "Note", "2"), PROBE);
    assert_eq!((rig.get::<Amount>("Source").0, seen(&rig)), (2, "[2]"));
}

#[test]
fn another_spelling_of_the_same_value_runs_nothing() {
    let mut rig = Rig::new(r#"(name: "A", components: { "Stats": (speed: 1) })"#);
    let pass =
        rig.try_save(r#"/* new */ (components: { "Stats": (tags: [], speed: 1.0,) }, name: "A")"#).unwrap();
    assert!(pass.bakers_run.is_empty() && pass.changes.is_empty());
}

#[test]
fn a_look_up_that_found_nothing_runs_again_when_it_would_succeed() {
    let mut rig = family(r#"ask: Note, of: "other""#);
    assert_eq!(seen(&rig), "[]");
    assert_eq!(rig.set("top", "Note", "1"), NO_BAKERS);
    assert_eq!(rig.set("other", "Note", "2"), PROBE);
    assert_eq!(seen(&rig), "[2]");
    assert_eq!(rig.set("other", "Note", ""), PROBE);
}

#[test]
fn the_nearest_ancestor_hides_those_above_it() {
    let mut rig = family("ask: NearestAbove");
    assert_eq!(rig.set("top", "Note", "1"), PROBE);
    assert_eq!(rig.set("mid", "Note", "2"), PROBE);
    assert_eq!(rig.set("top", "Note", "3"), NO_BAKERS);
    assert_eq!(rig.reparent("mid", Some("other"), 0), NO_BAKERS);
    assert_eq!(rig.reparent("me", Some("top"), 0), PROBE);
    assert_eq!(seen(&rig), "[3]");
}

#[test]
fn a_look_up_in_descendants_follows_identity_and_order_only() {
    let mut rig = family("ask: AllBelow");
    assert_eq!(rig.set("deep", "Note", "1"), PROBE);
    assert_eq!(rig.set("b", "Note", "2"), PROBE);
    assert_eq!(rig.edit("a", |scene, a| scene.add_object(Some(a), None).map(drop)), NO_BAKERS);
    assert_eq!(rig.reparent("deep", Some("me"), 0), NO_BAKERS);
    assert_eq!(rig.reparent("b", Some("me"), 0), PROBE);
    assert_eq!(seen(&rig), "[2, 1]");
    assert_eq!(rig.edit("deep", |scene, deep| scene.remove_object(deep)), PROBE);
}

#[test]
fn the_first_descendant_hides_those_after_it() {
    let mut rig = family("ask: FirstBelow");
    assert_eq!(rig.set("deep", "Note", "1"), PROBE);
    assert_eq!(rig.set("b", "Note", "2"), NO_BAKERS);
    assert_eq!(seen(&rig), "[1]");
}

#[test]
fn an_object_that_goes_in_a_broken_save_and_returns_childless_is_seen_to_have_lost_them() {
    for (ask, before, after) in
        [("FirstBelow", "[1]", "[]"), ("Descendants", "Kid", ""), ("ChildCount", "1", "0")]
    {
        let me = format!(r#"(name: "Me", components: {{ "Probe": (ask: {ask}, of: "other") }})"#);
        let mut rig = Rig::new(&format!(
            r#"{me}, (id: "other", children: [(name: "Kid", components: {{ "Note": 1 }})])"#
        ));
        assert_eq!(seen(&rig), before);
        assert!(rig.try_save(&me).is_err());
        assert_eq!(rig.save(&format!(r#"{me}, (id: "other")"#)), PROBE);
        assert_eq!(seen(&rig), after);
    }
}

#[test]
fn look_ups_include_the_object_itself_and_inactive_ones() {
    for (ask, inactive) in [("ask: AllAbove", "top"), ("ask: AllBelow", "deep")] {
        let mut rig = family(ask);
        rig.set("me", "Note", "1");
        rig.set(inactive, "Note", "2");
        assert_eq!(rig.edit(inactive, |scene, object| scene.set_active(object, false)), NO_BAKERS);
        assert_eq!(seen(&rig), "[1, 2]");
    }
}

#[test]
fn questions_about_structure_ignore_data() {
    for ask in ["ask: Parent", "ask: Children", "ask: ChildCount", "ask: Descendants"] {
        let mut rig = family(ask);
        for object in ["mid", "a", "deep"] {
            assert_eq!(rig.set(object, "Note", "1"), NO_BAKERS);
            assert_eq!(move_to(&mut rig, object, 1.0), NO_BAKERS);
        }
    }
}

#[test]
fn questions_about_structure_follow_it() {
    let outcome = |ask, object, parent| {
        let mut rig = family(ask);
        (rig.reparent(object, Some(parent), 0).len(), seen(&rig).to_owned())
    };
    assert_eq!(outcome("ask: Parent", "me", "other"), (1, "Other".into()));
    assert_eq!(outcome("ask: Parent", "mid", "other"), (0, "Mid".into()));
    assert_eq!(outcome("ask: Children", "b", "me"), (1, "B A".into()));
    assert_eq!(outcome("ask: Children", "deep", "b"), (0, "A B".into()));
    assert_eq!(outcome("ask: ChildCount", "b", "me"), (0, "2".into()));
    assert_eq!(outcome("ask: ChildCount", "other", "me"), (1, "3".into()));
    assert_eq!(outcome("ask: Descendants", "deep", "b"), (1, "A B Deep".into()));
}

#[test]
fn a_world_matrix_depends_on_every_ancestor_and_on_the_chain() {
    let mut rig = family("ask: WorldPosition");
    assert_eq!(move_to(&mut rig, "top", 1.0), PROBE);
    assert_eq!(move_to(&mut rig, "me", 2.0), PROBE);
    assert_eq!(seen(&rig), "[3, 0, 0]");
    assert_eq!(move_to(&mut rig, "a", 5.0), NO_BAKERS);
    assert_eq!(move_to(&mut rig, "other", 10.0), NO_BAKERS);
    assert_eq!(rig.reparent("mid", Some("other"), 0), PROBE);
    assert_eq!(seen(&rig), "[12, 0, 0]");
}

#[test]
fn moving_an_object_updates_its_entity_without_its_bakers() {
    let mut rig = Rig::new(
        r#"(name: "Top", children: [(name: "Me", components: { "Use": [Renderable], "Value": 1 })])"#,
    );
    assert_eq!(move_to(&mut rig, "Top", 4.0), NO_BAKERS);
    assert_eq!(rig.get::<LocalToWorld>("Me").0.w_axis.x, 4.0);
}

#[test]
fn a_name_matters_only_to_those_that_read_it() {
    let mut rig = family(r#"ask: Name, of: "other""#);
    assert_eq!(rig.edit("top", |scene, top| scene.set_name(top, Some("Summit"))), NO_BAKERS);
    assert_eq!(rig.edit("other", |scene, other| scene.set_name(other, Some("Else"))), PROBE);
    assert_eq!(seen(&rig), "Else");
}

#[test]
fn active_and_static_are_the_inherited_values() {
    let mut rig = family("ask: Active");
    assert_eq!(rig.edit("top", |scene, top| scene.set_active(top, false)), PROBE);
    assert_eq!(rig.edit("me", |scene, me| scene.set_active(me, false)), NO_BAKERS);
    assert_eq!(seen(&rig), "false");
    let mut rig = family("ask: Static");
    assert_eq!(rig.edit("mid", |scene, mid| scene.set_static(mid, true)), PROBE);
    assert_eq!(rig.edit("top", |scene, top| scene.set_static(top, true)), NO_BAKERS);
    assert_eq!(seen(&rig), "true");
}

#[test]
fn a_file_is_a_dependency_even_while_it_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("motto.txt");
    let mut rig = family(&format!("ask: File({path:?})"));
    let mut after = |change: &dyn Fn() -> std::io::Result<()>| {
        change().unwrap();
        rig.scene().reload();
        (bakers_run(&rig.pass().unwrap()).len(), seen(&rig).to_owned())
    };
    assert_eq!(after(&|| Ok(())), (0, "missing".into()));
    assert_eq!(after(&|| std::fs::write(&path, "one")), (1, "one".into()));
    assert_eq!(after(&|| std::fs::write(&path, "one")), (0, "one".into()));
    assert_eq!(after(&|| std::fs::write(&path, "two")), (1, "two".into()));
    assert_eq!(after(&|| std::fs::remove_file(&path)), (1, "missing".into()));
}

#[test]
fn saving_a_data_file_bakes_the_objects_that_name_it() {
    let probe =
        |name, file| format!(r#"(name: "{name}", components: {{ "Probe": (ask: Asset("{file}")) }}),"#);
    let mut rig =
        Rig::unbaked("", &[probe("Me", "a.ron"), probe("Too", "a.ron"), probe("Not", "b.json")].concat());
    rig.scene().set_file("b.json", r#"{"front": 9}"#);
    rig.save_file("a.ron", "(front: 1)");
    assert_eq!(rig.save_file("a.ron", "(front: 2)"), ["probe@Me", "probe@Too"]);
    assert_eq!(rig.save_file("a.ron", "(front: 2) // the same"), NO_BAKERS);
    assert_eq!((seen(&rig), &*rig.get::<Seen>("Not").0), ("2", "9"));
}

#[test]
fn asking_for_an_entity_keeps_it_without_depending_on_its_data() {
    let mut rig = Rig::new(r#"(name: "Me", components: { "Aim": (at: "Mark") }), (name: "Mark")"#);
    assert_eq!(rig.get::<Target>("Me").0, rig.entity("Mark"));
    assert_eq!(rig.set("Mark", "Note", "1"), NO_BAKERS);
    assert_eq!(move_to(&mut rig, "Mark", 1.0), NO_BAKERS);
    assert_eq!(rig.set("Me", "Aim", "()"), ["aim@Me"]);
    assert!(rig.get::<Target>("Me").0.is_null() && !rig.is_output("Mark"));
}

#[test]
fn a_reference_by_path_follows_the_name() {
    let objects = |first, second| {
        format!(
            r#"(name: "Me", components: {{ "Aim": (at: "Mark") }}), (id: "1", name: "{first}"), (id: "2", name: "{second}")"#
        )
    };
    let mut rig = Rig::new(&objects("Mark", "Decoy"));
    let before = rig.get::<Target>("Me").0;
    assert_eq!(rig.save(&objects("Decoy", "Mark")), ["aim@Me"]);
    assert_ne!(rig.get::<Target>("Me").0, before);
    assert_eq!(rig.get::<Target>("Me").0, rig.entity("Mark"));
}

#[test]
fn an_id_keeps_the_entity_through_a_rename_and_a_move() {
    let mut rig = Rig::new(r#"(name: "Old", id: "x", components: { "Value": 1 }), (name: "Box")"#);
    let entity = rig.entity("Old");
    assert_eq!(
        rig.save(r#"(name: "Box", children: [(name: "New", id: "x", components: { "Value": 1 })])"#),
        NO_BAKERS
    );
    assert_eq!(rig.entity("New"), entity);
}

#[test]
fn without_an_id_identity_is_the_parent_the_name_and_the_place_among_namesakes() {
    let object = |name, value| format!(r#"(name: "{name}", components: {{ "Value": {value} }}),"#);
    let mut rig = Rig::new(&[object("A", 1), object("B", 2), object("B", 3)].concat());
    assert_eq!(
        rig.save(&[object("B", 2), object("New", 4), object("B", 3), object("A", 1)].concat()),
        ["value@New"]
    );
    let pass = rig.try_save(&[object("New", 4), object("B", 3), object("A", 1)].concat()).unwrap();
    assert_eq!((bakers_run(&pass), pass.changes.destroyed().count()), (vec!["value@B".to_owned()], 1));
}

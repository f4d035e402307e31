//! Changing the objects inside a placed prefab.

use kiln_ecs::authoring::Scene;
use kiln_ecs::prelude::*;

use crate::kit::{Amount, Armour, Seen, Stats, Target};
use crate::rig::{NO_BAKERS, Rig, assert_says, file, selection};

const GUN: &str = r#"(name: "Gun", children: [
    (name: "Barrel", id: "tube", position: (0, 0, 1), components: { "Stats": (speed: 2, armour: (front: 3, back: 4)) }),
    (name: "Sight", components: { "Aim": (at: "Gun/Barrel") }),
])"#;
const TANK: &str = r#"(name: "Tank", components: { "Probe": (ask: Descendants) }, children: [
    (name: "Turret", prefab: "gun.ron", overrides: { "Barrel": (components: { "Stats": (armour: (back: 5)) }) }),
    (name: "Flag", id: "colours", components: { "Value": 1 }, children: [(name: "Tassel", components: { "Value": 2 })]),
])"#;
const HEAVY: &str = r#"(prefab: "tank.ron", overrides: {
    "Turret/Barrel": (components: { "Stats": (speed: 6, tags: ["heavy"]) }),
    "colours": (name: "Banner"),
})"#;
const PREFABS: &[(&str, &str)] = &[("gun.ron", GUN), ("tank.ron", TANK), ("heavy.ron", HEAVY)];

fn tank(overrides: &str) -> String {
    format!(r#"(id: "t", prefab: "tank.ron", overrides: {{ {overrides} }})"#)
}

fn inside(rig: &Rig) -> &str {
    &rig.get::<Seen>("Tank").0
}

#[test]
fn layers_merge_field_by_field_through_nested_prefabs_and_variants() {
    let rig = Rig::with_prefabs(
        PREFABS,
        r#"(prefab: "heavy.ron", overrides: {
            "Turret/Barrel": (components: { "Stats": (speed: 9) }),
            "Banner/Tassel": (without: ["Value"]),
        })"#,
    );
    let merged = Stats { speed: 9, armour: Armour { front: 3, back: 5 }, tags: vec!["heavy".into()] };
    assert_eq!(rig.get::<Stats>("Barrel"), &merged);
    assert_eq!(inside(&rig), "Turret Barrel Sight Banner Tassel");
    assert!(!rig.is_output("Tassel"));
}

#[test]
fn a_target_is_a_path_or_an_id_at_any_depth() {
    for target in ["Turret/Barrel", "tube"] {
        let rig = Rig::with_prefabs(PREFABS, &tank(&format!(r#""{target}": (active: false)"#)));
        assert!(rig.has::<Disabled>("Barrel") && !rig.has::<Disabled>("Sight"));
    }
}

#[test]
fn an_edit_bakes_and_patches_only_its_target() {
    let with_speed = |speed| tank(&format!(r#""tube": (components: {{ "Stats": (speed: {speed}) }})"#));
    let others = r#"(prefab: "tank.ron", overrides: { "Turret": (removed: true) }),"#.repeat(100);
    let mut rig = Rig::with_prefabs(PREFABS, &format!("{others}{}", tank("")));
    let barrel = rig.entity("Barrel");
    for (objects, speed) in [(with_speed(7), 7), (with_speed(8), 8), (tank(""), 2)] {
        let pass = rig.try_save(&format!("{others}{objects}")).unwrap();
        assert_eq!((pass.bakers_run.len(), pass.changes.edited().count()), (1, 1));
        assert_eq!(rig.world.get::<Stats>(barrel).unwrap().speed, speed);
    }
}

#[test]
fn a_removed_object_goes_with_its_descendants_and_its_namesakes_keep_their_entities() {
    let mut rig = Rig::with_prefabs(PREFABS, &tank(r#""Flag": (removed: true)"#));
    assert_eq!(inside(&rig), "Turret Barrel Sight");
    rig.save(&tank(r#""Flag": (removed: false)"#));
    assert_eq!(rig.get::<Amount>("Tassel").0, 2);

    let row = r#"(children: [(prefab: "flag.ron"), (name: "", components: { "Value": 2 })])"#;
    let flag = r#"(name: "Flag", components: { "Value": 1 })"#;
    let mut rig = Rig::with_prefabs(&[("row.ron", row), ("flag.ron", flag)], r#"(prefab: "row.ron")"#);
    let second = rig.entity("");
    assert_eq!(rig.save(r#"(prefab: "row.ron", overrides: { "Flag": (removed: true) })"#), NO_BAKERS);
    assert_eq!((rig.world.len(), rig.entity("")), (1, second));
}

#[test]
fn references_go_by_the_file_that_holds_them() {
    let overrides = r#"
        "Turret/Barrel": (name: "Cannon"),
        "Turret": (children: [(name: "Radar", id: "radar", components: { "Aim": (at: "Tank/Turret/Cannon") })]),
        "Flag": (components: { "Aim": (at: "radar") }),
    "#;
    let mut rig = Rig::with_prefabs(PREFABS, &tank(overrides));
    assert_eq!(inside(&rig), "Turret Cannon Sight Radar Flag Tassel");
    for (from, to) in [("Sight", "Cannon"), ("Radar", "Cannon"), ("Flag", "Radar")] {
        assert_eq!(rig.get::<Target>(from).0, rig.entity(to));
    }
    let error = rig.try_save(&tank(r#""tube": (removed: true)"#)).unwrap_err();
    assert_says(&error, &["no object \"Gun/Barrel\"", "if an override removes it"]);
}

#[test]
fn a_template_has_the_overrides_of_its_prefab_and_follows_edits_to_them() {
    let mut rig = Rig::with_prefabs(PREFABS, r#"(components: { "Spawner": "heavy.ron" })"#);
    assert_eq!(rig.get::<Stats>("Barrel").speed, 6);
    assert_eq!(rig.save_file("heavy.ron", &file(&HEAVY.replace('6', "7"))), ["stats@Barrel"]);
    assert_eq!(rig.get::<Stats>("Barrel").speed, 7);
}

#[test]
fn mistakes_are_errors_with_their_place_and_remedy() {
    let mut rig = Rig::with_prefabs(PREFABS, &tank(""));
    let cases: [(&str, &[&str]); 8] = [
        ("\n\"Turet\": ()", &["no object \"Turet\"", "did you mean \"Turret\"?", "level.ron:2:10"]),
        (r#""Barrel": ()"#, &["did you mean \"Turret/Barrel\"?"]),
        (r#""Flag": (), "Flag": ()"#, &["`Flag` is given twice"]),
        (r#""Flag": (), "colours": ()"#, &["are the same object"]),
        (r#""Flag": (prefab: "gun.ron")"#, &["an override cannot have `prefab`"]),
        (r#""Flag": (remove: true)"#, &["did you mean `removed`?"]),
        ("\"Flag\": (components: {\n\"Value\": true })", &["expected a whole number", "level.ron:2:10"]),
        (r#""Flag": (children: [(overrides: { "A": () })])"#, &["`overrides` needs a `prefab`"]),
    ];
    for (overrides, phrases) in cases {
        assert_says(&rig.try_save(&tank(overrides)).unwrap_err(), phrases);
    }
    rig.save(&tank(""));
    rig.scene().set_file("gun.ron", file(&GUN.replace("Sight", "Barrel")));
    assert_says(&rig.pass().unwrap_err(), &["could mean more than one object in the prefab", "tank.ron:2:"]);
}

#[test]
fn an_appended_namesake_warns_unless_it_replaces_one_that_is_removed() {
    let mut rig = Rig::with_prefabs(PREFABS, "");
    let mut warnings = |objects: &str| rig.try_save(objects).unwrap().warnings;
    let second_flag = r#"(prefab: "tank.ron", children: [(name: "Flag")])"#;
    let [warning] = &warnings(second_flag)[..] else { panic!("there is one warning") };
    assert!(warning.message().contains("\"Flag\"") && warning.help().unwrap().contains("`overrides`"));
    assert_eq!(warnings(&tank(r#""Turret": (children: [(name: "Sight")])"#)).len(), 1);
    let replaced = second_flag.replace("children", r#"overrides: { "Flag": (removed: true) }, children"#);
    assert_eq!(warnings(&replaced), []);
    rig.scene().set_file("twice.ron", file(second_flag));
    let warnings = rig.try_save(r#"(prefab: "twice.ron"), (prefab: "twice.ron")"#).unwrap().warnings;
    assert!(warnings.len() == 1 && warnings[0].place().unwrap().file().ends_with("twice.ron"));
}

#[test]
fn json_and_the_optional_spellings_read_alike() {
    let mut rig =
        Rig::with_prefabs(PREFABS, r#"(prefab: "tank.ron", overrides: Some({ "Flag": (removed: true) }))"#);
    assert_eq!(inside(&rig), "Turret Barrel Sight");
    rig.scene()
        .set_text(r#"{"objects": [{"prefab": "tank.ron", "overrides": {"Flag": {"removed": true}}}]}"#);
    assert!(rig.pass().unwrap().changes.is_empty());
    rig.save(r#"(prefab: "tank.ron", overrides: None)"#);
    assert!(rig.is_output("Flag"));
}

#[test]
fn children_that_overrides_add_count_towards_the_limit_on_levels() {
    let nest = |levels| r#"(name: "N", children: ["#.repeat(levels) + &"])".repeat(levels);
    let deepest = ["N"; 199].join("/");
    let adding = |levels| {
        format!(r#"(prefab: "deep.ron", overrides: {{ "{deepest}": (children: [{}]) }})"#, nest(levels))
    };
    for (levels, fits) in [(56, true), (57, false)] {
        for objects in [adding(levels), r#"(prefab: "deeper.ron")"#.to_owned()] {
            let mut scene = Scene::from_text("level.ron", file(&objects), &selection(""));
            scene.set_file("deep.ron", file(&nest(200)));
            scene.set_file("deeper.ron", file(&adding(levels)));
            assert_eq!(scene.check().is_ok(), fits);
        }
    }
}

#[test]
fn an_override_is_edited_like_an_object_and_written_back() -> kiln_ecs::Result<()> {
    let mut rig = Rig::with_prefabs(PREFABS, &tank(""));
    let scene = rig.scene();
    let instance = scene.find("t").unwrap();
    let barrel = scene.add_override(instance, "Turret/Barrel")?;
    scene.set_component_text(barrel, "Stats", Some("(speed: 9)"))?;
    scene.add_object(Some(barrel), Some("Smoke"))?;
    let flag = scene.add_override(instance, "Flag")?;
    scene.set_removed(flag, true)?;
    assert_eq!(scene.add_override(instance, "Flag")?, flag);
    assert_eq!(scene.overrides(instance).collect::<Vec<_>>(), [("Turret/Barrel", barrel), ("Flag", flag)]);
    assert!(scene.is_removed(flag) && scene.children(Some(instance)).len() == 0);
    assert!(scene.set_id(flag, Some("x")).is_err() && scene.move_object(flag, None, 0).is_err());
    assert!(scene.set_removed(instance, true).is_err());
    rig.pass()?;
    assert_eq!(inside(&rig), "Turret Barrel Smoke Sight");
    assert_eq!(
        rig.scene().component::<Stats>(barrel).map(|stats| (stats.speed, stats.armour.back)),
        Some((9, 5))
    );

    rig.scene().remove_object(flag)?;
    rig.pass()?;
    assert!(rig.is_output("Flag"));
    let text = rig.scene().to_ron();
    rig.scene().set_text(text);
    assert!(rig.pass()?.changes.is_empty());
    Ok(())
}

#[test]
fn every_key_that_can_be_set_can_be_read() {
    let keys = r#"(name: "A", prefab: "props/../tank.ron", position: (1, 2, 3), rotation: (0, 90, 0), scale: (2, 2, 2),
        active: false, static: true, without: ["Value"], disabled: ["Stats"]), (name: "B")"#;
    let scene = Scene::from_text("level.ron", file(keys), &selection(""));
    let [a, b] = ["A", "B"].map(|name| scene.find(name).unwrap());
    assert_eq!(scene.position(a), Some(Vec3::new(1.0, 2.0, 3.0)));
    assert_eq!((scene.rotation(a), scene.scale(a)), (Some(Vec3::Y * 90.0), Some(Vec3::splat(2.0))));
    assert_eq!((scene.is_active(a), scene.is_static(a)), (Some(false), Some(true)));
    assert_eq!(scene.prefab(a).as_deref(), Some("tank.ron"));
    assert_eq!((scene.without(a), scene.disabled(a)), (vec!["Value"], Some(vec!["Stats"])));
    assert_eq!(
        (scene.position(b), scene.is_active(b), scene.prefab(b), scene.disabled(b)),
        (None, None, None, None)
    );
}

//! Editing a scene in memory, and moving on to another file.

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::BakeOptions;
use kiln_ecs::prelude::*;

use crate::kit::{Amount, Value};
use crate::rig::{Rig, assert_says, bakers_run, file, selection};

#[test]
fn a_scene_built_by_edits_bakes_like_its_text() {
    let mut rig = Rig::new("");
    let scene = rig.scene();
    let cart = scene.add_object(None, Some("Cart")).unwrap();
    let wheel = scene.add_object(Some(cart), Some("Wheel")).unwrap();
    scene.set_id(wheel, Some("wheel")).unwrap();
    scene.set_rotation(cart, Vec3::Y * 90.0).unwrap();
    scene.set_component(wheel, &Value(3)).unwrap();
    scene
        .set_component_text(cart, "Aim", Some(r#"{"at": "wheel", "flags": ["Dynamic"]} // JSON will do"#))
        .unwrap();
    assert_eq!(bakers_run(&rig.pass().unwrap()), ["aim@Cart", "value@Wheel"]);
    let scene = rig.scene();
    assert_eq!(
        (scene.parent(wheel), scene.find("Cart/Wheel"), scene.component(wheel)),
        (Some(cart), Some(wheel), Some(&Value(3)))
    );
    let text = scene.to_ron();
    scene.set_text(text);
    let pass = rig.pass().unwrap();
    assert!(pass.bakers_run.is_empty() && pass.changes.is_empty());
}

#[test]
fn an_edit_that_cannot_be_made_is_refused_and_changes_nothing() {
    let mut rig = Rig::new(r#"(name: "A", id: "a", children: [(name: "B")]), (name: "Gone")"#);
    let scene = rig.scene();
    let [a, b, gone] = ["a", "A/B", "Gone"].map(|path| scene.find(path).unwrap());
    scene.remove_object(gone).unwrap();
    scene.check().unwrap();
    let heir = scene.add_object(None, None).unwrap();
    let before = scene.to_ron();
    let refusals = [
        (scene.move_object(a, Some(b), 0), "under itself"),
        (scene.set_id(b, Some("a")), "another object has the id"),
        (scene.set_name(gone, Some("Back")), "no longer in the scene"),
        (scene.set_position(heir, Vec3::NAN), "not finite"),
        (scene.set_component_text(a, "Valu", Some("1")), "did you mean `Value`?"),
        (scene.set_component_text(a, "Value", Some("(")), "expected a value"),
    ];
    for (outcome, phrase) in refusals {
        assert_says(&outcome.unwrap_err(), &[phrase]);
    }
    assert_eq!(scene.to_ron(), before);
}

#[test]
fn objects_cannot_be_added_past_the_limit_on_levels() {
    let mut scene = Scene::from_text("level.ron", "()", &selection(""));
    let deepest = (0..256).fold(None, |parent, _| Some(scene.add_object(parent, None).unwrap()));
    assert_says(&scene.add_object(deepest, None).unwrap_err(), &["256 levels"]);
}

#[test]
fn another_file_in_another_folder_is_applied_as_an_edit() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = [("one", 1), ("two", 2)].map(|(name, value)| {
        let folder = folder.path().join(name);
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("p.ron"), file(&format!(r#"(components: {{ "Value": {value} }})"#)))
            .unwrap();
        let path = folder.join(format!("{name}.ron"));
        std::fs::write(
            &path,
            file(r#"(name: "A", prefab: "p.ron"), (name: "B", components: { "Value": 0 })"#),
        )
        .unwrap();
        path
    });
    let mut rig = Rig::of_scene(Scene::open(first, &selection("")), BakeOptions::new().verify(true));
    rig.pass().unwrap();
    rig.scene().switch_to(&second);
    assert_eq!(bakers_run(&rig.pass().unwrap()), ["value@A"]);
    assert_eq!(rig.get::<Amount>("A").0, 2);
    assert_eq!(rig.scene().files(), [second.clone(), second.with_file_name("p.ron")]);
}

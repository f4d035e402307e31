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

#[test]
fn a_path_finds_the_first_of_its_name_among_many_siblings_after_any_edits() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut scene = Scene::from_text("level.ron", file(r#"(name: "Box")"#), &Selection::none());
    for step in 0..3000 {
        let inner = scene.find("Box");
        let parent = if random.bool() { inner } else { None };
        let name = random.u32(..400).to_string();
        let others: Vec<_> = scene.children(parent).filter(|&child| Some(child) != inner).collect();
        match (random.u8(..6), random.choice(others)) {
            (0, Some(child)) => scene.remove_object(child).unwrap(),
            (1, Some(child)) => scene.set_name(child, Some(&name)).unwrap(),
            (2, Some(child)) => {
                scene.move_object(child, inner.filter(|_| random.bool()), random.usize(..99)).unwrap()
            }
            _ => drop(scene.add_object(parent, Some(&name)).unwrap()),
        }
        let wanted = random.u32(..400).to_string();
        let first = scene.children(parent).find(|&child| scene.name(child) == Some(&wanted));
        assert_eq!(scene.find(&parent.map_or(wanted.clone(), |_| format!("Box/{wanted}"))), first);
        if step % 500 == 499 {
            scene.set_text(scene.to_ron());
            scene.check().unwrap();
        }
    }
}

#[test]
fn a_place_deep_in_a_long_file_has_its_line_and_column() {
    for separator in [" ", "\n  "] {
        let objects: Vec<_> = (0..500).map(|at| format!(r#"(name: "Ö{at}€"),"#)).collect();
        let text = file(&objects.join(separator));
        let mut rig =
            Rig::of_scene(Scene::from_text("level.ron", &text, &Selection::none()), BakeOptions::new());
        rig.pass().unwrap();
        for (at, object) in objects.iter().enumerate() {
            let scene = rig.bake.scene();
            let guid = scene.guid(scene.find(&format!("Ö{at}€")).unwrap()).unwrap();
            let place = rig.bake.provenance(guid).unwrap().place;
            let before = &text[..text.find(object).unwrap()];
            let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
            assert_eq!(
                (place.line(), place.column()),
                (Some(before.matches('\n').count() + 1), Some(column))
            );
        }
    }
}

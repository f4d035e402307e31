//! What a scene says to no effect gives a warning.

use kiln_ecs::prelude::*;

use crate::rig::Rig;

#[derive(Authoring, Component, Clone)]
struct Forgotten;

#[derive(Authoring, Resource, Clone)]
struct Tuning;

#[derive(Authoring, Component, Clone)]
#[authoring(bake)]
struct Plain;

#[derive(Authoring, Component, Clone)]
#[authoring(bake = TransformUsage::NONE)]
struct Nowhere;

#[derive(Authoring, Component, Clone)]
#[authoring(bake = TransformUsage::RENDERABLE)]
struct Still;

#[derive(Authoring, Resource, Clone)]
#[authoring(bake)]
struct Weather;

#[derive(Authoring)]
struct Route;

#[baker]
fn bake_route(_: &Route, baker: &mut Baker) {
    for (stop, _) in baker.components_in_descendants::<Forgotten>(baker.object()) {
        baker.pose(stop);
    }
}

/// `text` is baked afresh, and as an edit.
#[track_caller]
fn assert_warns(text: &str, phrases: &[&str]) {
    for mut rig in [Rig::unbaked(module_path!(), ""), Rig::with_module(module_path!(), r#"(name: "A")"#)] {
        rig.scene().set_text(text);
        let warnings = rig.pass().unwrap().warnings;
        assert_eq!(warnings.len(), usize::from(!phrases.is_empty()), "{warnings:?}");
        assert!(phrases.iter().all(|phrase| warnings[0].to_string().contains(phrase)), "{warnings:?}");
    }
}

#[test]
fn a_component_or_resource_needs_a_baker_or_a_reader() {
    let phrases = ["has no baker", "`#[authoring(bake)]`"];
    assert_warns(r#"(objects: [(name: "A", components: { "Forgotten": () })])"#, &phrases);
    assert_warns(r#"(resources: { "Tuning": () })"#, &phrases);
    let stop = r#"(position: (1, 0, 0), components: { "Forgotten": (), "Plain": () })"#;
    assert_warns(&format!(r#"(objects: [(components: {{ "Route": () }}, children: [{stop}])])"#), &[]);
}

#[test]
fn a_component_is_no_resource() {
    assert_warns(r#"(resources: { "Plain": (), "Weather": () })"#, &["`Plain` is under `resources`"]);
}

#[test]
fn a_position_is_not_lost_unless_the_type_says_so() {
    let placed = |components| {
        format!(r#"(objects: [(name: "A", position: (1, 0, 0), components: {{ {components} }})])"#)
    };
    assert_warns(&placed(r#""Plain": ()"#), &["position is lost", "DYNAMIC"]);
    for components in [r#""Nowhere": ()"#, r#""Weather": ()"#, r#""Plain": (), "Still": ()"#] {
        assert_warns(&placed(components), &[]);
    }
    assert_warns(r#"(objects: [(components: { "Plain": () })])"#, &[]);
}

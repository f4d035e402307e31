//! Files as Blender, three.js, Blenvy, Skein and serde write them.

use kiln_ecs::authoring::Pose;
use kiln_ecs::authoring::imported::Animated;
use kiln_ecs::prelude::*;

use crate::map_kit::{Drawn, all, assert_holds, open_with};
use crate::rig::Rig;

#[derive(Authoring, Data, Clone, Default)]
enum Body {
    #[default]
    Fish,
}

#[derive(Authoring, Component, Clone, Default)]
#[authoring(default)]
struct Look {
    shape: Body,
    color: Vec3,
    size: f32,
}

#[derive(Authoring, Component, Clone)]
struct BoidObstacle;

#[derive(Authoring, Component, Clone)]
struct BoidTarget;

#[derive(Component, Clone)]
struct Ends(Vec3);

#[baker]
fn look(look: &Look, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), look.clone());
}

#[baker]
fn obstacle(_: &BoidObstacle, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), BoidObstacle);
}

#[baker]
fn target(_: &BoidTarget, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), BoidTarget);
}

#[baker]
fn ending(_: &Animated, baker: &mut Baker) {
    let end = baker.animations(baker.object())[0].sample(f32::MAX, Pose::IDENTITY);
    baker.add(baker.entity(TransformUsage::NONE), Ends(end.position));
}

pub fn input(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/scenes/inputs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[track_caller]
fn bake(name: &str) -> Rig {
    let mut rig = open_with(module_path!(), name, input(name), &[]);
    assert_eq!(rig.pass().unwrap().warnings, []);
    rig
}

/// Along x, in order.
fn places<T: Component>(rig: &Rig) -> Vec<f32> {
    let holders = rig.world.entities().filter(|&entity| rig.world.has::<T>(entity));
    let mut places: Vec<_> =
        holders.map(|entity| rig.world.get::<LocalToWorld>(entity).unwrap().position().x).collect();
    places.sort_by(f32::total_cmp);
    places
}

#[test]
fn meshes_that_share_accessors_are_decoded_once() {
    let spheres = all::<Drawn>(&bake("three_400_spheres.glb"));
    assert_eq!(spheres.len(), 400);
    assert!(spheres.iter().all(|sphere| Blob::ptr_eq(&sphere.parts[0], &spheres[0].parts[0])));
}

#[test]
fn a_vector_may_have_its_type_s_name_and_its_axes() {
    assert_eq!(bake("blenvy_vec3.gltf").get::<Look>("A").color, Vec3::new(1.0, 0.5, 0.0));
    assert_eq!(bake("named_vec3.ron").get::<Look>("a").color, Vec3::new(1.0, 0.5, 0.0));
}

#[test]
fn gpu_instances_are_children_with_their_node_s_mesh_and_components() {
    let rig = bake("gpu_instancing.gltf");
    assert_eq!([places::<BoidObstacle>(&rig), places::<Drawn>(&rig)], [[10.0, 20.0, 30.0]; 2]);
    let mut rig = bake("blender5_gpu_instances.glb");
    assert_eq!(places::<Drawn>(&rig).len(), 3);
    let scene = rig.scene();
    assert_eq!(scene.children(scene.find("Rocks")).len(), 3);
}

#[test]
fn components_on_a_mesh_and_on_the_scene_are_read() {
    for (name, node) in [("skein_on_mesh_and_scene.gltf", "Rock"), ("blender5_property_on_mesh.glb", "Cube")]
    {
        let rig = bake(name);
        assert!(rig.has::<BoidObstacle>(node) && !rig.has::<BoidTarget>(node));
        assert_eq!(places::<BoidTarget>(&rig), [0.0]);
    }
}

#[test]
fn each_instance_of_a_collection_has_its_own_lasting_id() {
    let mut rig = bake("blender5_collection_id.glb");
    assert_eq!(places::<BoidTarget>(&rig), [1.0, 5.0]);
    let mut reordered = input("blender5_collection_id.glb");
    let at = reordered.windows(5).position(|bytes| bytes == b"[1,3]").unwrap();
    reordered[at..at + 5].copy_from_slice(b"[3,1]");
    rig.scene().set_text(reordered);
    assert!(rig.pass().unwrap().changes.is_empty() && rig.scene().find("T2/bait").is_some());
}

#[test]
fn an_animation_pointer_moves_a_node_or_is_warned_of() {
    let mut rig = bake("animation_pointer.gltf");
    assert_eq!(rig.get::<Ends>("A").0, Vec3::new(5.0, 0.0, 0.0));
    let text = String::from_utf8(input("animation_pointer.gltf")).unwrap();
    rig.scene().set_text(text.replace("0/translation", "0/extensions/KHR_node_visibility/visible"));
    assert_holds(rig.pass().unwrap().warnings[0].message(), &["KHR_node_visibility", "passed over"]);
}

#[test]
fn every_key_may_be_none_null_or_some() {
    assert!(bake("optional_keys.ron").has::<Look>("a") && bake("optional_keys.json").is_output("a"));
    let text = r#"(objects: Some([(without: Some([]), disabled: None, overrides: None, children: Some([(name: "b")],))]))"#;
    let mut rig = open_with(module_path!(), "a.ron", text, &[]);
    rig.pass().unwrap();
    rig.scene().set_text(text.replace("\"b\"", "\"c\""));
    rig.pass().unwrap();
    assert!(rig.is_output("c") && !rig.is_output("b"));
}

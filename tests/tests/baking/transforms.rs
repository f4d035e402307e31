//! Which transform components an entity gets.

use kiln_ecs::math::{Mat4, Vec3};
use kiln_ecs::prelude::*;

use crate::kit::{Extra, Spawns};
use crate::rig::{NO_BAKERS, Rig};

#[derive(Authoring)]
struct Placed;

#[baker]
fn placed(_: &Placed, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::MANUAL), LocalToWorld(Mat4::from_translation(Vec3::Y)));
}

/// `A/B/C…`, each one unit along x from its parent, with these flags. "-" asks for no entity.
fn chain(flags: &[&str]) -> Rig {
    let objects = flags.iter().zip('A'..='Z').collect::<Vec<_>>().into_iter().rev().fold(String::new(), |child, (&flags, name)| {
        let usage = if flags == "-" { String::new() } else { format!(r#""Use": [{flags}]"#) };
        format!(r#"(name: "{name}", id: "{name}", position: (1, 0, 0), components: {{ {usage} }}, children: [{child}])"#)
    });
    Rig::with_module(module_path!(), &objects)
}

/// W for the world matrix, L for the local transform, M for the post-matrix and P for the parent.
fn letters(world: &World, entity: Entity) -> String {
    let has = [
        world.has::<LocalToWorld>(entity),
        world.has::<LocalTransform>(entity),
        world.has::<PostTransformMatrix>(entity),
        world.has::<Parent>(entity),
    ];
    "WLMP".chars().zip(has).filter_map(|(letter, has)| has.then_some(letter)).collect()
}

/// The letters of each of `names`, or "-" for one that is not output.
fn shape(rig: &Rig, names: &str) -> Vec<String> {
    let shape = |name: String| {
        if rig.is_output(&name) { letters(&rig.world, rig.entity(&name)) } else { "-".to_owned() }
    };
    names.chars().map(String::from).map(shape).collect()
}

#[test]
fn requests_are_united_and_each_is_withdrawn_alone() {
    let mut rig = Rig::new(
        r#"(name: "A", components: { "Use": [Renderable] }), (name: "B", components: { "Aim": (at: "A", flags: [Dynamic]) })"#,
    );
    assert_eq!(shape(&rig, "A"), ["WL"]);
    assert_eq!(rig.set("B", "Aim", ""), NO_BAKERS);
    assert_eq!(shape(&rig, "A"), ["W"]);
}

#[test]
fn an_entity_that_nobody_asks_for_is_left_out() {
    assert_eq!(shape(&chain(&["-", ""]), "AB"), ["-", ""]);
}

#[test]
fn under_still_ancestors_there_is_no_link_and_the_local_transform_is_the_world_pose() {
    let rig = chain(&["Renderable", "Renderable", "Dynamic"]);
    assert_eq!(shape(&rig, "ABC"), ["W", "W", "WL"]);
    assert_eq!(rig.get::<LocalTransform>("C").position.x, 3.0);
    assert_eq!(rig.get::<LocalToWorld>("B").0.w_axis.x, 2.0);
}

#[test]
fn under_a_moving_ancestor_an_entity_is_linked_to_its_parent() {
    let rig = chain(&["Dynamic", "Renderable", "Dynamic"]);
    assert_eq!(shape(&rig, "ABC"), ["WL", "WLP", "WLP"]);
    assert_eq!(rig.get::<Parent>("C").0, rig.entity("B"));
    assert_eq!(
        (rig.get::<LocalTransform>("C").position.x, rig.get::<LocalToWorld>("C").0.w_axis.x),
        (1.0, 3.0)
    );
}

#[test]
fn objects_in_between_are_kept_for_just_as_long_as_they_are_needed() {
    let mut rig = chain(&["Dynamic", "-", "", "Renderable", "-"]);
    assert_eq!(shape(&rig, "ABCDE"), ["WL", "WLP", "WLP", "WLP", "-"]);
    assert_eq!(rig.set("D", "Use", "[]"), ["usage@D"]);
    assert_eq!(shape(&rig, "ABCD"), ["WL", "-", "", ""]);
    assert_eq!(rig.set("D", "Use", "[Manual]"), ["usage@D"]);
    assert_eq!(shape(&rig, "ABCD"), ["WL", "WLP", "WLP", ""]);
    assert_eq!(rig.reparent("D", None, 0), NO_BAKERS);
    assert_eq!(shape(&rig, "ABC"), ["WL", "-", ""]);
}

#[test]
fn world_space_breaks_the_link_and_ends_the_search_unless_it_moves() {
    assert_eq!(shape(&chain(&["Dynamic", "WorldSpace", "Renderable"]), "ABC"), ["WL", "W", "W"]);
    let rig = chain(&["Dynamic", "WorldSpace, Dynamic", "Renderable"]);
    assert_eq!(shape(&rig, "ABC"), ["WL", "WL", "WLP"]);
    assert_eq!(rig.get::<LocalTransform>("B").position.x, 2.0);
}

#[test]
fn manual_overrides_the_rest_and_keeps_what_a_baker_adds() {
    let mut rig = chain(&["Dynamic", "Dynamic", "Renderable"]);
    assert_eq!(rig.set("B", "Placed", "()"), ["placed@B"]);
    assert_eq!(shape(&rig, "ABC"), ["WL", "W", "WLP"]);
    assert_eq!(rig.get::<LocalToWorld>("B").0.w_axis.truncate(), Vec3::Y);
    assert_eq!(rig.set("B", "Placed", ""), NO_BAKERS);
    assert_eq!(shape(&rig, "B"), ["WLP"]);
    assert_eq!(rig.get::<LocalToWorld>("B").0.w_axis.x, 2.0);
}

#[test]
fn a_scale_that_is_not_uniform_goes_whole_into_the_post_matrix() {
    let mut rig = chain(&["Dynamic"]);
    let mut scaled = |scale: [f32; 3]| {
        assert_eq!(rig.edit("A", |scene, a| scene.set_scale(a, scale.into())), NO_BAKERS);
        (
            rig.get::<LocalTransform>("A").scale,
            rig.world.get::<PostTransformMatrix>(rig.entity("A")).map(|post| post.0),
        )
    };
    assert_eq!(scaled([2.0, 2.0005, 2.0]), (2.0, None));
    assert_eq!(scaled([-2.0; 3]), (-2.0, None));
    for scale in [[2.0, 2.01, 2.0], [0.0002, -0.0002, 0.0002]] {
        assert_eq!(scaled(scale), (1.0, Some(Mat4::from_scale(scale.into()))));
    }
    assert_eq!(shape(&chain(&["Dynamic, NonUniform"]), "A"), ["WLM"]);
}

#[test]
fn a_sheared_world_pose_is_kept_exactly() {
    let rig = Rig::new(
        r#"(scale: (1, 3, 1), rotation: (10, 20, 0), children: [(name: "A", position: (1, 2, 3), rotation: (0, 0, 45), components: { "Use": [Dynamic] })])"#,
    );
    let local = rig.get::<LocalTransform>("A");
    let rebuilt = Mat4::from_rotation_translation(local.rotation, local.position)
        * rig.get::<PostTransformMatrix>("A").0;
    assert!(local.scale == 1.0 && rebuilt.abs_diff_eq(rig.get::<LocalToWorld>("A").0, 1e-5));
}

#[test]
fn rotation_is_composed_about_y_then_x_then_z() {
    let rig = Rig::new(r#"(name: "A", rotation: (20, 50, 110), components: { "Use": [Renderable] })"#);
    let [x, y, z] = [20_f32, 50.0, 110.0].map(f32::to_radians);
    assert!(
        rig.get::<LocalToWorld>("A").0.abs_diff_eq(
            Mat4::from_rotation_y(y) * Mat4::from_rotation_x(x) * Mat4::from_rotation_z(z),
            1e-6
        )
    );
}

#[test]
fn a_static_entity_has_at_most_a_world_matrix() {
    let mut rig = chain(&["Dynamic", "Dynamic", "Dynamic", ""]);
    assert_eq!(rig.edit("B", |scene, b| scene.set_static(b, true)), NO_BAKERS);
    assert_eq!(shape(&rig, "ABCD"), ["WL", "W", "W", ""]);
    assert_eq!(["A", "B", "D"].map(|name| rig.has::<Static>(name)), [false, true, true]);
}

#[test]
fn a_template_keeps_its_transforms_and_its_root_is_dynamic() {
    let prefab = r#"(name: "R", static: true, children: [(name: "C", components: { "Use": [Renderable] })])"#;
    let rig = Rig::with_prefabs(&[("p.ron", prefab)], r#"(name: "A", components: { "Spawner": "p.ron" })"#);
    assert_eq!(rig.get::<Spawns>("A").0, rig.entity("R"));
    assert_eq!(shape(&rig, "RC"), ["WL", "WLP"]);
}

#[test]
fn an_additional_entity_is_a_child_that_stands_where_its_object_does() {
    let mut rig = chain(&["", ""]);
    rig.set("B", "Extras", "(count: 1, flags: [Dynamic])");
    let extra = rig.get::<Buffer<Extra>>("B")[0].0;
    let position = |rig: &Rig| rig.world.get::<LocalTransform>(extra).unwrap().position.x;
    assert_eq!(
        (letters(&rig.world, extra), position(&rig), shape(&rig, "B").concat()),
        ("WL".into(), 2.0, String::new())
    );
    assert_eq!(rig.set("A", "Use", "[Dynamic]"), ["usage@A"]);
    assert_eq!(
        (letters(&rig.world, extra), position(&rig), shape(&rig, "B").concat()),
        ("WLP".into(), 0.0, "WLP".into())
    );
    assert_eq!(rig.world.get::<Parent>(extra).unwrap().0, rig.entity("B"));
}

//! What a renderer needs from a glTF file.

use kiln_ecs::prelude::*;
use serde_json::json;

use crate::gltf::{Gltf, floats};
use crate::kit::{Amount, Stats, Target};
use crate::map_kit::*;
use crate::rig::{assert_says, bakers_run, file};

/// The nodes "A" and "B" share a mesh with every attribute and a material, and "C" has a copy without the material.
pub fn dressed() -> Gltf {
    let mut gltf = Gltf::triangle();
    let attributes = json!({
        "POSITION": 0,
        "NORMAL": gltf.accessor("VEC3", 5126, 3, &floats(&[0.0, 0.0, 1.0].repeat(3))),
        "TEXCOORD_0": gltf.accessor("VEC2", 5126, 3, &floats(&[0.0, 0.0, 1.0, 0.0, 0.0, 0.5])),
        "COLOR_0": gltf.accessor("VEC3", 5121, 3, &[255, 0, 0].repeat(3)),
    });
    let material = json!({ "name": "Moss", "alphaMode": "MASK", "normalTexture": { "index": 1 },
        "pbrMetallicRoughness": { "baseColorFactor": [0, 0.5, 0, 1], "baseColorTexture": { "index": 0, "texCoord": 1 } } });
    let meshes = json!([
        { "name": "Rock", "primitives": [{ "attributes": attributes, "indices": 1, "material": 0 }] },
        { "primitives": [{ "attributes": attributes, "indices": 1 }] },
    ]);
    gltf.with("/accessors/4", "normalized", json!(true))
        .with("", "meshes", meshes)
        .with("", "materials", json!([material]))
        .with(
            "",
            "textures",
            json!([{ "source": 0 }, { "extensions": { "EXT_texture_webp": { "source": 1 } } }]),
        )
        .with("", "images", json!([{ "uri": "../art/wet%20moss.png" }, { "bufferView": 0 }]))
        .with(
            "",
            "nodes",
            json!([{ "name": "A", "mesh": 0 }, { "name": "B", "mesh": 0 }, { "name": "C", "mesh": 1 }]),
        )
        .with("/scenes/0", "nodes", json!([0, 1, 2]))
}

#[test]
fn a_primitive_has_its_attributes_and_material_and_equal_ones_share_a_blob() {
    let mut rig = open("a.ron", file(r#"(prefab: "props/rocks.glb")"#), &[]);
    rig.scene().set_file("props/rocks.glb", dressed().glb());
    assert_eq!(rig.pass().unwrap().warnings, []);
    let [a, b, c] = ["A", "B", "C"].map(|name| rig.get::<Drawn>(name));
    let geometry = &a.parts[0];
    assert_eq!((geometry.normals[2], geometry.uvs[2]), (Vec3::Z, Vec2::new(0.0, 0.5)));
    assert_eq!((geometry.colors[1], &geometry.indices[..]), (Vec4::new(1.0, 0.0, 0.0, 1.0), &[2, 1, 0][..]));
    assert!(Blob::ptr_eq(geometry, &b.parts[0]) && Blob::ptr_eq(geometry, &c.parts[0]));
    assert_eq!((&a.mesh, &c.mesh, &*c.materials), (&(Some("Rock".into()), 0), &(None, 1), "[None]"));
    let phrases = [
        "Some(\"Moss\"), index: 0",
        "Vec4(0.0, 0.5, 0.0, 1.0)",
        "Mask(0.5)",
        "\"art/wet moss.png\"), uv_set: 1",
        "image_index: 1, image: None",
    ];
    assert_holds(&a.materials, &phrases);
}

#[test]
fn a_model_names_its_file_from_the_folder_of_the_scene() {
    let mut rig = open("a.ron", file(r#"(prefab: "props/../art/rocks.glb")"#), &[]);
    rig.scene().set_file("art/rocks.glb", dressed().glb());
    rig.pass().unwrap();
    assert_eq!(rig.get::<Drawn>("A").file, "art/rocks.glb");
    assert_eq!(baked("levels/cave.glb", dressed().glb(), &[]).get::<Drawn>("A").file, "cave.glb");
}

#[test]
fn an_entity_scene_holds_a_shared_mesh_once() {
    let rig = baked("a.glb", crate::other_tools::input("three_400_spheres.glb"), &[]);
    let shipped = rig.bake.entity_scene().unwrap();
    let mut world = World::new();
    shipped.load(&mut world).unwrap();
    let spheres = world.read::<&Drawn, ()>();
    let first = &spheres.iter().next().unwrap().parts[0];
    assert_eq!(spheres.iter().filter(|sphere| Blob::ptr_eq(&sphere.parts[0], first)).count(), 400);
}

#[test]
fn an_export_bakes_again_only_the_nodes_whose_mesh_differs() {
    let mut rig = baked("a.glb", dressed().glb(), &[]);
    rig.scene().set_text(dressed().with("/nodes/0", "translation", json!([1, 0, 0])).glb());
    assert!(rig.pass().unwrap().bakers_run.is_empty());
    rig.scene().set_text(dressed().with("/materials/0", "name", json!("Lichen")).glb());
    assert_eq!(bakers_run(&rig.pass().unwrap()), ["model@A", "model@B"]);
}

#[test]
fn a_mesh_is_decoded_only_for_a_baker_that_asks() {
    let mut gltf = dressed();
    gltf.buffer[..4].copy_from_slice(&f32::NAN.to_le_bytes());
    for (gltf, phrase) in
        [(gltf, "not finite"), (dressed().with("/accessors/2", "count", json!(2)), "2 values for 3 vertices")]
    {
        let mut rig = open("a.glb", gltf.glb(), &[]);
        assert_eq!(rig.scene().check().unwrap(), []);
        assert_says(&rig.pass().unwrap_err(), &["a.glb", phrase, "object: A"]);
    }
}

#[test]
fn lights_and_cameras_are_data_and_a_bad_one_only_warns() {
    let nodes = json!([
        { "name": "Lamp", "extensions": { "KHR_lights_punctual": { "light": 0 } } },
        { "name": "Eye", "camera": 0 },
        { "name": "Blind", "camera": 7, "extensions": { "KHR_node_hoverability": { "hoverable": false } } },
    ]);
    let light = json!({ "type": "spot", "intensity": 40, "spot": { "outerConeAngle": 0.5 } });
    let gltf = Gltf::new(&[0, 1, 2], nodes)
        .with("", "extensions", json!({ "KHR_lights_punctual": { "lights": [light] } }))
        .with(
            "",
            "cameras",
            json!([{ "type": "perspective", "perspective": { "yfov": 0.75, "znear": 0.25 } }]),
        );
    let mut rig = open("a.glb", gltf.glb(), &[]);
    let warnings = rig.pass().unwrap().warnings;
    assert_holds(&rig.get::<LightText>("Lamp").0, &["inner_angle: 0.0, outer_angle: 0.5", "intensity: 40.0"]);
    assert_holds(&rig.get::<CameraText>("Eye").0, &["vertical_angle: 0.75", "near: 0.25, far: None"]);
    assert_holds(
        &format!("{warnings:?}"),
        &["`KHR_node_hoverability` is passed over", "a camera is passed over"],
    );
}

#[test]
fn a_node_s_components_win_over_its_mesh_s_and_those_over_its_material_s() {
    let gltf = dressed()
        .with("/materials/0", "extras", json!({ "Value": 1, "Stats": { "speed": 5 } }))
        .with("/meshes/0", "extras", json!({ "Value": 2, "id": "not a node's" }))
        .with("/nodes/0", "extras", json!({ "Value": 3 }));
    let rig = baked("a.glb", gltf.glb(), &[]);
    assert_eq!(
        ["A", "B"].map(|name| (rig.get::<Amount>(name).0, rig.get::<Stats>(name).speed)),
        [(3, 5), (2, 5)]
    );
    assert!(!rig.has::<Amount>("C"));
}

#[test]
fn the_scene_s_components_go_to_a_prefab_s_root() {
    let nodes = json!([{ "name": "A", "extras": { "Value": 1 } }, { "name": "B" }]);
    for (roots, value) in [(&[0][..], 1), (&[0, 1], 2)] {
        let gltf =
            Gltf::new(roots, nodes.clone()).with("/scenes/0", "extras", json!({ "Value": 2, "Stats": "" }));
        let rig = baked(
            "a.ron",
            file(r#"(name: "Root", prefab: "b.gltf")"#),
            &[("b.gltf", &gltf.json.to_string())],
        );
        assert!(rig.get::<Amount>("Root").0 == value && rig.has::<Stats>("Root"));
    }
}

#[test]
fn a_map_s_object_keeps_its_shape_and_gains_its_prefab_s_mesh() {
    let object = r#"<objectgroup><object name="Rock"><properties><property name="prefab" value="b.glb"/></properties></object></objectgroup>"#;
    let mut rig = open("a.tmx", crate::tiled::map("", object), &[]);
    rig.scene().set_file("b.glb", dressed().with("/scenes/0", "nodes", json!([0])).glb());
    rig.pass().unwrap();
    assert!(rig.has::<ShapeText>("Rock") && rig.has::<Drawn>("Rock"));
}

#[test]
fn a_reference_inside_an_instanced_collection_stays_in_its_instance() {
    let bait = |value| json!({ "name": "Bait", "extras": { "id": "bait", "Value": value } });
    let hunter = json!({ "name": "Hunter", "extras": { "Aim": { "at": "bait" } } });
    let nodes = json!([bait(1), hunter, { "name": "Left", "children": [0, 1] }, bait(2), hunter, { "name": "Right", "children": [3, 4] }]);
    let gltf = Gltf::new(&[2, 5], nodes);
    let as_prefab = baked("a.ron", file(r#"(prefab: "b.gltf")"#), &[("b.gltf", &gltf.json.to_string())]);
    for rig in [baked("a.glb", gltf.glb(), &[]), as_prefab] {
        let mut aimed_at: Vec<_> =
            all::<Target>(&rig).iter().map(|target| rig.world.get::<Amount>(target.0).unwrap().0).collect();
        aimed_at.sort_unstable();
        assert_eq!(aimed_at, [1, 2]);
    }
    let duplicated = gltf.with("/nodes/3", "name", json!("Bait.001"));
    assert_says(&open("a.glb", duplicated.glb(), &[]).pass().unwrap_err(), &["used twice"]);
}

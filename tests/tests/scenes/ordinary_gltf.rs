//! glTF files as exporters and optimisers really write them. The right values are those of the specification.

use kiln_ecs::authoring::Scene;
use kiln_ecs::authoring::imported::*;
use kiln_ecs::math::Affine2;
use kiln_ecs::prelude::*;
use serde_json::{Value, json};

use crate::gltf::{Gltf, floats};
use crate::gltf_rendering::dressed;
use crate::map_kit::{attached, component, in_memory, input, quietly};
use crate::rig::assert_says;

#[derive(Authoring)]
struct BoidObstacle;

#[derive(Authoring)]
struct Look;

const HERE: &str = module_path!();

fn edited(name: &str, edit: impl FnOnce(&mut Value)) -> (Scene, Vec<String>) {
    let path = format!("{}/tests/scenes/inputs/formats/{name}", env!("CARGO_MANIFEST_DIR"));
    let mut file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    edit(&mut file);
    in_memory(HERE, &[(name, &file.to_string())])
}

fn primitive(scene: &Scene) -> &Primitive {
    &attached::<Model>(scene, "Thing").primitives()[0]
}

#[test]
fn texture_coordinates_include_their_transform() {
    let name = "11_texture_transform_quantised.gltf";
    let scene = quietly(input(HERE, name));
    assert!(primitive(&scene).geometry().unwrap().uvs[1].abs_diff_eq(Vec2::X, 1e-4));

    let scene = quietly(edited(name, |file| {
        let turned =
            json!({ "offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [16.003664, 1] });
        file["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"]["KHR_texture_transform"] =
            turned;
        file["materials"][0]["normalTexture"] = json!({ "index": 0, "scale": 0.5 });
        file["textures"][0]["sampler"] = json!(0);
        file["samplers"] = json!([{ "magFilter": 9728, "wrapT": 33071 }]);
    }));
    let uv = primitive(&scene).geometry().unwrap().uvs[1];
    assert!(uv.abs_diff_eq(Vec2::ZERO, 1e-4), "{uv}");
    let material = primitive(&scene).material().unwrap();
    assert_eq!(material.base_color_texture.as_ref().unwrap().transform, Affine2::IDENTITY);
    let normal = material.normal_texture.as_ref().unwrap();
    assert!(normal.transform.transform_point2(uv).abs_diff_eq(Vec2::X / 16.003664, 1e-4));
    assert_eq!((normal.strength, normal.wrap, normal.is_pixelated), (0.5, [Wrap::Repeat, Wrap::Clamp], true));
}

#[test]
fn a_skinned_mesh_stands_where_its_joints_put_it() {
    let name = "12_skinned_node_transform.gltf";
    let in_world = |scene: &Scene| {
        let matrix = scene.pose(scene.find("Thing").unwrap()).unwrap().to_matrix();
        let vertex = primitive(scene).geometry().unwrap().positions[1];
        assert_eq!(attached::<Model>(scene, "Thing").joined().unwrap().positions[1], vertex);
        matrix.transform_point3(vertex)
    };
    let (scene, warnings) = input(HERE, name);
    assert_eq!(in_world(&scene), Vec3::X);
    assert_eq!(warnings, ["a skinned mesh is read at rest, without its joints and weights"]);
    let (scene, _) = edited(name, |file| file["nodes"][1]["scale"] = json!([3, 1, 1]));
    assert_eq!(in_world(&scene), Vec3::X * 3.0);
    let (scene, _) = edited(name, |file| {
        file["nodes"][1]["translation"] = json!([1, 0, 0]);
        let above = json!({ "scale": [2, 1, 1], "children": [1] });
        file["nodes"].as_array_mut().unwrap().push(above);
        file["scenes"][0]["nodes"] = json!([0, 2]);
    });
    assert_eq!(in_world(&scene), Vec3::X * 4.0);
}

#[test]
fn morph_targets_are_applied_at_their_default_weights() {
    for (of_node, expected) in [(Value::Null, 1.5), (json!([2]), 3.0)] {
        let (scene, warnings) = edited("12_specular_glossiness.gltf", |file| {
            file["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": 0 }]);
            file["meshes"][0]["weights"] = json!([0.5]);
            file["nodes"][0]["weights"] = of_node;
        });
        assert_eq!((primitive(&scene).geometry().unwrap().positions[1].x, warnings.len()), (expected, 1));
    }
}

#[test]
fn a_specular_glossiness_material_keeps_its_colour_and_texture() {
    let scene = quietly(input(HERE, "12_specular_glossiness.gltf"));
    let material = primitive(&scene).material().unwrap();
    assert_eq!(
        (material.base_color, material.metallic, material.roughness),
        (Vec4::new(1.0, 0.0, 0.0, 1.0), 0.0, 0.75)
    );
    assert_eq!(material.base_color_texture.as_ref().unwrap().image.as_deref(), Some("art/block_64x64.png"));
}

#[test]
fn embedded_images_other_extensions_and_visibility_can_be_read() {
    let scene = quietly(edited("12_specular_glossiness.gltf", |file| {
        file["images"][0]["uri"] = json!("data:image/png;base64,AQID");
        file["materials"][0]["extensions"]["KHR_materials_unlit"] = json!({});
        file["materials"][0]["extensions"]["KHR_materials_ior"] = json!({ "ior": 1.4 });
        file["nodes"][0]["extensions"] = json!({ "KHR_node_visibility": { "visible": false } });
    }));
    let material = primitive(&scene).material().unwrap();
    assert_eq!(**material.base_color_texture.as_ref().unwrap().embedded().unwrap().unwrap(), [1, 2, 3]);
    assert_eq!((material.is_unlit, &*material.extensions["KHR_materials_ior"]), (true, r#"{"ior": 1.4}"#));
    assert!(!attached::<Appearance>(&scene, "Thing").is_visible);
}

#[test]
fn a_compressed_mesh_is_read_from_its_fallback() {
    let scene = quietly(input(HERE, "21_draco_with_fallback.gltf"));
    let geometry = primitive(&scene).geometry().unwrap();
    assert_eq!(
        (&geometry.positions[..], &geometry.indices[..]),
        (&[Vec3::ZERO, Vec3::X, Vec3::Y][..], &[0, 1, 2][..])
    );
}

#[test]
fn a_file_without_scenes_gives_its_root_nodes_and_a_newer_one_is_refused() {
    let mut scene = quietly(input(HERE, "no_scenes.gltf"));
    component::<BoidObstacle>(&scene, "Rock");
    scene.set_text(json!({ "asset": { "version": "2.1" }, "nodes": [{ "name": "B" }, { "name": "A", "children": [0] }] }).to_string());
    assert!(scene.check().is_ok() && scene.find("A/B").is_some() && scene.find("B").is_none());
    scene.set_text(include_str!("inputs/formats/min_version.gltf"));
    assert_says(&scene.check().unwrap_err(), &["glTF 2.9"]);
}

#[test]
fn a_raw_string_can_be_any_key() {
    component::<Look>(&quietly(input(HERE, "raw_key.ron")), "a");
    let scene = quietly(in_memory(HERE, &[("a.ron", r##"(r"objects": [(r#"name"#: "b")])"##)]));
    assert!(scene.find("b").is_some());
}

fn of_node_a(gltf: &Gltf) -> (Primitive, Vec<String>) {
    let mut scene = Scene::from_text("a.glb", gltf.glb(), &Selection::none());
    let warnings = scene.check().unwrap().iter().map(|warning| warning.message().to_owned()).collect();
    (attached::<Model>(&scene, "A").primitives()[0].clone(), warnings)
}

const PRIMITIVE: &str = "/meshes/0/primitives/0";

#[test]
fn morph_targets_move_texture_coordinates_and_colours_too() {
    let mut gltf = dressed().with("/meshes/0", "weights", json!([0.5]));
    let colors = gltf.accessor("VEC3", 5126, 3, &floats(&[1.0, 1.0, -1.0].repeat(3)));
    let gltf = gltf.with(PRIMITIVE, "targets", json!([{ "TEXCOORD_0": 3, "COLOR_0": colors }]));
    let geometry = of_node_a(&gltf).0.geometry().unwrap().clone();
    assert_eq!((geometry.uvs[2], geometry.colors[2]), (Vec2::new(0.0, 0.75), Vec4::new(1.0, 0.5, 0.0, 1.0)));

    let short = gltf.with(&format!("/accessors/{colors}"), "count", json!(2));
    assert_says(&of_node_a(&short).0.geometry().unwrap_err(), &["a morph target has 2 values for 3"]);
}

#[test]
fn tangents_count_only_beside_normals() {
    let mut gltf = dressed();
    let tangents = gltf.accessor("VEC4", 5126, 3, &floats(&[1.0, 0.0, 0.0, 1.0].repeat(3)));
    let attributes = format!("{PRIMITIVE}/attributes");
    let gltf = gltf.with(&attributes, "TANGENT", json!(tangents));
    assert_eq!(of_node_a(&gltf).0.geometry().unwrap().tangents.len(), 3);
    assert_eq!(of_node_a(&gltf.with(&attributes, "NORMAL", Value::Null)).0.geometry().unwrap().tangents, []);
}

#[test]
fn an_extension_s_texture_is_resolved_and_keeps_its_own_coordinates() {
    let doubled = json!({ "index": 1, "extensions": { "KHR_texture_transform": { "scale": [2, 2] } } });
    let coat = json!({ "KHR_materials_clearcoat": { "clearcoatTexture": { "index": 0 } } });
    let gltf =
        dressed().with("/materials/0", "normalTexture", doubled).with("/materials/0", "extensions", coat);
    let (primitive, warnings) = of_node_a(&gltf);
    let coat = &primitive.material().unwrap().extension_textures["clearcoatTexture"];
    assert_eq!((coat.image.as_deref(), warnings.len()), (Some("../art/wet moss.png"), 0));
    assert_eq!(coat.transform.transform_point2(primitive.geometry().unwrap().uvs[1]), Vec2::X);
}

#[test]
fn part_of_a_fallback_is_not_filled_with_zeros() {
    let draco = json!({ "KHR_draco_mesh_compression": { "bufferView": 0, "attributes": { "NORMAL": 0 } } });
    for accessor in ["/accessors/1", "/accessors/2"] {
        let gltf =
            dressed().with(PRIMITIVE, "extensions", draco.clone()).with(accessor, "bufferView", Value::Null);
        assert_says(&of_node_a(&gltf).0.geometry().unwrap_err(), &["KHR_draco_mesh_compression"]);
    }
}

#[test]
fn an_unknown_extension_has_one_warning_wherever_it_is() {
    let unknown = json!({ "ACME_packing": {} });
    for owner in [
        "/accessors/0",
        "/bufferViews/0",
        "/buffers/0",
        "/images/0",
        "/textures/0",
        "/materials/0/normalTexture",
        "/meshes/0",
        "/scenes/0",
        "",
    ] {
        let warnings = of_node_a(&dressed().with(owner, "extensions", unknown.clone())).1;
        assert_eq!(warnings, ["the extension `ACME_packing` is passed over"], "{owner}");
    }
    let quiet = dressed().with("/materials/0", "extensions", unknown.clone());
    assert_eq!(of_node_a(&quiet.with("/nodes/0", "extras", json!({ "extensions": unknown }))).1, [""; 0]);
}

#[test]
fn an_object_with_many_keys_reads_as_any_other() {
    let mut gltf = dressed().with("/nodes/0", "camera", Value::Null);
    for owner in ["", "/nodes/0", "/accessors/3"] {
        gltf = (0..100).fold(gltf, |gltf, key| gltf.with(owner, &key.to_string(), json!(0)));
    }
    assert_eq!(of_node_a(&gltf), of_node_a(&dressed()));
}

#[test]
fn shear_has_a_warning() {
    let sheared =
        dressed().with("/nodes/0", "matrix", json!([1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]));
    assert_eq!(of_node_a(&sheared).1, ["the shear in a node's matrix is passed over"]);
}

#[test]
fn a_custom_attribute_alone_gives_the_number_of_instances() {
    let (scene, warnings) = edited("21_draco_with_fallback.gltf", |file| {
        file["nodes"][0]["extensions"] = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "_ID": 1 } } });
    });
    assert_eq!(warnings, ["the instance attribute `_ID` is passed over"]);
    assert_eq!(scene.children(scene.find("Thing")).len(), 3);
}

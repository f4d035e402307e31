//! glTF files as scenes and prefabs.

use std::f32::consts::FRAC_PI_2;

use kiln_ecs::Result;
use kiln_ecs::authoring::{Pose, Scene};
use kiln_ecs::baking::{BakeOptions, Pass};
use kiln_ecs::prelude::*;
use serde_json::{Value, json};

use crate::kit::{Amount, Stats, Target};
use crate::rig::{Rig, assert_says, bakers_run, selection};

/// Bakes the node's mesh, and its pose at these times.
#[derive(Authoring)]
struct Model(Vec<f32>);

#[derive(Component, Clone)]
struct Imported {
    positions: Vec<Vec3>,
    indices: Vec<u32>,
    poses: Vec<(Vec3, Quat)>,
}

#[baker]
fn model(times: &Model, baker: &mut Baker) -> BakeResult {
    let mesh = baker.mesh(baker.object())?.cloned().unwrap_or_default();
    let animations = baker.animations(baker.object()).iter();
    let poses =
        animations.flat_map(|animation| times.0.iter().map(|&time| animation.sample(time, Pose::IDENTITY)));
    let poses = poses.map(|pose| (pose.position, pose.rotation)).collect();
    baker.add(
        baker.entity(TransformUsage::NONE),
        Imported { positions: mesh.positions, indices: mesh.indices, poses },
    );
    Ok(())
}

/// A glTF file that is put together piece by piece.
#[derive(Clone)]
pub struct Gltf {
    pub json: Value,
    pub buffer: Vec<u8>,
}

pub fn floats(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

impl Gltf {
    pub fn new(roots: &[usize], nodes: Value) -> Self {
        let json = json!({ "asset": { "version": "2.0" }, "scenes": [{ "nodes": roots }], "nodes": nodes, "bufferViews": [], "accessors": [] });
        Self { json, buffer: Vec::new() }
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({ "buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len() });
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.json["buffers"] = json!([{ "byteLength": self.buffer.len() }]);
        self.push("bufferViews", view)
    }

    pub fn accessor(&mut self, shape: &str, component: u32, count: usize, bytes: &[u8]) -> usize {
        let view = self.view(bytes);
        self.push(
            "accessors",
            json!({ "bufferView": view, "type": shape, "componentType": component, "count": count }),
        )
    }

    /// One node called "A", with a triangle.
    pub fn triangle() -> Self {
        let mut gltf = Self::new(&[0], json!([{ "name": "A", "mesh": 0, "extras": { "Model": [] } }]));
        let positions =
            gltf.accessor("VEC3", 5126, 3, &floats(&[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]));
        let indices = gltf.accessor("SCALAR", 5121, 3, &[2, 1, 0]);
        gltf.json["meshes"] = json!([{ "primitives": [{ "attributes": { "POSITION": positions }, "indices": indices, "material": 99 }] }]);
        gltf
    }

    /// One node called "A", with keys at 1 and 3 seconds, which is sampled at 0, 1.5, 2 and 9.
    fn animated(path: &str, interpolation: &str, output: impl FnOnce(&mut Self) -> usize) -> Self {
        let mut gltf = Self::new(&[0], json!([{ "name": "A", "extras": { "Model": [0, 1.5, 2, 9] } }]));
        let sampler = json!({ "input": gltf.accessor("SCALAR", 5126, 2, &floats(&[1.0, 3.0])), "output": output(&mut gltf), "interpolation": interpolation });
        let channels =
            [path, "weights"].map(|path| json!({ "sampler": 0, "target": { "node": 0, "path": path } }));
        gltf.json["animations"] = json!([{ "samplers": [sampler], "channels": channels }]);
        gltf
    }

    pub fn with(mut self, pointer: &str, key: &str, value: Value) -> Self {
        self.json.pointer_mut(pointer).unwrap()[key] = value;
        self
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let chunk = |kind: &[u8], bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), kind, bytes].concat();
        let chunks = [chunk(b"JSON", &json), chunk(b"BIN\0", &self.buffer)].concat();
        [b"glTF", &2_u32.to_le_bytes()[..], &(12 + chunks.len() as u32).to_le_bytes(), &chunks].concat()
    }

    fn open(&self) -> (Rig, Result<Pass>) {
        let mut rig = rig_of("level.glb", self.glb());
        let pass = rig.pass();
        (rig, pass)
    }

    #[track_caller]
    fn baked(&self) -> Rig {
        let (rig, pass) = self.open();
        pass.unwrap();
        rig
    }
}

fn rig_of(path: &str, bytes: impl AsRef<[u8]>) -> Rig {
    Rig::of_scene(
        Scene::from_text(path, bytes, &selection(module_path!())),
        BakeOptions::new().all_objects(true).verify(true),
    )
}

#[test]
fn the_default_scene_gives_names_hierarchy_and_poses() {
    let nodes = json!([{ "name": "Other" }, { "name": "Child", "translation": [1, 0, 0] },
        { "name": "Top", "translation": [0, 5, 0], "rotation": [0, 0.6, 0, 0.8], "scale": [2, 2, 2], "children": [1] }]);
    let mut gltf = Gltf::new(&[0], nodes).with("", "extensionsRequired", json!(["KHR_lights_punctual"]));
    assert!(gltf.baked().is_output("Other"));
    gltf.json["scene"] = json!(gltf.push("scenes", json!({ "nodes": [2] })));
    let rig = gltf.baked();
    assert!(
        !rig.is_output("Other")
            && rig.get::<LocalToWorld>("Child").0.w_axis.abs_diff_eq(Vec4::new(0.56, 5.0, -1.92, 1.0), 1e-5)
    );
}

#[test]
fn a_matrix_is_taken_apart_even_if_it_mirrors_or_flattens() {
    for scale in [[1.0, 2.0, 3.0], [1.0, -2.0, 3.0], [-1.0; 3], [2.0, 0.0, 1.0], [0.0, 0.0, 1.0], [0.0; 3]] {
        let matrix = Mat4::from_scale_rotation_translation(
            scale.into(),
            Quat::from_xyzw(0.1, 0.5, 0.7, 0.5),
            Vec3::ONE,
        );
        let rig = Gltf::new(&[0], json!([{ "name": "A", "matrix": matrix.to_cols_array() }])).baked();
        assert!(rig.get::<LocalToWorld>("A").0.abs_diff_eq(matrix, 1e-5), "{scale:?}");
    }
}

#[test]
fn custom_properties_are_components_in_every_tool_s_form() {
    let skein =
        json!([{ "game::units::Stats": { "speed": 3 } }, { "kiln::LinkedGroup": {} }, { "bevy::Other": 1 }]);
    let forms = [
        json!({ "extras": { "Stats": { "speed": 3.0 }, "LinkedGroup": "", "another tool": { "x": 1 } } }),
        json!({ "extras": { "Stats": "(speed: 3)", "LinkedGroup": "()" } }),
        json!({ "extras": { "bevy_components": r#"{"game::units::Stats": "(speed: 3)", "game::LinkedGroup": "()", "bevy::Other": "(("}"# } }),
        json!({ "extras": { "skein": skein } }),
        json!({ "extras": { "skein": skein }, "extensions": { "BEVY_skein": { "components": skein } } }),
        json!({ "extensions": { "BEVY_skein": { "components": skein } } }),
    ];
    for node in forms {
        let (rig, pass) = Gltf::new(&[0], json!([node])).with("/nodes/0", "name", json!("A")).open();
        assert!(
            pass.unwrap().warnings.is_empty()
                && rig.get::<Stats>("A").speed == 3
                && rig.has::<Buffer<Linked>>("A")
        );
    }
}

#[test]
fn a_property_that_is_nearly_a_component_gets_a_warning_and_a_bad_value_an_error() {
    let node = |extras| Gltf::new(&[0], json!([{ "name": "A", "extras": extras }]));
    let warnings = node(json!({ "stats": "()" })).open().1.unwrap().warnings;
    assert_eq!(
        (warnings[0].help(), warnings[0].object()),
        (Some("did you mean the component `Stats`?"), Some("A"))
    );
    assert_says(
        &node(json!({ "Stats": "(speed: 3" })).open().1.unwrap_err(),
        &["level.glb", "expected `,` or `)`", "object: A"],
    );
    assert_says(&node(json!({ "Stats": { "sped": 3 } })).open().1.unwrap_err(), &["did you mean `speed`?"]);
}

#[test]
fn an_export_that_reorders_nodes_patches_nothing_and_an_id_survives_a_rename() {
    let (a, b) = (
        json!({ "name": "A", "extras": { "Value": 1, "id": "a" } }),
        json!({ "name": "B", "extras": { "Aim": { "at": "a" } } }),
    );
    let mut rig = Gltf::new(&[0, 1], json!([a, b])).baked();
    let reordered = Gltf::new(&[0, 1], json!([b, a]));
    rig.scene().set_text(reordered.glb());
    let pass = rig.pass().unwrap();
    assert!(pass.changes.is_empty() && pass.bakers_run.is_empty());
    let entity = rig.entity("A");
    rig.scene().set_text(reordered.with("/nodes/1", "name", json!("Renamed")).glb());
    assert_eq!(rig.pass().unwrap().changes.len(), 1);
    assert_eq!((rig.entity("Renamed"), rig.get::<Target>("B").0), (entity, entity));
}

#[test]
fn a_gltf_file_is_a_prefab_with_one_root_or_several() {
    let nodes =
        json!([{ "name": "Hull", "extras": { "Value": 1 } }, { "name": "Mast", "extras": { "Value": 2 } }]);
    let mut rig = Rig::unbaked(
        "",
        r#"(name: "Raft", prefab: "one.glb", components: { "Value": 5 }), (name: "Ship", prefab: "two.glb")"#,
    );
    rig.scene().set_file("one.glb", Gltf::new(&[0], nodes.clone()).glb());
    rig.scene().set_file("two.glb", Gltf::new(&[0, 1], nodes).glb());
    assert_eq!(bakers_run(&rig.pass().unwrap()), ["value@Hull", "value@Mast", "value@Raft"]);
    assert_eq!(rig.get::<Amount>("Raft").0, 5);
}

#[test]
fn a_mesh_s_parts_are_joined_into_triangles() {
    let mut gltf = Gltf::triangle();
    let quad =
        gltf.accessor("VEC3", 5122, 4, &[[0; 8], [1, 0, 2, 0, 0xff, 0xff, 9, 9], [0; 8], [0; 8]].concat());
    gltf.json["bufferViews"][2]["byteStride"] = json!(8);
    let parts = [5, 6, 1].map(|mode| json!({ "attributes": { "POSITION": quad }, "mode": mode }));
    gltf.json["meshes"][0]["primitives"].as_array_mut().unwrap().extend(parts);
    let rig = gltf.baked();
    let mesh = rig.get::<Imported>("A");
    assert_eq!(
        (mesh.positions.len(), mesh.positions[1], mesh.positions[4]),
        (15, Vec3::X, Vec3::new(1.0, 2.0, -1.0))
    );
    assert_eq!(mesh.indices, [2, 1, 0, 3, 4, 5, 4, 6, 5, 8, 9, 7, 9, 10, 7]);
}

#[test]
fn a_sparse_accessor_is_laid_over_its_view_or_over_zeros() {
    let mut gltf = Gltf::triangle();
    let (indices, values) = (gltf.view(&[2, 0]), gltf.view(&floats(&[7.0; 3])));
    let sparse = json!({ "count": 1, "indices": { "bufferView": indices, "componentType": 5123 }, "values": { "bufferView": values } });
    let gltf = gltf.with("/accessors/0", "sparse", sparse);
    assert_eq!(gltf.baked().get::<Imported>("A").positions, [Vec3::ZERO, Vec3::X, Vec3::splat(7.0)]);
    let over_zeros = gltf.with("/accessors/0", "bufferView", Value::Null);
    assert_eq!(over_zeros.baked().get::<Imported>("A").positions, [Vec3::ZERO, Vec3::ZERO, Vec3::splat(7.0)]);
}

#[test]
fn keyframes_are_sampled_by_their_interpolation() {
    let along_x = |interpolation, values: &[f32]| {
        let lanes: Vec<_> = values.iter().flat_map(|&x| [x, 0.0, 0.0]).collect();
        let rig = Gltf::animated("translation", interpolation, |gltf| {
            gltf.accessor("VEC3", 5126, values.len(), &floats(&lanes))
        })
        .baked();
        rig.get::<Imported>("A").poses.iter().map(|(position, _)| position.x).collect::<Vec<_>>()
    };
    assert_eq!(along_x("STEP", &[2.0, 6.0]), [2.0, 2.0, 2.0, 6.0]);
    assert_eq!(along_x("LINEAR", &[2.0, 6.0]), [2.0, 3.0, 4.0, 6.0]);
    // t³ over two seconds leaves with slope 0 and arrives at 8 with slope 12.
    assert_eq!(along_x("CUBICSPLINE", &[99.0, 0.0, 0.0, 12.0, 8.0, 99.0]), [0.0, 0.125, 1.0, 8.0]);
}

#[test]
fn a_normalised_rotation_turns_evenly_by_the_shorter_way() {
    let keys: Vec<_> =
        [0, 0, 0, 32767, 0, -23170, 0, -23170_i16].iter().flat_map(|lane| lane.to_le_bytes()).collect();
    let gltf = Gltf::animated("rotation", "LINEAR", |gltf| gltf.accessor("VEC4", 5122, 2, &keys));
    let rig = gltf.with("/accessors/1", "normalized", json!(true)).baked();
    assert!(rig.get::<Imported>("A").poses[1].1.abs_diff_eq(Quat::from_rotation_y(FRAC_PI_2 / 4.0), 1e-4));
}

#[test]
fn a_buffer_is_a_file_beside_the_scene_or_a_data_uri() {
    let gltf = Gltf::triangle();
    let named = |uri: &str| gltf.clone().with("/buffers/0", "uri", json!(uri)).json.to_string();
    let mut rig = rig_of("no/such/level.gltf", named("my%20m%C3%A9sh.bin"));
    assert_says(&rig.pass().unwrap_err(), &["cannot read", "my mésh.bin", "level.gltf:1:"]);
    rig.scene().set_file("my mésh.bin", &gltf.buffer);
    assert_eq!(bakers_run(&rig.pass().unwrap()), ["model@A"]);
    rig.scene().set_text(named(
        "data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAAAgEAAA==",
    ));
    assert!(rig.pass().unwrap().bakers_run.is_empty());
    rig.scene().set_text(named("my mésh.bin"));
    rig.scene().set_file("my mésh.bin", [&floats(&[4.0]), &gltf.buffer[4..]].concat());
    assert_eq!(bakers_run(&rig.pass().unwrap()), ["model@A"]);
    assert_eq!(rig.get::<Imported>("A").positions[0].x, 4.0);
}

#[test]
fn a_compressed_mesh_is_an_error_only_for_a_baker_that_asks() {
    let gltf = Gltf::triangle().with(
        "/meshes/0/primitives/0",
        "extensions",
        json!({ "KHR_draco_mesh_compression": {} }),
    );
    let gltf = gltf.with("/accessors/0", "bufferView", Value::Null);
    assert_says(&gltf.open().1.unwrap_err(), &["KHR_draco_mesh_compression", "without compression"]);
    assert!(gltf.with("/nodes/0", "extras", json!({})).baked().is_output("A"));
}

#[test]
fn a_malformed_file_is_an_error_that_says_why() {
    let faults = [
        ("/nodes/0", "children", json!([0]), "node 0 is in a cycle"),
        ("/nodes/0", "children", json!([7]), "index 7 is out of range"),
        ("/nodes/0", "mesh", json!(-1), "in `mesh`"),
        ("/nodes/0", "scale", json!([1, 1e300, 1]), "not a finite"),
        ("", "scene", json!(1), "`scenes` has 1 items"),
        ("/asset", "version", json!("1.0"), "glTF 1.0"),
        ("/accessors/0", "count", json!(2), "vertex 2 is out of range"),
        ("/accessors/0", "count", json!(u64::MAX), "do not fit"),
        ("/accessors/0", "type", json!("VEC2"), "is used as VEC3"),
        ("/bufferViews/0", "byteOffset", json!(u64::MAX), "past the end"),
        ("/buffers/0", "byteLength", json!(1_u64 << 40), "should have"),
        ("/buffers/0", "uri", json!("https://example.invalid/a.bin"), "not a local file"),
        ("/buffers/0", "uri", json!("//example.invalid/a.bin"), "not a local file"),
        ("/buffers/0", "uri", json!("data:;base64,!"), "not base64"),
    ];
    for (pointer, key, value, phrase) in faults {
        assert_says(
            &Gltf::triangle().with(pointer, key, value).open().1.unwrap_err(),
            &[phrase, "level.glb"],
        );
    }
    let zeros = Gltf::triangle().with("/accessors/0", "bufferView", Value::Null).with(
        "/accessors/0",
        "count",
        json!(1_u64 << 31),
    );
    assert_says(&zeros.open().1.unwrap_err(), &["far more data than the file holds"]);
    let chain: Vec<_> = (1..=1000).map(|next| json!({ "children": [next % 1000] })).collect();
    assert_says(&Gltf::new(&[0], json!(chain)).open().1.unwrap_err(), &["256 levels"]);
}

#[test]
fn no_cut_or_changed_byte_makes_the_reader_panic() {
    let good = Gltf::triangle().glb();
    let mut scene = Scene::from_text("level.glb", &good, &selection(module_path!()));
    for at in 0..good.len() {
        scene.set_text(&good[..at]);
        assert!(scene.check().is_err());
        for byte in [0, b'9', 0xff] {
            scene.set_text([&good[..at], &[byte], &good[at + 1..]].concat());
            scene.check().ok();
        }
    }
}

/// Files from other tools are not ours to ship, so this runs only where a folder of them is named.
#[test]
fn every_file_in_the_folder_of_samples_opens() {
    let Some(folder) = std::env::var_os("KILN_GLTF_SAMPLES") else {
        return println!("skipped: set KILN_GLTF_SAMPLES to a folder of glTF files");
    };
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "gltf" || extension == "glb"))
        .collect();
    assert!(!paths.is_empty());
    for path in paths {
        let mut rig = Rig::of_scene(Scene::open(&path, &selection("")), BakeOptions::new().all_objects(true));
        let warnings = rig.pass().unwrap().warnings;
        println!("{}: {} objects, {} warnings", path.display(), rig.world.len(), warnings.len());
    }
}

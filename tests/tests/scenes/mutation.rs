//! Damaged files of every format give an error with a file and a place, and never a panic.

use fastrand::Rng;

use crate::gltf_rendering::dressed;
use crate::map_kit::open_with;
use crate::other_tools::input;
use crate::tiled::{GUARDS, SHARED, layer, map, packed};

const NUMBERS: [&str; 10] =
    ["0", "-1", "1", "7", "1e39", "0.5", "2147483647", "4294967295", "18446744073709551615", "null"];

fn mutated(rng: &mut Rng, good: &[u8]) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..rng.usize(1..3) {
        let start = rng.usize(..bytes.len());
        let end = bytes.len().min(start + rng.usize(1..40));
        let digits = bytes[start..].iter().position(u8::is_ascii_digit).map(|ahead| start + ahead);
        match (rng.u8(..8), digits) {
            (0, _) => bytes[start] = rng.u8(..),
            (1, _) => bytes[start] = rng.choice(*b"<>/\"'{}[](),:#-\\ ").unwrap(),
            (2, _) => drop(bytes.drain(start..end)),
            (3, _) => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
            // A changed number gets past the syntax.
            (_, Some(first)) => {
                let length = bytes[first..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                bytes.splice(first..first + length, rng.choice(NUMBERS).unwrap().bytes());
            }
            (_, None) => bytes.truncate(start + 1),
        }
        bytes.extend(bytes.is_empty().then_some(b' '));
    }
    bytes
}

/// The first of `files` is the scene. Each case damages one of them, over the state that the last case left.
fn survives(files: &[(&str, Vec<u8>)]) {
    let mut rig = open_with("scenes::other_tools", files[0].0, &files[0].1, &[]);
    let mut save = |damaged: Option<(usize, Vec<u8>)>| {
        for (at, (path, good)) in files.iter().enumerate() {
            let bytes = damaged.as_ref().filter(|(which, _)| *which == at).map_or(good, |(_, bytes)| bytes);
            if at == 0 { rig.scene().set_text(bytes) } else { rig.scene().set_file(path, bytes) }
        }
        rig.pass()
    };
    save(None).unwrap();
    let cases = kiln_tests::cases(300);
    let mut refused = 0;
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let which = rng.usize(..files.len() + 2).saturating_sub(2);
        let Err(error) = save(Some((which, mutated(rng, &files[which].1)))) else { continue };
        refused += 1;
        let problem = &error.diagnostics()[0];
        // A mesh is decoded by a baker, and a panic or a wrong incremental result would be an error too.
        let is_clean =
            !error.to_string().contains("panicked") && !problem.message().starts_with("the entity of");
        assert!(
            is_clean && problem.place().is_some_and(|place| place.line().is_some()),
            "seed {seed}: {error}"
        );
    }
    assert!(refused > 0 && refused < cases, "{refused} were refused");
    save(None).unwrap();
}

#[test]
fn a_damaged_tiled_map() {
    let layers = ["zlib", "gzip", "zstd", ""]
        .map(|compression| layer(&packed(compression, &[1, 0, 2, 9, 0, 3])).replace("id=\"1\"", ""));
    let chunk =
        layer(r#"<data encoding="csv"><chunk x="-16" y="16" width="2" height="1">1,2</chunk></data>"#);
    let shapes = r#"<object id="3" template="kinds/guard.tx" rotation="5"/><object width="2" height="3"><ellipse/></object><object><polygon points="0,0 4,2"/></object>"#;
    let body = format!(
        r#"<tileset firstgid="9" source="sets/folk.tsx"/>{}<group offsetx="2">{chunk}<objectgroup>{GUARDS}{shapes}</objectgroup></group>"#,
        layers.concat()
    );
    let shared = SHARED.map(|(path, text)| (path, text.into()));
    survives(&[
        ("a.tmx", map(r#"orientation="isometric""#, &body).into()),
        shared[0].clone(),
        shared[1].clone(),
    ]);
}

#[test]
fn a_damaged_ldtk_project() {
    let project = crate::ldtk::project().to_string().replace("\"chief.ron\"", "null");
    survives(&[("a.ldtk", project.into())]);
}

#[test]
fn a_damaged_gltf_file() {
    let gltf = dressed().with("/buffers/0", "uri", "a.bin".into());
    survives(&[("a.gltf", gltf.json.to_string().into()), ("a.bin", gltf.buffer)]);
    for name in ["gpu_instancing.gltf", "animation_pointer.gltf"] {
        survives(&[(name, input(name))]);
    }
}

#[test]
fn a_damaged_ron_file() {
    let text = r#"(objects: Some([(name: Some("a"), position: Vec3(x: 1, y: 2, z: 3), children: Some([(id: "b", disabled: None)]),
        components: Some({ "Stats": (r#speed: 2, tags: ['c', r"d"]), "Guard": (temper: Some(r#Calm), boss: "b") }))]))"#;
    survives(&[("a.ron", text.into())]);
}

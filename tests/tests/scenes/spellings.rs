//! An ordinary file reads the same however it was saved.

use crate::kit::Amount;
use crate::rig::{Rig, file};

const PLAIN: &str = r#"(
    version: 1,
    objects: [
        (
            name: "Рыба 魚 🐟",
            position: (1.0, 2.5, -3.0),
            components: { "Stats": (speed: 3, tags: ["a"]), "Aim": (at: "Рыба 魚 🐟/Fin", flags: [Dynamic]), "LinkedGroup": () },
            children: [(name: "Fin", prefab: "données/fin.ron")],
        ),
    ],
)"#;

fn baked(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut rig = Rig::unbaked("", "");
    rig.scene().set_file("données/fin.ron", file(r#"(components: { "Value": 4 })"#));
    rig.scene().set_text(text);
    rig.pass().unwrap();
    assert_eq!(rig.get::<Amount>("Fin").0, 4);
    rig.bake.entity_scene().unwrap().into_bytes()
}

#[test]
fn the_encoding_and_the_line_ends_do_not_matter() {
    let plain = baked(PLAIN);
    for text in
        [PLAIN.to_owned(), format!("\u{feff}{PLAIN}"), PLAIN.replace('\n', "\r\n"), PLAIN.replace('\n', "\r")]
    {
        assert!(baked(&text) == plain);
        let marked = format!("\u{feff}{}", text.trim_start_matches('\u{feff}'));
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            assert!(baked(marked.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()) == plain);
        }
    }
}

#[test]
fn every_spelling_of_a_value_gives_the_same_world() {
    let spellings = [
        ("version: 1,", ""),
        ("version: 1,", "// a comment\n/* one /* inside */ another */ version: 1.0,"),
        ("(\n    version", "#![enable(implicit_some)]\nScene(version"),
        ("(1.0, 2.5, -3.0)", "(1, 25e-1, -3,)"),
        ("(1.0, 2.5, -3.0)", "[+1., 2.5f32, -3.0]"),
        ("(1.0, 2.5, -3.0)", "(x: 1, y: 2.5, z: -3)"),
        ("speed: 3", "speed: 3.0"),
        ("speed: 3", "speed: 0x3"),
        ("(speed: 3", "Stats(speed: 3"),
        (r#"at: "Рыба 魚 🐟/Fin""#, r#"at: Some("Рыба \u{9b5a} 🐟/Fin")"#),
        (r#"name: "Fin""#, r##"name: Some(r#"Fin"#), id: None"##),
        ("données/fin.ron", r"données\\fin.ron"),
        ("données/fin.ron", "./x/../données//fin.ron"),
        (r#""LinkedGroup": ()"#, r#""kiln.LinkedGroup": LinkedGroup"#),
        ("    ", "\t\u{a0}"),
    ];
    let plain = baked(PLAIN);
    for (from, to) in spellings {
        assert!(PLAIN.contains(from) && baked(PLAIN.replace(from, to)) == plain, "{to}");
    }
}

#[test]
fn json_has_the_same_shape() {
    for marker in ["{}", "null"] {
        let json = format!(
            r#"{{ "$schema": "scene.schema.json", "version": 1, "objects": [{{
                "name": "Рыба 魚 \ud83d\udc1f", "position": [1, 2.5, -3],
                "components": {{ "Stats": {{ "speed": 3, "tags": ["a"] }}, "Aim": {{ "at": "Рыба 魚 🐟\/Fin", "flags": ["Dynamic"] }}, "LinkedGroup": {marker} }},
                "children": [{{ "name": "Fin", "prefab": "données/fin.ron" }}]
            }}] }}"#
        );
        assert!(baked(json) == baked(PLAIN));
    }
}

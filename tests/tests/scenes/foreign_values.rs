//! Durations, maps whose keys are no text, and serde types.

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;
use std::ops::Range;
use std::time::Duration;

use kiln_ecs::authoring::Scene;
use kiln_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::rig::{assert_says, file, selection};

#[derive(Authoring, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Element {
    Fire,
    None,
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
enum Shape {
    Point,
    Ball(f32),
    Line(u8, u8),
    Slab { width: Metres, depth: Option<u8> },
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Metres(f64);

#[derive(Authoring, Clone, Debug, Default, PartialEq)]
#[authoring(default)]
struct Spell {
    delays: Vec<Duration>,
    by_element: BTreeMap<Element, u8>,
    by_level: BTreeMap<i32, u8>,
    #[authoring(serde)]
    shapes: Vec<Shape>,
    #[authoring(serde)]
    ranges: HashMap<u8, Range<u32>>,
    #[authoring(serde)]
    address: Option<Ipv4Addr>,
}

fn scene_with(spell: &str) -> Scene {
    let text = file(&format!("(name: \"A\", components: {{ \"Spell\":\n{spell} }})"));
    Scene::from_text("level.ron", text, &selection(module_path!()))
}

fn spell_of(scene: &mut Scene) -> Spell {
    scene.check().unwrap();
    scene.component::<Spell>(scene.find("A").unwrap()).unwrap().clone()
}

#[test]
fn they_are_read_from_ron_and_json_and_written_back() {
    let expected = Spell {
        delays: vec![
            Duration::from_millis(100),
            Duration::new(u64::MAX, 1),
            Duration::from_secs(20),
            Duration::ZERO,
        ],
        by_element: [(Element::Fire, 1), (Element::None, 2)].into(),
        by_level: [(-1, 3), (10, 4)].into(),
        shapes: vec![
            Shape::Point,
            Shape::Ball(2.0),
            Shape::Line(1, 3),
            Shape::Slab { width: Metres(0.1), depth: None },
        ],
        ranges: [(1, 2..3), (4, 5..6)].into(),
        address: Some(Ipv4Addr::new(192, 0, 2, 1)),
    };
    let ron = r#"(delays: [0.1, 18446744073709551615.000000001, 2e1, 0], by_element: { Fire: 1, None: 2 },
        by_level: { -1: 3, 10: 4 }, shapes: [Point, Ball(2), Line(1, 3.0), Slab(width: Metres(0.1))],
        ranges: { 1: (start: 2, end: 3), 4: Range(start: 5, end: 6) }, address: Some("192.0.2.1"))"#;
    let json = serde_json::json!({
        "delays": expected.delays, "by_element": { "Fire": 1, "None": 2 }, "by_level": expected.by_level,
        "shapes": expected.shapes, "ranges": expected.ranges, "address": expected.address,
    });
    assert_eq!(spell_of(&mut scene_with(ron)), expected);
    assert_eq!(spell_of(&mut scene_with(&json.to_string())), expected);

    let mut scene = scene_with("()");
    scene.set_component(scene.find("A").unwrap(), &expected).unwrap();
    scene.set_text(scene.to_ron());
    assert_eq!(spell_of(&mut scene), expected);
}

#[test]
fn mistakes_in_them_are_errors_with_their_place() {
    let cases = [
        ("(delays: [-1])", "zero or more", "2:11"),
        ("(by_element: { Fier: 1 })", "did you mean `Fire`?", "2:16"),
        ("(by_level: { 1.5: 1 })", "a whole number", "2:14"),
        ("(by_level: { 1: 1, 0x1: 1 })", "given twice", "2:20"),
        ("(shapes: [Point, Bal(1)])", "unknown variant `Bal`", "2:18"),
        ("(shapes: [Ball(1e99)])", "not a finite number", "2:16"),
        ("(ranges: { 1: (start: 1, edn: 2) })", "did you mean `end`?", "2:26"),
        ("(address: \"home\")", "invalid IPv4", "2:11"),
    ];
    for (spell, phrase, place) in cases {
        assert_says(&scene_with(spell).check().unwrap_err(), &[phrase, &format!("level.ron:{place}")]);
    }
}

use kiln_ecs::{Name, World, inspect};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn archetypes_report_their_occupancy() {
    let mut world = World::new();
    (0..600).for_each(|at| _ = world.spawn((Lamp(0), Side(at % 2))));
    world.spawn(Lamp(0));
    let archetypes = inspect::archetypes(&world);
    let counts: Vec<_> =
        archetypes.iter().map(|info| (info.types.len(), info.entities, info.tables, info.chunks)).collect();
    assert_eq!(counts, [(2, 600, 2, 4), (1, 1, 1, 1)]);
    assert_eq!(archetypes[0].bytes, archetypes[0].capacity * 9);
}

#[test]
fn components_and_resources_read_as_text() {
    let world = camp();
    let lines = |name| {
        inspect::components(&world, named(&world, name)).iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert!(lines("tower").contains(&"Lamp (disabled): 3".to_owned()));
    assert!(lines("scout").contains(&"Sees: Entity(0v1 \"tower\")".to_owned()));
    assert!(lines("bow").contains(&"Prefab".to_owned()));
    assert_eq!(inspect::resources(&world)[0].to_string(), "Score: 99");
}

#[test]
fn the_json_listing_is_json_whatever_the_names() {
    let (mut world, name) = (camp(), "\"a\\\n\u{202e}海🐟");
    let scout = named(&world, "scout");
    world.add(scout, Name::new(name)).unwrap();
    let mut bytes = Vec::new();
    inspect::write_json(&world, [scout, named(&world, "tower")], &mut bytes).unwrap();
    let listed = &serde_json::from_slice::<Value>(&bytes).unwrap()["entities"];
    assert_eq!((&listed[0]["name"], &listed[1]["disabled"]), (&json!(name), &json!(["Lamp"])));
    let unit = json!({
        "orders": ["Wait", {"Go": [1.0, 2.0, 3.0]}, {"Guard": {"post": listed[1]["entity"], "seconds": 0.5}}],
        "stock": [["arrows", 12]],
        "mesh": [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
    });
    assert_eq!(listed[0]["components"]["Unit"], unit);
}

#[derive(kiln_ecs::Component, Clone)]
struct Extremes {
    huge: u128,
    lowest: i64,
    tenth: f32,
    undefined: f64,
    nested: Option<Option<u8>>,
    nobody: kiln_ecs::Entity,
}

#[derive(kiln_ecs::Component, Clone)]
struct Chain(Option<Box<Chain>>);

#[test]
fn the_json_listing_keeps_field_order_and_outlasts_a_value_that_is_too_deep() {
    let mut world = World::new();
    let nobody = kiln_ecs::Entity::NULL;
    let extremes = Extremes {
        huge: u128::MAX,
        lowest: i64::MIN,
        tenth: 0.1,
        undefined: f64::NAN,
        nested: Some(Some(1)),
        nobody,
    };
    let chain = (0..1000).fold(Chain(None), |inner, _| Chain(Some(Box::new(inner))));
    let entity = world.spawn((extremes, chain, Name::new("a\u{202e}b")));
    let mut bytes = Vec::new();
    inspect::write_json(&world, [entity], &mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    let fields = format!(
        r#""huge":{},"lowest":{},"tenth":0.1,"undefined":null,"nested":1,"nobody":null"#,
        u128::MAX,
        i64::MIN
    );
    assert!(text.contains(&fields), "{text}");
    assert!(text.contains(r#""Chain":"unprintable: a value is nested too deeply""#), "{text}");
    assert!(text.contains(r#""name":"a\u202eb""#), "{text}");
}

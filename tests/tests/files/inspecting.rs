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

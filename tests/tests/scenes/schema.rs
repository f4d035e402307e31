//! The JSON Schema, as a real validator judges it.

use kiln_ecs::authoring::{Scene, json_schema};
use serde_json::{Value, json};

use crate::rig::selection;

fn selected() -> kiln_ecs::Selection {
    selection("scenes::values").without_module("scenes::values::namesakes")
}

/// Whether the validator takes the scene, and whether Kiln does.
fn verdicts(scene: &Value) -> (bool, bool) {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler
        .add_resource("urn:kiln:scene", serde_json::from_str(&json_schema(&selected())).unwrap())
        .unwrap();
    let schema = compiler.compile("urn:kiln:scene", &mut schemas).unwrap();
    (
        schemas.validate(scene, schema).is_ok(),
        Scene::from_text("level.json", scene.to_string(), &selected()).check().is_ok(),
    )
}

#[test]
fn a_validator_takes_a_good_scene() {
    let creature = json!({
        "type": "bat", "gaits": ["Still", { "Walk": 1 }, { "Hop": [1, true] }, { "Fly": { "count": 4.0 } }], "home": null,
        "ages": { "from": 1, "to": 2 }, "marks": { "ear": ["x", [-1, 1]] }, "tree": { "branches": [{ "branches": [] }] },
    });
    let child = json!({ "id": "c", "static": true, "without": ["Value"], "components": { "BakingOnly": null, "kiln.LinkedGroup": {} } });
    let object = json!({ "name": "A", "position": [1, 2.5, 3], "components": { "Creature": creature, "Aim": { "at": "c" } }, "children": [child] });
    assert_eq!(
        verdicts(&json!({ "$schema": "scene.schema.json", "version": 1, "objects": [object] })),
        (true, true)
    );
}

#[test]
fn a_validator_rejects_what_kiln_does() {
    let components = [
        json!({ "Unknown": {} }),
        json!({ "Value": 1.5 }),
        json!({ "Stats": { "speed": -1 } }),
        json!({ "Stats": { "armour": { "side": 1 } } }),
        json!({ "Gait": "Swim" }),
        json!({ "Gait": { "Hop": [1] } }),
        json!({ "Section": { "index": "one" } }),
    ];
    let objects =
        [json!({ "postion": [0, 0, 0] }), json!({ "scale": [1, 1] }), json!({ "children": [{ "name": 1 }] })];
    let objects = objects.into_iter().chain(components.map(|components| json!({ "components": components })));
    for scene in
        objects.map(|object| json!({ "objects": [object] })).chain([json!({ "version": 2 }), json!([])])
    {
        assert_eq!(verdicts(&scene), (false, false), "{scene}");
    }
}

#[test]
fn doc_comments_and_defaults_reach_the_editor() {
    let schema: Value = serde_json::from_str(&json_schema(&selected())).unwrap();
    let types = &schema["$defs"];
    assert_eq!(types["Gait"]["description"], "How an object gets about.");
    assert_eq!(types["Gait"]["anyOf"][0]["description"], "Not at all.");
    assert_eq!(types["Creature"]["properties"]["type"]["description"], "What it is called.");
    assert_eq!(types["Stats"]["properties"]["armour"]["default"], json!({ "front": 0, "back": 0 }));
}

#[test]
fn a_validator_knows_the_keys_of_an_override() {
    let takes = |entry: Value| {
        verdicts(&json!({ "objects": [{ "prefab": "a.ron", "overrides": { "A/B": entry } }] })).0
    };
    assert!(takes(json!({ "removed": true })));
    assert!(takes(json!({ "scale": [1, 2, 3], "components": { "Value": 1 }, "children": [{ "id": "c" }] })));
    assert!(!takes(json!({ "id": "c" })) && !takes(json!({ "components": { "Value": 1.5 } })));
}

#[test]
fn a_validator_takes_every_spelling_that_kiln_does() {
    let keys =
        ["name", "id", "position", "rotation", "scale", "active", "static", "prefab", "without", "disabled"];
    let keys = keys.into_iter().chain(["components", "children", "overrides"]);
    let components = [
        json!({ "Gait": { "Still": null } }),
        json!({ "Gait": { "Still": {} } }),
        json!({ "Stats": "Stats" }),
        json!({ "Stats": { "armour": null } }),
        json!({ "BakingOnly": "BakingOnly" }),
    ];
    let objects = keys
        .map(|key| json!({ key: null }))
        .chain([json!({ "position": { "x": 1, "y": 2, "z": 3 } })])
        .chain(components.map(|components| json!({ "components": components })));
    let objects: Vec<_> = objects.collect();
    assert_eq!(verdicts(&json!({ "objects": objects })), (true, true));
    assert_eq!(verdicts(&json!({ "version": null, "objects": null })), (true, true));
    for object in [json!({ "position": { "x": 1, "y": 2 } }), json!({ "components": { "Stats": "Other" } })] {
        assert_eq!(verdicts(&json!({ "objects": [object] })), (false, false), "{object}");
    }
}

//! Edits that could change more than was meant.

use std::collections::BTreeMap;
use std::fs;

use super::*;
use crate::support::Levels;

#[derive(Authoring)]
struct Patrol {
    #[authoring(default)]
    stops: Vec<ObjectRef>,
    #[authoring(default)]
    songs: Vec<FileRef>,
    #[authoring(default)]
    calls: BTreeMap<char, u8>,
}

/// Opens a scene of these `objects`, which may name `parts/cart.ron`, a prefab with this root.
fn with_level(objects: &str, cart: &str, script: impl FnOnce(&Client, &dyn Fn() -> [String; 2]) + Send) {
    let levels = Levels::new();
    fs::create_dir_all(levels.path("parts")).unwrap();
    let names = ["level.ron", "parts/cart.ron"];
    levels.write_bytes(names[0], format!("(objects: [{objects}])"));
    levels.write_bytes(names[1], format!("(objects: [{cart}])"));
    let read = |name| {
        let text = fs::read_to_string(levels.path(name)).unwrap();
        text["(objects: [".len()..text.len() - 2].to_owned()
    };
    let mut app = new_app();
    app.open_live(levels.path(names[0])).unwrap();
    explore(&mut app, |client| script(client, &|| names.map(read)));
}

/// The edit to the object `name` replaces `old` with `new` in the scene, and does nothing else.
fn assert_replaces(objects: &str, cart: &str, name: &str, edit: Value, [old, new]: [&str; 2]) {
    with_level(objects, cart, |client, read| {
        client.edit(name, edit).unwrap();
        assert_eq!(read(), [objects.replace(old, new), cart.to_owned()]);
    });
}

fn assert_refused(objects: &str, cart: &str, name: &str, edit: Value, reason: &str) {
    with_level(objects, cart, |client, read| {
        let outcome = client.edit(name, edit);
        assert_eq!(read(), [objects, cart]);
        assert!(outcome.as_ref().is_err_and(|error| error.contains(reason)), "{outcome:?}");
    });
}

#[test]
fn a_comment_before_a_comma_does_not_swallow_the_next_object() {
    let objects = " (name: \"Oak\") // old\n, (name: \"Elm\")\n";
    assert_replaces(
        objects,
        "()",
        "oak",
        json!({ "action": "delete" }),
        ["(name: \"Oak\") // old\n, ", "// old\n"],
    );
}

#[test]
fn a_field_of_a_variant_is_edited_in_place() {
    let objects = r#"(name: "Gun", components: { "Cannon": (damage: 1, ammo: Fire(burns: 2 /* s */)) })"#;
    let edit = json!({ "path": "/components/Cannon/ammo/Fire/burns", "value": 3 });
    assert_replaces(objects, "()", "gun", edit, ["2 /*", "3 /*"]);
}

#[test]
fn an_entry_of_a_map_is_edited_in_place_whatever_its_key() {
    let objects = r#"(name: "Guard", components: { "Patrol": (calls: { 'a': 1, /* loud */ 'b': 2 }) })"#;
    assert_replaces(
        objects,
        "()",
        "guard",
        json!({ "path": "/components/Patrol/calls/b", "value": 3 }),
        ["2", "3"],
    );
}

#[test]
fn the_list_of_one_copy_does_not_replace_the_prefabs() {
    let objects =
        r#"(name: "Cart", prefab: "parts/cart.ron", components: { "Cannon": (arcs: [(7, 7), (8, 8)]) })"#;
    let cart = r#"(components: { "Cannon": (damage: 1, arcs: [(0, 1)]) })"#;
    for edit in [
        json!({ "layer": 1, "path": "/components/Cannon/arcs/-", "value": [2, 3] }),
        json!({ "layer": 1, "path": "/components/Cannon/arcs/0", "action": "erase" }),
    ] {
        assert_refused(objects, cart, "cart", edit, "this copy overrides");
    }
}

#[test]
fn a_reference_is_not_captured_by_an_id() {
    let objects = r#"(name: "Ford"), (name: "Door", id: "gate"), (components: { "Aim": (at: "Ford") })"#;
    assert_refused(objects, "()", "ford", json!({ "action": "rename", "name": "gate" }), "another object");
}

#[test]
fn the_id_of_a_duplicate_captures_no_reference() {
    let objects = r#"(name: "gate 2"), (components: { "Aim": (at: "gate 2") }), (name: "Door", id: "gate")"#;
    let copy = r#""gate"), (name: "Door 2", id: "gate 3")"#;
    assert_replaces(objects, "()", "door", json!({ "action": "duplicate" }), [r#""gate")"#, copy]);
}

#[test]
fn an_override_does_not_turn_the_prefabs_paths_to_other_files() {
    let cart = r#"(components: { "Patrol": (songs: ["march.txt"]) })"#;
    let edit = json!({ "path": "/components/Patrol/songs/-", "value": "jig.txt" });
    assert_refused(r#"(name: "Cart", prefab: "parts/cart.ron")"#, cart, "cart", edit, "march.txt");
}

#[test]
fn a_reference_is_not_moved_to_where_it_means_another_object() {
    let objects = r#"(name: "Inn", id: "home"),
        (name: "Cart", prefab: "parts/cart.ron", components: { "Patrol": (stops: ["home"]) })"#;
    let cart = r#"(components: { "Patrol": () }, children: [(id: "home")])"#;
    let edit = json!({ "action": "move_to_prefab", "path": "/components/Patrol/stops" });
    assert_refused(objects, cart, "cart", edit, "home");
}

#[test]
fn a_component_is_not_lost_on_its_way_to_the_prefab() {
    let objects = r#"(name: "Cart", prefab: "parts/cart.ron", without: ["Cannon"], components: { "Cannon": (damage: 5) })"#;
    let edit = json!({ "action": "move_to_prefab", "path": "/components/Cannon" });
    assert_refused(objects, r#"(components: { "Cannon": (damage: 1) })"#, "cart", edit, "would change");
}

#[test]
fn a_child_is_added_to_a_part_of_any_name() {
    let (objects, cart) = (r#"(prefab: "parts/cart.ron")"#, r#"(children: [(name: "SitHere")])"#);
    let added = r#".ron", overrides: { "SitHere": (children: [(name: "Object")]) }"#;
    assert_replaces(objects, cart, "sithere", json!({ "action": "create" }), [".ron\"", added]);
}

#[test]
fn an_edit_to_a_prefab_has_to_suit_each_open_scene() {
    let levels = Levels::new();
    let cart = r#"(objects: [(components: { "Cannon": (damage: 1) })])"#;
    levels.write_bytes("cart.ron", cart);
    levels.write_bytes("first.ron", r#"(objects: [(name: "Cart", prefab: "cart.ron")])"#);
    fs::create_dir_all(levels.path("far")).unwrap();
    levels.write_bytes(
        "far/second.ron",
        r#"(objects: [(prefab: "../cart.ron", components: { "Cannon": (range: 5) })])"#,
    );
    let mut app = new_app();
    for name in ["first.ron", "far/second.ron"] {
        app.open_live(levels.path(name)).unwrap();
    }
    explore(&mut app, |client| {
        let error =
            client.edit("cart", json!({ "layer": 1, "action": "remove", "type": "Cannon" })).unwrap_err();
        assert!(error.contains("damage") && error.contains("second.ron"), "{error}");
        assert_eq!(fs::read_to_string(levels.path("cart.ron")).unwrap(), cart);
    });
}

#[test]
#[cfg(unix)]
fn a_linked_file_stays_linked_and_a_read_only_one_is_left_alone() {
    let levels = Levels::new();
    let text = r#"(objects: [(name: "Oak")])"#;
    let (real, link) = (levels.path("real.ron"), levels.path("link.ron"));
    levels.write_bytes("real.ron", text);
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let mut app = new_app();
    app.open_live(&link).unwrap();
    explore(&mut app, |client| {
        client.edit("oak", json!({ "action": "rename", "name": "Elm" })).unwrap();
        let mut permissions = real.metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&real, permissions).unwrap();
        assert!(client.try_call("undo", json!({})).unwrap_err().contains("cannot write"));
        assert!(link.is_symlink() && fs::read_to_string(&real).unwrap() == text.replace("Oak", "Elm"));
    });
}

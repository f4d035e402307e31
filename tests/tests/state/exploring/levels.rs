//! Editing a level's files.

use std::fs;

use super::*;
use crate::support::Levels;

const FORT: &str = r#"// The fort.
(objects: [
    (
        name: "North", // faces the sea
        components: { "Cannon": (damage: 3 /* so far */, arcs: [(0, 1), /* wide */ (2, 3)]) },
    ),
    (name: "South", prefab: "cannon.json"),
])
"#;

#[test]
fn an_authoring_edit_is_written_into_its_file_and_nothing_else_is() {
    let levels = Levels::new();
    levels.write_bytes("fort.ron", FORT);
    levels
        .write_bytes("cannon.json", "{\"objects\": [{\n  \"components\": {\"Cannon\": {\"damage\": 5}}\n}]}");
    let read = |name| fs::read_to_string(levels.path(name)).unwrap();
    let mut app = new_app();
    app.open_live(levels.path("fort.ron")).unwrap();
    explore(&mut app, |client| {
        let [north, south] = &["north", "south"].map(|name| client.search(name).remove(0));
        client.call("set", json!({ "entity": north, "type": "Cannon", "path": "/range", "value": 99 }));
        let origin = client.call("origin", json!({ "entity": north }));
        assert_eq!(origin["source"]["place"]["line"], 3);
        assert_eq!(
            origin["changes"][0]["fields"],
            json!([{ "path": "/range", "before": 10.0, "after": 99.0 }])
        );

        assert!(
            client.author(north, 0, "/components/Cannon/damage", json!(300)).unwrap_err().contains("300")
        );
        assert_eq!(read("fort.ron"), FORT);
        client.author(north, 0, "/components/Cannon/damage", json!(4)).unwrap();
        client.author(north, 0, "/components/Cannon/arcs/1/0", json!(2.5)).unwrap();
        client.author(north, 0, "/components/Cannon/ammo", json!({ "Fire": { "burns": 2 } })).unwrap();
        client.author(north, 0, "/position/1", json!(7)).unwrap();
        client.author(south, 0, "/components/Cannon/range", json!(1)).unwrap();
        client.author(south, 1, "/components/Cannon/damage", json!(6)).unwrap();
        client.author(south, 1, "/components/Cannon/range", json!(2)).unwrap();
        let error = client.author(north, 0, "/components/Cannon/range", json!(0)).unwrap_err();
        assert!(error.contains("needs a range"), "{error}");
        let expected = FORT
            .replace("3 /*", "4 /*")
            .replace("(2, 3)]) },", "(2.5, 3)], ammo: Fire(burns: 2)) },\n        position: (0.0, 7, 0.0),")
            .replace(".json\"", ".json\", components: { \"Cannon\": (range: 1) }");
        assert_eq!(read("fort.ron"), expected);
        assert!(
            read("cannon.json").contains("\n  \"components\": {\"Cannon\": {\"damage\": 6, \"range\": 2}}\n")
        );
        until(|| client.value(south, "Cannon")["damage"] == 6);
        let patched = client.value(north, "Cannon");
        assert_eq!((&patched["damage"], &patched["range"]), (&json!(4), &json!(99.0)));

        let revision =
            client.call("origin", json!({ "entity": north }))["source"]["layers"][0]["revision"].clone();
        for (newer, reason) in
            [(FORT.replace("The fort", "Newer"), "saved since"), ("(broken".to_owned(), "expected")]
        {
            levels.write_bytes("fort.ron", &newer);
            let edit = json!({ "entity": north, "revision": revision, "path": "/active", "value": false });
            let error = client.try_call("author", edit).unwrap_err();
            assert!(error.contains(reason), "{error}");
            assert_eq!(read("fort.ron"), newer);
        }
    });
}

#[test]
fn an_edit_inside_one_copy_of_a_prefab_is_an_override() {
    const FLEET: &str = r#"(objects: [(name: "A", prefab: "ship.ron"), (name: "B", prefab: "ship.ron")])"#;
    const SHIP: &str = r#"(objects: [(children: [(name: "Deck", children: [(
        name: "Gun",
        position: (x: 1, // west
            y: 2, z: 3),
        components: { "Cannon": (damage: 3, arcs: [(0, 1), /* wide */ (2, 3)]) },
    )])])])"#;
    let levels = Levels::new();
    levels.write_bytes("fleet.ron", FLEET);
    levels.write_bytes("ship.ron", SHIP);
    let read = |name| fs::read_to_string(levels.path(name)).unwrap();
    let mut app = new_app();
    app.open_live(levels.path("fleet.ron")).unwrap();
    explore(&mut app, |client| {
        let [one, other] = &client.search("+Cannon")[..] else { panic!("there are two guns") };
        client.author(one, 0, "/components/Cannon/damage", json!(9)).unwrap();
        client.author(one, 0, "/components/Cannon/range", json!(5)).unwrap();
        let written = r#", overrides: { "Deck/Gun": (components: { "Cannon": (damage: 9, range: 5) }) }"#;
        assert_eq!(
            (read("fleet.ron").replacen(written, "", 1), read("ship.ron")),
            (FLEET.into(), SHIP.into())
        );

        client.author(one, 1, "/components/Cannon/damage", json!(4)).unwrap();
        client.author(other, 1, "/position/0", json!(8)).unwrap();
        client.author(other, 1, "/components/Cannon/arcs/-", json!([4, 5])).unwrap();
        let expected =
            SHIP.replace("damage: 3", "damage: 4").replace("x: 1", "x: 8").replace("3)]", "3), (4, 5)]");
        assert_eq!(read("ship.ron"), expected);
        until(|| client.value(other, "Cannon")["damage"] == 4);
        assert_eq!(client.value(one, "Cannon")["damage"], 9);

        let revision = &client.call("origin", json!({ "entity": other }))["source"]["layers"][1]["revision"];
        let path = "/components/Cannon/arcs/0";
        client.call(
            "author",
            json!({ "entity": other, "layer": 1, "revision": revision, "path": path, "erase": true }),
        );
        assert_eq!(read("ship.ron"), expected.replace("(0, 1), ", ""));
    });
}

#[derive(Authoring)]
struct Aim {
    at: ObjectRef,
}

impl Client {
    pub(super) fn top(&self) -> Value {
        self.call("status", json!({}))["scenes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|own| own["live"] == true)
            .unwrap()["node"]
            .clone()
    }

    pub(super) fn objects(&self, query: &str) -> Vec<Value> {
        let rows = self.call("objects", json!({ "of": self.top(), "query": query }))["rows"].clone();
        rows.as_array().unwrap().iter().map(|row| row["object"].clone()).collect()
    }

    pub(super) fn edit(&self, name: &str, mut edit: Value) -> Result<Value, String> {
        edit["object"] = if name.is_empty() { self.top() } else { self.objects(name).remove(0) };
        self.try_call("author", edit)
    }
}

const CAMP: &str = r#"// The camp.
(objects: [
    // Guards the ford.
    (name: "Tower", position: (10, 0, 0), children: [
        (name: "Gun", components: { "Cannon": (damage: 3), "Aim": (at: "Ford") }), // loud
    ]),
    (name: "Ford", position: (4, /* dry */ 0, 0)),
    (name: "Cart", prefab: "cart.ron"),
])
"#;
const CART: &str =
    r#"(objects: [(children: [(name: "Swivel", components: { "Cannon": (damage: 1) })])]) // small"#;

#[test]
fn each_edit_to_the_tree_touches_only_its_own_text() {
    let levels = Levels::new();
    levels.write_bytes("camp.ron", CAMP);
    levels.write_bytes("cart.ron", CART);
    let read = |name| fs::read_to_string(levels.path(name)).unwrap();
    let mut app = new_app();
    app.open_live(levels.path("camp.ron")).unwrap();
    explore(&mut app, |client| {
        assert_eq!(
            (client.objects("ford").len(), client.search("ford").len()),
            (1, 0),
            "it bakes to nothing"
        );
        assert_eq!(client.objects("+Cannon -Aim"), client.objects("swivel"));
        let tower = client.objects("tower").remove(0);
        let ford = "    (name: \"Ford\", position: (4, /* dry */ 0, 0)),\n";
        let cart = r#"prefab: "cart.ron""#;
        let overriding = |text| CAMP.replace(cart, &format!(r#"{cart}, overrides: {{ "Swivel": {text} }}"#));
        let cases = [
            ("ford", json!({ "action": "rename", "name": "Weir" }), CAMP.replace("Ford", "Weir")),
            ("ford", json!({ "action": "place", "position": [5, 0, 0] }), CAMP.replace("(4,", "(5,")),
            (
                "ford",
                json!({ "action": "duplicate" }),
                CAMP.replace(ford, &[ford, &ford.replace("Ford", "Ford 2")].concat()),
            ),
            (
                "ford",
                json!({ "action": "reparent", "parent": tower }),
                CAMP.replace(ford, "")
                    .replace("// loud\n", &format!("// loud\n    {}", ford.replace("(4,", "(-6,")))
                    .replace("at: \"", "at: \"Tower/"),
            ),
            (
                "gun",
                json!({ "action": "remove", "type": "Aim" }),
                CAMP.replace(r#", "Aim": (at: "Ford")"#, ""),
            ),
            (
                "cart",
                json!({ "action": "delete" }),
                CAMP.replace("    (name: \"Cart\", prefab: \"cart.ron\"),\n", ""),
            ),
            ("swivel", json!({ "action": "delete" }), overriding("(removed: true)")),
            (
                "",
                json!({ "action": "create", "prefab": "cart.ron" }),
                CAMP.replace("\n])", "\n    (name: \"cart\", prefab: \"cart.ron\"),\n])"),
            ),
        ];
        for (name, edit, expected) in cases {
            client.edit(name, edit).unwrap();
            assert_eq!((read("camp.ron"), read("cart.ron")), (expected, CART.into()));
            client.call("undo", json!({}));
            assert_eq!(read("camp.ron"), CAMP);
        }

        let refusals = [
            ("ford", json!({ "action": "delete" }), "line 5"),
            (
                "tower",
                json!({ "action": "reparent", "parent": client.objects("gun")[0] }),
                "cannot be put there",
            ),
            (
                "ford",
                json!({ "action": "add", "type": "Cannon", "value": { "damage": 1, "range": 0 } }),
                "needs a range",
            ),
            ("", json!({ "action": "create", "prefab": "camp.ron" }), "one root"),
        ];
        for (name, edit, reason) in refusals {
            let error = client.edit(name, edit).unwrap_err();
            assert!(error.contains(reason) && read("camp.ron") == CAMP, "{error}");
        }

        let path = "/components/Cannon/damage";
        for (action, cart) in [("revert", CART.to_owned()), ("move_to_prefab", CART.replace('1', "7"))] {
            client.edit("swivel", json!({ "path": path, "value": 7 })).unwrap();
            assert_eq!(read("camp.ron"), overriding(r#"(components: { "Cannon": (damage: 7) })"#));
            client.edit("swivel", json!({ "action": action, "path": path })).unwrap();
            assert_eq!((read("camp.ron"), read("cart.ron")), (CAMP.into(), cart));
        }
        levels.write_bytes("cart.ron", CART.replace("small", "theirs"));
        assert!(client.try_call("undo", json!({})).unwrap_err().contains("saved by someone else"));
        assert_eq!((read("camp.ron"), read("cart.ron")), (CAMP.into(), CART.replace("small", "theirs")));
    });
}

#[test]
fn any_edits_keep_the_comments_and_are_undone_to_the_same_bytes() {
    let json = r#"{"objects": [{"name": "Tower", "children": [{"name": "Gun", "components": {"Aim": {"at": "Ford"}}}]},
  {"name": "Ford", "scale": [2, 2, 2], "rotation": [0, 90, 0]}, {"name": "Cart", "prefab": "cart.ron"}]}"#;
    let windows = format!("\u{feff}{}", CAMP.replace('\n', "\r\n"));
    for seed in 0..kiln_tests::cases(2) {
        let (name, text) = if seed % 2 == 0 { ("camp.ron", windows.as_str()) } else { ("camp.json", json) };
        let levels = Levels::new();
        levels.write_bytes(name, text);
        levels.write_bytes("cart.ron", CART);
        let read = || [name, "cart.ron"].map(|name| fs::read_to_string(levels.path(name)).unwrap());
        let mut app = new_app();
        app.open_live(levels.path(name)).unwrap();
        explore(&mut app, |client| {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut versions = vec![read()];
            for step in 0..25 {
                let objects = [client.objects(""), vec![client.top()]].concat();
                let [object, parent] = [(); 2].map(|()| random.choice(&objects).unwrap());
                let path = "/components/Cannon/damage";
                let edits = [
                    json!({ "action": "create", "name": "é \"x\"", "position": [step, 1, 2] }),
                    json!({ "action": "create", "prefab": "cart.ron" }),
                    json!({ "action": "rename", "name": format!("N{step}") }),
                    json!({ "action": "place", "position": [1.5, step, -2] }),
                    json!({ "action": "duplicate" }),
                    json!({ "action": "reparent", "parent": parent }),
                    json!({ "action": "add", "type": "Cannon", "value": { "damage": step } }),
                    json!({ "action": "remove", "type": "Cannon" }),
                    json!({ "action": "move_to_prefab", "path": path }),
                    json!({ "path": path, "value": step }),
                ];
                let mut edit = random.choice(edits).unwrap();
                edit["object"] = object.clone();
                let outcome = client.try_call("author", edit);
                if read() != versions[versions.len() - 1] {
                    outcome.unwrap();
                    versions.push(read());
                }
            }
            let last = read();
            assert!(versions.len() > 8 && last[1].ends_with("// small"));
            for comment in ["// The camp.", "// Guards the ford.", "// loud", "/* dry */"] {
                assert_eq!(last[0].contains(comment), text.contains(comment), "seed {seed}: {}", last[0]);
            }
            assert!(!text.contains('\r') || last[0].matches('\n').count() == last[0].matches("\r\n").count());
            for version in versions.iter().rev().skip(1) {
                client.call("undo", json!({}));
                assert_eq!(&read(), version, "seed {seed}");
            }
            versions.iter().skip(1).for_each(|_| _ = client.call("redo", json!({})));
            assert_eq!(read(), last);
        });
    }
}

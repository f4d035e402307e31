//! The explorer's protocol, as a script uses it.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use kiln_ecs::prelude::*;
use serde_json::{Value, json};

use crate::support::Levels;

#[derive(Authoring, Data, Clone, Debug, Default, PartialEq)]
enum Ammo {
    #[default]
    Shot,
    Fire {
        burns: f32,
    },
}

#[derive(Authoring, Component, Clone, Debug)]
struct Cannon {
    damage: u8,
    #[authoring(default = 10.0)]
    range: f32,
    #[authoring(default)]
    ammo: Ammo,
    #[authoring(default)]
    arcs: Vec<Vec2>,
}

#[derive(Component, Clone)]
struct Age(u32);

#[baker]
fn bake_cannon(cannon: &Cannon, baker: &mut Baker) {
    assert!(cannon.range > 0.0, "a cannon needs a range");
    baker.add(baker.entity(TransformUsage::DYNAMIC), cannon.clone());
}

#[system]
fn grow_older(mut ages: Query<&mut Age>) {
    ages.for_each(|age| age.0 += 1);
}

struct Client {
    host: String,
    token: String,
}

impl Client {
    fn send(&self, request: &[u8]) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.write_all(request).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn headers(&self) -> String {
        format!("Host: {}\r\nAuthorization: Bearer {}\r\n", self.host, self.token)
    }

    fn try_call(&self, method: &str, body: Value) -> Result<Value, String> {
        let body = body.to_string();
        let request = format!(
            "POST /v1/{method} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{body}",
            self.headers(),
            body.len()
        );
        let (status, body) = self.send(request.as_bytes());
        if status == 200 { Ok(serde_json::from_str(&body).unwrap()) } else { Err(body) }
    }

    fn call(&self, method: &str, body: Value) -> Value {
        self.try_call(method, body).unwrap()
    }

    fn search(&self, query: &str) -> Vec<String> {
        let mut found = Vec::new();
        let mut from = Value::Null;
        loop {
            let page = self.call("search", json!({ "query": query, "from": from }));
            found.extend(
                page["rows"].as_array().unwrap().iter().map(|row| row["entity"].as_str().unwrap().to_owned()),
            );
            from = page["next"].clone();
            if from.is_null() {
                return found;
            }
        }
    }

    fn value(&self, entity: &str, name: &str) -> Value {
        let answer = self.call("entity", json!({ "entity": entity }));
        answer["components"].as_array().unwrap().iter().find(|own| own["type"] == name).unwrap()["value"]
            .clone()
    }

    /// Gives once the game has read the file.
    fn author(&self, entity: &str, layer: usize, path: &str, value: Value) -> Result<(), String> {
        let revision = || {
            self.call("origin", json!({ "entity": entity }))["source"]["layers"][layer]["revision"].clone()
        };
        let edit =
            json!({ "entity": entity, "layer": layer, "revision": revision(), "path": path, "value": value });
        let written = self.try_call("author", edit)?;
        until(|| revision() == written["revision"]);
        Ok(())
    }
}

fn until(has_happened: impl Fn() -> bool) {
    assert!((0..6000).any(|_| has_happened() || {
        thread::sleep(Duration::from_millis(10));
        false
    }));
}

fn new_app() -> App {
    App::with_selection(Selection::none().with_module(module_path!())).unwrap()
}

/// Runs frames for as long as `script` takes.
fn explore(app: &mut App, script: impl FnOnce(&Client) + Send) {
    let url = app.serve_explorer().unwrap();
    let (host, token) = url.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
    let client = Client { host: host.to_owned(), token: token.to_owned() };
    thread::scope(|scope| {
        let script = scope.spawn(|| script(&client));
        while !script.is_finished() {
            app.update_by(Duration::from_millis(16)).unwrap();
            thread::sleep(Duration::from_micros(200));
        }
    });
}

#[test]
fn only_the_holder_of_the_token_is_answered() {
    explore(&mut new_app(), |client| {
        let Client { host, token } = client;
        let _stalled: Vec<_> = (0..8).map(|_| TcpStream::connect(host).unwrap()).collect();
        let bearer = format!("Authorization: Bearer {token}\r\n");
        let own = client.headers();
        let cases = [
            (format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n"), 200),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Origin: http://{host}\r\n\r\n"), 200),
            (format!("POST /v1/status HTTP/1.1\r\nHost: {host}\r\n\r\n"), 401),
            (format!("POST /v1/status HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer 0\r\n\r\n"), 401),
            (format!("GET /../Cargo.toml HTTP/1.1\r\n{own}\r\n"), 404),
            (format!("GET /v1/pause HTTP/1.1\r\n{own}\r\n"), 404),
            (format!("POST /v1/status HTTP/1.1\r\n{bearer}\r\n"), 403),
            (format!("POST /v1/status HTTP/1.1\r\nHost: other.example\r\n{bearer}\r\n"), 403),
            ("GET / HTTP/1.1\r\nHost: other.example\r\n\r\n".to_owned(), 403),
            ("GET / HTTP/1.1\r\nHost: localhost.other.example:80\r\n\r\n".to_owned(), 403),
            (
                format!(
                    "POST /v1/status HTTP/1.1\r\nHost: localhost:9\r\nOrigin: http://localhost:9\r\n{bearer}\r\n"
                ),
                200,
            ),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Origin: http://127.0.0.1:9\r\n\r\n"), 403),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Origin: http://other.example\r\n\r\n"), 403),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Origin: null\r\n\r\n"), 403),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Content-Length: 99999999999\r\n\r\n"), 413),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Padding: {}\r\n\r\n", "x".repeat(40_000)), 413),
            (
                format!("POST /v1/status HTTP/1.1\r\n{own}Content-Length: 9000\r\n\r\n{}", "[".repeat(9000)),
                400,
            ),
            (format!("POST /v1/entity HTTP/1.1\r\n{own}Content-Length: 2\r\n\r\n{{}}"), 422),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Content-Length: 2\r\n\r\n{{"), 408),
            ("\u{1}\u{2} nonsense\r\n\r\n".to_owned(), 400),
        ];
        for (request, status) in cases {
            assert_eq!(client.send(request.as_bytes()).0, status, "{request:.200}");
        }
    });
}

#[test]
fn a_crowd_is_one_line_of_the_tree_and_is_searched_to_its_end() {
    let mut app = new_app();
    let cannon =
        |at: u32| Cannon { damage: (at % 200) as u8, range: at as f32, ammo: Ammo::Shot, arcs: Vec::new() };
    app.world_mut().spawn_batch((0..20_000).map(|at| (Name::new(format!("Gun {at}")), cannon(at))));
    let elder = app.world_mut().spawn((Name::new("The Elder"), Age(0))).to_string();
    explore(&mut app, |client| {
        let top = client.call("children", json!({ "of": "scene:none" }));
        assert_eq!(
            (&top["rows"][0]["name"], &top["groups"][0]["count"]),
            (&json!("The Elder"), &json!(20_000))
        );
        let last = client.call("children", json!({ "of": top["groups"][0]["node"], "offset": 19_999 }));
        assert_eq!(last["rows"][0]["name"], "Gun 19999");
        for query in ["elder", "\"the e\"", "+Age", "-Cannon", "age", "Age>=0", "Name~eld", &elder] {
            assert_eq!(client.search(query), [elder.as_str()], "{query}");
        }
        assert_eq!(client.search("Cannon.damage<3 Cannon.ammo=shot").len(), 300);
        assert_eq!(client.search("gun Cannon.range>19997").len(), 2);
        for query in ["Cannon.range==7", "Cannon.range = 7", "Cannon.range> 6 Cannon.range <8"] {
            assert_eq!(client.search(query).len(), 1, "{query}");
        }
        let mistakes = [
            ("+Canon", "`Cannon`"),
            ("Cannon.rang>3", "`range`"),
            ("Age>abc", "is a number"),
            ("Age.x=1", "`x`"),
        ];
        for (query, reason) in mistakes {
            assert!(
                client.try_call("search", json!({ "query": query })).unwrap_err().contains(reason),
                "{query}"
            );
        }
    });
}

#[test]
fn a_game_can_be_stepped_compared_and_taken_back() {
    let mut app = new_app();
    let elder = &app.world_mut().spawn(Age(0)).to_string();
    explore(&mut app, |client| {
        let start = client.call("pause", json!({}))["frame"].as_u64().unwrap();
        let age = client.value(elder, "Age").as_u64().unwrap();
        assert_eq!(client.call("step", json!({}))["frame"], start + 1);
        client.call("add", json!({ "entity": elder, "type": "Name", "value": "Elder" }));
        client.call("step", json!({}));
        let difference = client.call("diff", json!({ "from": start, "to": start + 2 }));
        let expected = json!([
            { "type": "Age", "change": "changed", "fields": [{ "path": "", "before": age, "after": age + 2 }] },
            { "type": "kiln.Name", "change": "added", "value": "Elder" },
        ]);
        assert_eq!(difference["entities"][0]["components"], expected);

        client.call("despawn", json!({ "entity": elder }));
        client.call("rewind", json!({ "frame": start }));
        assert_eq!(client.value(elder, "Age"), age);
        client.call("step", json!({}));
        assert_eq!(client.call("status", json!({}))["recorded"], json!([start, start + 1]));
    });
}

#[test]
fn an_edit_after_a_rewind_drops_the_frames_that_followed() {
    let mut app = new_app();
    let elder = &app.world_mut().spawn(Age(0)).to_string();
    explore(&mut app, |client| {
        let start = client.call("pause", json!({}))["frame"].clone();
        client.call("step", json!({}));
        client.call("rewind", json!({ "frame": start }));
        client.call("set", json!({ "entity": elder, "type": "Age", "value": 900 }));
        assert_eq!(client.call("status", json!({}))["recorded"], json!([start]));
    });
}

#[test]
fn a_change_far_down_a_list_is_shown() {
    let mut app = new_app();
    let cannon = Cannon { damage: 1, range: 1.0, ammo: Ammo::Shot, arcs: vec![Vec2::ZERO; 200] };
    let cannon = &app.world_mut().spawn(cannon).to_string();
    explore(&mut app, |client| {
        let start = client.call("pause", json!({}))["frame"].as_u64().unwrap();
        for path in ["/arcs/150", "/arcs/-"] {
            client.call("set", json!({ "entity": cannon, "type": "Cannon", "path": path, "value": [1, 2] }));
        }
        client.call("step", json!({}));
        let difference = client.call("diff", json!({ "from": start, "to": start + 1 }));
        let expected = json!([
            { "path": "/arcs/150", "before": [0.0, 0.0], "after": [1.0, 2.0] },
            { "path": "/arcs/200", "before": null, "after": [1.0, 2.0] },
        ]);
        assert_eq!(difference["entities"][0]["components"][0]["fields"], expected);
    });
}

#[test]
fn a_large_world_is_recorded_only_on_demand() {
    let mut app = new_app();
    app.world_mut().spawn_batch((0..6000).map(|_| Name::new("Extra")));
    explore(&mut app, |client| {
        for while_cheap in [true, false] {
            client.call("record", json!({ "recording": true, "while_cheap": while_cheap }));
            assert_eq!(client.call("status", json!({}))["recording"], !while_cheap);
        }
    });
}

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
fn the_view_is_found_and_listed() {
    #[derive(Component)]
    #[component(transient)]
    struct Halo;

    let mut app = new_app();
    let [plain, saint] = [0, 1].map(|age| app.world_mut().spawn(Age(age)));
    app.world_mut().add(saint, Halo).unwrap();
    let spark = app.world_mut().spawn((Transient, Parent(saint)));
    explore(&mut app, |client| {
        assert_eq!(client.search("halo"), [saint.to_string()]);
        assert_eq!(client.search("+Age -Halo"), [plain.to_string()]);
        let children = client.call("children", json!({ "of": saint.to_string() }));
        assert_eq!(children["rows"][0]["entity"], spark.to_string());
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

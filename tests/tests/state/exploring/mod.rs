//! The explorer's protocol, as a script uses it.

mod harm;
mod levels;
mod looking;
mod past;
mod serving;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use kiln_ecs::prelude::*;
use serde_json::{Value, json};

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
    fn of(url: &str) -> Self {
        let (host, token) = url.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { host: host.to_owned(), token: token.to_owned() }
    }

    /// Runs frames for as long as `script` takes.
    fn run(&self, mut frame: impl FnMut(), script: impl FnOnce(&Self) + Send) {
        thread::scope(|scope| {
            let script = scope.spawn(|| script(self));
            while !script.is_finished() {
                frame();
                thread::sleep(Duration::from_micros(200));
            }
        });
    }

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

fn until(mut has_happened: impl FnMut() -> bool) {
    assert!((0..6000).any(|_| has_happened() || {
        thread::sleep(Duration::from_millis(10));
        false
    }));
}

fn rules() -> Selection {
    Selection::none().with_module(module_path!())
}

fn new_app() -> App {
    App::with_selection(rules()).unwrap()
}

fn explore(app: &mut App, script: impl FnOnce(&Client) + Send) {
    Client::of(&app.serve_explorer().unwrap())
        .run(|| app.update_by(Duration::from_millis(16)).unwrap(), script);
}

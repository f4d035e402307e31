//! What the explorer costs the reef's frames, and how quickly it answers about a million entities.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;

const FRAME: Duration = Duration::from_nanos(16_666_667);

/// What the page asks for while it shows the map and an entity, and how many milliseconds it waits in between.
const PAGE: [(&str, &str, u64); 4] = [
    ("status", "{}", 200),
    ("map", "{}", 100),
    ("entity", r#"{"entity": "9v1"}"#, 120),
    ("children", r#"{"of": "scene:none"}"#, 500),
];

fn call(url: &str, method: &str, body: &str) -> String {
    let (host, token) = url.trim_start_matches("http://").split_once("/#token=").unwrap();
    let head = format!("POST /v1/{method} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}");
    let mut stream = TcpStream::connect(host).unwrap();
    stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.starts_with("HTTP/1.1 200"), "{response}");
    response
}

/// Keeps to 60 frames a second, and gives the milliseconds that each `update` took.
fn run_frames(app: &mut App, mut goes_on: impl FnMut(usize) -> bool) -> Vec<f64> {
    let mut times = Vec::new();
    while goes_on(times.len()) {
        let start = Instant::now();
        app.update_by(FRAME).unwrap();
        times.push(start.elapsed().as_secs_f64() * 1e3);
        thread::sleep(FRAME.saturating_sub(start.elapsed()));
    }
    times
}

fn with_page(app: &mut App, url: &str, frames: usize) -> Vec<f64> {
    let is_open = &AtomicBool::new(true);
    thread::scope(|scope| {
        let clients = PAGE.map(|(method, body, rest)| {
            scope.spawn(move || {
                while is_open.load(Relaxed) {
                    call(url, method, body);
                    thread::sleep(Duration::from_millis(rest));
                }
            })
        });
        let times = run_frames(app, |frame| frame < frames);
        is_open.store(false, Relaxed);
        run_frames(app, |_| !clients.iter().all(|client| client.is_finished()));
        times
    })
}

fn summary(times: &mut [f64]) -> String {
    times.sort_by(f64::total_cmp);
    let mean = times.iter().sum::<f64>() / times.len() as f64;
    format!("mean {mean:.3} ms, 99th percentile {:.3} ms", times[times.len() * 99 / 100])
}

fn reef() -> App {
    let mut app = App::new().unwrap();
    app.open_bake(Bake::new(sample::reef::embedded(&Selection::all()), BakeOptions::new()).unwrap()).unwrap();
    run_frames(&mut app, |frame| frame < 30);
    app
}

fn on_the_reef() {
    let [mut plain, mut unvisited, mut visited] = [reef(), reef(), reef()];
    unvisited.serve_explorer().unwrap();
    let url = visited.serve_explorer().unwrap();
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..6 {
        times[0].extend(run_frames(&mut plain, |frame| frame < 100));
        times[1].extend(run_frames(&mut unvisited, |frame| frame < 100));
        times[2].extend(with_page(&mut visited, &url, 100));
    }
    for (title, times) in ["no explorer", "no client", "a client"].iter().zip(&mut times) {
        println!("the reef with {title}: {}", summary(times));
    }
}

/// Three minutes of the reef, as fast as they run.
fn recording_the_reef() {
    const FRAMES: u64 = 3 * 60 * 60;
    let resident = || memory_stats::memory_stats().unwrap().physical_mem as f64 / 1e6;
    let mut app = reef();
    let url = app.serve_explorer().unwrap();
    let ask = |app: &mut App, method: &str, body: &str| {
        let start = Instant::now();
        thread::scope(|scope| {
            let client = scope.spawn(|| call(&url, method, body));
            run_frames(app, |_| !client.is_finished());
            (client.join().unwrap(), start.elapsed())
        })
    };
    let before = resident();
    ask(&mut app, "record", r#"{"recording": true}"#);
    let start = Instant::now();
    (0..FRAMES).for_each(|_| app.update_by(FRAME).unwrap());
    println!(
        "recording the reef: {:.2?} a frame, {:.0} MB",
        start.elapsed() / FRAMES as u32,
        resident() - before
    );
    ask(&mut app, "pause", "{}");
    for frame in [FRAMES - 77, FRAMES / 2, 123] {
        let (response, time) = ask(&mut app, "rewind", &format!(r#"{{"frame": {frame}}}"#));
        assert!(response.ends_with(&format!(":{frame}}}")), "{response}");
        println!("going back to frame {frame}: {time:.2?}");
    }
}

#[derive(Component, Clone)]
struct Health(u32);

fn with_a_million() {
    let mut app = App::with_selection(Selection::none()).unwrap();
    let entities =
        (0..1_000_000).map(|at| (Name::new(format!("Orc {at}")), Health(at), LocalToWorld::default()));
    app.world_mut().spawn_batch(entities);
    let url = app.serve_explorer().unwrap();
    let requests = [
        ("children", r#"{"of": "scene:none"}"#),
        ("map", "{}"),
        ("search", r#"{"query": "orc"}"#),
        ("search", r#"{"query": "999999"}"#),
        ("search", r#"{"query": "Health=999999"}"#),
    ];
    for (method, body) in requests {
        let start = Instant::now();
        let mut times = thread::scope(|scope| {
            let client = scope.spawn(|| {
                let mut response = call(&url, method, body);
                // A long search answers with nothing but where to go on from.
                while let Some((_, rest)) =
                    response.split_once(r#""next":""#).filter(|_| response.ends_with("[]}"))
                {
                    let from = rest.split('"').next().unwrap();
                    response = call(&url, method, &body.replace('}', &format!(r#", "from": "{from}"}}"#)));
                }
            });
            run_frames(&mut app, |_| !client.is_finished())
        });
        println!("a million, {method} {body}: {:.2?}; frames of {}", start.elapsed(), summary(&mut times));
    }
}

fn main() {
    on_the_reef();
    recording_the_reef();
    with_a_million();
}

//! The program, run without a window.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::Folder;

#[test]
fn the_hash_depends_on_the_seed_but_not_on_threads_or_instructions() {
    let folder = Folder::new();
    let hash = |options: &str| folder.json(&format!("--headless --frames 600 {options}"))["hash"].clone();
    let expected = hash("--threads 1");
    for options in ["--threads 2", "--threads 7", "--simd off"] {
        assert_eq!(hash(options), expected, "{options}");
    }
    assert_ne!(hash("--seed 1"), expected);
}

#[test]
fn the_summary_and_the_dump_describe_the_run() {
    let folder = Folder::new();
    let summary =
        folder.json("reef.ron --headless --frames 3 --boids 101 --threads 3 --simd off --dump boids.csv");
    let reported = ["boids", "frames", "threads", "simd"].map(|key| summary[key].clone());
    assert_eq!(reported, [json!(101), json!(3), json!(3), json!("baseline")]);
    let dump = String::from_utf8(folder.read("boids.csv")).unwrap();
    let (header, rows) = dump.split_once('\n').unwrap();
    assert_eq!(header, "entity,flock,px,py,pz,hx,hy,hz");
    let rows: Vec<Vec<f64>> =
        rows.lines().map(|row| row.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
    assert_eq!(rows.len(), 101);
    assert!(rows.iter().all(|row| (row[5].hypot(row[6]).hypot(row[7]) - 1.0).abs() < 1e-5));
    assert!([50, 51].contains(&rows.iter().filter(|row| row[1] == rows[0][1]).count()));
}

#[test]
fn a_scene_with_nothing_in_it_runs() {
    let folder = Folder::new();
    folder.write("empty.ron", "(objects: [])");
    assert_eq!(folder.json("empty.ron --headless --frames 2 --boids 9")["boids"], 0);
}

#[test]
fn bad_input_ends_with_1_and_bad_usage_with_2() {
    let folder = Folder::new();
    folder.vary("reef.ron", "typo.ron", "count:", "cuont:");
    let messages = folder.fail("typo.ron --headless", 1);
    assert!(
        ["typo.ron:8:", "`count`", "Silver school", "^"].iter().all(|part| messages.contains(part)),
        "{messages}"
    );
    assert!(folder.fail("missing.ron --headless", 1).contains("missing.ron"));
    assert!(folder.fail("--headless --dump nowhere/boids.csv", 1).contains("nowhere"));
    assert!(folder.fail("--export-reef .", 1).contains("exists already"));
    for arguments in [
        "--threads 0",
        "--boids 50000001",
        "--simd maybe",
        "--dump x.csv",
        "--screenshot x.png",
        "--frames -1",
    ] {
        assert!(folder.fail(arguments, 2).starts_with("error"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_display_it_names_headless() {
    let output = Folder::new()
        .command("--boids 1")
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY")
        .output()
        .unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1) && messages.contains("--headless") && !messages.contains("panic"),
        "{messages}"
    );
}

#[test]
fn watching_reports_each_save() {
    let folder = Folder::new();
    // The frames only bound a run in which a save is missed.
    let mut command = folder.command("reef.ron --headless --watch --frames 3600 --boids 100");
    let mut program = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(program.stdout.take().unwrap()).lines();
    let mut lines = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let ready = lines.next();
    folder.vary("gold_fish.ron", "gold_fish.ron", "move_speed: 25", "move_speed: fast");
    let failed = lines.find(|line| line["error"].as_str().is_some_and(|error| error.contains("fast")));
    folder.vary("gold_fish.ron", "gold_fish.ron", "move_speed: fast", "move_speed: 30");
    let reloaded = lines.find(|line| line["reload"] == "ok");
    program.kill().and_then(|()| program.wait()).unwrap();

    assert_eq!((ready.unwrap(), &failed.unwrap()["reload"]), (json!({ "ready": true }), &json!("failed")));
    let reloaded = reloaded.unwrap();
    assert_eq!((&reloaded["bakers_run"], &reloaded["entities_patched"]), (&json!(2), &json!(51)));
}

#[test]
fn sixty_frames_and_sixty_more_are_a_hundred_and_twenty() {
    let folder = Folder::new();
    folder.run("bake reef.ron -o reef.entities");
    for scene in ["", "reef.ron", "reef.entities"] {
        let hash = |options: &str| folder.json(&format!("{scene} --headless {options}"))["hash"].clone();
        hash("--boids 300 --seed 4 --frames 60 --save half.save");
        assert_eq!(
            hash("--frames 60 --resume half.save"),
            hash("--boids 300 --seed 4 --frames 120"),
            "{scene}"
        );
    }
}

#[test]
fn a_resumed_run_takes_in_the_edits_and_leaves_the_boids_where_they_swim() {
    let folder = Folder::new();
    folder.run("reef.ron --headless --boids 100 --frames 30 --save half.save --dump before.csv");
    folder.vary("gold_fish.ron", "gold_fish.ron", "move_speed: ", "move_speed: 1");
    folder.run("bake reef.ron -o shipped.entities");
    let places = |name| {
        let dump = String::from_utf8(folder.read(name)).unwrap();
        let mut places: Vec<_> =
            dump.lines().map(|row| row.splitn(3, ',').last().unwrap().to_owned()).collect();
        places.sort();
        places
    };
    for scene in ["reef.ron", "shipped.entities"] {
        let messages =
            folder.fail(&format!("{scene} --headless --frames 0 --resume half.save --dump after.csv"), 0);
        assert!(messages.contains("has changed: 0 created, 0 destroyed, 51 edited"), "{messages}");
        assert_eq!(places("after.csv"), places("before.csv"));
    }
    assert_eq!(folder.json("reef.ron --headless --frames 1 --resume half.save --boids 7")["boids"], 7);
    assert!(folder.fail("--headless --resume reef.ron", 1).contains("not a saved world"));
    assert!(folder.fail("--headless --frames 0 --save no/such/folder.save", 1).contains("cannot write"));
}

//! What the baking thread spends, and which threads it uses.

use std::fs;
use std::time::Duration;

use kiln_ecs::Workers;
use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::live::LiveScene;
use kiln_ecs::prelude::*;

use crate::counting::ALLOCATIONS;
use crate::rig::{file, selection};

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Authoring)]
struct Gauge(u32);

/// The gauge's number, and the allocations of the thread that baked it.
#[derive(Component, Clone, Copy)]
struct Reading(u32, u64);

#[baker]
fn gauge(gauge: &Gauge, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Reading(gauge.0, ALLOCATIONS.get()));
}

/// The fewest that the baking thread makes from one save to the next, in a scene that names so many prefabs.
fn allocations_per_reload(prefabs: usize) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("level.ron");
    let mut instances = String::new();
    for number in 0..prefabs {
        fs::write(folder.path().join(format!("{number}.ron")), file("()")).unwrap();
        instances += &format!(r#"(name: "{number}", prefab: "{number}.ron"),"#);
    }
    let save = |number| {
        fs::write(&path, file(&format!(r#"{instances} (components: {{ "Gauge": {number} }})"#))).unwrap()
    };
    save(0);
    let mut world = World::new();
    let bake = Bake::new(
        Scene::open(&path, &selection(module_path!()).without_module("baking::live_costs::pools")),
        BakeOptions::new(),
    )
    .unwrap();
    let (mut live, _) = LiveScene::open(bake, &mut world).unwrap();
    let readings = [1, 2, 3, 4].map(|number| {
        save(number);
        loop {
            live.wait(&mut world, PATIENCE).expect("the reload comes");
            let Reading(seen, allocations) = *world.read::<&Reading, ()>().iter().next().unwrap();
            if seen == number {
                return allocations;
            }
        }
    });
    readings.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap()
}

#[test]
fn a_reload_costs_the_same_however_many_files_are_followed() {
    let few = allocations_per_reload(10);
    let many = allocations_per_reload(10_000);
    println!("{few} allocations among 10 files, and {many} among 10,000");
    assert!(many < 2 * few);
}

mod pools {
    use std::collections::HashSet;
    use std::sync::{Barrier, Mutex};
    use std::thread::ThreadId;

    use super::*;

    static SEEN: Mutex<Vec<HashSet<ThreadId>>> = Mutex::new(Vec::new());

    #[system(baking)]
    fn note_threads(workers: &Workers) {
        let all_are_busy = Barrier::new(2);
        let threads = workers.map(2, |_| {
            all_are_busy.wait();
            std::thread::current().id()
        });
        SEEN.lock().unwrap().push(threads.into_iter().collect());
    }

    #[test]
    fn a_live_pass_leaves_the_games_workers_alone() {
        let scene = Scene::from_text("level.ron", file(""), &selection(module_path!()));
        let mut world = World::new();
        let bake = Bake::new(scene, BakeOptions::new().workers(Workers::new(2))).unwrap();
        let (mut live, _) = LiveScene::open(bake, &mut world).unwrap();
        live.edit(|_| ());
        live.wait(&mut world, PATIENCE).unwrap().outcome.unwrap();
        let [first, live] = &SEEN.lock().unwrap()[..] else { panic!("there were two passes") };
        assert!(live.len() == 2 && first.is_disjoint(live));
    }
}

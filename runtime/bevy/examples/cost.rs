//! Measures what mirroring 50,000 entities costs when all of them move, 1% of them, and none.
//!
//! It times `KilnSystems` with and without the mirror, and prints the difference. Bevy's transforms and drawing are left out.

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use clap::Parser;
use kiln_bevy::{Kiln, KilnPlugin};
use kiln_ecs::{Interpolated, LocalTransform, Workers};

const ENTITIES: usize = 50_000;

#[derive(Parser)]
struct Options {
    /// How many frames to take the fastest of.
    #[arg(long, default_value_t = 101, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
}

#[derive(kiln_ecs::Component, Clone)]
struct Body;

fn main() {
    let Options { frames } = Options::parse();
    let cases = [
        ("all", Vec::from_iter(0..ENTITIES)),
        ("1%, side by side", Vec::from_iter(0..ENTITIES / 100)),
        ("1%, scattered", Vec::from_iter((0..ENTITIES).step_by(100))),
        ("none", Vec::new()),
    ];
    println!("{:<18}{:>14}{:>16}{:>14}", "moving", "interpolated", "Bevy's changes", "µs a frame");
    for (name, moving) in &cases {
        for glides in [false, true] {
            let (bare, _) = measure(game(glides), moving, frames);
            let (mirrored, changes) = measure(game(glides).mirror::<Body>(), moving, frames);
            let cost = (mirrored.as_secs_f64() - bare.as_secs_f64()) * 1e6;
            println!("{name:<18}{glides:>14}{changes:>16}{cost:>14.1}");
        }
    }
}

fn game(glides: bool) -> KilnPlugin {
    KilnPlugin::new(move |mut app| {
        let world = app.world_mut();
        world.set_workers(Workers::new(1));
        if glides {
            world.spawn_batch((0..ENTITIES).map(|_| (Body, Interpolated::default())));
        } else {
            world.spawn_batch((0..ENTITIES).map(|_| (Body, LocalTransform::IDENTITY)));
        }
        Ok(app)
    })
}

/// The time of the fastest frame, and how many of Bevy's transforms the last one changed.
fn measure(plugin: KilnPlugin, moving: &[usize], frames: u32) -> (Duration, usize) {
    let mut app = App::new();
    let clock = TimeUpdateStrategy::ManualDuration(Duration::ZERO);
    app.add_plugins((MinimalPlugins, plugin)).insert_resource(clock).update();
    let world = app.world_mut();
    let bodies = world.non_send::<Kiln>().world().read::<kiln_ecs::Entity, kiln_ecs::With<Body>>();
    let bodies = Vec::from_iter(bodies);
    let times = (0..frames).map(|_| {
        let game =
            world.non_send_mut::<Kiln>().into_inner().game_mut::<kiln_ecs::App>().expect("it is no match");
        for &body in moving {
            game.world_mut().get_mut::<LocalTransform>(bodies[body]).expect("it has one").position.x += 1.0;
        }
        world.clear_trackers();
        let started = Instant::now();
        world.run_schedule(RunFixedMainLoop);
        started.elapsed()
    });
    let fastest = times.min().expect("there is at least one frame");
    (fastest, world.query_filtered::<(), Changed<Transform>>().iter(world).count())
}

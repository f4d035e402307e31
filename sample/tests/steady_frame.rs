//! A binary of its own, since it counts the allocations of the whole process.

use std::alloc::System;
use std::time::Duration;

use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::{App, Selection, Workers};
use sample::school::Spawning;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The median, because the grid grows now and then while a school spreads out.
fn bytes_per_frame(boids: u32, threads: usize) -> usize {
    let mut app = App::new().unwrap();
    app.world_mut().set_workers(Workers::new(threads));
    app.world_mut().insert_resource(Spawning { seed: 0, total: Some(boids) });
    app.open_bake(Bake::new(sample::reef::embedded(&Selection::all()), BakeOptions::new()).unwrap()).unwrap();
    let frame = |_| {
        let region = Region::new(ALLOCATOR);
        app.update_by(Duration::from_millis(16)).unwrap();
        region.change().bytes_allocated
    };
    let mut bytes: Vec<_> = (0..41).map(frame).collect();
    bytes.sort_unstable();
    bytes[20]
}

#[test]
fn a_steady_frame_allocates_nothing_that_grows_with_the_boids() {
    assert_eq!(bytes_per_frame(1000, 1), bytes_per_frame(100_000, 1));
    // Whether a helper thread is woken depends on timing, and waking one takes a few bytes.
    let parallel = bytes_per_frame(100_000, 2);
    assert!(parallel < 4096, "{parallel} bytes a frame");
}

//! What entities and shared values cost in resident memory. Large columns get their pages past the allocator.

use kiln_ecs::{Component, World};

#[derive(Component, Clone)]
struct Position([f32; 3]);

#[derive(Component, Clone)]
#[component(enableable)]
struct Awake;

#[derive(Component, Clone)]
#[component(shared)]
struct Team(u32);

fn bytes_of(fill: impl FnOnce(&mut World)) -> f64 {
    let resident = || memory_stats::memory_stats().expect("the system tells").physical_mem as f64;
    // It is never freed, so that the next world cannot live in its pages.
    let world = Box::leak(Box::new(World::new()));
    let before = resident();
    fill(world);
    resident() - before
}

fn main() {
    for count in [1_000_000, 10_000_000] {
        let bytes = bytes_of(|world| _ = world.spawn_batch((0..count).map(|_| (Position([0.0; 3]), Awake))));
        println!(
            "{count} entities: {:.2} bytes each beyond their components",
            bytes / f64::from(count) - size_of::<Position>() as f64
        );
    }
    for count in [10_000, 100_000] {
        let bytes =
            bytes_of(|world| _ = world.spawn_batch((0..count).map(|team| (Position([0.0; 3]), Team(team)))));
        println!("{count} shared values with one entity each: {:.1} MB", bytes / 1e6);
    }
}

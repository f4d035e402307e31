//! What entities and shared values cost in memory, counted at the allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kiln_ecs::{Component, World};

struct Counting;

static BYTES: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[derive(Component, Clone)]
struct Position([f32; 3]);

#[derive(Component, Clone)]
#[component(enableable)]
struct Awake;

#[derive(Component, Clone)]
#[component(shared)]
struct Team(u32);

fn bytes_of(fill: impl FnOnce(&mut World)) -> f64 {
    let (before, mut world) = (BYTES.load(Relaxed), World::new());
    fill(&mut world);
    (BYTES.load(Relaxed) - before) as f64
}

fn main() {
    for count in [100_000, 1_000_000, 10_000_000] {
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

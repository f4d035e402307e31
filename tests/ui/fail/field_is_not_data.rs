use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Inventory {
    gold: u32,
    opened: std::time::Instant,
}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Inventory {
    gold: u32,
    items: std::collections::HashMap<String, u32>,
}

fn main() {}

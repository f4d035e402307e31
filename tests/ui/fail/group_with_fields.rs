use kiln_ecs::prelude::*;

#[system_group]
struct Physics {
    steps: u32,
}

fn main() {}

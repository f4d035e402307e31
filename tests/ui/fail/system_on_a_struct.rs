use kiln_ecs::prelude::*;

#[system]
struct Physics;

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Resource, Clone)]
struct Score(u32);

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(sparse)]
struct Burning(f32);

fn main() {}

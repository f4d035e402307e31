use kiln_ecs::prelude::*;

#[derive(Component, Clone, Default)]
#[component(enableable, sparse)]
struct Burning(f32);

fn main() {}

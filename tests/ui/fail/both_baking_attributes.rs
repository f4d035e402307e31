use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[baking_type]
#[temporary_baking_type]
struct Bounds(f32);

fn main() {}

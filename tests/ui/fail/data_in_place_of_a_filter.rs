use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[system]
fn heal(_all: Query<&Name, &Health>) {}

fn main() {}

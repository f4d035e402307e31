use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[system]
fn heal(_all: Query<(&mut Health, &Health)>) {}

fn main() {}

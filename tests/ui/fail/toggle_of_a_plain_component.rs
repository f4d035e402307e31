use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[system]
fn wake(_all: Query<Toggle<Health>>) {}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[derive(QueryData)]
struct Patient<'a> {
    health: &'a mut Health,
}

#[system]
fn heal(_all: Query<(Patient, Option<&Health>)>) {}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[derive(Component, Clone)]
#[component(enableable)]
struct Stunned;

#[system]
fn heal(_stunned: Query<&mut Health, With<Stunned>>, _others: Query<&mut Health, Without<Stunned>>) {}

fn main() {}

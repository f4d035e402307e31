use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(enableable)]
struct Stunned;

#[system]
fn wake(_all: Query<Toggle<Stunned>>, _stunned: Query<Entity, With<Stunned>>) {}

fn main() {}

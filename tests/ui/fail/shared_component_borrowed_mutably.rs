use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(shared)]
struct Team(u8);

#[system]
fn defect(_all: Query<&mut Team>) {}

fn main() {}

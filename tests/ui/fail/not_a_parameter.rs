use kiln_ecs::prelude::*;

#[system]
fn step(_time: Res<Time>, _speed: f32) {}

fn main() {}

use kiln_ecs::observer;
use kiln_ecs::observer::{Add, On};
use kiln_ecs::prelude::*;

#[observer]
fn greet(_on: On<Add, Name>, _world: &mut World) {}

fn main() {}

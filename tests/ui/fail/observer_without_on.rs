use kiln_ecs::observer;
use kiln_ecs::prelude::*;

#[observer]
fn greet(_names: Query<&Name>) {}

fn main() {}

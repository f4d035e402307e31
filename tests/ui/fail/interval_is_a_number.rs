use kiln_ecs::prelude::*;

#[system(every = 0.5)]
fn draw() {}

fn main() {}

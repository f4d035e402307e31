use kiln_ecs::prelude::*;

#[system(update_befor = TransformGroup)]
fn step() {}

fn main() {}

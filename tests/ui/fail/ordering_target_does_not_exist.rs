use kiln_ecs::prelude::*;

#[system]
fn movement() {}

#[system(update_after = movment)]
fn collide() {}

fn main() {}

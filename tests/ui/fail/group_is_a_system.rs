use kiln_ecs::prelude::*;

#[system]
fn physics() {}

#[system(update_in_group = physics)]
fn collide() {}

fn main() {}

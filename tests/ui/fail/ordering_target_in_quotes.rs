use kiln_ecs::prelude::*;

#[system(update_after = "movement")]
fn collide() {}

fn main() {}

use kiln_ecs::prelude::*;

struct Level;

#[system(require_for_update = Level)]
fn step() {}

fn main() {}

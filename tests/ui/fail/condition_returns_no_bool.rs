use kiln_ecs::prelude::*;

fn is_due(_time: Res<Time>) {}

#[system(run_if = is_due)]
fn draw() {}

fn main() {}

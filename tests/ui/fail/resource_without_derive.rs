use kiln_ecs::prelude::*;

struct Score(u32);

#[system]
fn show(_score: Res<Score>) {}

fn main() {}

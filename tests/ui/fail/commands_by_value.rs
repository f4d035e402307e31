use kiln_ecs::prelude::*;

#[system]
fn spawn(_commands: Commands) {}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(enablable)]
struct Stunned;

fn main() {}

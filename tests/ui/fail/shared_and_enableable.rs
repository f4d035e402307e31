use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(shared, enableable)]
struct Team(u8);

fn main() {}

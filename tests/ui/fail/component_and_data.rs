use kiln_ecs::prelude::*;

#[derive(Component, Data, Clone)]
struct Health(u32);

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(u32);

impl kiln_ecs::EnableableComponent for Health {}

fn main() {}

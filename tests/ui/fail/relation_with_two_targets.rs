use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(relation)]
struct Between(Entity, Entity);

fn main() {}

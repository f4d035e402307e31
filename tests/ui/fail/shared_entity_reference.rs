use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(shared)]
struct Squad {
    leader: Entity,
}

fn main() {}

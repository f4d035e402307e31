use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(relation, when_target_goes = destroy)]
struct HeldBy(Entity);

fn main() {}

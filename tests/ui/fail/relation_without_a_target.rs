use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(relation)]
struct HeldBy(Option<Entity>);

fn main() {}

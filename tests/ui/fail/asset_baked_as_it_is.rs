use kiln_ecs::prelude::*;

#[derive(Authoring, Component, Clone)]
#[authoring(bake)]
struct Monster {
    health: Asset<u32>,
}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Authoring, Component, Clone)]
#[authoring(bake)]
struct Cannon {
    shell: PrefabRef,
}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Door {
    leads_to: Entity,
}

fn main() {}

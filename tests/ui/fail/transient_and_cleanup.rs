use kiln_ecs::prelude::*;

#[derive(Component)]
#[component(cleanup, transient)]
pub struct Voice(pub u32);

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component)]
#[component(retired)]
pub struct Poison(pub u32);

fn main() {}

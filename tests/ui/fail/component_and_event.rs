use kiln_ecs::prelude::*;

#[derive(Event, Clone)]
#[derive(Component)]
struct Hit(u32);

fn main() {}

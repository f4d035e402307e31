use kiln_ecs::prelude::*;

struct Health(f32);

fn spawn(world: &mut World) {
    world.spawn(Health(1.0));
}

fn main() {}

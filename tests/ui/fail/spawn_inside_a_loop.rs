use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

fn split(world: &mut World) {
    for health in world.query::<&Health, ()>() {
        world.spawn(health.clone());
    }
}

fn main() {}

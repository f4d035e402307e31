use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[system]
fn heal(all: Query<&mut Health>) {
    all.get(Entity::NULL);
}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[system]
fn swap(mut all: Query<&mut Health>) {
    let first = all.get_mut(Entity::NULL);
    let second = all.get_mut(Entity::NULL);
    drop((first, second));
}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[system]
fn heal(mut all: Query<&mut Health>) {
    let mut kept = Vec::new();
    all.for_each(|health| kept.push(health));
}

fn main() {}

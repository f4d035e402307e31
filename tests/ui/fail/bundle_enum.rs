use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[derive(Bundle)]
enum Unit {
    Alive(Health),
}

fn main() {}

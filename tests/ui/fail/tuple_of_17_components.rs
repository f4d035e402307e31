use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct A;

fn main() {
    World::new().spawn((A, A, A, A, A, A, A, A, A, A, A, A, A, A, A, A, A));
}

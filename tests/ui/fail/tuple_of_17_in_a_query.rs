use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct A;

#[system]
fn look(_: Query<(&A, &A, &A, &A, &A, &A, &A, &A, &A, &A, &A, &A, &A, &A, &A, &A, &A)>) {}

fn main() {}

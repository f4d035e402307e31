use kiln_ecs::prelude::*;

#[system]
fn count<T: Component>(_all: Query<&T>) {}

fn main() {}

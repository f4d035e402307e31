use kiln_ecs::prelude::*;

#[system]
fn count() -> usize {
    0
}

fn main() {}

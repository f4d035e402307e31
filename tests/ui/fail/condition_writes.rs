use kiln_ecs::prelude::*;

fn is_due(_time: ResMut<Time>) -> bool {
    true
}

#[system(run_if = is_due)]
fn draw() {}

fn main() {}

use kiln_ecs::prelude::*;

pub fn is_due() -> bool {
    true
}

#[system(require_for_update = is_due)]
fn draw() {}

fn main() {}

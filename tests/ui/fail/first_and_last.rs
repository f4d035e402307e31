use kiln_ecs::prelude::*;

#[system(order_first, order_last)]
fn step() {}

fn main() {}

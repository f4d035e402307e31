use kiln_ecs::observer;
use kiln_ecs::observer::{Add, On};
use kiln_ecs::prelude::*;

#[observer(order_first)]
fn greet(_on: On<Add, Name>) {}

fn main() {}

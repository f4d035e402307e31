use kiln_ecs::observer;
use kiln_ecs::observer::{Add, On};

#[observer]
fn greet(_on: On<Add>) {}

fn main() {}

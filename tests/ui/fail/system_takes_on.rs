use kiln_ecs::observer::{Add, On};
use kiln_ecs::prelude::*;

#[system]
fn greet(_on: On<Add, Name>) {}

fn main() {}

use kiln_ecs::Or;
use kiln_ecs::prelude::*;

#[system]
fn draw(_all: Query<Entity, Or<(Name, Static)>>) {}

fn main() {}

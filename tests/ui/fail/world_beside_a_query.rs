use kiln_ecs::prelude::*;

#[system]
fn rebuild(_world: &mut World, _all: Query<Entity>) {}

fn main() {}

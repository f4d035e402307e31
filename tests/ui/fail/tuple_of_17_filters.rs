use kiln_ecs::prelude::*;

type F = With<Name>;

#[system]
fn look(_: Query<Entity, (F, F, F, F, F, F, F, F, F, F, F, F, F, F, F, F, F)>) {}

fn main() {}

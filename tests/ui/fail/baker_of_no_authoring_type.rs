use kiln_ecs::prelude::*;

struct Door;

#[baker]
fn bake_door(_door: &Door, _baker: &mut Baker) {}

fn main() {}

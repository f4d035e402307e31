use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Door;

#[baker]
fn bake_door(_door: &Door) {}

fn main() {}

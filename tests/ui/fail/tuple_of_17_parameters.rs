use kiln_ecs::prelude::*;

#[system]
fn look(_: ((), (), (), (), (), (), (), (), (), (), (), (), (), (), (), (), ())) {}

fn main() {}

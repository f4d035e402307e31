use kiln_ecs::SystemParam;
use kiln_ecs::prelude::*;

#[derive(SystemParam)]
struct Names<'w> {
    all: Query<'w, &'w Name>,
    count: u32,
}

fn main() {}

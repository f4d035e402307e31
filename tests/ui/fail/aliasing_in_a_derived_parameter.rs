use kiln_ecs::SystemParam;
use kiln_ecs::prelude::*;

#[derive(SystemParam)]
struct Names<'w> {
    read: Query<'w, &'w Name>,
    write: Query<'w, &'w mut Name>,
}

fn main() {}

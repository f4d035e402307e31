use kiln_ecs::prelude::*;

#[derive(QueryData)]
struct Row {
    is_static: Has<Static>,
}

fn main() {}

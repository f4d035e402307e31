use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Door {
    #[data(skip)]
    opened: std::time::Instant,
}

fn main() {}

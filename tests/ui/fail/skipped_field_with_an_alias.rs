use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Door {
    #[data(skip, alias = "size")]
    width: f32,
}

fn main() {}

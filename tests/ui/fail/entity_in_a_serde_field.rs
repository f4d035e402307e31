use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Grudges {
    #[data(serde)]
    against: Vec<Entity>,
}

fn main() {}

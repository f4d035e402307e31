use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(name = "kiln.Parent")]
struct Mine;

fn main() {}

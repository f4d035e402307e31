use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Mass(f32);

#[derive(Component, Clone)]
#[component(requires = Mass)]
struct Body;

fn main() {}

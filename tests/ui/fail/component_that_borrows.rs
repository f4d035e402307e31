use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Label<'a>(&'a str);

fn main() {}

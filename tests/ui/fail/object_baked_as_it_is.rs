use kiln_ecs::prelude::*;

#[derive(Authoring, Component, Clone)]
#[authoring(bake)]
struct Lever {
    opens: Option<ObjectRef>,
}

fn main() {}

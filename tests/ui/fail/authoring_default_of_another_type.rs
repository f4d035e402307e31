use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Door {
    #[authoring(default = "tall")]
    height: f32,
}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Door {
    #[authoring(defualt = 2.0)]
    height: f32,
}

fn main() {}

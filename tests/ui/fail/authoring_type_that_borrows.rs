use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Door<'a> {
    sign: &'a str,
}

fn main() {}

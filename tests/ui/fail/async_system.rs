use kiln_ecs::prelude::*;

#[system]
async fn load() {}

fn main() {}

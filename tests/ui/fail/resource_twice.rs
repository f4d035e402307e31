use kiln_ecs::prelude::*;

#[derive(Resource, Clone)]
struct Score(u32);

#[system]
fn add(_before: Res<Score>, _after: ResMut<Score>) {}

fn main() {}

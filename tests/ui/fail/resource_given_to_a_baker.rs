use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Rules;

#[derive(Resource, Clone)]
struct Gravity(f32);

#[baker]
fn bake_rules(_: &Rules, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Gravity(9.8));
}

fn main() {}

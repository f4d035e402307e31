use kiln_ecs::prelude::*;

#[derive(Component)]
#[component(opaque)]
struct Hinge(std::fs::File);

fn add_hinge(baker: &mut Baker, hinge: Hinge) {
    baker.add(baker.entity(TransformUsage::NONE), hinge);
}

fn main() {}

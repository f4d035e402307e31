use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[system]
fn heal(mut all: Query<&mut Health>) {
    let mut kept = None;
    all.for_each_chunk(|healths| kept = Some(healths));
}

fn main() {}

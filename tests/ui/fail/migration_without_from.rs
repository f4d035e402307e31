use kiln_ecs::prelude::*;

#[derive(Data, Clone)]
struct OldFuse(f32);

#[derive(Component, Clone)]
#[data(from = OldFuse)]
struct Fuse(u32);

fn main() {}

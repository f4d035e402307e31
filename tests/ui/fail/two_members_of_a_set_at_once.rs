use kiln_ecs::ParamSet;
use kiln_ecs::prelude::*;

#[system]
fn swap(mut names: ParamSet<(Query<&Name>, Query<&mut Name>)>) {
    let read = names.get::<0>();
    let write = names.get::<1>();
    drop((read, write));
}

fn main() {}

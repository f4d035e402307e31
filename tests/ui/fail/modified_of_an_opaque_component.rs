use kiln_ecs::Modified;
use kiln_ecs::prelude::*;

#[derive(Component)]
#[component(opaque)]
struct Socket;

#[system]
fn listen(_sockets: Query<Entity, Modified<Socket>>) {}

fn main() {}

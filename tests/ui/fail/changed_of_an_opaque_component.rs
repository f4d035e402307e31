use kiln_ecs::prelude::*;

#[derive(Component)]
#[component(opaque)]
struct Socket;

#[system]
fn listen(_sockets: Query<Entity, Changed<Socket>>) {}

fn main() {}

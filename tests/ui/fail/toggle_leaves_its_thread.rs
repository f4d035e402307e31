use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
#[component(enableable)]
struct Stunned;

#[system]
fn wake(mut all: Query<Toggle<Stunned>>) {
    fn send(_: impl Send) {}
    all.for_each(|toggle| send(toggle));
}

fn main() {}

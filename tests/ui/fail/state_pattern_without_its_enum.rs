use kiln_ecs::State;
use kiln_ecs::prelude::*;

#[derive(State, Clone, Default)]
enum Game {
    #[default]
    Menu,
}

#[system(in_state = Menu)]
fn draw() {}

fn main() {}

use kiln_ecs::prelude::*;

enum Game {
    Menu,
}

#[system(on_enter = Game::Menu)]
fn draw() {}

fn main() {}

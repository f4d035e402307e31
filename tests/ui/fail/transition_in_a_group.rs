use kiln_ecs::State;
use kiln_ecs::prelude::*;

#[derive(State, Clone, Default)]
enum Game {
    #[default]
    Menu,
}

#[system(on_enter = Game::Menu, update_in_group = PresentationGroup)]
fn draw() {}

fn main() {}

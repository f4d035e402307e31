use kiln_ecs::State;

#[derive(State, Clone)]
enum Game {
    Menu,
}

fn main() {}

use kiln_ecs::State;

#[derive(State, Clone, Default)]
struct Level(u32);

fn main() {}

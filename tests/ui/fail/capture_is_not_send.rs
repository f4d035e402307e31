use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

#[system]
fn heal(mut all: Query<&mut Health>) {
    let amount = std::rc::Rc::new(1.0);
    all.par_for_each(move |health| health.0 += *amount);
}

fn main() {}

use kiln_ecs::prelude::*;

#[derive(Component, Clone)]
struct Health(f32);

type Life = Health;
type Living<'w> = Query<'w, &'static Life>;

#[system]
fn heal(_all: Query<&mut Health>, _living: Living) {}

fn main() {}

use kiln_ecs::PreparedQuery;
use kiln_ecs::prelude::*;

#[derive(Component)]
#[component(opaque)]
struct Callback<F>(F);

// The first is a subtype of the second, yet they are different components.
type Any = Callback<for<'a> fn(&'a u8)>;
type Static = Callback<fn(&'static u8)>;

fn narrow(query: PreparedQuery<&'static Any>) -> PreparedQuery<&'static Static> {
    query
}

fn main() {
    narrow(PreparedQuery::new());
}

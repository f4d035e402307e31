//! flecs, through its Rust binding.

use std::mem::swap;

use flecs_ecs::prelude::*;

use crate::components::*;
use crate::measure::{Trial, entries, trial};

entries! { Flecs;
    Insert "into an old world, since a new one is slow to make" => insert(),
    Move10k "" => moving(10_000),
    Move1M "" => moving(1_000_000),
    Fragmented "" => fragmented(),
    AddRemove "" => add_remove(),
    ThreeSystems "" => three_systems(),
    RandomGet "" => random_get(),
    TagAll "" => tag_all(),
}

fn with_bodies(count: usize) -> (World, Vec<Entity>) {
    let world = World::new();
    let entities = bodies(count)
        .map(|body| world.entity().set(body.0).set(body.1).set(body.2).set(body.3).id())
        .collect();
    (world, entities)
}

fn insert() -> Box<dyn Trial> {
    let (matrices, places, rotations, velocities): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        bodies(10_000).collect();
    let run = move |world: &mut World| {
        world.delete_entities_with(Position::id());
        world.entity_bulk(10_000).set(&matrices).set(&places).set(&rotations).set(&velocities).build();
    };
    trial(World::new(), run, positions)
}

fn positions(world: &mut World) -> f64 {
    let mut total = 0.0;
    world.each::<&Position>(|position| total += f64::from(position.0.element_sum()));
    total
}

pub fn all_a(world: &mut World) -> f64 {
    let mut total = 0.0;
    world.each::<&A>(|a| total += f64::from(a.0));
    total
}

// In each state the query comes first, because it must be dropped before its world.

fn moving(count: usize) -> Box<dyn Trial> {
    let world = with_bodies(count).0;
    let query = world.query::<(&mut Position, &Velocity)>().set_cached().build();
    trial(
        (query, world),
        |state| state.0.each(|(position, velocity)| position.0 += velocity.0),
        |state| positions(&mut state.1),
    )
}

fn fragmented() -> Box<dyn Trial> {
    let world = World::new();
    macro_rules! spawn {
        ($marker:ident) => {
            (0..20).for_each(|_| _ = world.entity().set($marker(0.0)).set(A(1.0)));
        };
    }
    for_each_marker!(spawn);
    let query = world.query::<&mut A>().set_cached().build();
    trial((query, world), |state| state.0.each(|a| a.0 *= 2.0), |state| all_a(&mut state.1))
}

fn add_remove() -> Box<dyn Trial> {
    let world = World::new();
    let entities: Vec<_> = (0..10_000).map(|_| world.entity().set(A(1.0)).id()).collect();
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| _ = world.entity_from_id(entity).set(B(0.0)));
        entities.iter().for_each(|&entity| _ = world.entity_from_id(entity).remove(B::id()));
    };
    trial(world, run, all_a)
}

fn three_systems() -> Box<dyn Trial> {
    let world = World::new();
    for _ in 0..10_000 {
        let pair = || world.entity().set(A(1.0)).set(B(2.0));
        (pair(), pair().set(C(3.0)), pair().set(C(3.0)).set(D(4.0)), pair().set(C(3.0)).set(E(5.0)));
    }
    world.system::<(&mut A, &mut B)>().each(|(a, b)| swap(&mut a.0, &mut b.0));
    world.system::<(&mut C, &mut D)>().each(|(c, d)| swap(&mut c.0, &mut d.0));
    world.system::<(&mut C, &mut E)>().each(|(c, e)| swap(&mut c.0, &mut e.0));
    let digest = |world: &mut World| {
        let mut total = 0.0;
        world.each::<(&A, &C)>(|(a, c)| total += f64::from(a.0 + c.0));
        total
    };
    trial(world, |world| _ = world.progress_time(0.01), digest)
}

fn random_get() -> Box<dyn Trial> {
    let (world, entities) = with_bodies(100_000);
    let entities = shuffled(&entities, 100_000);
    let id = world.component_id::<Position>();
    // The typed `get` crashes when the binding is built without its borrow checks.
    let get = move |&entity: &Entity| {
        // SAFETY: every entity has a `Position`.
        unsafe { (*world.entity_from_id(entity).get_untyped(id).cast::<Position>()).0.x }
    };
    trial(0.0, move |total: &mut f32| *total = entities.iter().map(&get).sum(), |total| (*total).into())
}

fn tag_all() -> Box<dyn Trial> {
    let (world, entities) = with_bodies(100_000);
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| _ = world.entity_from_id(entity).add(Tag::id()));
        world.remove_all(Tag::id());
    };
    trial(world, run, |world| f64::from(world.count(Position::id()) - world.count(Tag::id())))
}

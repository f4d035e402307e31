//! shipyard, which keeps each type in a sparse set.

use std::mem::swap;

use rayon::prelude::*;
use shipyard::{AddComponent, EntityId, Get, IntoIter, Remove, View, ViewMut, World};

use crate::components::*;
use crate::measure::{Trial, entries, trial};

entries! { Shipyard;
    Insert "" => trial(World::new(), |world| *world = with_bodies(10_000), positions),
    Move10k "" => moving(10_000),
    Move1M "" => moving(1_000_000),
    Fragmented "" => fragmented(),
    Inversions "" => inversions(),
    AddRemove "" => add_remove(),
    Toggle "adding and removing" => add_remove(),
    ThreeSystems "with no scheduler" => three_systems(),
    RandomGet "" => random_get(),
    TagAll "" => tag_all(),
}

fn with_bodies(count: usize) -> World {
    let mut world = World::new();
    world.bulk_add_entity(bodies(count));
    world
}

fn positions(world: &mut World) -> f64 {
    world.run(|all: View<Position>| sum(all.iter().map(|position| position.0.element_sum())))
}

fn all_a(world: &mut World) -> f64 {
    world.run(|all: View<A>| sum(all.iter().map(|a| a.0)))
}

fn moving(count: usize) -> Box<dyn Trial> {
    fn system(mut positions: ViewMut<Position>, velocities: View<Velocity>) {
        (&mut positions, &velocities).iter().for_each(|(position, velocity)| position.0 += velocity.0);
    }
    trial(with_bodies(count), |world| world.run(system), positions)
}

fn fragmented() -> Box<dyn Trial> {
    let mut world = World::new();
    macro_rules! spawn {
        ($marker:ident) => {
            world.bulk_add_entity((0..20).map(|_| ($marker(0.0), A(1.0))));
        };
    }
    for_each_marker!(spawn);
    trial(world, |world| world.run(|mut all: ViewMut<A>| (&mut all).iter().for_each(|a| a.0 *= 2.0)), all_a)
}

fn inversions() -> Box<dyn Trial> {
    fn system(mut matrices: ViewMut<Matrix>, mut positions: ViewMut<Position>) {
        (&mut matrices, &mut positions)
            .par_iter()
            .for_each(|(matrix, position)| invert_often(matrix, position));
    }
    trial(with_bodies(1000), |world| world.run(system), positions)
}

fn add_remove() -> Box<dyn Trial> {
    let mut world = World::new();
    let entities: Vec<EntityId> = world.bulk_add_entity((0..10_000).map(|_| A(1.0))).collect();
    let system = move |mut all: ViewMut<B>| {
        entities.iter().for_each(|&entity| all.add_component_unchecked(entity, B(0.0)));
        entities.iter().for_each(|&entity| _ = all.remove(entity));
    };
    trial(world, move |world| world.run(&system), all_a)
}

fn three_systems() -> Box<dyn Trial> {
    let mut world = World::new();
    world.bulk_add_entity((0..10_000).map(|_| (A(1.0), B(2.0))));
    world.bulk_add_entity((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.bulk_add_entity((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.bulk_add_entity((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    let run = |world: &mut World| {
        world.run(|mut a: ViewMut<A>, mut b: ViewMut<B>| {
            (&mut a, &mut b).iter().for_each(|(a, b)| swap(&mut a.0, &mut b.0))
        });
        world.run(|mut c: ViewMut<C>, mut d: ViewMut<D>| {
            (&mut c, &mut d).iter().for_each(|(c, d)| swap(&mut c.0, &mut d.0))
        });
        world.run(|mut c: ViewMut<C>, mut e: ViewMut<E>| {
            (&mut c, &mut e).iter().for_each(|(c, e)| swap(&mut c.0, &mut e.0))
        });
    };
    trial(world, run, |world| {
        world.run(|a: View<A>, c: View<C>| sum((&a, &c).iter().map(|(a, c)| a.0 + c.0)))
    })
}

fn random_get() -> Box<dyn Trial> {
    let mut world = World::new();
    let entities = shuffled(&world.bulk_add_entity(bodies(100_000)).collect::<Vec<_>>(), 100_000);
    let run = move |total: &mut f32| {
        *total = world.run(|all: View<Position>| {
            entities.iter().map(|&entity| all.get(entity).unwrap().0.x).sum::<f32>()
        });
    };
    trial(0.0, run, |total| (*total).into())
}

fn tag_all() -> Box<dyn Trial> {
    fn system(positions: View<Position>, mut tags: ViewMut<Tag>) {
        positions.iter().ids().for_each(|entity| tags.add_component_unchecked(entity, Tag));
        tags.clear();
    }
    trial(
        with_bodies(100_000),
        |world| world.run(system),
        |world| world.run(|all: View<Position>, tags: View<Tag>| (all.len() - tags.len()) as f64),
    )
}

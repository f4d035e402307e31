//! legion.

use std::mem::swap;

use legion::{Entity, EntityStore, IntoQuery, Resources, Schedule, SystemBuilder, World, maybe_changed};

use crate::components::*;
use crate::measure::{Trial, entries, trial};

entries! { Legion;
    Insert "" => trial(World::default(), |world| *world = with_bodies(10_000), positions),
    Move10k "" => moving(10_000),
    Move1M "" => moving(1_000_000),
    Fragmented "" => fragmented(),
    Inversions "" => inversions(),
    AddRemove "" => add_remove(),
    ThreeSystems "serial" => three_systems(),
    RandomGet "" => random_get(),
    Changed "by archetype" => changed(),
    EmptySystems "" => empty_systems(),
}

fn with_bodies(count: usize) -> World {
    let mut world = World::default();
    world.extend(bodies(count));
    world
}

fn positions(world: &mut World) -> f64 {
    sum(<&Position>::query().iter(world).map(|position| position.0.element_sum()))
}

fn all_a(world: &mut World) -> f64 {
    sum(<&A>::query().iter(world).map(|a| a.0))
}

fn moving(count: usize) -> Box<dyn Trial> {
    let mut query = <(&mut Position, &Velocity)>::query();
    trial(
        with_bodies(count),
        move |world| query.for_each_mut(world, |(position, velocity)| position.0 += velocity.0),
        positions,
    )
}

fn fragmented() -> Box<dyn Trial> {
    let (mut world, mut query) = (World::default(), <&mut A>::query());
    macro_rules! spawn {
        ($marker:ident) => {
            world.extend((0..20).map(|_| ($marker(0.0), A(1.0))));
        };
    }
    for_each_marker!(spawn);
    trial(world, move |world| query.for_each_mut(world, |a| a.0 *= 2.0), all_a)
}

fn inversions() -> Box<dyn Trial> {
    let mut query = <(&mut Matrix, &mut Position)>::query();
    trial(
        with_bodies(1000),
        move |world| query.par_for_each_mut(world, |(matrix, position)| invert_often(matrix, position)),
        positions,
    )
}

fn add_remove() -> Box<dyn Trial> {
    let mut world = World::default();
    let entities = world.extend((0..10_000).map(|_| (A(1.0),))).to_vec();
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| world.entry(entity).unwrap().add_component(B(0.0)));
        entities.iter().for_each(|&entity| world.entry(entity).unwrap().remove_component::<B>());
    };
    trial(world, run, all_a)
}

fn three_systems() -> Box<dyn Trial> {
    let mut world = World::default();
    world.extend((0..10_000).map(|_| (A(1.0), B(2.0))));
    world.extend((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.extend((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.extend((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    let mut schedule = Schedule::builder();
    macro_rules! swapping {
        ($($left:ident $right:ident),*) => {$(
            let system = SystemBuilder::new("swap").with_query(<(&mut $left, &mut $right)>::query());
            schedule.add_thread_local(system.build(|_, world, (), query| query.for_each_mut(world, |(left, right)| swap(&mut left.0, &mut right.0))));
        )*};
    }
    swapping!(A B, C D, C E);
    let (mut schedule, mut resources) = (schedule.build(), Resources::default());
    trial(
        world,
        move |world| schedule.execute(world, &mut resources),
        |world| sum(<(&A, &C)>::query().iter(world).map(|(a, c)| a.0 + c.0)),
    )
}

fn random_get() -> Box<dyn Trial> {
    let mut world = World::default();
    let entities: Vec<Entity> = shuffled(world.extend(bodies(100_000)), 100_000);
    let get =
        move |&entity: &Entity| world.entry_ref(entity).unwrap().get_component::<Position>().unwrap().0.x;
    trial(0.0, move |total: &mut f32| *total = entities.iter().map(&get).sum(), |total| (*total).into())
}

fn changed() -> Box<dyn Trial> {
    let mut world = World::default();
    world.extend((0..1_000_000).map(|_| (Count(0),)));
    let (mut writer, mut watcher) =
        (<&mut Count>::query(), <&Count>::query().filter(maybe_changed::<Count>()));
    let run = move |highest: &mut u32| {
        writer.iter_mut(&mut world).take(10_000).for_each(|count| count.0 += 1);
        *highest = watcher.iter(&world).fold(0, |most, count| most.max(count.0));
    };
    trial(0, run, |highest| (*highest).into())
}

fn empty_systems() -> Box<dyn Trial> {
    let (mut schedule, mut resources) = (Schedule::builder(), Resources::default());
    for _ in 0..100 {
        schedule.add_thread_local(
            SystemBuilder::new("count")
                .write_resource::<u32>()
                .build(|_, _, runs, ()| **runs = runs.wrapping_add(1)),
        );
    }
    resources.insert(0_u32);
    let (mut schedule, mut world) = (schedule.build(), World::default());
    trial(
        resources,
        move |resources| schedule.execute(&mut world, resources),
        |resources| (*resources.get::<u32>().unwrap()).into(),
    )
}

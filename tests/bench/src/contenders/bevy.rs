//! bevy_ecs, with its contiguous iteration wherever that applies.

use std::mem::swap;

use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryData, QueryFilter};
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use bevy_transform::prelude::{GlobalTransform, Transform};
use bevy_transform::systems as transforms;
use glam::Vec3;

use crate::boids::plain::{Grid, Threads};
use crate::boids::{self, Columns, Landmarks};
use crate::components::*;
use crate::measure::{Trial, entries, trial, worst_frame};

entries! { Bevy;
    Insert "" => trial(World::new(), |world| *world = with_bodies(10_000), positions),
    Move10k "slices" => moving(10_000, false),
    Move10k "slices, without change ticks" => moving(10_000, true),
    Move1M "slices" => moving(1_000_000, false),
    Move1M "slices, without change ticks" => moving(1_000_000, true),
    LongBody "slices" => long_body(),
    Fragmented "slices, without change ticks" => doubling(fragmented()),
    Inversions "" => inversions(),
    AddRemove "table" => add_remove::<B>(),
    AddRemove "sparse set" => add_remove::<Sparse>(),
    Toggle "sparse set" => add_remove::<Sparse>(),
    ThreeSystems "serial" => three_systems(serial()),
    ThreeSystems "parallel" => three_systems(parallel()),
    RandomGet "" => random_get(),
    TagAll "table" => tag_all::<Tag>(),
    TagAll "sparse set" => tag_all::<Sparse>(),
    Changed "" => changed(|mut query, _| query.iter_mut().take(10_000).for_each(|mut count| count.0 += 1)),
    EmptySystems "serial" => empty_systems(serial()),
    EmptySystems "parallel" => empty_systems(parallel()),
    Boids50k "slices" => flocks(50_000),
    Boids500k "slices" => flocks(500_000),
    Boids1M "slices" => flocks(1_000_000),
    ManyArchetypes "slices, without change ticks" => doubling(many_archetypes()),
    SharedValues "a copy in each entity" => shared_values(),
    Enabled1 "sparse set" => enabled::<Sparse>(1),
    Enabled1 "bevy with a tag, which moves rows" as Aside => enabled::<Tag>(1),
    Enabled50 "sparse set" => enabled::<Sparse>(50),
    Enabled50 "bevy with a tag, which moves rows" as Aside => enabled::<Tag>(50),
    Enabled99 "sparse set" => enabled::<Sparse>(99),
    Enabled99 "bevy with a tag, which moves rows" as Aside => enabled::<Tag>(99),
    Scattered "" => changed(|mut query, some| some.iter().for_each(|&entity| query.get_mut(entity).unwrap().0 += 1)),
    Churn "" => churn(),
    WideTree "bevy_transform" => tree(true),
    DeepTree "bevy_transform" => tree(false),
    Growth "" => worst_frame(World::new, |world| _ = world.spawn_batch(bodies(10_000)), positions),
}

#[derive(Component, Default)]
#[component(storage = "SparseSet")]
struct Sparse;

fn pool() -> &'static ComputeTaskPool {
    // The calling thread works too.
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(crate::THREADS).build())
}

fn parallel() -> Schedule {
    pool();
    Schedule::default()
}

pub fn serial() -> Schedule {
    let mut schedule = parallel();
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule
}

fn with_handles<T: Bundle<Effect: bevy_ecs::bundle::NoBundleEffect>>(
    bundles: impl Iterator<Item = T>,
) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch(bundles).collect();
    (world, entities)
}

fn with_bodies(count: usize) -> World {
    let mut world = World::new();
    world.spawn_batch(bodies(count));
    world
}

fn positions(world: &mut World) -> f64 {
    sum(world.query::<&Position>().iter(world).map(|position| position.0.element_sum()))
}

fn all_a(world: &mut World) -> f64 {
    sum(world.query::<&A>().iter(world).map(|a| a.0))
}

fn looping<D: QueryData + 'static, F: QueryFilter + 'static>(
    mut world: World,
    mut run: impl FnMut(Query<D, F>) + 'static,
    digest: fn(&mut World) -> f64,
) -> Box<dyn Trial> {
    let mut query = world.query_filtered();
    trial(world, move |world| run(query.query_mut(world)), digest)
}

pub fn scheduled(world: World, mut schedule: Schedule, digest: fn(&mut World) -> f64) -> Box<dyn Trial> {
    trial(world, move |world| schedule.run(world), digest)
}

fn moving(count: usize, skips_ticks: bool) -> Box<dyn Trial> {
    let run = move |mut query: Query<(&mut Position, &Velocity)>| {
        for (mut positions, velocities) in query.contiguous_iter_mut().unwrap() {
            let positions = if skips_ticks { positions.bypass_change_detection() } else { &mut *positions };
            positions.iter_mut().zip(velocities).for_each(|(position, velocity)| position.0 += velocity.0);
        }
    };
    looping::<(&mut Position, &Velocity), ()>(with_bodies(count), run, positions)
}

fn long_body() -> Box<dyn Trial> {
    let run = |mut query: Query<(&mut Position, &mut Velocity)>| {
        for (positions, velocities) in query.contiguous_iter_mut().unwrap() {
            for (position, velocity) in positions.into_iter().zip(velocities) {
                orbit(position, velocity);
            }
        }
    };
    looping::<(&mut Position, &mut Velocity), ()>(with_bodies(10_000), run, positions)
}

fn doubling(world: World) -> Box<dyn Trial> {
    let run = |mut query: Query<&mut A>| {
        for mut all in query.contiguous_iter_mut().unwrap() {
            all.bypass_change_detection().iter_mut().for_each(|a| a.0 *= 2.0);
        }
    };
    looping::<&mut A, ()>(world, run, all_a)
}

fn fragmented() -> World {
    let mut world = World::new();
    macro_rules! spawn {
        ($marker:ident) => {
            world.spawn_batch((0..20).map(|_| ($marker(0.0), A(1.0))));
        };
    }
    for_each_marker!(spawn);
    world
}

fn many_archetypes() -> World {
    let mut world = World::new();
    for ordinal in 0..10_000 {
        let (mut entity, mut bits) = (world.spawn(A(1.0)), (0..).map(|bit| (ordinal / 10) >> bit & 1 != 0));
        macro_rules! add {
            ($marker:ident) => {
                if bits.next() == Some(true) {
                    entity.insert($marker(0.0));
                }
            };
        }
        for_each_marker!(add);
    }
    world
}

fn shared_values() -> Box<dyn Trial> {
    let (world, _) = with_handles((0..100_000).map(|ordinal| (A(0.0), B((ordinal / 10) as f32))));
    looping::<(&mut A, &B), ()>(
        world,
        |mut query| query.iter_mut().for_each(|(mut a, rate)| a.0 += rate.0),
        all_a,
    )
}

fn inversions() -> Box<dyn Trial> {
    pool();
    let run = |mut query: Query<(&mut Matrix, &mut Position)>| {
        query.par_iter_mut().for_each(|(mut matrix, mut position)| invert_often(&mut matrix, &mut position));
    };
    looping::<(&mut Matrix, &mut Position), ()>(with_bodies(1000), run, positions)
}

fn add_remove<T: Component + Default>() -> Box<dyn Trial> {
    let (world, entities) = with_handles((0..10_000).map(|_| A(1.0)));
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| _ = world.entity_mut(entity).insert(T::default()));
        entities.iter().for_each(|&entity| _ = world.entity_mut(entity).remove::<T>());
        world.clear_trackers();
    };
    trial(world, run, |world| world.query_filtered::<&A, Without<T>>().iter(world).count() as f64)
}

fn three_systems(mut schedule: Schedule) -> Box<dyn Trial> {
    macro_rules! swapping {
        ($left:ident, $right:ident) => {
            |mut query: Query<(&mut $left, &mut $right)>| {
                for (mut left, mut right) in query.contiguous_iter_mut().unwrap() {
                    let pairs =
                        left.bypass_change_detection().iter_mut().zip(right.bypass_change_detection());
                    pairs.for_each(|(left, right)| swap(&mut left.0, &mut right.0));
                }
            }
        };
    }

    schedule.add_systems((swapping!(A, B), swapping!(C, D), swapping!(C, E)));
    let mut world = World::new();
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    scheduled(world, schedule, |world| sum(world.query::<(&A, &C)>().iter(world).map(|(a, c)| a.0 + c.0)))
}

fn random_get() -> Box<dyn Trial> {
    let (mut world, entities) = with_handles(bodies(100_000));
    let (entities, mut query) = (shuffled(&entities, 100_000), world.query::<&Position>());
    let run = move |total: &mut f32| {
        let query = query.query(&world);
        *total = entities.iter().map(|&entity| query.get(entity).unwrap().0.x).sum();
    };
    trial(0.0, run, |total| (*total).into())
}

fn tag_all<T: Component + Default>() -> Box<dyn Trial> {
    let (world, entities) = with_handles(bodies(100_000));
    let run = move |world: &mut World| {
        world.insert_batch(entities.iter().map(|&entity| (entity, T::default())));
        entities.iter().for_each(|&entity| _ = world.entity_mut(entity).remove::<T>());
        world.clear_trackers();
    };
    trial(world, run, |world| world.query_filtered::<&Position, Without<T>>().iter(world).count() as f64)
}

fn changed(write: fn(Query<&mut Count>, &[Entity])) -> Box<dyn Trial> {
    let (mut world, entities) = with_handles((0..1_000_000).map(|_| Count(0)));
    let some = shuffled(&entities, 10_000);
    let (mut writer, mut watcher) = (world.query(), world.query_filtered::<&Count, Changed<Count>>());
    let run = move |highest: &mut u32| {
        write(writer.query_mut(&mut world), &some);
        *highest = watcher.iter(&world).fold(0, |most, count| most.max(count.0));
        world.clear_trackers();
    };
    trial(0, run, |highest| (*highest).into())
}

#[derive(Resource)]
struct Runs(u32);

fn empty_systems(mut schedule: Schedule) -> Box<dyn Trial> {
    for _ in 0..100 {
        schedule.add_systems(|mut runs: ResMut<Runs>| runs.0 = runs.0.wrapping_add(1));
    }
    let mut world = World::new();
    world.insert_resource(Runs(0));
    scheduled(world, schedule, |world| world.resource::<Runs>().0.into())
}

struct Tasks;

impl Threads for Tasks {
    fn each<T: Send>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        let work = &work;
        pool().scope(|scope| items.for_each(|item| scope.spawn(async move { work(item) })));
    }
}

/// A tag gives the second flock a table of its own.
fn flocks(count: usize) -> Box<dyn Trial> {
    let [first, second] = boids::start(count);
    let (mut world, _) = with_handles(first.boids());
    world.spawn_batch(second.boids().map(|boid| (boid, Tag)));
    let (mut frames, mut grid) = (boids::FIRST_FRAME.., Grid::default());
    let run = move |mut query: Query<(&mut Position, &mut Velocity, &mut Matrix)>| {
        let landmarks = Landmarks::at(frames.next().unwrap());
        for ((mut positions, mut headings, mut matrices), boid) in
            query.contiguous_iter_mut().unwrap().zip(boids::flocks())
        {
            let columns = Columns(
                positions.bypass_change_detection(),
                headings.bypass_change_detection(),
                matrices.bypass_change_detection(),
            );
            grid.step::<Tasks>(&landmarks.step(boid), columns);
        }
    };
    looping::<(&mut Position, &mut Velocity, &mut Matrix), ()>(world, run, |world| {
        sum(world.query::<&Matrix>().iter(world).map(|matrix| boids::digest(&matrix.0)))
    })
}

fn enabled<T: Component + Default>(percent: u8) -> Box<dyn Trial> {
    let (mut world, entities) = with_handles(bodies(100_000));
    let chosen = entities.into_iter().zip(coin_flips(percent)).filter(|&(_, on)| on);
    world.insert_batch(chosen.map(|(entity, _)| (entity, T::default())));
    let run = |mut query: Query<(&mut Position, &Velocity), With<T>>| {
        query.iter_mut().for_each(|(mut position, velocity)| position.0 += velocity.0);
    };
    looping::<(&mut Position, &Velocity), With<T>>(world, run, positions)
}

fn churn() -> Box<dyn Trial> {
    fn age(mut query: Query<(Entity, &mut Count, &Position)>, commands: ParallelCommands) {
        query.par_iter_mut().for_each(|(entity, mut age, &position)| {
            age.0 += 1;
            if age.0 == 10 {
                commands.command_scope(|mut commands| {
                    commands.entity(entity).despawn();
                    commands.spawn((Count(0), position, Velocity(Vec3::X)));
                });
            }
        });
    }

    let (world, _) =
        with_handles((0..100_000).map(|ordinal| (Count(ordinal % 10), Position(Vec3::X), Velocity(Vec3::Y))));
    let mut schedule = serial();
    schedule.add_systems((age, World::clear_trackers).chain());
    scheduled(world, schedule, |world| {
        sum(world
            .query::<(&Count, &Velocity)>()
            .iter(world)
            .map(|(age, velocity)| age.0 as f32 + velocity.0.x))
    })
}

fn tree(is_wide: bool) -> Box<dyn Trial> {
    fn shift(mut roots: Query<&mut Transform, Without<ChildOf>>) {
        roots.iter_mut().for_each(|mut root| root.translation.x += 1.0);
    }

    let (mut world, mut nodes) = (World::new(), Vec::new());
    // Everything moves, so looking for still trees would only cost time.
    world.insert_resource(transforms::StaticTransformOptimizations::Disabled);
    for parent in parents(is_wide) {
        let node = Transform::from_xyz(1.0, 0.0, 0.0);
        nodes.push(match parent {
            Some(parent) => world.spawn((node, ChildOf(nodes[parent]))).id(),
            None => world.spawn(node).id(),
        });
    }
    let mut schedule = serial();
    schedule.add_systems(
        (
            shift,
            transforms::mark_dirty_trees,
            transforms::propagate_parent_transforms,
            transforms::sync_simple_transforms,
        )
            .chain(),
    );
    scheduled(world, schedule, |world| {
        sum(world.query::<&GlobalTransform>().iter(world).map(|matrix| matrix.translation().x))
    })
}

//! Kiln, through its public and safe API, with change tracking on.

use std::mem::swap;
use std::time::Duration;

use kiln_ecs::diff::OutputFilter;
use kiln_ecs::guid::Guid;
use kiln_ecs::prelude::*;
use kiln_ecs::simd::SimdLevel;
use kiln_ecs::{PreparedQuery, QueryFilter, Workers};
use sample::boid::{self, BoidObstacle, BoidTarget, Heading};

use crate::boids::{self, Landmarks};
use crate::components::*;
use crate::measure::{Trial, entries, trial, worst_frame};

entries! { Kiln;
    Insert "" => trial(World::new(), |world| *world = with_bodies(10_000), positions),
    Move10k "" => moving(10_000),
    Move1M "" => moving(1_000_000),
    LongBody "" => long_body(SimdLevel::detect()),
    LongBody "kiln on baseline instructions" as Aside => long_body(SimdLevel::baseline()),
    Fragmented "" => doubling(fragmented()),
    Inversions "" => inversions(),
    AddRemove "table" => add_remove::<B>(),
    AddRemove "sparse" => add_remove::<Sparse>(),
    Toggle "" => toggle(),
    ThreeSystems "" => three_systems(),
    RandomGet "world" => random_get(|world, entities| entities.iter().map(|&entity| world.get::<Position>(entity).unwrap().0.x).sum()),
    RandomGet "query" => random_get(sum_through_query),
    TagAll "" => tag_all(),
    Changed "" => changed(|query, _| query.iter_mut().take(10_000).for_each(|count| count.0 += 1)),
    EmptySystems "" => empty_systems(),
    Boids50k "" => flocks(50_000, SimdLevel::detect()),
    Boids50k "kiln on AVX2, if there is more" as Aside => flocks(50_000, SimdLevel::available().into_iter().take(2).next_back().unwrap()),
    Boids50k "kiln on baseline instructions" as Aside => flocks(50_000, SimdLevel::baseline()),
    Boids500k "" => flocks(500_000, SimdLevel::detect()),
    Boids1M "" => flocks(1_000_000, SimdLevel::detect()),
    Load "" => load(),
    ManyArchetypes "" => doubling(many_archetypes()),
    SharedValues "" => shared_values(),
    Enabled1 "" => enabled(1),
    Enabled50 "" => enabled(50),
    Enabled99 "" => enabled(99),
    Scattered "" => changed(|query, some| some.iter().for_each(|&entity| query.get_mut(entity).unwrap().0 += 1)),
    Churn "" => churn(),
    WideTree "" => tree(true),
    DeepTree "" => tree(false),
    Growth "" => worst_frame(World::new, |world| _ = world.spawn_batch(bodies(10_000)), positions),
    SlowEntities "" => slow_entities(crate::THREADS),
    SlowEntities "kiln on one thread" as Aside => slow_entities(1),
    Rollback "" => rollback(true),
    Rollback "kiln copying everything" as Aside => rollback(false),
    Snapshot "" => trial(with_bodies(100_000), copy_all, positions),
}

#[derive(Component, Clone)]
#[component(enableable)]
struct Awake;

#[derive(Component, Clone, Default)]
#[component(sparse)]
pub struct Sparse(f32);

fn with_bodies(count: usize) -> World {
    let mut world = World::new();
    world.spawn_batch(bodies(count));
    world
}

pub fn app_with(selection: Selection) -> App {
    let mut app = App::with_selection(selection).unwrap();
    app.world_mut().set_workers(Workers::new(crate::THREADS));
    app
}

fn app_of(systems: impl IntoIterator<Item = System>) -> App {
    app_with(systems.into_iter().fold(Selection::none(), Selection::with_system))
}

pub fn frame(app: &mut App) {
    app.update_by(Duration::from_secs_f32(boids::SECONDS)).unwrap();
}

fn positions(world: &mut World) -> f64 {
    sum(world.read::<&Position, ()>().iter().map(|position| position.0.element_sum()))
}

fn all_a(world: &mut World) -> f64 {
    sum(world.read::<&A, ()>().iter().map(|a| a.0))
}

/// A trial of one query.
fn looping<D: kiln_ecs::QueryData + 'static, F: QueryFilter>(
    world: World,
    run: impl Fn(Query<D, F>) + 'static,
    digest: fn(&mut World) -> f64,
) -> Box<dyn Trial> {
    trial(
        (world, PreparedQuery::new()),
        move |(world, query)| run(query.on(world)),
        move |(world, _)| digest(world),
    )
}

fn moving(count: usize) -> Box<dyn Trial> {
    let run = |mut query: Query<(&mut Position, &Velocity)>| {
        query.for_each(|(position, velocity)| position.0 += velocity.0)
    };
    looping::<(&mut Position, &Velocity), ()>(with_bodies(count), run, positions)
}

#[system]
fn orbiting(mut bodies: Query<(&mut Position, &mut Velocity)>) {
    bodies.for_each(|(position, velocity)| orbit(position, velocity));
}

fn long_body(simd: SimdLevel) -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(orbiting));
    app.world_mut().set_simd(simd);
    app.world_mut().spawn_batch(bodies(10_000));
    trial(app, frame, |app| positions(app.world_mut()))
}

fn doubling(world: World) -> Box<dyn Trial> {
    looping::<&mut A, ()>(world, |mut query| query.for_each(|a| a.0 *= 2.0), all_a)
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
        let (entity, mut bits) = (world.spawn(A(1.0)), (0..).map(|bit| (ordinal / 10) >> bit & 1 != 0));
        macro_rules! add {
            ($marker:ident) => {
                if bits.next() == Some(true) {
                    world.add(entity, $marker(0.0)).unwrap();
                }
            };
        }
        for_each_marker!(add);
    }
    world
}

fn shared_values() -> Box<dyn Trial> {
    #[derive(Component, Clone)]
    #[component(shared)]
    struct Rate(f32);

    let mut world = World::new();
    world.spawn_batch((0..100_000).map(|ordinal| (A(0.0), Rate((ordinal / 10) as f32))));
    looping::<(&mut A, &Rate), ()>(world, |mut query| query.for_each(|(a, rate)| a.0 += rate.0), all_a)
}

fn inversions() -> Box<dyn Trial> {
    let mut world = with_bodies(1000);
    world.set_workers(Workers::new(crate::THREADS));
    let run = |mut query: Query<(&mut Matrix, &mut Position)>| {
        query.par_for_each(
            #[inline(always)]
            |(matrix, position)| invert_often(matrix, position),
        )
    };
    looping::<(&mut Matrix, &mut Position), ()>(world, run, positions)
}

fn with_handles<B: kiln_ecs::Bundle>(bundles: impl Iterator<Item = B>) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch(bundles).to_vec();
    (world, entities)
}

fn add_remove<T: Component + Default>() -> Box<dyn Trial> {
    let run = |(world, entities): &mut (World, Vec<Entity>)| {
        entities.iter().for_each(|&entity| world.add(entity, T::default()).unwrap());
        entities.iter().for_each(|&entity| world.remove::<T>(entity));
    };
    trial(with_handles((0..10_000).map(|_| A(1.0))), run, |(world, _)| {
        world.read::<&A, Without<T>>().count() as f64
    })
}

fn toggle() -> Box<dyn Trial> {
    let run = |(world, entities): &mut (World, Vec<Entity>)| {
        entities.iter().for_each(|&entity| world.set_enabled::<Awake>(entity, false).unwrap());
        entities.iter().for_each(|&entity| world.set_enabled::<Awake>(entity, true).unwrap());
    };
    trial(with_handles((0..10_000).map(|_| (A(1.0), Awake))), run, |(world, _)| {
        world.read::<&A, With<Awake>>().count() as f64
    })
}

fn three_systems() -> Box<dyn Trial> {
    fn first(mut query: Query<(&mut A, &mut B)>) {
        query.for_each(|(a, b)| swap(&mut a.0, &mut b.0));
    }
    fn second(mut query: Query<(&mut C, &mut D)>) {
        query.for_each(|(c, d)| swap(&mut c.0, &mut d.0));
    }
    fn third(mut query: Query<(&mut C, &mut E)>) {
        query.for_each(|(c, e)| swap(&mut c.0, &mut e.0));
    }

    let mut app = app_of([System::new(first), System::new(second), System::new(third)]);
    let world = app.world_mut();
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    trial(app, frame, |app| sum(app.world().read::<(&A, &C), ()>().iter().map(|(a, c)| a.0 + c.0)))
}

fn sum_through_query(world: &World, entities: &[Entity]) -> f32 {
    let query = world.read::<&Position, ()>();
    entities.iter().map(|&entity| query.get(entity).unwrap().0.x).sum()
}

fn random_get(sum: fn(&World, &[Entity]) -> f32) -> Box<dyn Trial> {
    let (world, entities) = with_handles(bodies(100_000));
    let entities = shuffled(&entities, 100_000);
    let run = move |(world, total): &mut (World, f32)| *total = sum(world, &entities);
    trial((world, 0.0), run, |state| state.1.into())
}

fn tag_all() -> Box<dyn Trial> {
    let run = |world: &mut World| {
        world.bulk::<With<Position>>().add(Tag).unwrap();
        world.bulk::<With<Tag>>().remove::<Tag>();
    };
    trial(with_bodies(100_000), run, |world| world.read::<&Position, Without<Tag>>().count() as f64)
}

fn changed(write: fn(&mut Query<&mut Count>, &[Entity])) -> Box<dyn Trial> {
    let (world, entities) = with_handles((0..1_000_000).map(|_| Count(0)));
    let some = shuffled(&entities, 10_000);
    let (mut writer, mut watcher) =
        (PreparedQuery::new(), PreparedQuery::<&Count, ChunkChanged<Count>>::new());
    let run = move |(world, highest): &mut (World, u32)| {
        write(&mut writer.on(world), &some);
        *highest = 0;
        watcher.on(world).for_each_chunk(|counts| {
            *highest = counts.iter().fold(*highest, |most, count| most.max(count.0))
        });
    };
    trial((world, 0), run, |state| state.1.into())
}

#[derive(Resource, Clone, Default)]
struct Runs(u32);

fn empty_systems() -> Box<dyn Trial> {
    fn count<const TENS: u8, const ONES: u8>(runs: ResMut<Runs>) {
        runs.0 = runs.0.wrapping_add(1);
    }
    macro_rules! systems {
        ($($tens:literal)*) => { [$(systems!($tens: 0 1 2 3 4 5 6 7 8 9)),*] };
        ($tens:literal: $($ones:literal)*) => { [$(System::new(count::<$tens, $ones>)),*] };
    }

    let mut app = app_of(systems!(0 1 2 3 4 5 6 7 8 9).into_iter().flatten());
    app.world_mut().insert_resource(Runs(0));
    trial(app, frame, |app| app.world().resource::<Runs>().unwrap().0.into())
}

/// Whole frames of the sample's own systems.
fn flocks(count: usize, simd: SimdLevel) -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_module("sample"));
    let world = app.world_mut();
    world.set_simd(simd);
    for (flock, settings) in boids::start(count).iter().zip(boids::flocks()) {
        world.spawn_batch(flock.boids().map(|(at, heading, matrix)| {
            (settings, boid::Position(at.0), Heading(heading.0), LocalToWorld(matrix.0))
        }));
    }
    let mut marks = world.spawn_batch([(BoidTarget, LocalToWorld::default()); 2]).to_vec();
    marks.push(world.spawn((BoidObstacle, LocalToWorld::default())));
    let mut frames = boids::FIRST_FRAME..;
    let run = move |app: &mut App| {
        let Landmarks { targets, obstacles } = Landmarks::at(frames.next().unwrap());
        for (&mark, &at) in marks.iter().zip(targets.iter().chain(&obstacles)) {
            app.world_mut().get_mut::<LocalToWorld>(mark).unwrap().0 = Mat4::from_translation(at);
        }
        frame(app);
    };
    trial(app, run, |app| {
        sum(app.world().read::<&LocalToWorld, With<Heading>>().iter().map(|matrix| boids::digest(&matrix.0)))
    })
}

/// From bytes to a world, with the checksum verified and a guid for each entity.
fn load() -> Box<dyn Trial> {
    let (baked, _) =
        with_handles(bodies(100_000).zip(1..).map(|(body, guid)| (body, EntityGuid(Guid::from_bits(guid)))));
    let scene = EntityScene::from_world(&baked, &OutputFilter::new()).unwrap();
    let run = |(world, scene): &mut (World, Option<EntityScene>)| {
        *world = World::with_selection(Selection::all().without_module("sample"));
        // A world shares the file that it has loaded, so only now do the bytes come back without a copy.
        let bytes = scene.take().unwrap().into_bytes();
        scene.insert(EntityScene::from_bytes(bytes).unwrap()).load(world).unwrap();
    };
    trial((World::new(), Some(scene)), run, |(world, _)| positions(world))
}

fn enabled(percent: u8) -> Box<dyn Trial> {
    let (mut world, entities) = with_handles(bodies(100_000).map(|body| (body, Awake)));
    entities
        .iter()
        .zip(coin_flips(percent))
        .for_each(|(&entity, on)| world.set_enabled::<Awake>(entity, on).unwrap());
    let run = |mut query: Query<(&mut Position, &Velocity), With<Awake>>| {
        query.for_each(|(position, velocity)| position.0 += velocity.0)
    };
    looping::<(&mut Position, &Velocity), With<Awake>>(world, run, positions)
}

fn churn() -> Box<dyn Trial> {
    fn age(mut query: Query<(Entity, &mut Count, &Position)>, commands: &mut Commands) {
        query.par_for_each_with(commands, |commands, (entity, age, &position)| {
            age.0 += 1;
            if age.0 == 10 {
                commands.despawn(entity);
                commands.spawn((Count(0), position, Velocity(Vec3::X)));
            }
        });
    }

    let mut app = app_of([System::new(age)]);
    app.world_mut()
        .spawn_batch((0..100_000).map(|ordinal| (Count(ordinal % 10), Position(Vec3::X), Velocity(Vec3::Y))));
    trial(app, frame, |app| {
        sum(app
            .world()
            .read::<(&Count, &Velocity), ()>()
            .iter()
            .map(|(age, velocity)| age.0 as f32 + velocity.0.x))
    })
}

/// The roots move, so every matrix is written.
fn tree(is_wide: bool) -> Box<dyn Trial> {
    fn shift(mut roots: Query<&mut LocalTransform, Without<Parent>>) {
        roots.for_each(|root| root.position.x += 1.0);
    }

    let mut app = app_of([System::new(shift)]);
    let mut nodes = Vec::new();
    for parent in parents(is_wide) {
        let node = LocalTransform::from_position(Vec3::X);
        nodes.push(match parent {
            Some(parent) => app.world_mut().spawn((node, Parent(nodes[parent]))),
            None => app.world_mut().spawn(node),
        });
    }
    trial(app, frame, |app| {
        sum(app.world().read::<&LocalToWorld, ()>().iter().map(|matrix| matrix.position().x))
    })
}

fn slow_entities(threads: usize) -> Box<dyn Trial> {
    let mut world = with_bodies(256);
    world.set_workers(Workers::new(threads));
    let run = |mut query: Query<(&mut Matrix, &mut Position)>| {
        query.par_for_each(|(matrix, position)| (0..300).for_each(|_| invert_often(matrix, position)))
    };
    looping::<(&mut Matrix, &mut Position), ()>(world, run, |world| world.len() as f64)
}

/// A frame changes 1%, and is copied; the next changes another 1%, and is undone.
fn rollback(keeps_snapshot: bool) -> Box<dyn Trial> {
    let shift = |world: &mut World, first: usize| {
        let entities: Vec<_> = world.read::<Entity, ()>().iter().skip(first).take(1000).collect();
        entities.into_iter().for_each(|entity| world.get_mut::<Position>(entity).unwrap().0.x += 1.0);
    };
    let mut kept = None;
    let run = move |world: &mut World| {
        shift(world, 0);
        let snapshot = world.snapshot().unwrap();
        shift(world, 1000);
        if keeps_snapshot {
            world.restore(kept.insert(snapshot));
        } else {
            *world = World::new();
            world.restore(&snapshot);
        }
    };
    trial(with_bodies(100_000), run, positions)
}

/// Into a new world, since the old one could keep what it has.
fn copy_all(world: &mut World) {
    let snapshot = world.snapshot().unwrap();
    *world = World::new();
    world.restore(&snapshot);
}

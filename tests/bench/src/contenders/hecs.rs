//! hecs, with rayon where a row has two threads.

use std::mem::swap;

use bincode::Options;
use hecs::serialize::column::{self, DeserializeContext, SerializeContext};
use hecs::{Archetype, ChangeTracker, ColumnBatchBuilder, ColumnBatchType, Entity, PreparedQuery, World};
use rayon::prelude::*;
use sample::flock::Step;
use serde::de::SeqAccess;
use serde::ser::SerializeTuple;

use crate::boids::plain::{Grid, Threads};
use crate::boids::{self, Columns, Landmarks};
use crate::components::*;
use crate::measure::{Trial, entries, trial, worst_frame};

entries! { Hecs;
    Insert "" => trial(World::new(), |world| *world = with_bodies(10_000), positions),
    Move10k "slices" => moving(10_000),
    Move1M "slices" => moving(1_000_000),
    LongBody "slices" => trial(with_bodies(10_000), |world| pairs(world, orbit), positions),
    Fragmented "prepared" => doubling_prepared(),
    Fragmented "query" => trial(fragmented(), |world| world.query_mut::<&mut A>().into_iter().for_each(|a| a.0 *= 2.0), all_a),
    Fragmented "slices" => trial(fragmented(), doubling_slices, all_a),
    Inversions "" => inversions(),
    AddRemove "" => add_remove::<B, _>((0..10_000).map(|_| (A(1.0),))),
    ThreeSystems "slices, with no scheduler" => three_systems(),
    RandomGet "view" => random_get(),
    TagAll "" => add_remove::<Tag, _>(bodies(100_000)),
    Changed "change tracker" => changed(),
    Boids50k "slices" => flocks(50_000, Grid::step::<Rayon>),
    Boids50k "hecs hosting the sample's kernel" as Aside => flocks(50_000, boids::hosted_kernel),
    Boids500k "slices" => flocks(500_000, Grid::step::<Rayon>),
    Boids500k "hecs hosting the sample's kernel" as Aside => flocks(500_000, boids::hosted_kernel),
    Boids1M "slices" => flocks(1_000_000, Grid::step::<Rayon>),
    Load "bincode, by column" => load(),
    Growth "" => worst_frame(World::new, |world| _ = world.spawn_batch(bodies(10_000)), positions),
}

fn with_bodies(count: usize) -> World {
    let mut world = World::new();
    world.spawn_batch(bodies(count));
    world
}

fn positions(world: &mut World) -> f64 {
    sum(world.query_mut::<&Position>().into_iter().map(|position| position.0.element_sum()))
}

fn all_a(world: &mut World) -> f64 {
    sum(world.query_mut::<&A>().into_iter().map(|a| a.0))
}

#[inline(always)]
fn pairs<L: hecs::Component, R: hecs::Component>(world: &mut World, body: impl Fn(&mut L, &mut R)) {
    for archetype in world.archetypes() {
        if let (Some(mut left), Some(mut right)) = (archetype.get::<&mut L>(), archetype.get::<&mut R>()) {
            for (left, right) in left.iter_mut().zip(right.iter_mut()) {
                body(left, right);
            }
        }
    }
}

fn moving(count: usize) -> Box<dyn Trial> {
    trial(
        with_bodies(count),
        |world| pairs(world, |at: &mut Position, velocity: &mut Velocity| at.0 += velocity.0),
        positions,
    )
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

fn doubling_prepared() -> Box<dyn Trial> {
    let mut query = PreparedQuery::<&mut A>::new();
    trial(fragmented(), move |world| query.query_mut(world).for_each(|a| a.0 *= 2.0), all_a)
}

fn doubling_slices(world: &mut World) {
    for mut all in world.archetypes().filter_map(|archetype| archetype.get::<&mut A>()) {
        all.iter_mut().for_each(|a| a.0 *= 2.0);
    }
}

fn inversions() -> Box<dyn Trial> {
    let run = |world: &mut World| {
        let batches: Vec<_> =
            world.query_mut::<(&mut Matrix, &mut Position)>().into_iter_batched(64).collect();
        batches
            .into_par_iter()
            .for_each(|batch| batch.for_each(|(matrix, position)| invert_often(matrix, position)));
    };
    trial(with_bodies(1000), run, positions)
}

fn add_remove<T: hecs::Component + Default, S: hecs::Bundle + 'static>(
    bundles: impl Iterator<Item = S>,
) -> Box<dyn Trial> {
    let mut world = World::new();
    let entities: Vec<_> = world.spawn_batch(bundles).collect();
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| world.insert_one(entity, T::default()).unwrap());
        entities.iter().for_each(|&entity| _ = world.remove_one::<T>(entity));
    };
    trial(world, run, |world| world.query_mut::<()>().without::<&T>().into_iter().count() as f64)
}

fn three_systems() -> Box<dyn Trial> {
    let mut world = World::new();
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.spawn_batch((0..10_000).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    let run = |world: &mut World| {
        pairs(world, |a: &mut A, b: &mut B| swap(&mut a.0, &mut b.0));
        pairs(world, |c: &mut C, d: &mut D| swap(&mut c.0, &mut d.0));
        pairs(world, |c: &mut C, e: &mut E| swap(&mut c.0, &mut e.0));
    };
    trial(world, run, |world| sum(world.query_mut::<(&A, &C)>().into_iter().map(|(a, c)| a.0 + c.0)))
}

fn random_get() -> Box<dyn Trial> {
    let mut world = World::new();
    let entities = shuffled(&world.spawn_batch(bodies(100_000)).collect::<Vec<Entity>>(), 100_000);
    let run = move |total: &mut f32| {
        let view = world.view_mut::<&Position>();
        *total = entities.iter().map(|&entity| view.get(entity).unwrap().0.x).sum();
    };
    trial(0.0, run, |total| (*total).into())
}

fn changed() -> Box<dyn Trial> {
    let (mut world, mut tracker) = (World::new(), ChangeTracker::<Count>::new());
    world.spawn_batch((0..1_000_000).map(|_| (Count(0),)));
    tracker.track(&mut world);
    let run = move |highest: &mut u32| {
        world.query_mut::<&mut Count>().into_iter().take(10_000).for_each(|count| count.0 += 1);
        *highest = tracker.track(&mut world).changed().fold(0, |most, (_, _, count)| most.max(count.0));
    };
    trial(0, run, |highest| (*highest).into())
}

struct Rayon;

impl Threads for Rayon {
    fn each<T: Send>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        let work = &work;
        rayon::in_place_scope(|scope| items.for_each(|item| scope.spawn(move |_| work(item))));
    }
}

/// A tag gives the second flock an archetype of its own.
fn flocks<G: Default + 'static>(count: usize, step: fn(&mut G, &Step<'_>, Columns<'_>)) -> Box<dyn Trial> {
    let ([first, second], mut world) = (boids::start(count), World::new());
    world.spawn_batch(first.boids());
    world.spawn_batch(second.boids().map(|(position, heading, matrix)| (position, heading, matrix, Tag)));
    let (mut frames, mut grid) = (boids::FIRST_FRAME.., G::default());
    let run = move |world: &mut World| {
        let landmarks = Landmarks::at(frames.next().unwrap());
        for (flock, boid) in world.archetypes().filter(|archetype| !archetype.is_empty()).zip(boids::flocks())
        {
            let (mut positions, mut headings) =
                (flock.get::<&mut Position>().unwrap(), flock.get::<&mut Velocity>().unwrap());
            step(
                &mut grid,
                &landmarks.step(boid),
                Columns(&mut positions, &mut headings, &mut flock.get::<&mut Matrix>().unwrap()),
            );
        }
    };
    trial(world, run, |world| {
        sum(world.query_mut::<&Matrix>().into_iter().map(|matrix| boids::digest(&matrix.0)))
    })
}

/// Knows that every archetype is a [`Body`].
struct Bodies;

impl SerializeContext for Bodies {
    fn component_count(&self, _: &Archetype) -> usize {
        4
    }

    fn serialize_component_ids<S: SerializeTuple>(
        &mut self,
        _: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        (0..4_u8).try_for_each(|id| out.serialize_element(&id))?;
        out.end()
    }

    fn serialize_components<S: SerializeTuple>(
        &mut self,
        archetype: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        column::try_serialize::<Matrix, _>(archetype, &mut out)?;
        column::try_serialize::<Position, _>(archetype, &mut out)?;
        column::try_serialize::<Rotation, _>(archetype, &mut out)?;
        column::try_serialize::<Velocity, _>(archetype, &mut out)?;
        out.end()
    }
}

impl DeserializeContext for Bodies {
    fn deserialize_component_ids<'de, S: SeqAccess<'de>>(
        &mut self,
        mut ids: S,
    ) -> Result<ColumnBatchType, S::Error> {
        while ids.next_element::<u8>()?.is_some() {}
        let mut batch = ColumnBatchType::new();
        batch.add::<Matrix>().add::<Position>().add::<Rotation>().add::<Velocity>();
        Ok(batch)
    }

    fn deserialize_components<'de, S: SeqAccess<'de>>(
        &mut self,
        count: u32,
        mut columns: S,
        batch: &mut ColumnBatchBuilder,
    ) -> Result<(), S::Error> {
        column::deserialize_column::<Matrix, _>(count, &mut columns, batch)?;
        column::deserialize_column::<Position, _>(count, &mut columns, batch)?;
        column::deserialize_column::<Rotation, _>(count, &mut columns, batch)?;
        column::deserialize_column::<Velocity, _>(count, &mut columns, batch)
    }
}

fn load() -> Box<dyn Trial> {
    let (mut bytes, options) = (Vec::new(), bincode::options().with_fixint_encoding());
    column::serialize(&with_bodies(100_000), &mut Bodies, &mut bincode::Serializer::new(&mut bytes, options))
        .unwrap();
    let run = move |world: &mut World| {
        *world = World::new();
        *world = column::deserialize(&mut Bodies, &mut bincode::Deserializer::from_slice(&bytes, options))
            .unwrap();
    };
    trial(World::new(), run, positions)
}

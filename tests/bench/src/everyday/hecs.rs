//! The everyday rows on hecs, which has no scheduler, transforms or change detection.

use ::hecs::{CommandBuffer, Entity, World};
use glam::Mat4;

use super::*;
use crate::components::*;
use crate::measure::{Trial, entries, trial};

entries! { Hecs;
    SixSystems "" => six_systems(100_000, 1),
    SixSystemsSmall "" => six_systems(2000, 128),
    Targets "view" => targets(),
    Status "" => status(),
}

pub fn spawn_actors(world: &mut World, count: usize, archetypes: usize) -> Vec<Entity> {
    let spawn = |(ordinal, actor): (usize, Actor)| {
        let entity = world.spawn(actor);
        macro_rules! add {
            ($marker:ident) => {
                world.insert_one(entity, $marker(0.0)).unwrap()
            };
        }
        for_each_bit!(ordinal % archetypes, add);
        entity
    };
    actors(count).enumerate().map(spawn).collect()
}

pub fn all_actors(world: &mut World) -> f64 {
    let actors = world.query_mut::<(&Position, &Velocity, &Health, &Patience, &Mood, &Frame)>();
    actors.into_iter().map(|actor| digest((*actor.0, *actor.1, *actor.2, *actor.3, *actor.4, *actor.5))).sum()
}

fn six_systems(count: usize, archetypes: usize) -> Box<dyn Trial> {
    let mut world = World::new();
    spawn_actors(&mut world, count, archetypes);
    let run = |world: &mut World| {
        for (position, velocity) in world.query_mut::<(&mut Position, &Velocity)>() {
            rule!(walk position velocity);
        }
        for (patience, mood) in world.query_mut::<(&mut Patience, &mut Mood)>() {
            rule!(think patience mood);
        }
        for (velocity, mood) in world.query_mut::<(&mut Velocity, &Mood)>() {
            rule!(turn velocity mood);
        }
        for health in world.query_mut::<&mut Health>() {
            rule!(heal health);
        }
        for (health, position, mood) in world.query_mut::<(&mut Health, &Position, &Mood)>() {
            rule!(hurt health position mood);
        }
        for (frame, health) in world.query_mut::<(&mut Frame, &Health)>() {
            rule!(show frame health);
        }
    };
    trial(world, run, all_actors)
}

struct Target(Entity);

fn targets() -> Box<dyn Trial> {
    let mut world = World::new();
    let actors = spawn_actors(&mut world, 20_000, 8);
    for (&actor, target) in actors.iter().zip(shuffled(&actors, actors.len())) {
        world.insert_one(actor, Target(target)).unwrap();
    }
    let run = |world: &mut World| {
        let prey = world.view::<(&Position, &Health)>();
        for (target, velocity) in &mut world.query::<(&Target, &mut Velocity)>() {
            if let Some((position, health)) = prey.get(target.0) {
                velocity.0 = position.0 * health.0;
            }
        }
    };
    trial(world, run, all_actors)
}

fn status() -> Box<dyn Trial> {
    let mut world = World::new();
    world.spawn_batch(actors(10_000).zip(0..).map(|(actor, ordinal)| {
        let (position, velocity, health, patience, mood, _) = actor;
        let matrix = Matrix(Mat4::IDENTITY);
        (
            position,
            velocity,
            health,
            patience,
            mood,
            Frame(ordinal),
            A(1.0),
            B(1.0),
            Rotation(Vec3::X),
            matrix,
        )
    }));
    let mut commands = CommandBuffer::new();
    let run = move |world: &mut World| {
        for (entity, _) in world.query_mut::<(Entity, &Burning)>() {
            commands.remove_one::<Burning>(entity);
        }
        for (entity, frame) in world.query_mut::<(Entity, &mut Frame)>() {
            frame.0 += 1;
            if frame.0 % 4 == 0 {
                commands.insert_one(entity, Burning::default());
            }
        }
        commands.run_on(world);
    };
    trial(world, run, |world| world.query_mut::<&Burning>().into_iter().count() as f64)
}

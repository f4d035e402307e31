//! The everyday rows on bevy_ecs and bevy_transform, on the serial executor.

use bevy_ecs::prelude::*;
use bevy_ecs::system::ScheduleSystem;
use bevy_transform::prelude::{GlobalTransform, Transform};
use bevy_transform::systems as transforms;
use glam::Mat4;

use super::*;
use crate::components::*;
use crate::contenders::bevy::serial;
use crate::measure::{Trial, entries, trial};

entries! { Bevy;
    SixSystems "" => six_systems(100_000, 1),
    SixSystemsSmall "" => six_systems(2000, 128),
    Targets "" => targets(),
    Status "table" => status::<Burning>(),
    Status "sparse set" => status::<SparseBurning>(),
    Instances "spawned by code" => instances(),
    TreesMove "" => forest(move_trees),
    Reparent "" => forest(graft_leaves),
    FewChanges "" => few_changes(),
}

#[derive(Resource, Default)]
struct Chosen(Vec<(Entity, Entity)>);

#[derive(Component, Default)]
#[component(storage = "SparseSet")]
struct SparseBurning(#[allow(dead_code)] f32);

type Game = (World, Schedule);

pub fn game<M>(world: World, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Game {
    let mut schedule = serial();
    schedule.add_systems(systems.chain());
    (world, schedule)
}

pub fn frame((world, schedule): &mut Game) {
    schedule.run(world);
    world.clear_trackers();
}

pub fn spawn_actors(world: &mut World, count: usize, archetypes: usize) -> Vec<Entity> {
    let spawn = |(ordinal, actor): (usize, Actor)| {
        let mut entity = world.spawn(actor);
        macro_rules! add {
            ($marker:ident) => {
                entity.insert($marker(0.0))
            };
        }
        for_each_bit!(ordinal % archetypes, add);
        entity.id()
    };
    actors(count).enumerate().map(spawn).collect()
}

pub fn all_actors((world, _): &mut Game) -> f64 {
    let mut actors = world.query::<(&Position, &Velocity, &Health, &Patience, &Mood, &Frame)>();
    actors.iter(world).map(|actor| digest((*actor.0, *actor.1, *actor.2, *actor.3, *actor.4, *actor.5))).sum()
}

fn walk(actors: Query<(&mut Position, &Velocity)>) {
    for (mut position, velocity) in actors {
        rule!(walk position velocity);
    }
}

fn think(actors: Query<(&mut Patience, &mut Mood)>) {
    for (mut patience, mut mood) in actors {
        rule!(think patience mood);
    }
}

fn turn(actors: Query<(&mut Velocity, &Mood)>) {
    for (mut velocity, mood) in actors {
        rule!(turn velocity mood);
    }
}

fn heal(actors: Query<&mut Health>) {
    for mut health in actors {
        rule!(heal health);
    }
}

fn hurt(actors: Query<(&mut Health, &Position, &Mood)>) {
    for (mut health, position, mood) in actors {
        rule!(hurt health position mood);
    }
}

fn show(actors: Query<(&mut Frame, &Health)>) {
    for (mut frame, health) in actors {
        rule!(show frame health);
    }
}

fn six_systems(count: usize, archetypes: usize) -> Box<dyn Trial> {
    let mut world = World::new();
    spawn_actors(&mut world, count, archetypes);
    trial(game(world, (walk, think, turn, heal, hurt, show)), frame, all_actors)
}

#[derive(Component)]
struct Target(Entity);

fn chase(hunters: Query<(&Target, &mut Velocity)>, prey: Query<(&Position, &Health)>) {
    for (target, mut velocity) in hunters {
        if let Ok((position, health)) = prey.get(target.0) {
            velocity.0 = position.0 * health.0;
        }
    }
}

fn targets() -> Box<dyn Trial> {
    let mut world = World::new();
    let actors = spawn_actors(&mut world, 20_000, 8);
    for (&actor, target) in actors.iter().zip(shuffled(&actors, actors.len())) {
        world.entity_mut(actor).insert(Target(target));
    }
    trial(game(world, chase), frame, all_actors)
}

fn ignite<T: Component + Default>(
    burning: Query<Entity, With<T>>,
    actors: Query<(Entity, &mut Frame)>,
    mut commands: Commands,
) {
    for entity in burning {
        commands.entity(entity).remove::<T>();
    }
    for (entity, mut frame) in actors {
        frame.0 += 1;
        if frame.0 % 4 == 0 {
            commands.entity(entity).insert(T::default());
        }
    }
}

fn status<T: Component + Default>() -> Box<dyn Trial> {
    let mut world = World::new();
    world.spawn_batch(actors(10_000).zip(0..).map(|(mut actor, ordinal)| {
        actor.5 = Frame(ordinal);
        (actor, A(1.0), B(1.0), Rotation(Vec3::X), Matrix(Mat4::IDENTITY))
    }));
    trial(game(world, ignite::<T>), frame, |(world, _)| world.query::<&T>().iter(world).count() as f64)
}

fn node(x: f32) -> Transform {
    Transform::from_xyz(x, 1.0, 0.0)
}

fn with_transforms<M>(mut world: World, system: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Game {
    world.init_resource::<transforms::StaticTransformOptimizations>();
    let propagation = (
        transforms::mark_dirty_trees,
        transforms::propagate_parent_transforms,
        transforms::sync_simple_transforms,
    );
    game(world, (system, propagation.chain()))
}

fn all_matrices((world, _): &mut Game) -> f64 {
    sum(world.query::<&GlobalTransform>().iter(world).map(|matrix| matrix.translation().element_sum()))
}

fn respawn(old: Query<Entity, With<Tag>>, mut commands: Commands) {
    for root in old {
        commands.entity(root).despawn();
    }
    for ordinal in 0..NEW_TREES {
        let parts = children![(node(1.0), Frame(0)), (node(2.0), Frame(0)), (node(3.0), Frame(0))];
        commands.spawn((node(ordinal as f32), Tag, Health(1.0), Velocity(Vec3::X), parts));
    }
}

fn instances() -> Box<dyn Trial> {
    trial(with_transforms(World::new(), respawn), frame, all_matrices)
}

fn move_trees(chosen: Res<Chosen>, mut poses: Query<&mut Transform>) {
    for &(root, _) in &chosen.0 {
        poses.get_mut(root).unwrap().translation.x += 1.0;
    }
}

fn graft_leaves(chosen: Res<Chosen>, mut commands: Commands) {
    for &(root, leaf) in &chosen.0 {
        commands.entity(leaf).insert(ChildOf(root));
    }
}

fn forest<M>(system: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Box<dyn Trial> {
    let mut world = World::new();
    let plant = |ordinal: usize| {
        let mut nodes = vec![world.spawn(node((ordinal % 100) as f32)).id()];
        for parent in TREE_OF_TEN {
            nodes.push(world.spawn((node(1.0), ChildOf(nodes[parent]))).id());
        }
        (nodes[0], nodes[9])
    };
    let trees: Vec<_> = (0..10_000).map(plant).collect();
    let mut pick = picks(100, trees.len());
    let mut frames = 1..;
    let run = move |game: &mut Game| {
        let offset = frames.next().unwrap();
        let pair = |tree: usize| (trees[(tree + offset) % trees.len()].0, trees[tree].1);
        game.0.insert_resource(Chosen(pick().into_iter().map(pair).collect()));
        frame(game);
    };
    trial(with_transforms(world, system), run, all_matrices)
}

fn strike(chosen: Res<Chosen>, mut health: Query<&mut Health>) {
    for &(victim, _) in &chosen.0 {
        health.get_mut(victim).unwrap().0 -= 0.01;
    }
}

pub fn relabel(actors: Query<(&Health, &mut Frame), Changed<Health>>) {
    for (&health, mut frame) in actors {
        frame.0 += label_width(health);
    }
}

fn few_changes() -> Box<dyn Trial> {
    let mut world = World::new();
    let actors = spawn_actors(&mut world, 100_000, 1);
    let mut pick = picks(500, actors.len());
    let run = move |game: &mut Game| {
        game.0.insert_resource(Chosen(pick().into_iter().map(|at| (actors[at], actors[at])).collect()));
        frame(game);
    };
    trial(game(world, (strike, relabel)), run, all_actors)
}

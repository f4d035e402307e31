//! The everyday rows on Kiln.

use kiln_ecs::prelude::*;

use super::*;
use crate::components::*;
use crate::contenders::kiln::{Sparse, app_with, frame};
use crate::measure::{Trial, entries, trial};

entries! { Kiln;
    SixSystems "" => six_systems(100_000, 1),
    SixSystemsSmall "" => six_systems(2000, 128),
    Targets "" => targets(),
    Status "table" => status::<Burning>(),
    Status "sparse" => status::<Sparse>(),
    Instances "" => instances(),
    TreesMove "" => forest(Selection::none().with_item(move_trees)),
    Reparent "" => forest(Selection::none().with_item(graft_leaves)),
    FewChanges "" => few_changes(),
}

/// The entities that a frame's system works on.
#[derive(Resource, Clone, Default)]
struct Chosen(Vec<(Entity, Entity)>);

pub fn spawn_actors(world: &mut World, count: usize, archetypes: usize) -> Vec<Entity> {
    let spawn = |(ordinal, actor)| {
        let entity = world.spawn(actor);
        macro_rules! add {
            ($marker:ident) => {
                world.add(entity, $marker(0.0)).unwrap()
            };
        }
        for_each_bit!(ordinal % archetypes, add);
        entity
    };
    actors(count).enumerate().map(spawn).collect()
}

pub fn all_actors(app: &mut App) -> f64 {
    let actors = app.world().read::<(&Position, &Velocity, &Health, &Patience, &Mood, &Frame), ()>();
    actors.iter().map(|actor| digest((*actor.0, *actor.1, *actor.2, *actor.3, *actor.4, *actor.5))).sum()
}

mod six {
    use super::*;

    #[system]
    fn walk(actors: Query<(&mut Position, &Velocity)>) {
        for (position, velocity) in actors {
            rule!(walk position velocity);
        }
    }

    #[system(update_after = walk)]
    fn think(actors: Query<(&mut Patience, &mut Mood)>) {
        for (patience, mood) in actors {
            rule!(think patience mood);
        }
    }

    #[system(update_after = think)]
    fn turn(actors: Query<(&mut Velocity, &Mood)>) {
        for (velocity, mood) in actors {
            rule!(turn velocity mood);
        }
    }

    #[system(update_after = turn)]
    fn heal(actors: Query<&mut Health>) {
        for health in actors {
            rule!(heal health);
        }
    }

    #[system(update_after = heal)]
    fn hurt(actors: Query<(&mut Health, &Position, &Mood)>) {
        for (health, position, mood) in actors {
            rule!(hurt health position mood);
        }
    }

    #[system(update_after = hurt)]
    fn show(actors: Query<(&mut Frame, &Health)>) {
        for (frame, health) in actors {
            rule!(show frame health);
        }
    }
}

fn six_systems(count: usize, archetypes: usize) -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_module(concat!(module_path!(), "::six")));
    spawn_actors(app.world_mut(), count, archetypes);
    trial(app, frame, all_actors)
}

#[derive(Component, Clone)]
struct Target(Entity);

#[system]
fn chase(hunters: Query<(&Target, &mut Velocity)>, prey: Query<(&Position, &Health)>) {
    for (target, velocity) in hunters {
        if let Some((position, health)) = prey.get(target.0) {
            velocity.0 = position.0 * health.0;
        }
    }
}

fn targets() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(chase));
    let actors = spawn_actors(app.world_mut(), 20_000, 8);
    for (&actor, target) in actors.iter().zip(shuffled(&actors, actors.len())) {
        app.world_mut().add(actor, Target(target)).unwrap();
    }
    trial(app, frame, all_actors)
}

fn ignite<T: Component + Default>(
    burning: Query<Entity, With<T>>,
    actors: Query<(Entity, &mut Frame)>,
    commands: &mut Commands,
) {
    for entity in burning {
        commands.remove::<T>(entity);
    }
    for (entity, frame) in actors {
        frame.0 += 1;
        if frame.0 % 4 == 0 {
            commands.add(entity, T::default());
        }
    }
}

fn status<T: Component + Default>() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_system(System::new(ignite::<T>)));
    app.world_mut().spawn_batch(actors(10_000).zip(0..).map(|(mut actor, ordinal)| {
        actor.5 = Frame(ordinal);
        (actor, A(1.0), B(1.0), Rotation(Vec3::X), Matrix(Mat4::IDENTITY))
    }));
    trial(app, frame, |app| app.world().read::<&T, ()>().count() as f64)
}

fn node(x: f32) -> LocalTransform {
    LocalTransform::from_position(Vec3::new(x, 1.0, 0.0))
}

fn all_matrices(app: &mut App) -> f64 {
    sum(app.world().read::<&LocalToWorld, ()>().iter().map(|matrix| matrix.position().element_sum()))
}

#[derive(Resource, Clone)]
struct Template(Entity);

#[system]
fn respawn(template: Res<Template>, old: Query<Entity, With<Tag>>, commands: &mut Commands) {
    for root in old {
        commands.despawn(root);
    }
    for ordinal in 0..NEW_TREES {
        let root = commands.instantiate(template.0);
        commands.add(root, (node(ordinal as f32), Velocity(Vec3::X)));
    }
}

fn instances() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(respawn));
    let world = app.world_mut();
    let root = world.spawn((Prefab, node(0.0), Tag, Health(1.0)));
    let parts = [1.0, 2.0, 3.0].map(|x| world.spawn((Prefab, node(x), Frame(0), Parent(root))));
    world.add(root, [root].into_iter().chain(parts).map(Linked).collect::<Buffer<_>>()).unwrap();
    world.insert_resource(Template(root));
    trial(app, frame, all_matrices)
}

#[system]
fn move_trees(chosen: Res<Chosen>, mut poses: Query<&mut LocalTransform>) {
    for &(root, _) in &chosen.0 {
        poses.get_mut(root).unwrap().position.x += 1.0;
    }
}

#[system]
fn graft_leaves(chosen: Res<Chosen>, commands: &mut Commands) {
    for &(root, leaf) in &chosen.0 {
        commands.add(leaf, Parent(root));
    }
}

/// Each frame, the systems get 100 roots, each with a leaf of another tree.
fn forest(systems: Selection) -> Box<dyn Trial> {
    let mut app = app_with(systems);
    let world = app.world_mut();
    let plant = |ordinal: usize| {
        let mut nodes = vec![world.spawn(node((ordinal % 100) as f32))];
        for parent in TREE_OF_TEN {
            nodes.push(world.spawn((node(1.0), Parent(nodes[parent]))));
        }
        (nodes[0], nodes[9])
    };
    let trees: Vec<_> = (0..10_000).map(plant).collect();
    let mut pick = picks(100, trees.len());
    let mut frames = 1..;
    let run = move |app: &mut App| {
        let offset = frames.next().unwrap();
        let pair = |tree: usize| (trees[(tree + offset) % trees.len()].0, trees[tree].1);
        app.world_mut().insert_resource(Chosen(pick().into_iter().map(pair).collect()));
        frame(app);
    };
    trial(app, run, all_matrices)
}

#[system]
fn strike(chosen: Res<Chosen>, mut health: Query<&mut Health>) {
    for &(victim, _) in &chosen.0 {
        health.get_mut(victim).unwrap().0 -= 0.01;
    }
}

#[system(update_after = strike)]
pub fn relabel(actors: Query<(&Health, &mut Frame), Changed<Health>>) {
    for (&health, frame) in actors {
        frame.0 += label_width(health);
    }
}

fn few_changes() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(strike).with_item(relabel));
    let actors = spawn_actors(app.world_mut(), 100_000, 1);
    let mut pick = picks(500, actors.len());
    let run = move |app: &mut App| {
        app.world_mut()
            .insert_resource(Chosen(pick().into_iter().map(|at| (actors[at], actors[at])).collect()));
        frame(app);
    };
    trial(app, run, all_actors)
}

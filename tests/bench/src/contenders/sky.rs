//! sky_ecs, by prepared queries and accessors, without its scheduler.

use glam::Vec3;
use sky_ecs::{EntityId, PreparedEntityView, PreparedQuery, With, World};

use crate::components::*;
use crate::everyday::*;
use crate::games::{Nearest, RANGE_SQUARED, towers};
use crate::measure::{Trial, entries, trial};
use crate::spellings::{WEAK, contacts};

entries! { Sky;
    SixSystems "" => six_systems(100_000, 1),
    SixSystemsSmall "" => six_systems(2000, 128),
    SmallGame "" => small_game(),
    Targets "" => targets(),
    Aiming "" => aiming(),
    SpawnSingly "" => spawn_singly(),
    Collect "`for_each`" => list_the_weak(),
    Sum "`for_each`" => add_up(),
    Contacts "accessor" => touching(),
    Insert "" => trial(World::new(), |world| *world = with_bodies(10_000), positions),
    Move10k "" => moving(10_000),
    Move1M "" => moving(1_000_000),
    Fragmented "" => fragmented(),
    ManyArchetypes "" => many_archetypes(),
    RandomGet "accessor" => random_get(),
}

fn spawn_actors(world: &mut World, count: usize, archetypes: usize) -> Vec<EntityId> {
    let spawn = |(ordinal, actor): (usize, Actor)| {
        let entity = world.spawn(actor);
        macro_rules! add {
            ($marker:ident) => {
                world.insert(entity, $marker(0.0))
            };
        }
        for_each_bit!(ordinal % archetypes, add);
        entity
    };
    actors(count).enumerate().map(spawn).collect()
}

fn with_actors(count: usize, archetypes: usize) -> World {
    let mut world = World::new();
    spawn_actors(&mut world, count, archetypes);
    world
}

fn all_actors(world: &mut World) -> f64 {
    let mut total = 0.0;
    let actors = world.query::<(&Position, &Velocity, &Health, &Patience, &Mood, &Frame)>();
    actors.for_each(|&a, &b, &c, &d, &e, &f| total += digest((a, b, c, d, e, f)));
    total
}

fn six_systems(count: usize, archetypes: usize) -> Box<dyn Trial> {
    let mut walk = PreparedQuery::<(&mut Position, &Velocity)>::new();
    let mut think = PreparedQuery::<(&mut Patience, &mut Mood)>::new();
    let mut turn = PreparedQuery::<(&mut Velocity, &Mood)>::new();
    let mut heal = PreparedQuery::<&mut Health>::new();
    let mut hurt = PreparedQuery::<(&mut Health, &Position, &Mood)>::new();
    let mut show = PreparedQuery::<(&mut Frame, &Health)>::new();
    let run = move |world: &mut World| {
        walk.for_each(&mut *world, |position, velocity| {
            rule!(walk position velocity);
        });
        think.for_each(&mut *world, |patience, mood| {
            rule!(think patience mood);
        });
        turn.for_each(&mut *world, |velocity, mood| {
            rule!(turn velocity mood);
        });
        heal.for_each(&mut *world, |health| {
            rule!(heal health);
        });
        hurt.for_each(&mut *world, |health, position, mood| {
            rule!(hurt health position mood);
        });
        show.for_each(&mut *world, |frame, health| {
            rule!(show frame health);
        });
    };
    trial(with_actors(count, archetypes), run, all_actors)
}

fn small_systems<M: 'static>() -> [Box<dyn FnMut(&mut World)>; 2] {
    let mut walk = PreparedQuery::<(&mut Position, &Velocity), With<M>>::new();
    let mut heal = PreparedQuery::<&mut Health, With<M>>::new();
    [
        Box::new(move |world| {
            walk.for_each(world, |position, velocity| {
                rule!(walk position velocity);
            })
        }),
        Box::new(move |world| {
            heal.for_each(world, |health| {
                rule!(heal health);
            })
        }),
    ]
}

fn small_game() -> Box<dyn Trial> {
    let round =
        |_| [small_systems::<M0>(), small_systems::<M1>(), small_systems::<M2>(), small_systems::<M3>()];
    let mut systems: Vec<_> = (0..8).flat_map(round).flatten().collect();
    trial(with_actors(300, 60), move |world| systems.iter_mut().for_each(|system| system(world)), all_actors)
}

#[derive(Clone, Copy)]
struct Target(EntityId);

/// A view and a query that writes can be had together only in a system.
fn targets() -> Box<dyn Trial> {
    fn chase(
        hunters: sky_ecs::View<(&Target, &mut Velocity)>,
        prey: sky_ecs::EntityView<(&Position, &Health)>,
    ) {
        hunters.for_each(|target, velocity| {
            if let Some((position, health)) = prey.get(target.0) {
                velocity.0 = position.0 * health.0;
            }
        });
    }
    let mut world = World::new();
    let actors = spawn_actors(&mut world, 20_000, 8);
    for (&actor, target) in actors.iter().zip(shuffled(&actors, actors.len())) {
        world.insert(actor, Target(target));
    }
    world.stage(sky_ecs::Update).add(chase);
    trial(world, |world| _ = world.tick_with_delta(SECONDS).unwrap(), all_actors)
}

fn aiming() -> Box<dyn Trial> {
    fn aim(
        towers: sky_ecs::View<(&Position, &mut Nearest)>,
        enemies: sky_ecs::View<&Position, With<Health>>,
    ) {
        towers.for_each(|tower, nearest| {
            let mut least = None::<f32>;
            enemies.for_each(|enemy| {
                let distance = enemy.0.distance_squared(tower.0);
                if distance < RANGE_SQUARED {
                    least = Some(
                        least.map_or(distance, |least| std::cmp::min_by(least, distance, f32::total_cmp)),
                    );
                }
            });
            nearest.0 = least.unwrap_or(0.0);
        });
    }
    let mut world = with_actors(1000, 4);
    world.spawn_batch(towers(100));
    world.stage(sky_ecs::Update).add(aim);
    trial(
        world,
        |world| _ = world.tick_with_delta(SECONDS).unwrap(),
        |world| total::<Nearest>(world, |nearest| nearest.0),
    )
}

fn total<T: 'static>(world: &World, part: fn(&T) -> f32) -> f64 {
    let mut total = 0.0;
    world.query::<&T>().for_each(|value| total += f64::from(part(value)));
    total
}

fn spawn_singly() -> Box<dyn Trial> {
    let (actors, mut spawned): (Vec<_>, _) = (actors(10_000).collect(), Vec::new());
    let run = move |(world, most): &mut (World, usize)| {
        spawned.extend(actors.iter().map(|&actor| world.spawn(actor)));
        *most = world.entity_count();
        spawned.drain(..).for_each(|entity| _ = world.despawn(entity));
    };
    trial((World::new(), 0), run, |(world, most)| (*most + world.entity_count()) as f64)
}

fn list_the_weak() -> Box<dyn Trial> {
    let (world, mut actors, mut list) =
        (with_actors(20_000, 4), PreparedQuery::<(&Health, &Position)>::new(), Vec::new());
    let run = move |outcome: &mut f64| {
        list.clear();
        actors.for_each(&world, |health, position| {
            if health.0 < WEAK {
                list.push((health.0, position.0.x));
            }
        });
        list.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        *outcome = f64::from(list[0].0) + list.len() as f64;
    };
    trial(0.0, run, |outcome| *outcome)
}

fn add_up() -> Box<dyn Trial> {
    let (world, mut moods) = (with_actors(20_000, 4), PreparedQuery::<&Mood>::new());
    let run = move |outcome: &mut u32| {
        let mut total = 0;
        moods.for_each_chunk(&world, |moods| total += moods.iter().map(|mood| mood.0).sum::<u32>());
        *outcome = total;
    };
    trial(0, run, |outcome| (*outcome).into())
}

/// It cannot lend two at once, so each is copied out and back.
fn touching() -> Box<dyn Trial> {
    let mut world = World::new();
    let pairs = contacts(&spawn_actors(&mut world, 20_000, 4));
    let mut view = PreparedEntityView::<&mut Velocity>::new();
    let run = move |world: &mut World| {
        let mut bodies = view.bind_mut(world);
        for &[a, b] in &pairs {
            let Some(first) = bodies.get_mut(a).map(|velocity| velocity.0) else { continue };
            let Some(second) = bodies.get_mut(b).map(|velocity| std::mem::replace(&mut velocity.0, -first))
            else {
                continue;
            };
            bodies.get_mut(a).unwrap().0 = second;
        }
    };
    trial(world, run, all_actors)
}

fn with_bodies(count: usize) -> World {
    let mut world = World::new();
    world.spawn_batch(bodies(count));
    world
}

fn positions(world: &mut World) -> f64 {
    total::<Position>(world, |position| position.0.element_sum())
}

fn moving(count: usize) -> Box<dyn Trial> {
    let mut query = PreparedQuery::<(&mut Position, &Velocity)>::new();
    trial(
        with_bodies(count),
        move |world| query.for_each(world, |position, velocity| position.0 += velocity.0),
        positions,
    )
}

fn doubling(world: World) -> Box<dyn Trial> {
    let mut query = PreparedQuery::<&mut A>::new();
    trial(world, move |world| query.for_each(world, |a| a.0 *= 2.0), |world| total::<A>(world, |a| a.0))
}

fn fragmented() -> Box<dyn Trial> {
    let mut world = World::new();
    macro_rules! spawn {
        ($marker:ident) => {
            world.spawn_batch((0..20).map(|_| ($marker(0.0), A(1.0))));
        };
    }
    for_each_marker!(spawn);
    doubling(world)
}

fn many_archetypes() -> Box<dyn Trial> {
    let mut world = World::new();
    for ordinal in 0..10_000 {
        let (entity, mut bits) = (world.spawn((A(1.0),)), (0..).map(|bit| (ordinal / 10) >> bit & 1 != 0));
        macro_rules! add {
            ($marker:ident) => {
                if bits.next() == Some(true) {
                    world.insert(entity, $marker(0.0));
                }
            };
        }
        for_each_marker!(add);
    }
    doubling(world)
}

fn random_get() -> Box<dyn Trial> {
    let mut world = World::new();
    let entities = shuffled(&bodies(100_000).map(|body| world.spawn(body)).collect::<Vec<_>>(), 100_000);
    let run = move |total: &mut f32| {
        let positions = world.accessor::<Position>();
        *total = entities.iter().map(|&entity| positions.get(entity).unwrap().0.x).sum();
    };
    trial(0.0, run, |total| (*total).into())
}

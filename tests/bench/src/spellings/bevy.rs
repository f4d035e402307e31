//! The other spellings on bevy_ecs, on the serial executor.

use bevy_ecs::prelude::*;
use bevy_ecs::system::ScheduleSystem;

use super::*;
use crate::components::*;
use crate::contenders::bevy::serial;
use crate::everyday::bevy::{all_actors, frame, game, relabel, spawn_actors};
use crate::everyday::*;
use crate::measure::{Trial, entries, trial};

entries! { Bevy;
    SmallGame "" => small_game(),
    SpawnSingly "" => spawn_singly(),
    Collect "" => with_outcome(list_the_weak),
    Sum "" => with_outcome(add_up),
    Contacts "" => touching(),
    WorldWrites "" => world_writes(),
    HeapChanges "" => trails(),
    Inventories "" => inventories(),
    InOrder "" => in_order(),
}

#[derive(Resource, Default)]
struct Outcome(f64);

fn new_world() -> World {
    let mut world = World::new();
    world.init_resource::<Outcome>();
    world
}

fn outcome((world, _): &mut (World, Schedule)) -> f64 {
    world.resource::<Outcome>().0
}

fn with_outcome<M>(system: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Box<dyn Trial> {
    let mut world = new_world();
    spawn_actors(&mut world, 20_000, 4);
    trial(game(world, system), frame, outcome)
}

fn walk<M: Component>(actors: Query<(&mut Position, &Velocity), With<M>>) {
    for (mut position, velocity) in actors {
        rule!(walk position velocity);
    }
}

fn heal<M: Component>(actors: Query<&mut Health, With<M>>) {
    for mut health in actors {
        rule!(heal health);
    }
}

fn small_game() -> Box<dyn Trial> {
    let (mut world, mut schedule) = (World::new(), serial());
    spawn_actors(&mut world, 300, 60);
    for _ in 0..8 {
        schedule.add_systems((
            walk::<M0>, heal::<M0>, walk::<M1>, heal::<M1>, walk::<M2>, heal::<M2>, walk::<M3>, heal::<M3>,
        ));
    }
    trial((world, schedule), frame, all_actors)
}

fn spawn_singly() -> Box<dyn Trial> {
    let (actors, mut spawned): (Vec<_>, _) = (actors(10_000).collect(), Vec::new());
    let run = move |(world, most): &mut (World, usize)| {
        spawned.extend(actors.iter().map(|&actor| world.spawn(actor).id()));
        *most = spawned.len();
        spawned.drain(..).for_each(|entity| _ = world.despawn(entity));
        world.clear_trackers();
    };
    trial((World::new(), 0), run, |(world, most)| {
        (*most + world.query::<&Health>().iter(world).count()) as f64
    })
}

fn list_the_weak(
    actors: Query<(&Health, &Position)>,
    mut list: Local<Vec<(f32, f32)>>,
    mut outcome: ResMut<Outcome>,
) {
    list.clear();
    list.extend(
        actors
            .iter()
            .filter(|(health, _)| health.0 < WEAK)
            .map(|(health, position)| (health.0, position.0.x)),
    );
    list.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    outcome.0 = f64::from(list[0].0) + list.len() as f64;
}

fn add_up(moods: Query<&Mood>, mut outcome: ResMut<Outcome>) {
    outcome.0 = moods.iter().map(|mood| mood.0).sum::<u32>().into();
}

#[derive(Resource)]
struct Pairs(Vec<[Entity; 2]>);

fn bounce(pairs: Res<Pairs>, mut bodies: Query<&mut Velocity>) {
    for &pair in &pairs.0 {
        if let Ok([mut a, mut b]) = bodies.get_many_mut(pair) {
            (a.0, b.0) = (b.0, -a.0);
        }
    }
}

fn touching() -> Box<dyn Trial> {
    let mut world = World::new();
    let pairs = Pairs(contacts(&spawn_actors(&mut world, 20_000, 4)));
    world.insert_resource(pairs);
    trial(game(world, bounce), frame, all_actors)
}

fn world_writes() -> Box<dyn Trial> {
    let mut world = World::new();
    let actors = spawn_actors(&mut world, 100_000, 1);
    let mut pick = picks(500, actors.len());
    let run = move |game: &mut (World, Schedule)| {
        pick().into_iter().for_each(|at| game.0.get_mut::<Health>(actors[at]).unwrap().0 -= 0.01);
        frame(game);
    };
    trial(game(world, relabel), run, all_actors)
}

#[derive(Component)]
struct Trail(Vec<u32>);

fn mark_trails(trails: Query<(&Count, &mut Trail)>, mut turn: Local<u32>) {
    *turn = (*turn + 1) % 100;
    for (count, mut trail) in trails {
        if count.0 == *turn {
            trail.0[0] += 1;
        }
    }
}

fn visit_trails(trails: Query<&Trail, Changed<Trail>>, mut outcome: ResMut<Outcome>) {
    for trail in trails {
        outcome.0 += f64::from(trail.0[0]);
    }
}

fn trails() -> Box<dyn Trial> {
    let mut world = new_world();
    world.spawn_batch((0..20_000).map(|ordinal| (Count(ordinal % 100), Trail(vec![1; 8]))));
    trial(game(world, (mark_trails, visit_trails)), frame, outcome)
}

#[derive(Component)]
#[relationship(relationship_target = Owns)]
struct OwnedBy(Entity);

#[derive(Component)]
#[relationship_target(relationship = OwnedBy)]
struct Owns(Vec<Entity>);

fn weigh(owners: Query<(Option<&Owns>, &mut A)>, items: Query<&Weight>) {
    for (owns, mut load) in owners {
        let owned = owns.map_or(&[][..], |owns| &owns.0);
        load.0 = owned.iter().filter_map(|&item| items.get(item).ok()).map(|weight| weight.0).sum();
    }
}

fn inventories() -> Box<dyn Trial> {
    let mut world = World::new();
    let owners: Vec<_> = world.spawn_batch(vec![A(0.0); OWNERS]).collect();
    let item = |ordinal: usize| {
        world.spawn((Weight((ordinal % 7) as f32), OwnedBy(owners[ordinal / ITEMS_EACH]))).id()
    };
    let items: Vec<_> = (0..OWNERS * ITEMS_EACH).map(item).collect();
    let (mut pick, mut buyers) = (picks(200, items.len()), (0..OWNERS).cycle());
    let run = move |game: &mut (World, Schedule)| {
        for (item, buyer) in pick().into_iter().zip(&mut buyers) {
            game.0.entity_mut(items[item]).insert(OwnedBy(owners[buyer]));
        }
        frame(game);
    };
    trial(game(world, weigh), run, |(world, _)| {
        sum(world.query::<&A>().iter(world).map(|load| load.0 * load.0))
    })
}

fn draw(sprites: Query<(&Layer, &Weight)>, mut outcome: ResMut<Outcome>) {
    let sorted = sprites.iter().sort_unstable_by_key::<&Layer, _>(|layer| layer.0);
    outcome.0 = sorted.fold(0, |canvas, (_, &weight)| paint(canvas, weight)).into();
}

fn in_order() -> Box<dyn Trial> {
    let mut world = new_world();
    let sprites: Vec<_> = world.spawn_batch(layers().map(|layer| (layer, Weight(layer.0 as f32)))).collect();
    let mut pick = picks(200, sprites.len());
    let run = move |game: &mut (World, Schedule)| {
        for at in pick() {
            let mut layer = game.0.get_mut::<Layer>(sprites[at]).unwrap();
            *layer = next_layer(*layer);
        }
        frame(game);
    };
    trial(game(world, draw), run, outcome)
}

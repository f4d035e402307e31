//! Reactions on bevy_ecs.

use bevy_ecs::prelude::*;

use super::*;
use crate::components::*;
use crate::contenders::bevy::{scheduled, serial};
use crate::measure::{Trial, entries, trial};

entries! { Bevy;
    BorrowAll "" => borrow_all(),
    ObservedChanges "" => observed_changes(),
    AimedEvents "" => aimed_events(),
    Relate "" => relate(),
    Conditions "serial" => conditions(),
}

#[derive(Resource, Default)]
struct Total(u32);

#[derive(Resource, Default)]
struct Turn(u32);

fn new_world() -> World {
    let mut world = World::new();
    world.init_resource::<Total>();
    world.init_resource::<Turn>();
    world
}

fn total(world: &mut World) -> f64 {
    world.resource::<Total>().0.into()
}

fn alter_some(mut turn: ResMut<Turn>, entities: Query<(&Count, &mut A)>) {
    turn.0 = (turn.0 + 1) % 100;
    for (count, mut a) in entities {
        if count.0 == turn.0 {
            a.0 += 1.0;
        }
    }
}

fn visit_altered(mut total: ResMut<Total>, altered: Query<&A, Changed<A>>) {
    for a in altered {
        total.0 = total.0.wrapping_add(a.0 as u32);
    }
}

fn borrow_all() -> Box<dyn Trial> {
    let mut world = new_world();
    world.spawn_batch((0..100_000).map(|ordinal| (Count(ordinal % 100), A(1.0))));
    let mut schedule = serial();
    schedule.add_systems((alter_some, visit_altered).chain());
    scheduled(world, schedule, total)
}

fn observed_changes() -> Box<dyn Trial> {
    let mut world = new_world();
    world.add_observer(|_: On<Add<B>>, mut total: ResMut<Total>| total.0 += 1);
    world.add_observer(|_: On<Remove<B>>, mut total: ResMut<Total>| total.0 += 2);
    let entities: Vec<_> = world.spawn_batch((0..OBSERVED).map(|_| A(1.0))).collect();
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| _ = world.entity_mut(entity).insert(B(0.0)));
        entities.iter().for_each(|&entity| _ = world.entity_mut(entity).remove::<B>());
        world.clear_trackers();
    };
    trial(world, run, total)
}

#[derive(EntityEvent)]
struct Hit {
    entity: Entity,
    amount: f32,
}

fn aimed_events() -> Box<dyn Trial> {
    let mut world = new_world();
    world.add_observer(|on: On<Hit>, mut victims: Query<&mut A>| {
        victims.get_mut(on.entity).unwrap().0 += on.amount;
    });
    let entities: Vec<_> = world.spawn_batch((0..OBSERVED).map(|_| A(1.0))).collect();
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| world.trigger(Hit { entity, amount: 1.0 }));
    };
    trial(world, run, |world| sum(world.query::<&A>().iter(world).map(|a| a.0)))
}

#[derive(Component)]
#[relationship(relationship_target = LikedBy)]
struct Likes(Entity);

#[derive(Component)]
#[relationship_target(relationship = Likes)]
struct LikedBy(Vec<Entity>);

fn relate() -> Box<dyn Trial> {
    let mut world = World::new();
    let sources: Vec<_> = world.spawn_batch((0..SOURCES).map(|_| A(1.0))).collect();
    let run = move |(world, found): &mut (World, usize)| {
        let targets: Vec<_> = world.spawn_batch((0..TARGETS).map(|_| B(1.0))).collect();
        for (&source, &target) in sources.iter().zip(targets.iter().cycle()) {
            world.entity_mut(source).insert(Likes(target));
        }
        for &target in &targets {
            world
                .get::<LikedBy>(target)
                .unwrap()
                .iter()
                .for_each(|source| *found += usize::from(source != target));
        }
        targets.into_iter().for_each(|target| _ = world.despawn(target));
        world.clear_trackers();
    };
    trial((world, 0), run, |(world, found)| {
        (*found + world.query_filtered::<&A, Without<Likes>>().iter(world).count()) as f64
    })
}

fn conditions() -> Box<dyn Trial> {
    let mut schedule = serial();
    for _ in 0..100 {
        let count = |mut total: ResMut<Total>| total.0 = total.0.wrapping_add(1);
        schedule.add_systems(count.run_if(|turn: Res<Turn>| turn.0 == 0));
    }
    scheduled(new_world(), schedule, total)
}

//! Reactions on flecs, through its Rust binding.

use std::cell::Cell;
use std::rc::Rc;

use flecs_ecs::prelude::*;

use super::{OBSERVED, SOURCES, TARGETS};
use crate::components::*;
use crate::contenders::flecs::all_a;
use crate::measure::{Trial, entries, trial};

entries! { Flecs;
    ObservedChanges "" => observed_changes(),
    AimedEvents "" => aimed_events(),
    Relate "" => relate(),
}

fn spawn(world: &World, count: usize) -> Vec<Entity> {
    (0..count).map(|_| world.entity().set(A(1.0)).id()).collect()
}

fn observed_changes() -> Box<dyn Trial> {
    let world = World::new();
    let total = Rc::new(Cell::new(0_u32));
    let added = Rc::clone(&total);
    let removed = Rc::clone(&total);
    world.observer::<flecs::OnAdd, ()>().with(B::id()).each(move |()| added.set(added.get() + 1));
    world.observer::<flecs::OnRemove, ()>().with(B::id()).each(move |()| removed.set(removed.get() + 2));
    let entities = spawn(&world, OBSERVED);
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| _ = world.entity_from_id(entity).set(B(0.0)));
        entities.iter().for_each(|&entity| _ = world.entity_from_id(entity).remove(B::id()));
    };
    trial(world, run, move |_| total.get().into())
}

#[derive(Component)]
struct Hit(f32);

fn aimed_events() -> Box<dyn Trial> {
    let world = World::new();
    world.observer::<Hit, &mut A>().each_iter(|rows, _, a| a.0 += rows.param().0);
    let entities = spawn(&world, OBSERVED);
    let run = move |world: &mut World| {
        entities.iter().for_each(|&entity| world.event().add(A::id()).entity(entity).emit(&Hit(1.0)));
    };
    trial(world, run, all_a)
}

#[derive(Component)]
struct Likes;

fn relate() -> Box<dyn Trial> {
    let world = World::new();
    let sources = spawn(&world, SOURCES);
    let run = move |(world, found): &mut (World, usize)| {
        let targets: Vec<_> = (0..TARGETS).map(|_| world.entity().set(B(1.0)).id()).collect();
        for (&source, &target) in sources.iter().zip(targets.iter().cycle()) {
            world.entity_from_id(source).add((Likes::id(), target));
        }
        for &target in &targets {
            let count = |source: EntityView| *found += usize::from(source.id() != target);
            world.entity_from_id(target).each_child_of(Likes::id(), count);
        }
        targets.into_iter().for_each(|target| world.entity_from_id(target).destruct());
    };
    trial((world, 0), run, |(world, found)| {
        let unrelated = world.count(A::id()) - world.count((Likes::id(), id::<flecs::Wildcard>()));
        (*found + unrelated as usize) as f64
    })
}

//! Components and helpers that many topics use.

use std::time::Duration;

use kiln_ecs::prelude::*;
use kiln_ecs::{QueryFilter, Workers};

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct A(pub u32);

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct B(pub u32);

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Tag;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(enableable)]
pub struct Switch(pub u32);

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(enableable)]
pub struct Flag;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(shared)]
pub struct Team(pub u32);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(buffer)]
pub struct Item(pub u32);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(cleanup)]
pub struct Handle(pub u32);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Target(pub Entity);

/// What ran, in order.
#[derive(Resource, Clone, Default)]
#[resource(default)]
pub struct Log(pub Vec<String>);

impl Log {
    pub fn say(&mut self, text: impl ToString) {
        self.0.push(text.to_string());
    }
}

pub const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 60);

pub fn selecting(systems: impl IntoIterator<Item = System>) -> Selection {
    systems.into_iter().fold(Selection::none().with_type::<Log>(), Selection::with_system)
}

pub fn app_with(systems: impl IntoIterator<Item = System>) -> App {
    App::with_selection(selecting(systems)).unwrap()
}

pub fn app_observing(observers: impl IntoIterator<Item = kiln_ecs::observer::Observer>) -> App {
    App::with_selection(observers.into_iter().fold(selecting([]), Selection::with_observer)).unwrap()
}

pub fn app_of(module: &str) -> App {
    App::with_selection(selecting([]).with_module(module)).unwrap()
}

pub fn take_log(app: &mut App) -> String {
    std::mem::take(&mut app.world_mut().resource_or_default::<Log>().0).join(" ")
}

/// Runs a frame, and gives what was logged since the last.
pub fn frame(app: &mut App) -> String {
    app.update_by(FRAME).unwrap();
    take_log(app)
}

pub fn world_on(threads: usize) -> World {
    let mut world = World::with_selection(selecting([]));
    world.set_workers(Workers::new(threads));
    world
}

/// The sorted `A`s of the entities that pass `F`.
pub fn matching<F: QueryFilter>(world: &World) -> Vec<u32> {
    let mut values: Vec<_> = world.read::<&A, F>().iter().map(|a| a.0).collect();
    values.sort_unstable();
    values
}

pub fn link(world: &mut World, members: &[Entity]) {
    world.add(members[0], members.iter().copied().map(Linked).collect::<Buffer<_>>()).unwrap();
}

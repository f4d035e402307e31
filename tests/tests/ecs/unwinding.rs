//! A panic in a destructor or a default is passed on only when the world has done all that follows from the change.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use kiln_ecs::observer::{Add, Observer, On};
use kiln_ecs::prelude::*;

use crate::support::*;

/// Panics when it is dropped, if it is armed.
#[derive(Component, Clone)]
struct Bomb(bool);

impl Drop for Bomb {
    fn drop(&mut self) {
        if self.0 {
            resume_unwind(Box::new("the bomb went off"));
        }
    }
}

#[derive(Component, Clone)]
#[component(relation, when_target_goes = despawn)]
struct HeldBy(Entity);

#[track_caller]
fn assert_panics<R>(work: impl FnOnce() -> R) {
    assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
}

#[test]
fn links_follow_an_addition_or_removal_that_drops_a_bomb() {
    let mut world = World::new();
    let parent = world.spawn(());
    let child = world.spawn(Bomb(true));
    assert_panics(|| world.add(child, (Parent(parent), Bomb(true))));
    assert!(world.children(parent).eq([child]));
    assert_panics(|| world.remove::<(Parent, Bomb)>(child));
    assert_eq!(world.children(parent).count(), 0);
}

#[test]
fn clearing_and_bulk_despawning_go_on_past_a_bomb() {
    let ways: [fn(&mut World); 2] = [World::clear, |world| world.bulk::<()>().despawn().unwrap()];
    for way in ways {
        let mut world = World::new();
        world.spawn(A(0));
        world.spawn((A(1), Bomb(true)));
        world.spawn(Tag);
        assert_panics(|| way(&mut world));
        assert!(world.is_empty());
    }
}

#[test]
fn a_required_default_that_panics_does_not_keep_a_link_from_being_made() {
    #[derive(Component, Clone)]
    struct Missing;

    impl Default for Missing {
        fn default() -> Self {
            resume_unwind(Box::new("there is no default"))
        }
    }

    #[derive(Component, Clone)]
    #[component(requires = Missing)]
    struct Demanding;

    let mut world = World::new();
    let bag = world.spawn(());
    assert_panics(|| world.spawn((Demanding, HeldBy(bag))));
    assert_eq!(world.sources::<HeldBy>(bag).count(), 1);
}

#[test]
fn an_observer_s_commands_go_on_past_a_bomb() {
    let mut app = app_observing([Observer::new(|on: On<Add, Target>, commands: &mut Commands| {
        commands.despawn(on.value().0);
        commands.add(on.entity(), Tag);
    })]);
    let world = app.world_mut();
    let [bomb, witness] = [world.spawn(Bomb(true)), world.spawn(())];
    assert_panics(|| world.add(witness, Target(bomb)));
    assert!(world.has::<Tag>(witness) && !world.contains(bomb));
}

#[test]
fn a_restore_is_finished_before_an_old_value_panics() {
    let mut other = World::new();
    let parent = other.spawn(());
    let child = other.spawn(Parent(parent));
    let snapshot = other.snapshot().unwrap();

    let mut world = World::new();
    world.spawn(Bomb(true));
    assert_panics(|| world.restore(&snapshot));
    world.despawn(child);
    assert_eq!(world.children(parent).count(), 0);
}

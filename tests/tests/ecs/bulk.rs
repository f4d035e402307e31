use kiln_ecs::prelude::*;

use crate::support::*;

fn alternating() -> World {
    let mut world = World::new();
    world.spawn_batch((0..6).map(|value| (A(value), Flag, Team(value / 3))));
    world.query::<(&A, Toggle<Flag>), ()>().for_each(|(a, flag)| flag.set(a.0 % 2 == 0));
    world
}

#[test]
fn adding_removing_and_despawning_honour_enabled_states_and_filters() {
    let mut world = alternating();
    world.bulk::<With<Flag>>().add((Tag, B(7))).unwrap();
    assert_eq!(matching::<With<(Tag, B)>>(&world), [0, 2, 4]);
    world.bulk::<With<Tag>>().with_shared(Team(0)).remove::<B>();
    assert_eq!(matching::<With<B>>(&world), [4]);
    world.bulk::<Without<Flag>>().despawn().unwrap();
    assert_eq!(matching::<()>(&world), [0, 2, 4]);
}

#[test]
fn toggling_reaches_just_those_that_a_query_would() {
    let mut world = alternating();
    world.bulk::<With<Flag>>().with_shared(Team(1)).set_enabled::<Flag>(true);
    assert_eq!(matching::<With<Flag>>(&world), [0, 2, 4]);
    world.bulk::<WithDisabled<Flag>>().with_shared(Team(1)).set_enabled::<Flag>(true);
    assert_eq!(matching::<With<Flag>>(&world), [0, 2, 3, 4, 5]);
}

#[test]
fn a_whole_table_is_relabelled_without_copying() {
    let mut world = World::new();
    let last = *world.spawn_batch((0..1000).map(A)).last().unwrap();
    let address = std::ptr::from_ref(world.get::<A>(last).unwrap());
    world.bulk::<With<A>>().add(Tag).unwrap();
    assert!(world.has::<Tag>(last) && std::ptr::eq(address, world.get::<A>(last).unwrap()));
}

#[test]
fn despawning_in_bulk_leaves_remnants_which_removing_in_bulk_ends() {
    let mut world = World::new();
    world.spawn_batch((0..300).map(|value| (A(value), Handle(value))));
    world.bulk::<With<A>>().despawn().unwrap();
    assert_eq!(world.read::<&Handle, Absent<A>>().count(), 300);
    world.bulk::<With<Handle>>().remove::<Handle>();
    assert!(world.is_empty());
}

#[test]
fn a_bundle_that_repeats_a_type_changes_nothing() {
    let mut world = alternating();
    assert!(world.bulk::<()>().add((B(1), B(2))).unwrap_err().to_string().contains("`B` twice"));
    assert!(matching::<With<B>>(&world).is_empty());
}

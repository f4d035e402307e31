use kiln_ecs::ErrorKind;
use kiln_ecs::prelude::*;

use crate::support::*;

#[test]
fn an_old_handle_stays_dead_when_its_slot_is_used_again() {
    let mut world = World::new();
    let old = world.spawn(A(1));
    assert!(world.despawn(old));
    let new = world.spawn(A(2));
    assert_eq!(old.index(), new.index());
    assert_eq!(world.get::<A>(old), None);
    let error = world.add(old, B(1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeadEntity);
    assert!(error.to_string().contains(&old.to_string()));
    world.remove::<A>(old);
    assert!(!world.despawn(old));
    assert_eq!(world.get::<A>(new), Some(&A(2)));
}

#[test]
fn a_given_value_wins_and_a_default_does_not() {
    let mut world = World::new();
    let entity = world.spawn(A(1));
    world.add_default::<A>(entity).unwrap();
    world.add_default::<B>(entity).unwrap();
    assert_eq!(world.read::<(&A, &B), ()>().single().unwrap(), (&A(1), &B(0)));
    world.add(entity, A(2)).unwrap();
    world.remove::<Tag>(entity);
    assert_eq!(world.take::<A>(entity), Some(A(2)));
    assert!(!world.has::<A>(entity));
}

#[test]
fn a_buffer_starts_empty_grows_and_survives_being_added_again() {
    let mut world = World::new();
    let entity = world.spawn(());
    world.add_default::<Buffer<Item>>(entity).unwrap();
    assert!(world.get::<Buffer<Item>>(entity).unwrap().is_empty());
    world.get_mut::<Buffer<Item>>(entity).unwrap().extend((0..1000).map(Item));
    world.add_default::<Buffer<Item>>(entity).unwrap();
    world.add(entity, A(0)).unwrap();
    assert_eq!(world.get::<Buffer<Item>>(entity).unwrap().last(), Some(&Item(999)));
}

#[test]
fn equal_shared_values_are_one_value_however_they_were_set() {
    let mut world = World::new();
    let first = world.spawn((A(1), Team(0)));
    let second = world.spawn(A(2));
    world.add_default::<Team>(second).unwrap();
    world.spawn((A(3), Team(7)));
    assert!(std::ptr::eq(world.get::<Team>(first).unwrap(), world.get::<Team>(second).unwrap()));
    let mut chunks = Vec::new();
    world.query::<(&Team, &A), ()>().for_each_chunk(|(team, all)| chunks.push((team.0, all.len())));
    assert_eq!(chunks, [(0, 2), (7, 1)]);
}

#[test]
fn only_shared_values_in_use_are_listed() {
    let mut world = World::new();
    let last_user = world.spawn(Team(3));
    world.spawn_batch([(Team(5), Tag), (Team(5), Tag)]);
    world.spawn(Team(5));
    assert_eq!(world.read::<(), ()>().shared_values::<Team>(), [Team(5), Team(3)]);
    world.add(last_user, Team(5)).unwrap();
    assert_eq!(world.read::<(), ()>().shared_values::<Team>(), [Team(5)]);
}

#[test]
fn an_enableable_component_starts_enabled_and_toggles_in_place() {
    #[derive(Component, Clone)]
    #[component(buffer, enableable)]
    struct Step(u8);

    let mut world = World::new();
    let entity = world.spawn((Switch(4), Buffer::from([Step(1)])));
    world.bulk::<()>().add(Flag).unwrap();
    assert!(world.is_enabled::<Flag>(entity) && world.is_enabled::<Buffer<Step>>(entity));
    let address = std::ptr::from_ref(world.get::<Switch>(entity).unwrap());
    world.set_enabled::<Switch>(entity, false).unwrap();
    assert!(!world.is_enabled::<Switch>(entity));
    assert_eq!(world.get::<Switch>(entity), Some(&Switch(4)));
    assert!(std::ptr::eq(address, world.get::<Switch>(entity).unwrap()));
    let bare = world.spawn(());
    let error = world.set_enabled::<Switch>(bare, true).unwrap_err();
    assert!(error.to_string().contains("has no `Switch`"), "{error}");
}

#[test]
fn enabled_states_and_shared_values_survive_moving_copying_and_restoring() {
    let mut world = World::new();
    let entity = world.spawn((Switch(1), Flag, Team(2)));
    world.set_enabled::<Switch>(entity, false).unwrap();
    world.add(entity, A(0)).unwrap();
    let copy = world.instantiate(entity).unwrap();
    let mut other = World::new();
    other.restore(&world.snapshot().unwrap());
    for (world, entity) in [(&world, entity), (&world, copy), (&other, entity), (&other, copy)] {
        assert!(!world.is_enabled::<Switch>(entity) && world.is_enabled::<Flag>(entity));
        assert_eq!(world.get::<Team>(entity), Some(&Team(2)));
    }
}

#[test]
fn a_despawned_entity_lingers_with_only_its_cleanup_components() {
    #[derive(Component, Clone, Debug, PartialEq)]
    #[component(cleanup, shared)]
    struct Pool(u8);

    let mut world = World::new();
    let entity = world.spawn((A(1), Team(1), Handle(9), Pool(3)));
    assert!(world.despawn(entity));
    assert!(!world.despawn(entity));
    assert!(world.is_remnant(entity) && !world.has::<A>(entity) && !world.has::<Team>(entity));
    assert_eq!(world.read::<(&Handle, &Pool), ()>().single().unwrap(), (&Handle(9), &Pool(3)));
    assert_eq!(world.read::<Entity, ()>().count(), 0);
    assert_eq!(world.instantiate(entity).unwrap_err().kind(), ErrorKind::DeadEntity);
    assert_eq!(world.add(entity, A(1)).unwrap_err().kind(), ErrorKind::DeadEntity);
}

#[test]
fn a_remnant_goes_with_its_last_cleanup_component_and_a_living_entity_stays() {
    let mut world = World::new();
    let [remnant, living] = [1, 2].map(|value| world.spawn(Handle(value)));
    world.despawn(remnant);
    world.remove::<Handle>(remnant);
    world.remove::<Handle>(living);
    assert!(!world.contains(remnant) && world.is_alive(living));
}

#[test]
fn an_instance_has_its_own_buffers_and_neither_the_prefab_tag_nor_cleanup_components() {
    let mut world = World::new();
    let template = world.spawn((Prefab, A(5), Handle(1), Buffer::from([Item(1)])));
    let copies = world.instantiate_batch(template, 300).unwrap();
    world.get_mut::<Buffer<Item>>(copies[0]).unwrap().clear();
    assert_eq!(world.get::<Buffer<Item>>(copies[299]).unwrap()[..], [Item(1)]);
    assert_eq!(matching::<Absent<Handle>>(&world), [5; 300]);
}

#[test]
fn an_opaque_component_holds_anything_and_is_copied_only_if_it_opts_in() {
    #[derive(Component)]
    #[component(opaque)]
    struct Callback(Box<dyn Fn() -> u8 + Send + Sync>);

    #[derive(Component, Clone)]
    #[component(opaque, clone)]
    struct Shared(std::sync::Arc<std::sync::Mutex<u8>>);

    let mut world = World::new();
    let cloneable = world.spawn(Shared(Default::default()));
    let copy = world.instantiate(cloneable).unwrap();
    assert_eq!(std::sync::Arc::strong_count(&world.get::<Shared>(copy).unwrap().0), 2);
    let entity = world.spawn((A(1), Callback(Box::new(|| 7))));
    assert_eq!(world.get::<Callback>(entity).unwrap().0(), 7);
    assert!(world.instantiate(entity).unwrap_err().to_string().contains("`Callback` is opaque"));
    assert!(world.snapshot().unwrap_err().to_string().contains("`Callback` is opaque"));
    assert_eq!(world.len(), 3);
}

#[test]
fn a_blob_is_shared_by_copies_and_compared_by_content() {
    #[derive(Component, Clone)]
    #[component(shared)]
    struct Path(Blob<Vec<f32>>);

    let mut world = World::new();
    let [first, second] = [(); 2].map(|()| world.spawn(Path(Blob::new(vec![1.0, 2.0]))));
    assert!(std::ptr::eq(world.get::<Path>(first).unwrap(), world.get::<Path>(second).unwrap()));
    assert_eq!(world.get::<Path>(first).unwrap().0[1], 2.0);
}

#[test]
fn a_derived_bundle_is_spawned_and_removed_as_one() {
    #[derive(Bundle)]
    struct Unit<T> {
        a: A,
        extra: T,
        rest: (Tag, Team),
    }

    let mut world = World::new();
    let entity = world.spawn((Unit { a: A(1), extra: B(2), rest: (Tag, Team(3)) }, Flag));
    assert_eq!(world.components(entity).count(), 5);
    world.remove::<Unit<B>>(entity);
    assert_eq!(world.components(entity).map(|value| value.ty().name()).collect::<Vec<_>>(), ["Flag"]);
}

#[test]
fn shared_values_that_only_the_state_hash_confuses_stay_apart() {
    #[derive(Component, Clone)]
    #[component(shared)]
    struct Level(f32);

    let levels = [f32::NAN, -f32::NAN].map(Level);
    let mut world = World::new();
    let entities = levels.clone().map(|level| world.spawn(level));
    for (level, entity) in levels.iter().zip(entities) {
        assert_eq!(world.get::<Level>(entity).unwrap().0.to_bits(), level.0.to_bits());
        let mut query = world.read::<Entity, With<Level>>();
        assert_eq!(query.with_shared(level).single().unwrap(), entity);
    }
}

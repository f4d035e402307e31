//! Components and resources that are no part of the game's state.

use std::sync::Arc;

use kiln_ecs::entity_scene::SavedWorld;
use kiln_ecs::{Bundle, Component, Entity, Resource, StateHash, World};

use crate::support::*;

/// Neither `Data` nor `Clone`. The count of the `Arc` says how many there are.
#[derive(Component)]
#[component(transient, enableable)]
struct Texture(usize, #[expect(dead_code, reason = "it is only counted")] Arc<()>);

#[derive(Component, Clone)]
#[component(transient, clone)]
struct Highlight;

#[derive(Resource, Clone)]
#[resource(transient, clone)]
struct Device(u8);

fn texture(world: &World, entity: Entity) -> Option<(usize, bool)> {
    world.get::<Texture>(entity).map(|texture| (texture.0, world.is_enabled::<Texture>(entity)))
}

fn hash_of(bundle: impl Bundle) -> StateHash {
    let mut world = World::new();
    world.spawn(bundle);
    world.state_hash()
}

#[test]
fn neither_their_values_nor_their_presence_are_hashed_or_saved() {
    assert_eq!(hash_of((Switch(1), Texture(1, Arc::default()), Highlight)), hash_of(Switch(1)));

    let mut world = World::new();
    let entity = world.spawn((Switch(1), Texture(1, Arc::default())));
    let hash = world.state_hash();
    world.insert_resource(Device(1));
    assert_eq!(world.state_hash(), hash);

    let save = SavedWorld::from_world(&world).unwrap();
    world.insert_resource(Device(2));
    save.resume(&mut world).unwrap();
    assert_eq!((texture(&world, entity), world.get(entity)), (None, Some(&Switch(1))));
    assert_eq!(world.resource::<Device>().unwrap().0, 2);
}

#[test]
fn a_restore_leaves_them_on_the_entities_that_stay_and_keeps_the_order() {
    let mut world = World::new();
    let entities = [0, 1, 2, 3].map(|n| world.spawn((Switch(n), Team(1))));
    world.add(entities[2], Texture(2, Arc::default())).unwrap();
    world.add(entities[0], Texture(0, Arc::default())).unwrap();
    world.insert_resource(Device(1));
    let order: Vec<_> = world.entities().collect();
    let hash = world.state_hash();
    let snapshot = world.snapshot().unwrap();

    world.remove::<Switch>(entities[2]);
    world.get_mut::<Texture>(entities[2]).unwrap().0 = 9;
    world.insert_resource(Device(2));
    world.restore(&snapshot);
    assert_eq!((world.entities().collect::<Vec<_>>(), world.state_hash()), (order, hash));
    assert_eq!(
        entities.map(|entity| texture(&world, entity)),
        [Some((0, true)), None, Some((9, true)), None]
    );
    assert_eq!(world.resource::<Device>().unwrap().0, 2);

    let mut other = World::new();
    let stranger = other.spawn(Texture(5, Arc::default()));
    other.restore(&snapshot);
    assert_eq!((texture(&other, stranger), other.state_hash()), (None, hash));
}

#[test]
fn any_mix_of_them_survives_a_restore_and_leaves_a_save_s_hash_alone() {
    let mut random = fastrand::Rng::with_seed(1);
    let counter = Arc::new(());
    for _ in 0..kiln_tests::cases(10) {
        let mut world = World::new();
        let mut entities = Vec::new();
        let mut play = |world: &mut World| {
            for step in 0..600 {
                entities.push(world.spawn((Switch(random.u32(..)), Team(random.u32(0..3)))));
                let entity = entities[random.usize(..entities.len())];
                match random.u8(..7) {
                    0 | 1 => drop(world.add(entity, Texture(step, counter.clone()))),
                    2 => drop(world.add(entity, Highlight)),
                    3 => drop(world.set_enabled::<Texture>(entity, false)),
                    4 => drop(world.set_enabled::<Switch>(entity, false)),
                    5 => world.remove::<Texture>(entity),
                    _ => drop(world.despawn(entity)),
                }
            }
        };
        let state = |world: &World, entity| {
            (
                world.get::<Switch>(entity).copied(),
                world.is_enabled::<Switch>(entity),
                world.get::<Team>(entity).copied(),
            )
        };
        let transients = |world: &World, entity| (texture(world, entity), world.has::<Highlight>(entity));

        play(&mut world);
        let saved: Vec<_> = world.entities().map(|entity| (entity, state(&world, entity))).collect();
        let snapshot = world.snapshot().unwrap();
        play(&mut world);
        let kept: Vec<_> = saved.iter().map(|&(entity, _)| transients(&world, entity)).collect();
        world.restore(&snapshot);
        assert_eq!(world.len(), saved.len());
        for (&(entity, saved), &kept) in saved.iter().zip(&kept) {
            assert_eq!((state(&world, entity), transients(&world, entity)), (saved, kept));
        }
        assert_eq!(Arc::strong_count(&counter) - 1, kept.iter().filter(|kept| kept.0.is_some()).count());

        let mut resumed = World::new();
        SavedWorld::from_world(&world).unwrap().resume(&mut resumed).unwrap();
        assert_eq!(resumed.state_hash(), world.state_hash());
    }
}

#[test]
fn an_opaque_resource_is_an_error_unless_it_is_transient() {
    #[derive(Resource)]
    #[resource(opaque)]
    struct Physics;

    let mut world = World::new();
    world.insert_resource(Log::default());
    world.insert_resource(Device(1));
    world.snapshot().unwrap();
    SavedWorld::from_world(&world).unwrap();
    world.insert_resource(Physics);
    for error in [world.snapshot().unwrap_err(), SavedWorld::from_world(&world).unwrap_err()] {
        let error = error.to_string();
        assert!(
            ["`Physics` is opaque", "`transient`", "clone"].iter().all(|part| error.contains(part)),
            "{error}"
        );
    }
}

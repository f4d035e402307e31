//! Readers, snapshots and the hash share the chunks of a column, and none of them sees another's past.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kiln_ecs::prelude::*;

use crate::support::*;

fn count<F: kiln_ecs::QueryFilter>(passing: Query<(), F>, log: ResMut<Log>) {
    log.say(passing.count());
}

#[test]
fn a_snapshot_holds_the_skipped_fields_that_no_reader_compares() {
    #[derive(Component, Clone)]
    struct Cached(u32, #[data(skip)] u32);

    let mut app = app_with([System::new(count::<Changed<Cached>>)]);
    let entities = app.world_mut().spawn_batch((0..600).map(|at| Cached(at, 0))).to_vec();
    frame(&mut app);
    app.world_mut().query::<&mut Cached, ()>().for_each(|cached| cached.1 = 1);
    assert_eq!(frame(&mut app), "0");
    app.world_mut().get_mut::<Cached>(entities[0]).unwrap().1 = 2;
    frame(&mut app);
    let snapshot = app.snapshot().unwrap();
    app.world_mut().query::<&mut Cached, ()>().for_each(|cached| cached.1 = 9);
    frame(&mut app);
    app.restore(&snapshot);
    assert_eq!(app.world().read::<&Cached, ()>().iter().map(|cached| cached.1).sum::<u32>(), 601);
}

#[test]
fn a_second_reader_and_a_snapshot_clone_nothing_more() {
    static CLONES: AtomicUsize = AtomicUsize::new(0);

    #[derive(Component)]
    struct Counted(u32);

    impl Clone for Counted {
        fn clone(&self) -> Self {
            CLONES.fetch_add(1, Relaxed);
            Self(self.0)
        }
    }
    let mut app =
        app_with([System::new(count::<Changed<Counted>>), System::new(count::<(Changed<Counted>, ())>)]);
    let entities = app.world_mut().spawn_batch((0..2560).map(Counted)).to_vec();
    assert_eq!(frame(&mut app), "2560 2560");
    let _first = app.snapshot().unwrap();
    assert_eq!(CLONES.swap(0, Relaxed), 2560);
    app.world_mut().get_mut::<Counted>(entities[700]).unwrap().0 = 0;
    assert_eq!(frame(&mut app), "1 1");
    let _second = app.snapshot().unwrap();
    assert_eq!(CLONES.load(Relaxed), 256);
}

#[test]
fn the_hash_is_the_same_with_shadows_and_without() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut shadowed = app_with([System::new(|changes: Changes<Switch>| _ = changes.len())]);
    let mut plain = app_with([]);
    let mut entities = Vec::new();
    for app in [&mut shadowed, &mut plain] {
        entities = app.world_mut().spawn_batch((0..2000).map(Switch)).to_vec();
    }
    let mut _snapshot;
    for turn in 0..60 {
        let entity = entities[random.usize(..entities.len())];
        for app in [&mut shadowed, &mut plain] {
            let world = app.world_mut();
            match turn % 4 {
                0 => _ = world.get_mut::<Switch>(entity).map(|switch| switch.0 += 1),
                1 => _ = world.despawn(entity),
                2 => _ = world.set_enabled::<Switch>(entity, false),
                _ => world
                    .query::<&mut Switch, ()>()
                    .for_each(|switch| switch.0 += u32::from(switch.0 % 97 == 0)),
            }
        }
        assert_eq!(shadowed.world().state_hash(), plain.world().state_hash());
        frame(&mut shadowed);
        frame(&mut plain);
        if turn % 3 == 0 {
            _snapshot = shadowed.snapshot().unwrap();
        }
        assert_eq!(shadowed.world().state_hash(), plain.world().state_hash());
    }
}

#[test]
fn what_happens_while_an_entity_is_off_is_reported_once_when_it_comes_on() {
    let mut app = app_with([System::new(count::<Added<Switch>>), System::new(count::<Changed<Switch>>)]);
    let inactive = app.world_mut().spawn((Switch(1), Disabled));
    let disabled = app.world_mut().spawn(Switch(2));
    app.world_mut().set_enabled::<Switch>(disabled, false).unwrap();
    let switch = |app: &mut App, on| {
        app.world_mut().set_active(inactive, on).unwrap();
        app.world_mut().set_enabled::<Switch>(disabled, on).unwrap();
        frame(app)
    };
    assert_eq!(frame(&mut app), "0 0");
    app.world_mut().register_component::<Switch>();
    let save = app.save().unwrap();
    app.resume(&save).unwrap();
    assert_eq!([switch(&mut app, true), frame(&mut app)], ["2 2", "0 0"]);
    assert_eq!([switch(&mut app, false), switch(&mut app, true)], ["0 0", "0 0"]);
    switch(&mut app, false);
    app.world_mut().get_mut::<Switch>(inactive).unwrap().0 = 5;
    assert_eq!([frame(&mut app), switch(&mut app, true)], ["0 0", "0 1"]);
}

#[test]
fn changed_of_a_tuple_needs_one_and_a_tuple_of_filters_needs_both() {
    let mut app = app_with([
        System::new(count::<Changed<(A, B)>>).order_first(),
        System::new(count::<(Changed<A>, Changed<B>)>),
    ]);
    let entities = app.world_mut().spawn_batch((0..200).map(|at| (A(at), B(at)))).to_vec();
    frame(&mut app);
    app.world_mut().add(entities[0], A(1000)).unwrap();
    app.world_mut().add(entities[1], B(1000)).unwrap();
    app.world_mut().add(entities[2], (A(1000), B(1000))).unwrap();
    assert_eq!(frame(&mut app), "3 1");
}

use kiln_ecs::prelude::*;
use kiln_ecs::simd::SimdLevel;

use crate::determinism::{game, play};
use crate::support::*;

#[test]
fn restoring_and_replaying_gives_the_same_hash_in_this_app_and_another() {
    let mut app = game(2, SimdLevel::detect());
    let at_snapshot = play(&mut app, 10);
    let snapshot = app.snapshot().unwrap();
    let expected = play(&mut app, 10);
    for app in [&mut app, &mut game(1, SimdLevel::detect())] {
        app.restore(&snapshot);
        assert_eq!(app.world().state_hash(), at_snapshot);
        assert_eq!(play(app, 10), expected);
    }
}

#[test]
fn a_restored_world_gives_out_the_same_handles_in_the_same_order() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..9).map(|value| (A(value), Team(value % 4)))).to_vec();
    [7, 0, 4].into_iter().for_each(|at| _ = world.despawn(entities[at]));
    let snapshot = world.snapshot().unwrap();
    let go_on = |world: &mut World| {
        world.spawn_batch((0..6).map(|value| (A(value), Team(value))));
        world.read::<Entity, ()>().iter().collect::<Vec<_>>()
    };
    let expected = go_on(&mut world);
    world.restore(&snapshot);
    assert_eq!((world.get::<A>(entities[8]), world.get::<A>(entities[7])), (Some(&A(8)), None));
    assert_eq!(go_on(&mut world), expected);
}

#[test]
fn a_waiting_closure_keeps_a_snapshot_from_being_taken() {
    let mut app = app_with([System::new(|commands: &mut Commands| {
        commands.at(Playback::BeginSimulation).run(|_| Ok(()))
    })]);
    frame(&mut app);
    assert!(app.snapshot().unwrap_err().to_string().contains("cannot be copied"));
}

use kiln_ecs::prelude::*;
use kiln_ecs::{QueryFilter, Version};

use crate::support::*;

/// Three chunks of `A` and `B`, and a version after them.
fn three_chunks() -> (World, Vec<Entity>, Version) {
    let mut world = World::new();
    let entities = world.spawn_batch((0..700).map(|value| (A(value), B(0), Switch(0)))).to_vec();
    let since = world.checkpoint();
    (world, entities, since)
}

fn count<F: QueryFilter>(world: &World, since: Version) -> usize {
    world.read::<(), F>().changed_since(since).count()
}

#[test]
fn access_for_writing_changes_the_whole_chunk_and_reading_nothing() {
    let (mut world, entities, since) = three_chunks();
    world.query::<(&A, &B), ()>().for_each(|_| {});
    assert_eq!(count::<ChunkChanged<(A, B)>>(&world, since), 0);
    world.get_mut::<A>(entities[300]);
    assert_eq!((count::<ChunkChanged<A>>(&world, since), count::<ChunkChanged<B>>(&world, since)), (256, 0));
    world.query::<&mut B, ()>().iter_mut().next();
    assert_eq!(count::<ChunkChanged<B>>(&world, since), 256);
    world.set_enabled::<Switch>(entities[699], true).unwrap();
    assert_eq!(count::<ChunkChanged<Switch>>(&world, since), 188);
}

#[test]
fn the_last_chunk_that_many_pairs_reach_is_changed_too() {
    for last in [0, 300, 699] {
        let (mut world, entities, since) = three_chunks();
        let others: Vec<_> =
            (0..700).filter(|row| row / 256 != last / 256).map(|row| entities[row]).collect();
        let mut query = world.query::<(&mut A, Option<&mut B>), ()>();
        for pair in others.windows(2).cycle().take(2000) {
            query.get_many_mut([pair[0], pair[1]]).unwrap();
        }
        query.get_many_mut([others[0], entities[last]]).unwrap();
        assert_eq!(
            [count::<ChunkChanged<A>>(&world, since), count::<ChunkChanged<B>>(&world, since)],
            [700; 2]
        );
    }
}

#[test]
fn pairs_are_still_checked_once_every_chunk_is_changed() {
    let (mut world, entities, _) = three_chunks();
    let (stranger, dead) = (world.spawn(B(0)), world.spawn(A(0)));
    world.despawn(dead);
    let mut query = world.query::<&mut A, ()>();
    for at in 1..2100 {
        let [first, second] = query.get_many_mut([entities[(at - 1) % 700], entities[at % 700]]).unwrap();
        std::mem::swap(first, second);
    }
    for other in [entities[0], stranger, dead, Entity::NULL] {
        assert!(
            query.get_many_mut([entities[0], other]).is_err()
                && query.get_many_mut([other, entities[0]]).is_err()
        );
    }
    assert_eq!(query.get_mut(entities[699]), Some(&mut A(0)));
}

#[test]
fn a_system_sees_what_others_wrote_since_its_last_run() {
    fn watch(mut changed: Query<&mut A, ChunkChanged<A>>, log: ResMut<Log>) {
        log.say(changed.iter_mut().count());
    }

    let mut app = app_with([System::new(watch)]);
    let entities = app.world_mut().spawn_batch((0..300).map(A)).to_vec();
    assert_eq!(frame(&mut app), "300");
    assert_eq!(frame(&mut app), "0");
    app.world_mut().get_mut::<A>(entities[299]);
    assert_eq!(frame(&mut app), "44");
    assert_eq!(frame(&mut app), "0");
}

#[test]
fn a_system_with_the_whole_world_counts_changes_likewise() {
    fn watch(world: &mut World) {
        world.checkpoint();
        let count = world.query::<&mut A, ChunkChanged<A>>().iter_mut().count();
        world.resource_or_default::<Log>().say(count);
    }

    let mut app = app_with([System::new(watch)]);
    let entity = app.world_mut().spawn(A(0));
    assert_eq!([frame(&mut app), frame(&mut app)], ["1", "0"]);
    app.world_mut().get_mut::<A>(entity);
    assert_eq!(frame(&mut app), "1");
}

#[test]
fn a_tuple_of_filters_needs_all_and_a_tuple_of_components_needs_one() {
    let mut world = World::new();
    let [red, blue, green] = [0, 1, 2].map(|team| world.spawn((A(team), B(0), Team(team))));
    let since = world.checkpoint();
    world.get_mut::<A>(red);
    world.get_mut::<B>(blue);
    assert!(world.read::<Entity, (ChunkChanged<A>, ChunkChanged<B>)>().changed_since(since).is_empty());
    world.get_mut::<B>(red);
    let both = world.read::<Entity, (ChunkChanged<A>, ChunkChanged<B>)>().changed_since(since);
    assert_eq!(both.iter().collect::<Vec<_>>(), [red]);
    let mut query = world.read::<Entity, ChunkChanged<(A, B)>>().changed_since(since);
    assert_eq!(query.iter().collect::<Vec<_>>(), [red, blue]);
    assert_eq!(query.with_shared(&Team(1)).single().unwrap(), blue);
    assert!(query.with_shared(&Team(2)).is_empty() && !query.contains(green));
}

#[test]
fn a_new_entity_changes_every_type_of_its_chunk() {
    let (mut world, entities, since) = three_chunks();
    world.instantiate(entities[0]).unwrap();
    assert_eq!(
        (count::<ChunkChanged<A>>(&world, since), count::<ChunkChanged<B>>(&world, since)),
        (189, 189)
    );
}

#[test]
fn a_move_changes_only_the_added_type_and_the_order_of_both_chunks() {
    let (mut world, entities, since) = three_chunks();
    world.add(entities[699], Tag).unwrap();
    assert_eq!((count::<ChunkChanged<A>>(&world, since), count::<ChunkChanged<Tag>>(&world, since)), (0, 1));
    assert_eq!(count::<OrderChanged>(&world, since), 188);
    world.get_mut::<A>(entities[698]);
    world.add(entities[698], Tag).unwrap();
    assert_eq!(count::<(ChunkChanged<A>, With<Tag>)>(&world, since), 2);
}

#[test]
fn writes_just_before_a_system_stops_are_seen_when_it_starts_again() {
    fn watch(changed: Query<(), ChunkChanged<A>>, log: ResMut<Log>) {
        log.say(changed.count());
    }

    let mut app = app_with([System::new(watch).on_stop(|| {})]);
    let entity = app.world_mut().spawn(A(0));
    frame(&mut app);
    app.world_mut().get_mut::<A>(entity);
    app.schedule_mut().set_enabled(watch, false).unwrap();
    frame(&mut app);
    app.schedule_mut().set_enabled(watch, true).unwrap();
    assert_eq!(frame(&mut app), "1");
}

#[test]
fn changes_wait_for_a_system_whose_resource_is_missing() {
    #[derive(Resource, Clone)]
    struct Late;

    fn watch(changed: Query<&A, ChunkChanged<A>>, _: Res<Late>, log: ResMut<Log>) {
        log.say(changed.count());
    }
    for system in [System::new(watch), System::new(watch).main_thread()] {
        let mut app = app_with([system]);
        app.world_mut().spawn(A(1));
        assert!(app.update().is_err());
        app.world_mut().insert_resource(Late);
        assert_eq!([frame(&mut app), frame(&mut app)], ["1", "0"]);
    }
}

#[test]
fn a_reader_outside_the_schedule_sees_what_a_restore_altered() {
    let mut app = app_with([]);
    let entity = app.world_mut().spawn(A(1));
    let snapshot = app.snapshot().unwrap();
    let mut mirror = kiln_ecs::PreparedQuery::<&A, ChunkChanged<A>>::new();
    app.world_mut().get_mut::<A>(entity).unwrap().0 = 2;
    assert_eq!(mirror.on(app.world_mut()).single().unwrap(), &A(2));
    let checkpoint = app.world().checkpoint();
    app.restore(&snapshot);
    assert_eq!(mirror.on(app.world_mut()).single().unwrap(), &A(1));
    assert!(mirror.on(app.world_mut()).is_empty());
    assert_eq!(app.world().read::<(), ChunkChanged<A>>().changed_since(checkpoint).count(), 1);
}

use kiln_ecs::prelude::*;
use kiln_ecs::{Added, Change, Changes, Index, PreparedQuery, QueryFilter, ResourceChange, Workers};

use crate::support::*;

fn list<F: QueryFilter>(passing: Query<&A, F>, log: ResMut<Log>) {
    passing.iter().for_each(|a| log.say(a.0));
}

fn tell<F: QueryFilter>(changes: Changes<Switch, F>, log: ResMut<Log>) {
    for change in changes.read() {
        log.say(match change {
            Change::Entered(_, now) => format!("+{}", now.0),
            Change::Modified(_, before, now) => format!("{}>{}", before.0, now.0),
            Change::Left(_, last) => format!("-{}", last.0),
        });
    }
}

#[test]
fn modified_passes_just_the_entities_whose_value_differs() {
    let mut app = app_with([System::new(list::<Changed<A>>)]);
    let entities = app.world_mut().spawn_batch((0..600).map(A)).to_vec();
    assert_eq!(frame(&mut app).split(' ').count(), 600);
    assert_eq!(frame(&mut app), "");

    app.world_mut().query::<&mut A, ()>().for_each(|a| a.0 += if a.0 % 299 == 1 { 1000 } else { 0 });
    assert_eq!(frame(&mut app), "1001 1300 1599");

    // Moving to another table or row, and coming back to a value, are no changes.
    let world = app.world_mut();
    world.add(entities[5], Tag).unwrap();
    world.despawn(entities[6]);
    world.add(entities[7], A(0)).unwrap();
    world.add(entities[7], A(7)).unwrap();
    world.add(entities[8], (A(88), Team(1))).unwrap();
    world.spawn(A(6));
    assert_eq!(frame(&mut app), "6 88");
}

#[test]
fn every_kind_of_loop_and_look_up_agrees_on_what_was_modified() {
    fn check(mut passing: Query<(Entity, &A), Changed<A>>, all: Query<Entity>, log: ResMut<Log>) {
        let expected: Vec<_> = passing.iter().map(|(entity, _)| entity).collect();
        let mut visited = Vec::new();
        passing.for_each(|(entity, _)| visited.push(entity));
        passing.for_each_chunk(|(entities, _)| visited.extend(entities));
        visited.extend(passing.par_collect(|(entity, _)| Some(entity)));
        visited.extend(all.iter().filter(|&entity| passing.contains(entity)));
        assert_eq!(visited, expected.repeat(4));
        log.say(passing.count());
    }
    let mut app = app_with([System::new(check)]);
    app.world_mut().set_workers(Workers::new(3));
    app.world_mut().spawn_batch((0..5000).map(|value| (A(value), Team(value / 2000))));
    assert_eq!(frame(&mut app), "5000");
    app.world_mut()
        .query::<&mut A, ()>()
        .for_each(|a| a.0 += u32::from(a.0 < 300 || a.0 > 4000 && a.0 % 100 == 0));
    assert_eq!(frame(&mut app), "309");
}

/// The writes are few or many, among loops and structural changes, and the readers look at different rates.
#[test]
fn readers_find_what_look_ups_wrote_in_a_large_table() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut world = world_on(1);
    let mut entities = world.spawn_batch((0..2000).map(A)).to_vec();
    let mut readers = [1, 3].map(|rate| (rate, PreparedQuery::<Entity, Changed<A>>::new(), Vec::new()));
    for round in 0..300 {
        let writes = [0, 1, 20, 63, 64, 65, 200][random.usize(..7)];
        let mut values = world.query::<&mut A, ()>();
        for _ in 0..writes {
            values.get_mut(entities[random.usize(..entities.len())]).unwrap().0 ^= random.u32(..2);
        }
        match random.u8(..16) {
            0 => values.iter_mut().take(300).step_by(7).for_each(|value| value.0 += 1),
            1 => world.get_mut::<A>(entities[0]).unwrap().0 += 1,
            2 => _ = world.despawn(entities.swap_remove(random.usize(..entities.len()))),
            3 => entities.extend(world.spawn_batch((0..100).map(A))),
            _ => {}
        }
        let now: Vec<_> = world.read::<(Entity, &A), ()>().iter().map(|(entity, a)| (entity, a.0)).collect();
        for (_, reader, seen) in readers.iter_mut().filter(|(rate, ..)| round % rate == 0) {
            let differing = now.iter().filter(|pair| seen.binary_search(*pair).is_err()).map(|pair| pair.0);
            assert!(reader.on(&mut world).iter().eq(differing), "in round {round}");
            seen.clone_from(&now);
            seen.sort_unstable();
        }
    }
}

#[test]
fn a_loop_does_not_sway_its_own_chunk_filter() {
    type Untouched = (kiln_ecs::Not<ChunkChanged<A>>, With<Flag>);
    let loops: [fn(Query<&mut A, Untouched>); 3] = [
        |untouched| untouched.into_iter().for_each(|a| a.0 += 1),
        |mut untouched| untouched.for_each(|a| a.0 += 1),
        |mut untouched| untouched.par_for_each(|a| a.0 += 1),
    ];
    for run in loops {
        let mut world = world_on(3);
        let entities = world.spawn_batch((0..600).map(|_| (A(0), Flag))).to_vec();
        world.set_enabled::<Flag>(entities[100], false).unwrap();
        let since = world.checkpoint();
        run(world.query().changed_since(since));
        assert_eq!(matching::<()>(&world).iter().sum::<u32>(), 599);
    }
}

#[test]
fn added_passes_new_holders_even_of_an_opaque_type() {
    #[derive(Component)]
    #[component(opaque)]
    struct Socket;

    let mut app = app_with([System::new(list::<(Added<Socket>, With<Tag>)>)]);
    let old = app.world_mut().spawn((A(1), Socket));
    let bare = app.world_mut().spawn((A(2), Tag));
    assert_eq!(frame(&mut app), "");
    app.world_mut().add(old, (Tag, Socket)).unwrap();
    app.world_mut().add(bare, Socket).unwrap();
    assert_eq!([frame(&mut app), frame(&mut app)], ["2", ""]);
}

#[test]
fn a_shared_value_can_be_modified() {
    let mut app = app_with([System::new(list::<Changed<Team>>)]);
    let entity = app.world_mut().spawn((A(1), Team(1)));
    app.world_mut().spawn((A(2), Team(2)));
    frame(&mut app);
    app.world_mut().add(entity, Team(3)).unwrap();
    assert_eq!(frame(&mut app), "1");
    app.world_mut().bulk::<With<Team>>().add(Team(3)).unwrap();
    assert_eq!(frame(&mut app), "2");
}

#[test]
fn a_system_is_not_told_of_its_own_writes_but_a_prepared_query_is() {
    fn clamp(values: Query<&mut A, Changed<A>>, log: ResMut<Log>) {
        for a in values {
            log.say(a.0);
            a.0 = a.0.min(10);
        }
    }
    let mut app = app_with([System::new(clamp)]);
    let entity = app.world_mut().spawn(A(50));
    assert_eq!([frame(&mut app), frame(&mut app)], ["50", ""]);
    app.world_mut().add(entity, A(50)).unwrap();
    assert_eq!(frame(&mut app), "50");

    let mut prepared = PreparedQuery::<&mut A, Changed<A>>::new();
    prepared.on(app.world_mut()).for_each(|a| a.0 += 1);
    assert_eq!([(); 2].map(|()| prepared.on(app.world_mut()).count()), [1, 0]);
}

#[test]
fn changes_tell_of_leaving_for_any_reason() {
    let mut app = app_with([System::new(tell::<Without<Tag>>)]);
    let entities = [0, 1, 2, 3, 4, 5].map(|value| app.world_mut().spawn((Switch(value), Handle(0))));
    assert_eq!(frame(&mut app), "+0 +1 +2 +3 +4 +5");
    let world = app.world_mut();
    world.despawn(entities[0]);
    world.remove::<Switch>(entities[1]);
    world.set_enabled::<Switch>(entities[2], false).unwrap();
    world.set_active(entities[3], false).unwrap();
    world.add(entities[4], Tag).unwrap();
    world.add(entities[5], Switch(50)).unwrap();
    let brief = world.spawn(Switch(9));
    world.despawn(brief);
    assert_eq!(frame(&mut app), "-0 -1 -2 -3 -4 5>50");
    app.world_mut().set_enabled::<Switch>(entities[2], true).unwrap();
    assert_eq!(frame(&mut app), "+2");
    app.world_mut().clear();
    assert_eq!(frame(&mut app), "-2 -50");
}

#[test]
fn a_reader_is_rolled_back_and_saved_but_a_mirror_sees_the_difference() {
    // After a resume, a handle may stand for another entity than it did.
    for (system, seen) in [
        (System::new(tell::<()>), ["1>2", "1>2"]),
        (System::new(tell::<()>).mirror(), ["-7 3>2", "-3 -7 +2"]),
    ] {
        let mut app = app_with([system]);
        app.world_mut().register_component::<Switch>();
        let entity = app.world_mut().spawn(Switch(1));
        frame(&mut app);
        app.world_mut().add(entity, Switch(2)).unwrap();
        let snapshot = app.snapshot().unwrap();
        let game = app.save().unwrap();
        let go_back: [&dyn Fn(&mut App); 2] =
            [&|app| app.restore(&snapshot), &|app| app.resume(&game).unwrap()];
        for (go_back, after_going_back) in go_back.into_iter().zip(seen) {
            app.world_mut().add(entity, Switch(3)).unwrap();
            app.world_mut().spawn(Switch(7));
            frame(&mut app);
            go_back(&mut app);
            assert_eq!([frame(&mut app), frame(&mut app)], [after_going_back, ""]);
        }
    }
}

#[test]
fn changes_wait_while_a_system_cannot_run() {
    #[derive(Resource, Clone)]
    struct Late;

    let mut app = app_with([System::new(|changes: Changes<Switch>, _: Res<Late>, log: ResMut<Log>| {
        tell(changes, log)
    })]);
    app.world_mut().spawn(Switch(1));
    assert!(app.update().is_err());
    app.world_mut().insert_resource(Late);
    assert_eq!(frame(&mut app), "+1");
}

#[test]
fn a_watcher_conflicts_with_other_writers_but_not_with_its_own_system() {
    fn watch(_: Changes<A, With<Tag>>, _: Query<&mut A, With<Tag>>) {}
    fn watch_all(_: Query<&B, (Changed<A>, With<Tag>)>) {}
    fn write(_: Query<&mut A, Without<Tag>>) {}

    let conflicts = |reader: System| {
        let app = app_with([reader, System::new(write)]);
        let pairs = app.schedule().ambiguities();
        pairs
            .iter()
            .filter(|pair| pair.to_string().contains("::watch") && pair.to_string().contains("::write"))
            .count()
    };
    assert_eq!([conflicts(System::new(watch)), conflicts(System::new(watch_all))], [0, 1]);
}

#[test]
fn a_resource_change_gives_both_values() {
    #[derive(Resource, Clone, Debug)]
    struct Score(u32);

    let mut app = app_with([System::new(|score: ResourceChange<Score>, log: ResMut<Log>| {
        if score.is_changed() {
            log.say(format!(
                "{:?}>{:?}",
                score.previous().map(|score| score.0),
                score.now().map(|score| score.0)
            ));
        }
    })]);
    assert_eq!(frame(&mut app), "");
    for (value, expected) in [(1, "None>Some(1)"), (1, ""), (2, "Some(1)>Some(2)")] {
        app.world_mut().insert_resource(Score(value));
        assert_eq!(frame(&mut app), expected);
    }
    app.world_mut().remove_resource::<Score>();
    assert_eq!(frame(&mut app), "Some(2)>None");
}

#[test]
fn an_index_follows_writes_of_every_kind_and_a_restore() {
    let mut app = app_with([System::new(|index: Index<A>, mut all: Query<&mut A>, log: ResMut<Log>| {
        index.get(&A(3)).for_each(|entity| log.say(entity.index()));
        all.for_each(|a| a.0 += 1);
    })]);
    let entities = [3, 2, 2, 1].map(|value| app.world_mut().spawn(A(value)));
    app.world_mut().spawn((A(3), Prefab));
    let snapshot = app.snapshot().unwrap();
    assert_eq!([(); 4].map(|()| frame(&mut app)), ["0", "1 2", "3", ""]);
    assert_eq!(app.world().find(&A(6)), entities[1..3]);
    app.restore(&snapshot);
    assert_eq!(app.world().find(&A(3)), entities[..1]);
    app.world_mut().set_active(entities[0], false).unwrap();
    assert_eq!(app.world().find(&A(3)), entities[..1]);
    assert_eq!([(); 2].map(|()| frame(&mut app)), ["", "1 2"]);
}

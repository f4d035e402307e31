use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use kiln_ecs::Workers;
use kiln_ecs::prelude::*;
use kiln_ecs::simd::SimdLevel;

use crate::support::*;

/// Tables of awkward sizes, with rows disabled in scattered and in dense patterns.
fn ragged(threads: usize) -> World {
    let mut world = world_on(threads);
    for (team, count) in (0..).zip([1, 255, 256, 257, 0, 5000, 3, 700]) {
        world.spawn_batch((0..count).map(|value| (A(value * 8 + team), Flag, Team(team))));
    }
    world.query::<(&A, Toggle<Flag>), ()>().for_each(|(a, flag)| {
        flag.set(if a.0 < 9000 { a.0 % 3 != 0 } else { a.0 % 1001 > 20 });
    });
    world
}

#[test]
fn every_kind_of_loop_visits_the_same_entities_in_the_same_order() {
    type Numbered<'a> = (&'a A, IndexInQuery);
    for threads in [1, 2, 7] {
        let mut world = ragged(threads);
        let enabled = world.entities().filter(|&entity| world.is_enabled::<Flag>(entity));
        let expected: Vec<_> = enabled.map(|entity| world.get::<A>(entity).unwrap().0).zip(0..).collect();
        let mut query = world.query::<Numbered, With<Flag>>();
        let mut seen = [const { Vec::new() }; 4];
        for (a, index) in &query {
            seen[0].push((a.0, index));
        }
        query.iter().for_each(|(a, index)| seen[1].push((a.0, index)));
        query.for_each(|(a, index)| seen[2].push((a.0, index)));
        query.for_each_chunk(|(all, indices)| seen[3].extend(all.iter().map(|a| a.0).zip(indices)));
        assert!(seen.iter().all(|seen| *seen == expected));
        assert_eq!(query.par_collect(|(a, index)| Some((a.0, index))), expected);
        for shares in [1, 3, 200] {
            let mut states = vec![Vec::new(); shares];
            query.par_fold_chunks_into(&mut states, |seen, (all, indices)| {
                seen.extend(all.iter().map(|a| a.0).zip(indices))
            });
            assert_eq!(states.concat(), expected);
        }
    }
}

#[test]
fn parallel_loops_write_each_entity_once_with_every_instruction_set() {
    for level in SimdLevel::available() {
        let mut world = ragged(3);
        world.set_simd(level);
        let expected: Vec<_> = matching::<With<Flag>>(&world).iter().map(|value| value + 3).collect();
        let mut query = world.query::<&mut A, With<Flag>>();
        query.par_for_each(|a| a.0 += 1);
        query.par_for_each_chunk(|all| all.iter_mut().for_each(|a| a.0 += 2));
        assert_eq!(matching::<With<Flag>>(&world), expected);
    }
}

#[test]
fn a_float_sum_has_the_same_bits_on_any_number_of_threads() {
    let sums = [1, 2, 7].map(|threads| {
        let add = |sum: &mut f32, a: &A| *sum += 1.0 / (a.0 as f32 + 0.3);
        ragged(threads).query::<&A, ()>().par_fold(|| 0.0, add, |sum, later| *sum += later)
    });
    let exact: f64 = matching::<()>(&ragged(1)).iter().map(|&value| 1.0 / (f64::from(value) + 0.3)).sum();
    assert!((f64::from(sums[0]) - exact).abs() < 1e-3);
    assert_eq!(sums.map(f32::to_bits), [sums[0].to_bits(); 3]);
}

#[test]
fn commands_from_a_parallel_loop_play_in_row_order_between_those_around_it() {
    let (mut world, mut commands) = (ragged(7), Commands::new());
    let expected: Vec<_> = world.read::<&A, ()>().iter().map(|a| a.0).collect();
    let leader = commands.spawn(Tag);
    world.query::<&A, ()>().par_for_each_with(&mut commands, |commands, a| {
        let follower = commands.spawn(B(a.0));
        commands.add(follower, Target(leader));
    });
    commands.add(leader, Name::new("leader"));
    commands.play(&mut world).unwrap();
    let leader = world.read::<Entity, With<(Tag, Name)>>().single().unwrap();
    assert_eq!(world.read::<&B, ()>().iter().map(|b| b.0).collect::<Vec<_>>(), expected);
    assert!(world.read::<&Target, ()>().iter().all(|target| target.0 == leader));
}

/// Waits until `count` callers have come, and says whether they did. It gives up only to end a failing test.
fn meet(arrived: &AtomicUsize, count: usize) -> bool {
    arrived.fetch_add(1, SeqCst);
    let start = Instant::now();
    while arrived.load(SeqCst) < count && start.elapsed() < Duration::from_secs(60) {
        std::thread::yield_now();
    }
    arrived.load(SeqCst) >= count
}

#[test]
fn a_parallel_loop_uses_several_threads() {
    let (arrived, threads) = (AtomicUsize::new(0), Mutex::new(HashSet::new()));
    ragged(2).query::<&A, ()>().par_for_each_chunk(|_| {
        threads.lock().unwrap().insert(std::thread::current().id());
        meet(&arrived, 2);
    });
    assert_eq!(threads.into_inner().unwrap().len(), 2);
}

#[test]
fn slow_systems_that_do_not_conflict_run_at_once_with_the_result_of_the_listed_order() {
    static ARRIVED: AtomicUsize = AtomicUsize::new(0);

    fn dawdle(time: &Time) {
        std::thread::sleep(Duration::from_millis(1));
        assert!(time.frame() != 2 || meet(&ARRIVED, 2));
    }
    fn a_doubles(mut all: Query<&mut A>, time: Res<Time>, commands: &mut Commands) {
        dawdle(time);
        all.for_each(|a| a.0 *= 2);
        commands.spawn(Switch(1));
    }
    fn b_adds(mut all: Query<&mut A, ChunkChanged<A>>) {
        all.for_each(|a| a.0 += 1);
    }
    fn c_counts(mut all: Query<&mut B>, time: Res<Time>, commands: &mut Commands) {
        dawdle(time);
        all.for_each(|b| b.0 += 1);
        commands.spawn(Switch(2));
    }

    let mut app = app_with([System::new(c_counts), System::new(b_adds), System::new(a_doubles)]);
    app.world_mut().set_workers(Workers::new(2));
    app.world_mut().spawn((A(1), B(0)));
    (0..3).for_each(|_| _ = frame(&mut app));
    assert_eq!(app.world().read::<(&A, &B), ()>().single().unwrap(), (&A(15), &B(3)));
    assert_eq!(app.world().read::<&Switch, ()>().iter().map(|s| s.0).collect::<Vec<_>>(), [1, 2, 1, 2, 1, 2]);
}

#[test]
fn a_short_parallel_loop_yields_to_just_the_enabled_members_of_a_write_group() {
    #[derive(Component, Clone)]
    #[component(enableable, write_group = A)]
    struct Overriding;

    let mut world = world_on(2);
    for number in 0..200 {
        let entity = world.spawn((A(number), Overriding));
        world.set_enabled::<Overriding>(entity, number % 7 != 0).unwrap();
    }
    let visited = world.query::<&mut A, kiln_ecs::WriteGroups>().par_collect(|a| Some(a.0));
    assert_eq!(visited, (0..200).step_by(7).collect::<Vec<_>>());
}

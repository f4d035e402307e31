//! Work that should run at once does. Each test has its parts wait for one another, so it fails if they take turns.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use kiln_ecs::prelude::*;
use kiln_ecs::{IndexInQuery, Toggle, Workers};

use crate::support::*;

/// Says whether `wanted` had arrived before patience ran out.
fn meet(arrivals: &AtomicUsize, wanted: usize) -> bool {
    arrivals.fetch_add(1, SeqCst);
    let start = Instant::now();
    while arrivals.load(SeqCst) < wanted && start.elapsed() < Duration::from_secs(20) {
        std::thread::yield_now();
    }
    arrivals.load(SeqCst) >= wanted
}

/// The first frame shows the system to be heavy.
fn meet_in_second_frame(time: &Time, arrivals: &AtomicUsize) {
    std::thread::sleep(Duration::from_millis(1));
    assert!(time.frame() < 2 || meet(arrivals, 2));
}

fn run_two_frames(mut app: App) {
    app.world_mut().set_workers(Workers::new(2));
    frame(&mut app);
    frame(&mut app);
}

#[test]
fn a_few_slow_entities_are_shared_among_threads() {
    let mut world = world_on(2);
    world.spawn_batch((0..8).map(A));
    let arrivals = AtomicUsize::new(0);
    world.query::<&mut A, ()>().par_for_each(|_| assert!(meet(&arrivals, 2)));
    assert_eq!(arrivals.into_inner(), 8);
}

#[test]
fn parts_within_chunks_visit_each_row_once_and_in_order() {
    let mut world = world_on(3);
    for team in 0..4 {
        let entities = world
            .spawn_batch((0..[5, 700, 64, 131][team]).map(|number| (A(number), Team(team as u32), Flag)))
            .to_vec();
        entities.iter().step_by(7).for_each(|&entity| world.set_enabled::<Flag>(entity, false).unwrap());
    }
    let before = world.checkpoint();
    world.query::<&mut A, ()>().iter_mut().nth(300);
    macro_rules! check {
        ($filter:ty) => {
            let mut query = world.query::<(Entity, IndexInQuery), $filter>().changed_since(before);
            let slowly = |item| {
                std::thread::sleep(Duration::from_micros(1));
                Some(item)
            };
            assert_eq!(query.par_collect(slowly), query.iter().collect::<Vec<_>>());
        };
    }
    check!(());
    check!(With<Flag>);
    check!(ChunkChanged<A>);
    check!((ChunkChanged<A>, Without<Flag>));
    world.query::<Toggle<Flag>, ()>().par_for_each(|flag| flag.set(true));
    assert_eq!(world.read::<(), With<Flag>>().count(), 900);
}

#[test]
fn a_system_starts_when_its_own_leaders_have_ended() {
    static ARRIVALS: AtomicUsize = AtomicUsize::new(0);
    /// As the longest it gets the calling thread, so the other must run the light leader too.
    fn long(time: Res<Time>, _: Query<&mut A>) {
        std::thread::sleep(Duration::from_millis(20));
        meet_in_second_frame(time, &ARRIVALS);
    }
    fn light_leader(_: Query<&mut B>) {}
    fn follower(time: Res<Time>, _: Query<&mut B>) {
        meet_in_second_frame(time, &ARRIVALS);
    }
    fn heavy_leader(_: Query<&mut B>) {
        std::thread::sleep(Duration::from_millis(1));
    }
    let leaders = [
        System::new(light_leader).update_before(follower),
        System::new(heavy_leader).update_before(follower),
    ];
    run_two_frames(app_with(leaders.into_iter().chain([System::new(long), System::new(follower)])));
    assert_eq!(ARRIVALS.load(SeqCst), 2);
}

#[test]
fn systems_that_read_the_whole_world_run_together() {
    static ARRIVALS: AtomicUsize = AtomicUsize::new(0);
    fn reader<const N: usize>(world: &World) {
        let time = world.resource::<Time>().unwrap();
        assert_eq!(world.read::<(), ChunkChanged<A>>().count(), usize::from(time.frame() < 2));
        meet_in_second_frame(time, &ARRIVALS);
    }
    let mut app = app_with([System::new(reader::<0>), System::new(reader::<1>)]);
    app.world_mut().spawn(A(0));
    run_two_frames(app);
    assert_eq!(ARRIVALS.load(SeqCst), 2);
}

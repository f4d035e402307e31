//! Background work arrives at the same tick, however long it takes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use kiln_ecs::prelude::*;
use kiln_ecs::{Job, Task, Workers};

use crate::arena::Pad;
use crate::support::*;

static MILLISECONDS_OF_WORK: AtomicU64 = AtomicU64::new(0);

#[derive(Data, Clone)]
struct Square(u32);

impl Task for Square {
    type Output = u32;

    fn run(&self) -> u32 {
        std::thread::sleep(Duration::from_millis(MILLISECONDS_OF_WORK.load(Relaxed)));
        self.0 * self.0
    }
}

#[derive(Resource, Clone, Default)]
struct Search {
    job: Option<Job<Square>>,
    results: Vec<Option<u32>>,
}

fn search(search: ResMut<Search>, time: Res<Time>, workers: &Workers) {
    let job = search.job.get_or_insert_with(|| Job::start(Square(7), TICK * 3, time, workers));
    search.results.push(job.result(time).copied());
}

#[test]
fn a_jobs_result_comes_at_its_tick_through_rollbacks_and_saves() {
    let start = || {
        let mut app = app_of(arena(), [System::new(search)]);
        app.world_mut().insert_resource(Search::default());
        app
    };
    for milliseconds in [0, 30] {
        MILLISECONDS_OF_WORK.store(milliseconds, Relaxed);
        let mut game = Match::local(start()).unwrap();
        game.set_sync_test(true);
        play(&mut game, 2);
        let mut resumed = start();
        resumed.resume(&game.save().unwrap()).unwrap();
        for mut game in [game, Match::local(resumed).unwrap()] {
            play(&mut game, 3);
            assert_eq!(
                game.world().resource::<Search>().unwrap().results,
                [None, None, None, Some(49), Some(49)]
            );
        }
    }
}

#[test]
fn a_streamed_scene_comes_at_the_same_tick_at_any_pace() {
    let levels = Levels::new();
    let outcomes = [(TICK * 40, false), (TICK, false), (TICK, true)].map(|(frame, is_sync_test)| {
        let mut game = Match::local(levels.open(drawn_arena([]))).unwrap();
        game.set_sync_test(is_sync_test);
        while game.tick().0 < 40 {
            game.update_by(frame, &[Pad { opens_cave: true, ..Pad::default() }]).unwrap();
        }
        assert_eq!(annals(game.world()), [(0, "Joined(Player(0))"), (31, "Opened")]);
        (wind(game.world()), game.world().state_hash())
    });
    assert_eq!(outcomes, [(11.0, outcomes[0].1); 3]);
}

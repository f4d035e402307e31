//! A desync is noticed, named, kept and mended.

use kiln_ecs::Replay;
use kiln_ecs::prelude::*;
use kiln_net::Options;

use crate::arena::{Annals, Ship};
use crate::lobby::{BAD, Lobby};
use crate::support::*;

/// The ticks in which this machine goes wrong.
#[derive(Resource)]
#[resource(transient)]
struct Quirk(std::ops::Range<u64>);

fn misbehave(ships: Query<&mut Ship>, annals: Res<Annals>, quirk: Option<Res<Quirk>>) {
    if quirk.is_some_and(|quirk| quirk.0.contains(&annals.ticks)) {
        ships.into_iter().for_each(|ship| ship.hits += 1000);
    }
}

fn app(quirk: std::ops::Range<u64>) -> App {
    let mut app = drawn_arena([System::new(misbehave)]);
    app.world_mut().insert_resource(Quirk(quirk));
    app
}

#[test]
fn one_desync() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new().desync_folder(folder.path());
    let mut lobby = Lobby::new(1, BAD, app(0..0), options.clone());
    lobby.join(app(100..101), options);
    lobby.until(|lobby| !lobby.machines[1].status().desyncs.is_empty());
    assert!(lobby.host().confirmed_tick().0 < 160);
    lobby.finish();

    let ends = [(0, 0..0), (1, 100..101)].map(|(machine, quirk)| {
        let [desync] = &lobby.machines[machine].status().desyncs[..] else { panic!("there should be one") };
        assert_says(desync, &["player 1", "after tick 104", "Ship.hits` of entity", " against "]);
        let replay = Replay::read(desync.replay.as_ref().unwrap()).unwrap();
        (replay.ticks().end, replay.check(app(quirk)).unwrap().snapshot().unwrap())
    });
    assert_eq!(ends[0].0, ends[1].0);
    assert_says(ends[0].1.difference(&ends[1].1).unwrap(), &["Ship.hits"]);
}

#[test]
fn endless_desyncs_fill_no_disk() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new().desync_folder(folder.path());
    let mut lobby = Lobby::new(2, BAD, app(0..0), options.clone());
    lobby.join(app(10..480), options);
    lobby.run(11);
    lobby.finish();
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 8);
}

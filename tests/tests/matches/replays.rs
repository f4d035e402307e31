//! Recording matches, and playing them again.

use kiln_ecs::prelude::*;
use kiln_ecs::{Replay, Tick};

use crate::arena::{Pad, Ship};
use crate::support::*;

/// Every later release must play it, so it is never written again.
const VERSION_1: &str = "tests/matches/golden/arena-1.replay";

fn rules() -> App {
    app_of(arena(), [])
}

/// A replay of two players, and the hash before each tick and after the last.
fn record(ticks: u64) -> (Vec<u8>, Vec<StateHash>) {
    let mut game = Match::local(rules()).unwrap();
    let tape = Tape::of(&mut game);
    let mut hashes = vec![game.world().state_hash()];
    for _ in 0..ticks {
        play(&mut game, 1);
        hashes.push(game.world().state_hash());
    }
    game.finish().unwrap();
    (tape.bytes(), hashes)
}

/// A game in which a scene is opened and another is edited. Its files are gone afterwards.
fn record_with_scenes() -> (Vec<u8>, App) {
    let levels = Levels::new();
    let mut game = Match::local(levels.open(drawn_arena([]))).unwrap();
    play(&mut game, 10);
    let tape = Tape::of(&mut game);
    game.update_by(TICK, &[Pad { opens_cave: true, ..Pad::default() }; 2]).unwrap();
    play(&mut game, 50);
    levels.set_wind("sea.ron", 2.0);
    until(|| {
        play(&mut game, 1);
        wind(game.world()) == 12.0
    });
    assert!(game.app().reloads()[0].outcome.is_ok());
    play(&mut game, 20);
    let app = game.finish().unwrap();
    (tape.bytes(), app)
}

#[test]
fn a_replay_stands_alone_with_the_scenes_that_were_opened_and_edited() {
    let (bytes, played) = record_with_scenes();
    let replay = Replay::from_bytes(bytes).unwrap();
    assert!(!replay.is_cut_short() && replay.ticks().start == Tick(10));
    let replayed = replay.check(rules()).unwrap();
    assert_eq!((wind(replayed.world()), replayed.world().state_hash()), (12.0, played.world().state_hash()));
}

#[test]
#[ignore = "run it by hand, for a format version that is not released yet"]
fn write_the_replay_of_the_newest_version() {
    std::fs::write(VERSION_1, record_with_scenes().0).unwrap();
}

#[test]
fn version_1_still_plays() {
    let app = Replay::read(VERSION_1).unwrap().check(rules()).unwrap();
    assert_eq!(wind(app.world()), 12.0);
    assert_eq!(annals(app.world()), [(0, "Joined(Player(0))"), (0, "Joined(Player(1))"), (41, "Opened")]);
    assert!(app.world().read::<&Ship, ()>().iter().all(|ship| ship.hits > 0));
}

#[test]
fn seeking_gives_the_state_of_any_tick_in_silence() {
    let (bytes, hashes) = record(1300);
    let mut game = Match::<Pad>::replay(drawn_arena([]), &Replay::from_bytes(bytes).unwrap()).unwrap();
    for tick in [1250, 3, 601, 600, 599, 1300, 0, 700] {
        game.seek(Tick(tick)).unwrap();
        game.update_by(std::time::Duration::ZERO, &[]).unwrap();
        assert_eq!((game.tick().0, game.world().state_hash()), (tick, hashes[tick as usize]));
    }
    assert!(game.world().resource::<Heard>().unwrap().read.is_empty());
    while !game.is_over() {
        game.update_by(TICK * 7, &[]).unwrap();
    }
    assert_eq!(game.world().state_hash(), hashes[1300]);
}

#[test]
fn two_players_take_under_twenty_bytes_a_tick() {
    let for_each_tick = (record(590).0.len() - record(0).0.len()) / 590;
    assert!(for_each_tick < 20, "{for_each_tick}");
}

#[test]
fn a_crash_loses_less_than_a_second() {
    let mut game = Match::local(rules()).unwrap();
    let tape = Tape::of(&mut game);
    play(&mut game, 200);
    let replay = Replay::from_bytes(tape.bytes()).unwrap();
    assert!(replay.is_cut_short() && replay.ticks().end > Tick(140));
    replay.check(rules()).unwrap();
}

#[test]
fn any_cut_plays_what_is_whole_and_any_altered_byte_is_refused() {
    let (bytes, hashes) = record(100);
    let mut ends = std::collections::BTreeMap::new();
    for at in 0..bytes.len() {
        if let Ok(replay) = Replay::from_bytes(&bytes[..at]) {
            assert!(replay.is_cut_short());
            ends.insert(replay.ticks().end.0, replay);
        }
        let mut altered = bytes.clone();
        altered[at] ^= 0x10;
        let error = Replay::from_bytes(altered).unwrap_err();
        if let Some(end) = ends.keys().last() {
            assert_says(error, &[&format!("at tick {end}")]);
        }
    }
    assert_eq!(ends.len(), 5);
    for (end, replay) in ends {
        assert_eq!(replay.check(rules()).unwrap().world().state_hash(), hashes[end as usize]);
    }
}

#[test]
fn a_replay_that_no_longer_fits_says_at_which_tick() {
    fn new_rule(ships: Query<&mut Ship>, annals: Res<crate::arena::Annals>) {
        ships.into_iter().filter(|_| annals.ticks == 43).for_each(|ship| ship.hits += 1);
    }
    let replay = Replay::from_bytes(record(100).0).unwrap();
    assert_says(
        replay.check(app_of(arena(), [System::new(new_rule)])).unwrap_err(),
        &["does not fit", "tick 42", "the keyboard"],
    );

    #[derive(Input, Clone, Default)]
    struct Wheel(f32);
    assert_says(Match::<Wheel>::replay(rules(), &replay).unwrap_err(), &["Pad", "Wheel"]);
}

#[test]
fn an_intervention_is_recorded() {
    let mut game = Match::local(rules()).unwrap();
    let tape = Tape::of(&mut game);
    play(&mut game, 20);
    let saved = game.save().unwrap();
    play(&mut game, 20);
    game.intervene(|app| app.resume(&saved)).unwrap().unwrap();
    play(&mut game, 20);
    let hash = game.world().state_hash();
    assert_says(game.view(|world| world.clear()).unwrap_err(), &["only the view"]);
    drop(game);
    let replay = Replay::from_bytes(tape.bytes()).unwrap();
    let app = replay.check(rules()).unwrap();
    assert_eq!(
        (app.world().state_hash(), app.world().resource::<crate::arena::Annals>().unwrap().ticks),
        (hash, 40)
    );
}

#[test]
fn a_tick_whose_state_cannot_be_copied_still_counts_once() {
    #[derive(Component)]
    #[component(opaque)]
    struct Socket;

    fn plug(
        sockets: Query<Entity, With<Socket>>,
        annals: Res<crate::arena::Annals>,
        commands: &mut Commands,
    ) {
        sockets.iter().for_each(|socket| commands.despawn(socket));
        if annals.ticks == 3 {
            commands.spawn(Socket);
        }
    }
    let mut game = Match::local(app_of(arena(), [System::new(plug)])).unwrap();
    let _tape = Tape::of(&mut game);
    let errors = (0..6).filter(|_| game.update_by(TICK, &[Pad::default()]).is_err()).count();
    assert_eq!(
        (errors, game.tick().0, game.world().resource::<crate::arena::Annals>().unwrap().ticks),
        (1, 6, 6)
    );
}

#[test]
fn the_ticks_of_one_entry_cannot_name_scenes_without_end() {
    let entry = |ticks: u8| {
        // A scene that failed to load, with an empty path and an empty error; then each tick names it 127 times.
        let tick = [&[4, 127][..], &[1, 0, 0].repeat(127)].concat();
        [&[0, ticks + 1, 4, 1, 1, 0, 3, 0][..], &tick.repeat(ticks.into())].concat()
    };
    kiln_ecs::matches::LogReader::default().read(&entry(10)).unwrap();
    assert_says(kiln_ecs::matches::LogReader::default().read(&entry(100)).unwrap_err(), &["more scenes"]);
}

#[test]
fn a_clock_that_would_stall_the_game_is_refused() {
    let mut game = Match::<Pad>::local(rules()).unwrap();
    let speed_up = |app: &mut App| {
        let time = app.world_mut().resource_or_default::<Time>();
        time.set_fixed_step(std::time::Duration::from_micros(100));
        time.set_scale(1000.0);
    };
    game.intervene(speed_up).unwrap();
    let replay = Replay::from_bytes(Tape::of(&mut game).bytes()).unwrap();
    assert_says(replay.check(rules()).unwrap_err(), &["10000 fixed steps", "tick 0"]);
}

#[test]
fn each_value_is_blamed_on_the_system_that_wrote_it() {
    let replay = Replay::from_bytes(record(200).0).unwrap();
    let mut game = Match::<Pad>::replay(rules(), &replay).unwrap();
    let hits = |world: &World| {
        world.entities().filter_map(|ship| world.get::<Ship>(ship)).map(|ship| ship.hits).reduce(|a, b| a + b)
    };
    let mut expected = vec![(Tick(0), None)];
    while !game.is_over() {
        let tick = game.tick();
        game.update_by(game.tick_length(), &[]).unwrap();
        if hits(game.world()) != expected.last().unwrap().1 {
            expected.push((tick, hits(game.world())));
        }
    }
    let blames = replay.blame(rules(), hits).unwrap();
    assert_eq!(blames.iter().map(|blame| (blame.tick, blame.value)).collect::<Vec<_>>(), expected);
    let mut systems: Vec<_> = blames.iter().map(|blame| blame.system.as_deref()).collect();
    systems.dedup();
    assert_eq!(systems, [None, Some("matches::arena::seat"), Some("matches::arena::fly")]);
    assert_eq!(replay.blame(rules(), |_| f32::NAN).unwrap().len(), 1);
}

#[test]
fn no_system_is_blamed_for_an_edit_to_a_scene() {
    let replay = Replay::read(VERSION_1).unwrap();
    let blames = replay.blame(rules(), wind).unwrap();
    assert!(blames.len() == 3 && blames.iter().all(|blame| blame.system.is_none()), "{blames:?}");
}

#[test]
fn the_tools_blame_a_field() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.replay").to_string_lossy().into_owned();
    std::fs::write(&file, record(200).0).unwrap();
    let run = |more: &[&str]| {
        let (mut out, mut said) = (Vec::new(), Vec::new());
        let arguments = [&["game", "replay", &file, "--blame"], more].concat();
        kiln_ecs::cli::Tools::new().selection(arena()).run(arguments, &mut out, &mut said);
        String::from_utf8([out, said].concat()).unwrap()
    };
    assert_eq!(run(&["0v1"]), "tick 0: none\ntick 0: 0v1, by matches::arena::seat\n");
    assert!(run(&["0v1", "--field", "Ship.hits"]).contains(": 1, by matches::arena::fly\n"));
    assert!(run(&["0v1", "--field", "LocalTransform.position.x"]).contains("by matches::arena::sail\n"));
    assert!(run(&["0v1", "--field", "Ship.hit"]).contains("never has `0v1 Ship.hit`"));
    assert!(run(&["0v1", "--field", "Shop.hits"]).contains("`Ship`"));
    assert!(run(&["Nobody"]).contains("never has `Nobody`"));
}

#[test]
fn the_newest_of_the_recordings_to_one_file_is_whole() -> Result {
    let levels = Levels::new();
    let file = levels.folder().join("last.replay");
    let (mut old, mut new) = (Match::local(rules())?, Match::local(rules())?);
    let mut paths = vec![file.clone()];
    #[cfg(unix)]
    {
        paths.push(levels.folder().join("link.replay"));
        std::os::unix::fs::symlink(&file, &paths[1]).unwrap();
    }
    for path in paths {
        old.record(&file)?;
        play(&mut old, 40);
        new.record(&path)?;
        play(&mut new, 5);
        // A match may also take over from its own recording.
        new.record(&path)?;
        let start = new.tick();
        play(&mut new, 70);
        play(&mut old, 40);
        new.record_to(std::io::sink())?;
        old.record_to(std::io::sink())?;
        let replay = Replay::read(&file)?;
        assert_eq!((replay.ticks(), replay.is_cut_short()), (start..new.tick(), false));
        assert_eq!(replay.check(rules())?.world().state_hash(), new.world().state_hash());
    }
    Ok(())
}

#[test]
fn bytes_after_the_end_are_called_damage_once() {
    let error = Replay::from_bytes([record(3).0, vec![0; 32]].concat()).unwrap_err().to_string();
    assert!(error.matches("damaged").count() == 1 && error.contains("at tick 3"), "{error}");
}

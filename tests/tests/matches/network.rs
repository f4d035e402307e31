//! Playing together.

use kiln_ecs::prelude::*;
use kiln_ecs::{ErrorKind, Replay, Tick};
use kiln_net::{Conditions, NetStatus, Options, Phase};

use crate::arena::Pad;
use crate::lobby::{BAD, Lobby};
use crate::support::*;

fn two_players(conditions: Conditions, options: Options) -> Lobby {
    let mut lobby = Lobby::new(1, conditions, app_of(arena(), []), options.clone());
    lobby.join(drawn_arena([]), options);
    lobby.until_all_play();
    lobby
}

#[test]
fn two_players_play_the_game_that_they_would_at_one_machine() {
    let mut local = Match::local(app_of(arena(), [])).unwrap();
    play(&mut local, 400);
    for options in
        [Options::new(), Options::new().input_delay(0), Options::new().input_delay(12).most_predicted(0)]
    {
        let mut lobby = two_players(BAD, options);
        assert_eq!(lobby.finish_at(Tick(400)), local.world().state_hash());
        lobby.assert_no_desync();
    }
}

#[test]
fn a_bad_network_costs_no_speed_and_under_ten_kilobytes_a_second() {
    let mut lobby = two_players(BAD, Options::new());
    lobby.machines[1].steps_in_a_frame = 1;
    lobby.run(2);
    let (before, first) = (lobby.machines[1].status().clone(), lobby.host().tick());
    lobby.run(10);
    let status = lobby.machines[1].game.world().resource::<NetStatus>().unwrap();
    // IPv4 and UDP add 28 bytes to each of at most 84 packets a second.
    let rates = [status.bytes_sent - before.bytes_sent, status.bytes_received - before.bytes_received]
        .map(|bytes| bytes / 10 + 28 * 84);
    assert!(rates.iter().all(|&rate| rate < 10_000), "{rates:?}");
    assert!(lobby.host().tick().since(first) >= 595);
    assert!((140..220).contains(&status.ping().as_millis()) && status.rollbacks > 20, "{status:?}");

    lobby.finish();
    let Heard { read, confirmed, retracted } = lobby.machines[1].game.world().resource().unwrap();
    assert_eq!(read.len(), confirmed.len() + retracted.len());
    assert!(confirmed.iter().map(|shot| shot.number).eq(1..=confirmed.len() as u32) && confirmed.len() > 30);
}

#[test]
fn machines_keep_in_step_when_their_clocks_and_frame_rates_differ() {
    let mut lobby = two_players(BAD, Options::new());
    for (clock, steps_in_a_frame) in [(1.05, 1), (0.95, 6)] {
        (lobby.machines[1].clock, lobby.machines[1].steps_in_a_frame) = (clock, steps_in_a_frame);
        let first = lobby.host().tick();
        lobby.run(10);
        let [host, guest] = [0, 1].map(|at| lobby.machines[at].game.tick().0);
        assert!(host.abs_diff(guest) <= 5 && host - first.0 >= 590, "{first} {host} {guest}");
    }
    lobby.finish();
}

/// `KILN_CASES=600` plays ten minutes.
#[test]
fn four_players_and_a_spectator_end_with_one_hash_through_joins_drops_and_edits() {
    let fifth = kiln_tests::cases(15) as u32 / 5;
    let levels = Levels::new();
    let mut lobby = Lobby::new(2, BAD, levels.open(drawn_arena([])), Options::new());
    let tape = Tape::of(&mut lobby.join(drawn_arena([]), Options::new().timeout_seconds(2)).game);
    lobby.run(fifth);
    lobby.join(app_of(arena(), []), Options::new().timeout_seconds(2)).steps_in_a_frame = 4;
    lobby.until_all_play();
    lobby.join(drawn_arena([]), Options::new()).clock = 1.01;
    lobby.join(drawn_arena([]), Options::new().spectate());
    lobby.run(fifth);
    lobby.machines[3].opens_cave = true;
    levels.set_wind("sea.ron", 2.0);
    until(|| {
        lobby.step();
        lobby.machines.iter().all(|machine| wind(machine.game.world()) == 12.0)
    });
    lobby.run(fifth);
    std::mem::forget(lobby.machines.remove(2));
    lobby.run(fifth.max(3));
    lobby.join(app_of(arena(), []), Options::new().as_player(Player(2)));
    lobby.run(fifth);
    let hash = lobby.finish();
    lobby.assert_no_desync();
    assert_eq!(lobby.history(), "Joined0 Joined1 Joined2 Joined3 Opened Left2 Joined2");

    drop(lobby);
    assert_eq!(
        Replay::from_bytes(tape.bytes()).unwrap().check(app_of(arena(), [])).unwrap().world().state_hash(),
        hash
    );
}

#[test]
fn the_others_play_on_without_a_silent_player_who_can_catch_up() {
    let mut lobby = two_players(BAD, Options::new());
    lobby.run(1);
    let first = lobby.host().tick();
    lobby.machines[1].steps_in_a_frame = 0;
    lobby.run(5);
    assert!(lobby.host().tick().since(first) > 4 * 60);
    lobby.machines[1].steps_in_a_frame = 2;
    lobby.run(2);
    assert_eq!(lobby.history(), "Joined0 Joined1");
    lobby.finish();
    let shots = &lobby.machines[1].game.world().resource::<Heard>().unwrap().confirmed;
    assert!(shots.iter().rev().take(6).any(|shot| shot.by == Player(1)), "their inputs count again");
    assert!(shots.iter().map(|shot| shot.number).eq(1..=shots.len() as u32), "no event is lost meanwhile");
}

#[test]
fn a_silent_player_is_dropped_after_the_timeout_and_one_who_quits_at_once() {
    for (is_silent, seconds) in [(true, 9.9..10.3), (false, 0.0..0.2)] {
        let mut lobby = two_players(BAD, Options::new());
        lobby.run(1);
        let guest = lobby.machines.pop().filter(|_| is_silent);
        let took = lobby.until(|lobby| lobby.history().ends_with("Left1"));
        assert!(seconds.contains(&took), "{took}");
        drop(guest);
    }
}

#[test]
fn when_the_host_goes_a_guest_is_told_and_can_save() {
    for (is_silent, words) in [(true, "silent for 10 s"), (false, "ended the connection")] {
        let levels = Levels::new();
        let mut lobby = Lobby::new(3, BAD, levels.open(app_of(arena(), [])), Options::new());
        lobby.join(drawn_arena([]), Options::new());
        lobby.run(2);
        let _host = Some(lobby.machines.remove(0)).filter(|_| is_silent);
        lobby.until(|lobby| lobby.machines[0].game.is_over());
        let guest = &mut lobby.machines[0];
        assert_eq!(
            (guest.error.as_ref().unwrap().kind(), guest.status().phase),
            (ErrorKind::Network, Phase::Over)
        );
        assert_says(guest.error.as_ref().unwrap(), &[words]);

        let mut local = Match::local(levels.open(app_of(arena(), []))).unwrap();
        play(&mut local, guest.game.confirmed_tick().0);
        let mut app = levels.open(app_of(arena(), []));
        app.resume(&guest.game.save().unwrap()).unwrap();
        assert_eq!(app.world().state_hash(), local.world().state_hash());
    }
}

#[test]
fn a_large_state_arrives_with_its_progress_while_the_others_play_on() {
    let mut app = app_of(arena(), []);
    (0..3).for_each(|_| _ = app.world_mut().spawn(Name::new("x".repeat(200_000))));
    let mut lobby = Lobby::new(4, BAD, app, Options::new().players(1));
    lobby.run(1);
    let first = lobby.host().tick();
    lobby.join(app_of(arena(), []), Options::new());
    let mut took = lobby.until(|lobby| {
        matches!(lobby.machines[1].status().phase, Phase::Receiving { done: 1.., total: 600_000.. })
    });
    took += lobby.until(|lobby| lobby.history().ends_with("Joined1"));
    assert!(lobby.host().tick().since(first) as f32 >= took * 60.0 - 2.0 && took < 5.0, "{took}");
    lobby.finish();
}

#[test]
fn a_dedicated_host_waits_for_its_players_and_can_change_the_game_for_all() {
    let mut lobby = Lobby::new(5, BAD, app_of(arena(), []), Options::new().spectate());
    lobby.join(drawn_arena([]), Options::new());
    lobby.run(2);
    assert_eq!(
        (lobby.host().tick(), lobby.machines[1].status().phase),
        (Tick(0), Phase::Waiting { players: 1 })
    );
    lobby.join(drawn_arena([]), Options::new());
    lobby.run(2);
    let gift = lobby.machines[0].game.intervene(|app| app.world_mut().spawn(Name::new("Gift"))).unwrap();
    assert_says(lobby.machines[1].game.intervene(|_| ()).unwrap_err(), &["its host"]);
    lobby.finish();
    lobby.assert_no_desync();
    assert_eq!(lobby.machines[2].game.world().find_by_name("Gift"), Some(gift));
    assert_eq!(annals(lobby.host().world()), [(0, "Joined(Player(0))"), (0, "Joined(Player(1))")]);
}

#[test]
fn a_machine_has_one_player() {
    let mut lobby = two_players(Conditions::default(), Options::new());
    assert_says(
        lobby.machines[0].game.update_by(TICK * 2, &[Pad::default(); 2]).unwrap_err(),
        &["one player at each machine"],
    );
}

#[test]
fn an_edit_in_the_hosts_explorer_reaches_everyone() {
    use std::io::{Read, Write};

    let mut app = app_of(arena(), []);
    let sign = app.world_mut().spawn(Name::new("Sign"));
    let url = app.serve_explorer().unwrap();
    let mut lobby = Lobby::new(6, BAD, app, Options::new());
    lobby.join(drawn_arena([]), Options::new());
    lobby.run(2);
    assert!(lobby.machines[0].status().predicted_ticks > 0);
    let request = std::thread::spawn(move || {
        let (host, token) = url.trim_start_matches("http://").split_once("/#token=").unwrap();
        let (mut stream, body) =
            (std::net::TcpStream::connect(host).unwrap(), format!(r#"{{"entity":"{sign}"}}"#));
        let head = format!("Host: {host}\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", body.len());
        write!(stream, "POST /v1/despawn HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
    });
    until(|| (lobby.step(), request.is_finished()).1);
    lobby.finish();
    lobby.assert_no_desync();
    assert!(!lobby.machines[1].game.world().contains(sign));
}

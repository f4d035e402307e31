//! Who gets in, and what a host and a guest do with bad packets.

use std::sync::{Arc, Mutex};

use kiln_ecs::prelude::*;
use kiln_net::{Address, Conditions, Key, Networked, Options, Transport};

use crate::arena::Pad;
use crate::lobby::{BAD, HOST, Lobby};
use crate::support::*;

fn rules() -> App {
    app_of(arena(), [])
}

#[test]
fn a_wrong_key_gets_no_answer() {
    let mut lobby = Lobby::new(1, BAD, rules(), Options::new());
    lobby.key = Key::generate();
    lobby.join(rules(), Options::new());
    assert_says(lobby.refusal(), &["did not answer in 10 s", "key"]);
    assert_eq!(lobby.machines[0].status().bytes_sent, 0);
    for text in ["", "abc", &"g".repeat(32), &format!("+{}", "1".repeat(31))] {
        assert_says(text.parse::<Key>().unwrap_err(), &["32 hex digits"]);
    }
}

#[test]
fn another_program_or_level_is_refused_by_name() {
    #[derive(Input, Clone, Default)]
    struct Wheel(f32);
    mod old {
        #[derive(kiln_ecs::Component, Clone)]
        #[component(name = "Armour")]
        pub struct Armour(pub u8);
    }
    #[derive(Component, Clone)]
    #[component(name = "Armour")]
    struct Armour(u32);
    fn cheat() {}

    let (levels, other_levels) = (Levels::new(), Levels::new());
    let mut host = levels.open(rules());
    host.world_mut().register_component::<Armour>();
    let mut lobby = Lobby::new(1, BAD, host, Options::new().players(1));
    lobby.join(other_levels.open(rules()), Options::new());
    lobby.until_all_play();

    other_levels.set_wind("sea.ron", 5.0);
    let mut older = rules();
    older.world_mut().register_component::<old::Armour>();
    for (app, options, words) in [
        (other_levels.open(rules()), Options::new(), "the scene `sea.ron` differs"),
        (app_of(arena(), [System::new(cheat)]), Options::new(), "::cheat`"),
        (older, Options::new(), "Armour` differs"),
        (rules(), Options::new().version("1.1"), "only the guest has the version `1.1`"),
        (rules(), Options::new().as_player(Player(1)), "the seat of player 1 is not free"),
    ] {
        lobby.join(app, options);
        assert_says(lobby.refusal(), &["refuses", words]);
    }

    let mut driver =
        Match::<Wheel>::join_with(rules(), lobby.network.machine(99), HOST, &lobby.key, Options::new())
            .unwrap();
    let error = (0..1000).find_map(|_| (lobby.step(), driver.update_by(TICK / 2, &[]).err()).1);
    assert_says(error.unwrap(), &["only the guest has the input", "Wheel"]);
    lobby.finish();
    assert_eq!(lobby.history(), "Joined0 Joined1");
}

#[test]
fn a_full_match_and_too_large_a_state_are_refused() {
    let mut app = rules();
    app.world_mut().spawn(Name::new("x".repeat(2 << 20)));
    let mut lobby = Lobby::new(
        1,
        Conditions::default(),
        app,
        Options::new().players(1).most_players(1).most_spectators(1),
    );
    lobby.join(rules(), Options::new());
    assert_says(lobby.refusal(), &["no room for another player"]);
    lobby.join(rules(), Options::new().spectate().most_state_bytes(1 << 20));
    assert_says(lobby.refusal(), &["most_state_bytes"]);
}

/// Keeps a copy of what it sends.
struct Tapped<T>(T, Arc<Mutex<Vec<Vec<u8>>>>);

impl<T: Transport> Transport for Tapped<T> {
    fn send(&mut self, to: Address, packet: &[u8]) {
        self.1.lock().unwrap().push(packet.to_vec());
        self.0.send(to, packet);
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<(usize, Address)> {
        self.0.receive(buffer)
    }
}

#[test]
fn a_recorded_connection_shows_nothing_and_cannot_be_played_again() {
    let mut lobby = Lobby::new(1, Conditions::default(), rules(), Options::new().players(1));
    let sent = Arc::default();
    let transport = Tapped(lobby.network.machine(7), Arc::clone(&sent));
    lobby.add(Match::<Pad>::join_with(rules(), transport, HOST, &lobby.key, Options::new()).unwrap());
    lobby.run(1);
    lobby.machines.pop();
    lobby.run(1);
    for packet in sent.lock().unwrap().iter() {
        assert!(!packet.windows(5).any(|window| window == b"arena"));
        lobby.network.machine(7).send(HOST, packet);
        lobby.step();
        assert!(lobby.machines[0].status().peers.is_empty());
    }
    assert_eq!(lobby.history(), "Joined0 Joined1 Left1");
}

#[test]
fn noise_from_a_peers_own_address_does_no_harm() {
    let mut lobby = Lobby::new(1, Conditions::default(), rules(), Options::new());
    lobby.join(rules(), Options::new());
    let mut random = fastrand::Rng::with_seed(1);
    for (prefix, len) in
        (0..=u8::MAX).flat_map(|prefix| [0, 1, 17, 18, 19, 24, 25, 1078, 1233, 1500].map(|len| (prefix, len)))
    {
        let filler = if random.bool() { u8::MAX } else { random.u8(..) };
        let noise: Vec<_> = std::iter::once(prefix).chain(std::iter::repeat(filler)).take(len).collect();
        for (from, to) in [(0, 1), (1, 0), (9, 0)] {
            lobby.network.machine(from).send(Address::from_id(to), &noise);
        }
        if len == 0 {
            lobby.step();
        }
    }
    lobby.finish();
    assert_eq!(lobby.history(), "Joined0 Joined1");
}

#[test]
fn the_time_before_a_guests_first_frame_is_not_the_hosts_silence() {
    let mut lobby = Lobby::new(1, BAD, rules(), Options::new());
    lobby.join(rules(), Options::new()).game.update_by(TICK * 60 * 11, &[]).unwrap();
    lobby.until_all_play();
}

#[test]
fn a_guest_that_crashed_can_come_back_from_the_same_address() {
    let mut lobby = Lobby::new(1, Conditions::default(), rules(), Options::new());
    lobby.join(rules(), Options::new().timeout_seconds(2));
    lobby.until_all_play();
    lobby.machines[1].steps_in_a_frame = 0;
    lobby.add(Match::join_with(rules(), lobby.network.machine(1), HOST, &lobby.key, Options::new()).unwrap());
    lobby.run(4);
    assert_eq!(lobby.history(), "Joined0 Joined1 Left1 Joined1");
}

#[test]
fn a_guest_that_died_while_it_connected_can_join_from_the_same_address_after_its_timeout() {
    let mut lobby = Lobby::new(1, Conditions::default(), rules(), Options::new().players(1));
    lobby.run(5);
    let join = |lobby: &Lobby, sent, seconds| {
        let transport = Tapped(lobby.network.machine(7), sent);
        Match::<Pad>::join_with(rules(), transport, HOST, &lobby.key, Options::new().timeout_seconds(seconds))
            .unwrap()
    };
    let sent = Arc::new(Mutex::default());
    let mut first = join(&lobby, Arc::clone(&sent), 1);
    // It asks for a token and then for a connection, and never answers the challenge.
    while sent.lock().unwrap().len() < 2 {
        first.update_by(TICK, &[]).unwrap();
        lobby.step();
    }
    drop(first);
    lobby.run(4);
    let second = join(&lobby, Arc::default(), 10);
    lobby.add(second);
    lobby.run(4);
    assert_eq!(lobby.history(), "Joined0 Joined1");
}

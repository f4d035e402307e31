//! Two Bevy apps play over a slow network, where each predicts the other wrongly.

use std::collections::BTreeSet;
use std::time::Duration;

use bevy::ecs::message::MessageCursor;
use kiln_bevy::{Confirmed, KilnPlugin, Retracted, Sent};
use kiln_ecs::Tick;
use kiln_ecs::prelude::*;
use kiln_net::{Address, Conditions, Key, Networked, Options, SimulatedNetwork};

use crate::rig::{Rig, TICK, log_of, only};

#[derive(Input, Clone, Default)]
struct Trigger {
    is_held: bool,
}

/// A player's first, second and further bullets.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Bullet(u8, u32);

#[derive(Event, Clone, Debug)]
struct Fired(Bullet);

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Shots([u32; 2]);

#[system]
fn fire(
    triggers: Inputs<Trigger>,
    shots: ResMut<Shots>,
    mut fired: EventWriter<Fired>,
    commands: &mut Commands,
) {
    for (Player(player), _) in triggers.iter().filter(|(_, trigger)| trigger.is_held) {
        let bullet = Bullet(player, shots.0[usize::from(player)]);
        shots.0[usize::from(player)] += 1;
        commands.spawn((bullet, LocalTransform::IDENTITY));
        fired.send(Fired(bullet));
    }
}

#[system]
fn fly(bullets: Query<(Entity, &mut LocalTransform), With<Bullet>>, commands: &mut Commands) {
    for (bullet, place) in bullets {
        place.position.x += 1.0;
        if place.position.x > 25.0 {
            commands.despawn(bullet);
        }
    }
}

#[derive(Default)]
struct Listener {
    cursors: (MessageCursor<Sent<Fired>>, MessageCursor<Retracted<Fired>>, MessageCursor<Confirmed<Fired>>),
    heard: BTreeSet<Bullet>,
    confirmed: BTreeSet<Bullet>,
    retractions: usize,
}

impl Listener {
    fn listen(&mut self, rig: &Rig) {
        for Retracted(Fired(bullet)) in rig.read(&mut self.cursors.1) {
            assert!(self.heard.remove(&bullet), "{bullet:?} was never sent");
            self.retractions += 1;
        }
        for Sent(Fired(bullet)) in rig.read(&mut self.cursors.0) {
            assert!(self.heard.insert(bullet), "{bullet:?} was sent twice");
        }
        for Confirmed(Fired(bullet)) in rig.read(&mut self.cursors.2) {
            assert!(self.confirmed.insert(bullet), "{bullet:?} was confirmed twice");
        }
    }
}

fn game(rig: &mut Rig) -> &mut Match<Trigger> {
    rig.kiln().game_mut().unwrap()
}

#[test]
fn rollbacks_reach_the_mirrors_and_repeat_no_event() {
    let conditions =
        Conditions { round_trip: Duration::from_millis(150), loss: 0.05, ..Conditions::default() };
    let (network, key) = (SimulatedNetwork::new(7, conditions), Key::generate());
    let mut machines = [0, 1].map(|id| {
        let kiln = KilnPlugin::default().selection(only(module_path!())).mirror::<Bullet>().event::<Fired>();
        let mut rig = Rig::new(kiln, &[]);
        let connect = |app| match id {
            0 => Match::<Trigger>::host_with(app, network.machine(0), &key, Options::new()),
            _ => Match::join_with(app, network.machine(1), Address::from_id(0), &key, Options::new()),
        };
        rig.kiln().start(connect).unwrap();
        game(&mut rig).end_at(Tick(240));
        (rig, Listener::default())
    });
    let lengths = [TICK, TICK / 3, TICK * 3, TICK / 2];
    for (frame, &length) in lengths.iter().cycle().take(400).enumerate() {
        network.advance(length);
        for (id, (rig, listener)) in machines.iter_mut().enumerate() {
            rig.kiln().set_inputs([Trigger { is_held: frame % (19 + 6 * id) < 3 }]);
            rig.frame(length);
            rig.check::<Bullet>();
            listener.listen(rig);
        }
    }
    for (rig, listener) in &mut machines {
        assert!(game(rig).is_over() && game(rig).rollbacks() > 5 && listener.retractions > 5);
        let Shots(shots) = game(rig).world().resource().unwrap();
        let all =
            (0..2).flat_map(|player| (0..shots[usize::from(player)]).map(move |shot| Bullet(player, shot)));
        assert_eq!(listener.heard, BTreeSet::from_iter(all));
        assert_eq!(listener.confirmed, listener.heard);
    }
    let [host, guest] = machines.map(|(mut rig, _)| rig.check::<Bullet>());
    assert!(host == guest && !host.is_empty());
}

/// A server without Bevy's app, and a guest in Bevy whose clock is paused, after a second of play.
fn serve(selection: Selection) -> (SimulatedNetwork, Match<Trigger>, Rig) {
    let (network, key) = (SimulatedNetwork::new(7, Conditions::default()), Key::generate());
    let level = include_bytes!("../../examples/assets/courtyard.gltf");
    let mut rig = Rig::new(KilnPlugin::default().selection(only(module_path!())), &[("a.gltf", level)]);
    rig.app.world_mut().resource_mut::<bevy::time::Time<bevy::time::Virtual>>().pause();
    let mut app = App::with_selection(selection).unwrap();
    app.set_scene_folder(SceneFolder::new(rig.folder.path().join("assets")));
    app.open("a.gltf").unwrap();
    let mut server = Match::host_with(app, network.machine(0), &key, Options::new()).unwrap();
    let join =
        |app| Match::<Trigger>::join_with(app, network.machine(1), Address::from_id(0), &key, Options::new());
    rig.kiln().start(join).unwrap();
    for _ in 0..60 {
        network.advance(TICK);
        server.update_by(TICK, &[]).unwrap();
        rig.frame(TICK);
    }
    (network, server, rig)
}

#[test]
fn a_server_without_the_bakers_for_drawing_plays_but_sends_nothing_to_draw() {
    let (_network, _server, mut rig) = serve(only(module_path!()));
    assert!(game(&mut rig).tick() > Tick(20) && rig.count::<kiln_bevy::KilnEntity>() == 0);
}

#[test]
fn a_headless_server_is_drawn_and_either_side_leaves_quietly() {
    let log = log_of(|| {
        let linked = || serve(only(module_path!()).with_module("kiln_bevy"));
        let (network, server, mut rig) = linked();
        assert!(game(&mut rig).tick() > Tick(20) && rig.count::<kiln_bevy::KilnEntity>() > 0);
        drop(server);
        for _ in 0..30 {
            network.advance(TICK);
            rig.frame(TICK);
        }
        let (network, mut server, rig) = linked();
        drop(rig);
        for _ in 0..30 {
            network.advance(TICK);
            server.update_by(TICK, &[]).unwrap();
        }
    });
    assert!(log.contains("the host has ended the connection") && !log.contains("renetcode"), "{log}");
}

//! Input goes in, and events and smooth motion come out, however frames and ticks fall.

use ::bevy::ecs::message::MessageCursor;
use ::bevy::prelude as bevy;
use kiln_bevy::{Confirmed, KilnError, KilnPlugin, Sent};
use kiln_ecs::Replay;
use kiln_ecs::prelude::*;

use crate::rig::{Rig, TICK, log_of, only};

#[derive(Input, Clone, Default)]
struct Pad {
    walk: bool,
}

#[derive(Input, Clone, Default)]
struct Wheel {
    turn: i8,
}

#[derive(bevy::Resource, Default)]
struct IsPressed(bool);

#[derive(Component, Clone)]
#[component(requires = Interpolated)]
struct Walker;

#[derive(Event, Clone)]
struct Stepped(f32);

#[system(update_in_group = FixedStepGroup)]
fn walk(
    pads: Inputs<Pad>,
    walkers: Query<&mut LocalTransform, With<Walker>>,
    mut steps: EventWriter<Stepped>,
) {
    for place in walkers {
        for _ in pads.iter().filter(|(_, pad)| pad.walk) {
            place.position.x += 1.0;
            steps.send(Stepped(place.position.x));
        }
    }
}

fn with_walker(mut app: App) -> App {
    app.world_mut().spawn((Walker, Name::new("Walker"), LocalTransform::IDENTITY));
    app
}

fn rig(kiln: KilnPlugin) -> Rig {
    let read = |key: Option<bevy::Res<IsPressed>>| Pad { walk: key.is_some_and(|key| key.0) };
    let kiln = kiln.selection(only(module_path!())).input(read).mirror::<Walker>().event::<Stepped>();
    let mut rig = Rig::new(kiln, &[]);
    rig.app.insert_resource(IsPressed(true));
    rig
}

fn local() -> Rig {
    rig(KilnPlugin::new(|app| Match::<Pad>::local(with_walker(app))))
}

fn alone() -> Rig {
    rig(KilnPlugin::new(|app| Ok(with_walker(app))))
}

fn shown_x(rig: &mut Rig) -> f32 {
    let walker = rig.find("Walker");
    rig.app.world().get::<bevy::Transform>(rig.mirror(walker).unwrap()).unwrap().translation.x
}

#[test]
fn each_event_comes_once_in_frames_of_no_tick_and_of_several() {
    for mut rig in [local(), alone()] {
        let (mut sent, mut confirmed) = (MessageCursor::default(), MessageCursor::default());
        let frames = [TICK / 4, TICK * 3, TICK / 4, TICK / 4, TICK].map(|length| {
            rig.frame(length);
            let steps = Vec::from_iter(rig.read(&mut sent).iter().map(|Sent(Stepped(x))| *x));
            assert!(rig.read(&mut confirmed).iter().map(|Confirmed(Stepped(x))| x).eq(&steps));
            steps
        });
        assert_eq!(frames, [&[][..], &[1.0, 2.0, 3.0], &[], &[], &[4.0]]);
    }
}

#[test]
fn a_mirror_glides_between_ticks() {
    for mut rig in [local(), alone()] {
        rig.frame(TICK);
        for quarter in 1..12 {
            rig.frame(TICK / 4);
            let x = shown_x(&mut rig);
            assert!((x - quarter as f32 / 4.0).abs() < 0.001, "{x} after {quarter} quarters");
        }
        rig.app.insert_resource(IsPressed(false));
        rig.frame(TICK * 2);
        assert_eq!(shown_x(&mut rig), 3.0);
    }
}

#[test]
fn a_tap_between_two_ticks_is_not_lost() {
    let mut rig = local();
    rig.frame(TICK / 4);
    rig.app.insert_resource(IsPressed(false));
    rig.frame(TICK / 4);
    rig.frame(TICK * 4);
    assert_eq!(shown_x(&mut rig), 1.0);
}

#[test]
fn players_share_a_machine_and_an_input_of_another_type_is_an_error() {
    let kiln = KilnPlugin::new(|app| Match::<Pad>::local(with_walker(app)));
    let mut rig = Rig::new(kiln.selection(only(module_path!())), &[]);
    rig.kiln().set_inputs([Pad { walk: true }, Pad { walk: true }]);
    rig.frame(TICK);
    let walker = rig.find("Walker");
    assert_eq!(rig.kiln().world().get::<LocalTransform>(walker).unwrap().position.x, 2.0);

    rig.kiln().set_inputs([Wheel { turn: 1 }]);
    rig.frame(TICK);
    let error = rig.read::<KilnError>(&mut MessageCursor::default())[0].to_string();
    assert!(error.contains("driving::Pad`, but was given `host::driving::Wheel"), "{error}");
}

#[test]
fn a_replay_shows_the_same_walk_and_can_seek() {
    let mut rig = local();
    let file = rig.folder.path().join("walk.replay");
    rig.kiln().game_mut::<Match<Pad>>().unwrap().record(&file).unwrap();
    let walk = |rig: &mut Rig| {
        [(); 10].map(|()| {
            rig.frame(TICK);
            shown_x(rig).round()
        })
    };
    let played = walk(&mut rig);
    assert_eq!(played[9], 9.0);
    rig.kiln().stop();

    rig.app.insert_resource(IsPressed(false));
    rig.kiln().start(|app| Match::<Pad>::replay(app, &Replay::read(&file)?)).unwrap();
    assert_eq!(walk(&mut rig), played);
    rig.kiln().game_mut::<Match<Pad>>().unwrap().seek(kiln_ecs::Tick(3)).unwrap();
    rig.frame(TICK);
    assert_eq!((shown_x(&mut rig).round(), rig.count::<kiln_bevy::KilnEntity>()), (3.0, 1));
}

#[test]
fn a_game_that_cannot_start_ends_the_program() {
    let kiln = KilnPlugin::new(|mut app| app.open("missing.ron").map(|_| app));
    let mut app = bevy::App::new();
    app.add_plugins((bevy::MinimalPlugins, kiln.selection(Selection::none())));
    let never = || -> () { panic!("there is no game") };
    app.add_systems(bevy::Startup, never).add_systems(bevy::Update, never);
    assert_eq!(app.run(), bevy::AppExit::error());
}

#[test]
fn a_local_game_follows_the_virtual_clock_and_ignores_taps_in_a_pause() {
    fn clock(rig: &mut Rig) -> &mut bevy::Time<bevy::Virtual> {
        rig.app.world_mut().resource_mut::<bevy::Time<bevy::Virtual>>().into_inner()
    }
    for mut rig in [local(), alone()] {
        clock(&mut rig).pause();
        rig.frame(TICK * 3);
        clock(&mut rig).unpause();
        rig.app.insert_resource(IsPressed(false));
        rig.frame(TICK * 2);
        assert_eq!(shown_x(&mut rig), 0.0);

        clock(&mut rig).set_relative_speed(3.0);
        rig.app.insert_resource(IsPressed(true));
        rig.frame(TICK);
        assert_eq!(rig.read::<Sent<Stepped>>(&mut MessageCursor::default()).len(), 3);
    }
}

#[test]
fn set_inputs_overrides_the_plugins_input() {
    let mut rig = local();
    rig.kiln().set_inputs([Pad { walk: true }, Pad { walk: true }]);
    rig.frame(TICK);
    assert_eq!(rig.read::<Sent<Stepped>>(&mut MessageCursor::default()).len(), 2);
}

#[derive(Authoring, Component, Clone)]
struct Unbaked;

#[test]
fn first_mistakes_are_each_reported_once() {
    let log = log_of(|| {
        let kiln = KilnPlugin::default().selection(only(module_path!())).mirror::<Walker>();
        let level = br#"(objects: [(name: "Crate", components: { "Unbaked": () })])"#;
        let mut rig = Rig::new(kiln, &[("a.ron", level)]);
        for _ in 0..2 {
            rig.kiln()
                .start(|mut app| app.open("a.ron").and_then(|_| Match::<Pad>::local(with_walker(app))))
                .unwrap();
        }
        rig.frame(TICK);
        let walker = rig.find("Walker");
        let mirror = rig.mirror(walker).unwrap();
        for _ in 0..2 {
            rig.app.world_mut().entity_mut(mirror).insert(bevy::Transform::from_xyz(5.0, 0.0, 0.0));
            rig.frame(TICK);
            assert_eq!(shown_x(&mut rig), 0.0);
        }
        rig.kiln().set_inputs([Wheel { turn: 1 }]);
        (0..3).for_each(|_| rig.frame(TICK));

        let kiln = KilnPlugin::default().selection(Selection::none());
        let draw = |_: bevy::Query<&kiln_bevy::Mirrored<Walker>>| {};
        bevy::App::new().add_plugins((bevy::MinimalPlugins, kiln)).add_systems(bevy::Update, draw).update();
    });
    for phrase in ["has no baker", "was undone", "but was given", "no entity will have"] {
        assert_eq!(log.matches(phrase).count(), 1, "{phrase}: {log}");
    }
}

use kiln_ecs::prelude::*;
use kiln_ecs::{Current, During, State};

use crate::support::*;

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
enum Screen {
    #[default]
    Menu,
    Level(u8),
}

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
#[state(within = Screen::Level(_))]
enum Mode {
    #[default]
    Running,
    Paused,
}

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
enum Weather {
    #[default]
    Dry,
    Wet,
}

#[system(on_enter = Screen::Menu | Screen::Level(_))]
fn enter_screen(screen: Res<Current<Screen>>, log: ResMut<Log>, commands: &mut Commands) {
    log.say(format!("+{:?}", screen.get().unwrap()));
    let root = commands.spawn(During(*screen.get().unwrap()));
    commands.spawn((Parent(root), Disabled));
}

#[system(on_exit = Screen::Menu | Screen::Level(_))]
fn exit_screen(screen: Res<Current<Screen>>, scoped: Query<&During<Screen>>, log: ResMut<Log>) {
    assert_eq!(Some(&scoped.single().unwrap().0), screen.get());
    log.say(format!("-{:?}", screen.get().unwrap()));
}

#[system_group(on_enter = Mode::Running | Mode::Paused)]
struct Entering;

#[system(update_in_group = Entering)]
fn enter_mode(mode: Res<Current<Mode>>, scoped: Query<&During<Screen>>, log: ResMut<Log>) {
    assert_eq!(scoped.count(), 1);
    log.say(format!("+{:?}", mode.get().unwrap()));
}

#[system(on_exit = Mode::Running | Mode::Paused)]
fn exit_mode(mode: Res<Current<Mode>>, log: ResMut<Log>) {
    log.say(format!("-{:?}", mode.get().unwrap()));
}

#[system(in_state = Mode::Running, in_state = Weather::Dry, update_in_group = InitializationGroup)]
fn run(log: ResMut<Log>) {
    log.say("run");
}

fn after(app: &mut App, change: impl FnOnce(&mut World)) -> String {
    change(app.world_mut());
    frame(app)
}

#[test]
fn inner_states_leave_first_and_enter_last_at_the_start_of_a_frame() {
    let app = &mut app_of(module_path!());
    assert_eq!(app.world().state::<Screen>(), None);
    assert_eq!(after(app, |world| world.set_state(Mode::Paused)), "+Menu");
    assert_eq!(after(app, |world| world.set_state(Screen::Menu)), "");
    assert_eq!(after(app, |world| world.set_state(Screen::Level(1))), "-Menu +Level(1) +Running run");
    assert_eq!(after(app, |world| world.set_state(Weather::Wet)), "");
    assert_eq!(after(app, |world| world.set_state(Mode::Paused)), "-Running +Paused");
    assert_eq!(after(app, |world| world.set_state(Screen::Level(2))), "-Level(1) +Level(2)");
    assert_eq!(app.world().resource::<Current<Screen>>().unwrap().previous(), Some(&Screen::Level(1)));
    assert_eq!(after(app, World::restart_state::<Screen>), "-Paused -Level(2) +Level(2) +Running");
    assert_eq!(after(app, |world| world.set_state(Screen::Menu)), "-Running -Level(2) +Menu");
    assert_eq!((app.world().state::<Mode>(), app.world().len()), (None, 2));
}

#[test]
fn a_request_made_during_a_transition_waits_for_the_next_frame() {
    let skip =
        System::new(|commands: &mut Commands| commands.set_state(Screen::Level(1))).on_enter(Screen::Menu);
    let tell = |mode: Res<Current<Mode>>, log: ResMut<Log>| log.say(format!("{:?}", mode.get()));
    let mut app = app_with([skip, System::new(tell).in_state([Screen::Menu, Screen::Level(1)])]);
    assert_eq!([frame(&mut app), frame(&mut app)], ["None", "Some(Running)"]);
}

#[test]
fn going_back_across_a_transition_runs_nothing_and_replays_alike() {
    let mut app = app_of(module_path!());
    frame(&mut app);
    app.world_mut().set_state(Screen::Level(1));
    let snapshot = app.snapshot().unwrap();
    let game = app.save().unwrap();
    let go_on = |app: &mut App| {
        (frame(app), after(app, |world| world.set_state(Mode::Paused)), app.world().state_hash())
    };
    let expected = go_on(&mut app);
    app.restore(&snapshot);
    assert_eq!(app.world().state(), Some(&Screen::Menu));
    assert_eq!(go_on(&mut app), expected);
    let mut other = app_of(module_path!());
    other.resume(&game).unwrap();
    assert_eq!(go_on(&mut other), expected);
}

#[test]
fn a_scene_can_last_as_long_as_a_state_without_an_app() {
    let mut baked = World::new();
    baked.spawn(kiln_ecs::EntityGuid(kiln_ecs::guid::Guid::from_bits(1)));
    let file = EntityScene::from_world(&baked, &kiln_ecs::diff::OutputFilter::new()).unwrap();
    let mut world = World::with_selection(selecting([]));
    let mut schedule = kiln_ecs::Schedule::new(&mut world).unwrap();
    let scene = file.load(&mut world).unwrap();
    world.close_scene_after(scene, Weather::Wet);
    for (weather, entities) in [(Weather::Dry, 1), (Weather::Wet, 1), (Weather::Dry, 0)] {
        world.set_state(weather);
        schedule.update(&mut world, FRAME).unwrap();
        assert_eq!(world.len(), entities);
    }
}

#[test]
fn a_system_cannot_run_on_a_transition_and_in_a_group() {
    let system = System::new(|| {}).on_exit(Weather::Dry).update_in_group(PresentationGroup);
    assert!(
        App::with_selection(selecting([system])).unwrap_err().to_string().contains("cannot be in a group")
    );
}

#[derive(Event, Clone)]
struct Key;

#[test]
fn one_key_toggles_a_state_once_wherever_it_is_sent() {
    fn toggle<const TO_WET: bool>(mut keys: EventReader<Key>, commands: &mut Commands) {
        if !keys.read().is_empty() {
            commands.set_state(if TO_WET { Weather::Wet } else { Weather::Dry });
        }
    }
    let press = |mut keys: EventWriter<Key>, time: Res<Time>| keys.extend((time.frame() == 2).then_some(Key));
    for press in [System::new(press).order_first(), System::new(press).order_last()] {
        let mut app = app_with([
            System::new(toggle::<true>).in_state(Weather::Dry).update_in_group(PresentationGroup),
            System::new(toggle::<false>).in_state(Weather::Wet),
            press,
        ]);
        (0..6).for_each(|_| _ = frame(&mut app));
        assert_eq!(app.world().state(), Some(&Weather::Wet));
    }
}

#[test]
fn a_state_s_systems_get_what_is_sent_on_entering_it_and_nothing_from_a_pause() {
    let count = |mut keys: EventReader<Key>, log: ResMut<Log>| log.say(keys.read().len());
    let mut app = app_with([
        System::new(|mut keys: EventWriter<Key>| keys.send(Key)).on_enter(Weather::Dry),
        System::new(count).in_state(Weather::Dry).update_in_group(FixedStepGroup),
    ]);
    assert_eq!(frame(&mut app), "1 0");
    app.world_mut().set_state(Weather::Wet);
    for _ in 0..3 {
        app.world_mut().send(Key);
        app.update_by(std::time::Duration::ZERO).unwrap();
    }
    assert_eq!(after(&mut app, |world| world.set_state(Weather::Dry)), "1");
}

#[test]
fn what_a_tick_decides_holds_for_the_next_tick_at_any_frame_rate() {
    fn count(mut ticks: Local<u32>, log: ResMut<Log>) -> bool {
        *ticks += 1;
        log.say('t');
        *ticks == 10
    }
    let change_state = |ticks: Local<u32>, log: ResMut<Log>, commands: &mut Commands| {
        commands.set_state(if count(ticks, log) { Weather::Wet } else { Weather::Dry });
    };
    let pause = |ticks: Local<u32>, log: ResMut<Log>, time: ResMut<Time>| time.set_paused(count(ticks, log));
    let tag = |ticks: Local<u32>, log: ResMut<Log>, commands: &mut Commands| {
        commands.spawn_batch(count(ticks, log).then_some(Tag));
    };
    let ticks = || System::group(FixedStepGroup);
    let cases = [
        [System::new(change_state).in_state(Weather::Dry), ticks()],
        [System::new(change_state), ticks().in_state(Weather::Dry)],
        [System::new(pause), ticks()],
        [System::new(tag), ticks().run_if(|tagged: Query<&Tag>| tagged.is_empty())],
    ];
    for (case, [system, group]) in cases.into_iter().enumerate() {
        for length in [FRAME / 3, FRAME, FRAME * 4, FRAME * 15] {
            let mut app = app_with([system.clone().update_in_group(FixedStepGroup), group.clone()]);
            (0..40).for_each(|_| app.update_by(length).unwrap());
            assert_eq!(app.world().resource::<Log>().unwrap().0.len(), 10, "{case} {length:?}");
        }
    }
}

#[test]
fn ticks_that_wait_for_a_transition_run_after_it() {
    fn tell(weather: Res<Current<Weather>>, log: ResMut<Log>, commands: &mut Commands) {
        log.say(format!("{:?}", weather.get().unwrap()));
        commands.set_state(Weather::Wet);
    }
    let mut app = app_with([System::new(tell).update_in_group(FixedStepGroup)]);
    (0..2).for_each(|_| app.update_by(FRAME * 2).unwrap());
    assert_eq!(take_log(&mut app), "Dry Wet Wet Wet Wet");
}

#[test]
fn an_entity_for_a_value_that_the_state_does_not_have_goes() {
    let mut app = app_with([System::new(|| {}).in_state(Mode::Running)]);
    app.world_mut().set_state(Screen::Level(1));
    let [early, retagged] = [(); 2].map(|()| app.world_mut().spawn(During(Screen::Level(1))));
    let template = app.world_mut().spawn((During(Screen::Menu), Prefab));
    (0..3).for_each(|_| _ = frame(&mut app));
    let world = app.world_mut();
    let late = world.spawn(During(Screen::Menu));
    let strays = [late, retagged, world.spawn(Parent(late)), world.spawn((During(Mode::Paused), Disabled))];
    world.get_mut::<During<Screen>>(retagged).unwrap().0 = Screen::Menu;
    let snapshot = app.snapshot().unwrap();
    for _ in 0..2 {
        (0..3).for_each(|_| _ = frame(&mut app));
        assert_eq!(strays.map(|entity| app.world().contains(entity)), [false; 4]);
        assert!(app.world().contains(early) && app.world().contains(template));
        app.restore(&snapshot);
    }
}

/// The test runs itself as a child process, to read what it prints.
#[test]
fn a_system_that_runs_once_warns_once_that_it_was_skipped() {
    if std::env::var_os("KILN_TEST_CHILD").is_some() {
        fn on_entry(_: Single<&A>) {}
        fn at_first(_: Single<&A>) {}
        fn always(_: Single<&A>) {}
        let mut app = app_with([
            System::new(on_entry).on_enter(Screen::Menu),
            System::new(at_first).startup(),
            System::new(always),
        ]);
        frame(&mut app);
        after(&mut app, World::restart_state::<Screen>);
        return;
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output =
        child.args(["warns_once_that_it_was_skipped", "--nocapture"]).env("KILN_TEST_CHILD", "1").output();
    let printed = String::from_utf8(output.unwrap().stderr).unwrap();
    let counts = ["was skipped", "::on_entry", "::at_first"].map(|phrase| printed.matches(phrase).count());
    assert_eq!(counts, [2, 1, 1], "{printed}");
}

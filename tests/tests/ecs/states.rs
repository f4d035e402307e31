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

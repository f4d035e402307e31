//! Start-up systems, and what an app's selection says about systems that are declared elsewhere.

use kiln_ecs::observer::Observer;
use kiln_ecs::prelude::*;

use crate::support::*;

fn say<const LETTER: char>(log: ResMut<Log>) {
    log.say(LETTER);
}

fn first_frame(selection: Selection) -> String {
    frame(&mut App::with_selection(selection).unwrap())
}

mod starting {
    use super::*;

    #[derive(State, Clone, Default)]
    enum Stage {
        #[default]
        Menu,
        Game,
    }

    #[system(startup)]
    fn spawn(commands: &mut Commands) {
        commands.spawn(A(0));
        commands.set_state(Stage::Game);
    }

    #[system(startup, update_after = spawn)]
    fn count(all: Query<&A>, log: ResMut<Log>) {
        log.say(all.count());
    }

    #[system(on_enter = Stage::Game)]
    fn enter(log: ResMut<Log>) {
        log.say("enter");
    }

    #[system(update_in_group = InitializationGroup, order_first)]
    fn run(log: ResMut<Log>) {
        log.say("run");
    }

    #[test]
    fn start_up_systems_run_in_order_before_all_else_and_once_for_a_game() {
        let mut app = app_of(module_path!());
        let before = app.snapshot().unwrap();
        assert_eq!(frame(&mut app), "1 enter run");
        let after = app.snapshot().unwrap();
        let mut resumed = app_of(module_path!());
        resumed.world_mut().register_component::<A>();
        resumed.resume(&app.save().unwrap()).unwrap();
        assert_eq!([frame(&mut app), frame(&mut resumed)], ["run"; 2]);
        app.restore(&after);
        app.world_mut().insert_resource(Time::default());
        assert_eq!(frame(&mut app), "run");
        app.restore(&before);
        assert_eq!(frame(&mut app), "1 enter run");
    }

    #[test]
    fn a_start_up_system_cannot_be_in_a_group() {
        let system = System::new(say::<'x'>).startup().update_in_group(PresentationGroup);
        assert!(App::with_selection(selecting([system])).unwrap_err().to_string().contains("at start-up"));
    }
}

mod plugin {
    use super::*;

    #[system_group]
    pub struct Physics;

    #[system(update_in_group = Physics)]
    pub fn collide(log: ResMut<Log>) {
        log.say("collide");
    }

    #[system(update_in_group = PresentationGroup, require_for_update = Tag)]
    pub fn draw(log: ResMut<Log>) {
        log.say("draw");
    }

    #[observer(order = 1)]
    pub fn greet(_: On<Add, A>, log: ResMut<Log>) {
        log.say("greet");
    }
}

#[test]
fn with_system_adds_to_the_options_of_the_attribute() {
    let late = System::new(say::<'x'>).order_last();
    let mut app = app_with([System::new(plugin::draw).require_for_update::<A, _>(), late]);
    let entity = app.world_mut().spawn(A(0));
    assert_eq!(frame(&mut app), "x");
    app.world_mut().add(entity, Tag).unwrap();
    assert_eq!(frame(&mut app), "x draw");
    app.world_mut().remove::<A>(entity);
    assert_eq!(frame(&mut app), "x");
}

#[test]
fn with_observer_keeps_the_order_of_the_attribute() {
    let other = |_: On<Add, A>, log: ResMut<Log>| log.say("other");
    let mut app = app_observing([Observer::new(plugin::greet), Observer::new(other)]);
    app.world_mut().spawn(A(0));
    assert_eq!(take_log(&mut app), "other greet");
}

#[test]
fn an_app_gives_conditions_and_order_to_groups_from_elsewhere() {
    let with = |group| selecting([System::new(say::<'x'>), group]).with_module("ecs::selection::plugin");
    let physics = || System::group(plugin::Physics);
    assert_eq!(first_frame(with(physics())), "collide x");
    assert_eq!(first_frame(with(physics().update_after(say::<'x'>))), "x collide");
    assert_eq!(first_frame(with(physics().update_in_group(FixedStepGroup))), "collide collide x");
    assert_eq!(first_frame(with(physics().run_if(|| false))), "x");
    assert_eq!(first_frame(with(System::group(SimulationGroup).run_if(|| false))), "");
    let moved = with(System::group(PresentationGroup).update_in_group(SimulationGroup));
    assert!(App::with_selection(moved).unwrap_err().to_string().contains("cannot be moved"));
}

#[test]
fn an_unknown_module_is_an_error_with_the_nearest_name() {
    for selection in [
        selecting([]).with_module("ecs::selection::plugn"),
        selecting([]).without_module("ecs::selection::plugn"),
        selecting([]).without_module("selection::plugin"),
    ] {
        let error = App::with_selection(selection).unwrap_err().to_string();
        assert!(error.contains("did you mean `ecs::selection::plugin`?"), "{error}");
    }
}

mod chain {
    use super::*;

    #[system(update_before = middle::one)]
    fn z_first(log: ResMut<Log>) {
        log.say("first");
    }

    mod middle {
        use super::*;

        #[system]
        pub fn one() {}

        #[system_group(update_after = one)]
        pub struct Two;
    }

    #[system(update_after = middle::Two)]
    fn a_last(log: ResMut<Log>) {
        log.say("last");
    }

    #[test]
    fn order_is_kept_through_what_was_left_out() {
        let all = || selecting([]).with_module(module_path!());
        for selection in [
            all().without_module("ecs::selection::chain::middle"),
            all().without_item(middle::one),
            all().with_system(System::group(middle::Two)).without_item(middle::Two),
        ] {
            let mut app = App::with_selection(selection).unwrap();
            assert_eq!(frame(&mut app), "first last");
            let pairs = app.schedule().ambiguities();
            assert!(!pairs.iter().any(|pair| pair.second.name().ends_with("a_last")), "{pairs:?}");
        }
    }
}

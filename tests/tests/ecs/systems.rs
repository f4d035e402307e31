use std::rc::Rc;

use kiln_ecs::prelude::*;
use kiln_ecs::{Error, ErrorKind, Result, Schedule};

use crate::support::*;

fn run(log: ResMut<Log>) {
    log.say("run");
}

fn hooked() -> System {
    System::new(run).on_start(|log: ResMut<Log>| log.say("start")).on_stop(|log: ResMut<Log>| log.say("stop"))
}

#[test]
fn requirements_are_judged_without_enabled_states() {
    #[derive(Resource, Clone)]
    struct Level;

    let system = System::new(run).require_for_update::<Flag, _>().require_for_update::<Level, _>();
    let mut app = app_with([system.require_for_update::<(With<A>, ChunkChanged<A>), _>()]);
    let entity = app.world_mut().spawn((Flag, A(0)));
    app.world_mut().set_enabled::<Flag>(entity, false).unwrap();
    assert_eq!(frame(&mut app), "");
    app.world_mut().insert_resource(Level);
    assert_eq!([frame(&mut app), frame(&mut app)], ["run", "run"]);
    app.world_mut().remove::<A>(entity);
    assert_eq!(frame(&mut app), "");
}

#[test]
fn a_system_can_wait_for_any_of_its_queries() {
    let system = System::new(|_: Query<&A>, _: Query<&B>, log: ResMut<Log>| log.say("run"));
    let mut app = app_with([system.require_any_query()]);
    assert_eq!(frame(&mut app), "");
    app.world_mut().spawn(B(0));
    assert_eq!(frame(&mut app), "run");
}

#[test]
fn starting_and_stopping_call_one_hook_each() {
    let mut app = app_with([hooked().require_for_update::<Tag, _>()]);
    assert_eq!(frame(&mut app), "");
    let entity = app.world_mut().spawn(Tag);
    assert_eq!([frame(&mut app), frame(&mut app)], ["start run", "run"]);
    app.schedule_mut().set_enabled(SimulationGroup, false).unwrap();
    assert_eq!([frame(&mut app), frame(&mut app)], ["stop", ""]);
    app.schedule_mut().set_enabled(SimulationGroup, true).unwrap();
    assert_eq!(frame(&mut app), "start run");
    app.world_mut().despawn(entity);
    assert_eq!(frame(&mut app), "stop");
}

mod life {
    use super::*;

    fn create(mut number: Local<u32>, commands: &mut Commands) {
        *number = 40;
        commands.spawn(Tag);
    }
    fn stop(log: ResMut<Log>) {
        log.say("stop");
    }
    fn report(number: Local<u32>, log: ResMut<Log>) {
        log.say(*number);
    }

    #[system(on_create = create, on_stop = stop, on_destroy = report)]
    fn counts(mut number: Local<u32>) {
        *number += 1;
    }

    #[system(require_for_update = A, on_stop = stop, on_destroy = report)]
    fn never_runs() {}

    #[test]
    fn hooks_share_state_and_systems_are_destroyed_in_reverse() {
        let mut world = World::with_selection(selecting([]).with_module(module_path!()));
        let mut schedule = Schedule::new(&mut world).unwrap();
        assert_eq!(world.len(), 1);
        (0..2).for_each(|_| schedule.update(&mut world, FRAME).unwrap());
        (0..2).for_each(|_| schedule.destroy(&mut world).unwrap());
        assert_eq!(world.resource::<Log>().unwrap().0, ["0", "stop", "42"]);
    }
}

#[test]
fn an_error_names_its_system_after_the_others_ran_and_it_stays_scheduled() {
    fn fails() -> Result<()> {
        Err(Error::other("out of cheese"))
    }

    let mut app = app_with([System::new(fails), System::new(run)]);
    for _ in 0..2 {
        let error = app.update().unwrap_err().to_string();
        assert!(error.contains("out of cheese") && error.contains("::fails"), "{error}");
        assert_eq!(take_log(&mut app), "run");
    }
}

#[test]
fn a_missing_resource_is_an_error_unless_it_is_optional() {
    #[derive(Resource, Clone)]
    struct Score;

    let mut world = World::new();
    world.run_system(|score: Option<ResMut<Score>>| assert!(score.is_none())).unwrap();
    let error = world.run_system(|_: Res<Score>| {}).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MissingResource);
    assert!(error.to_string().contains("no resource `Score`"));
}

mod generic {
    use super::*;

    #[system(instance = <A>, instance = <B>)]
    fn count<T: Component>(all: Query<&T>, log: ResMut<Log>) {
        log.say(all.count());
    }

    #[system(update_after = count::<A>, update_before = [count::<B>])]
    fn between(log: ResMut<Log>) {
        log.say("and");
    }

    #[test]
    fn each_instance_of_a_generic_system_is_a_system() {
        let mut app = app_of(module_path!());
        app.world_mut().spawn(B(0));
        assert_eq!(frame(&mut app), "0 and 1");
    }
}

#[test]
fn conflicts_that_the_compiler_cannot_see_are_start_up_errors() {
    fn pair<T: kiln_ecs::MutableComponent, U: Component>(_: Query<&mut T>, _: Query<&U>) {}

    let refusal = |system| App::with_selection(selecting([system])).err().map(|error| error.to_string());
    assert_eq!(refusal(System::new(pair::<A, B>)), None);
    let error = refusal(System::new(pair::<A, A>)).unwrap();
    assert!(
        error.contains("two queries can meet at an entity's `ecs::support::A`") && error.contains("pair"),
        "{error}"
    );
    let refused = [
        System::new(|_: Query<(&mut A, &A)>| {}),
        System::new(|_: Query<&mut A, With<Flag>>, _: Query<&mut A, Without<Flag>>| {}),
        System::new(|_: Query<Toggle<Flag>>, _: Query<(), With<Flag>>| {}),
        System::new(|_: Query<(Option<&A>, &mut B)>, _: Query<&mut B, Without<A>>| {}),
        System::new(|_: Query<&mut A, IncludePrefabs>, _: Query<&A, With<Prefab>>| {}),
        System::new(|_: &mut World, _: Query<Entity>| {}),
        System::new(|_: Query<&mut A>, _: &World| {}),
        System::new(|_: &kiln_ecs::Workers, _: &mut World| {}),
        System::new(|_: Res<Log>, _: Option<ResMut<Log>>| {}),
        System::new(|_: Local<u8>, _: Local<u8>| {}),
        System::new(|_: Scratch<u8>, _: Scratch<u8>| {}),
        System::new(|_: NonSendMut<u8>, _: NonSend<u8>| {}),
        System::new(|_: &mut Commands, _: &mut Commands| {}),
        System::new(|| {}).on_start(|_: ResMut<Log>, _: ResMut<Log>| {}),
    ];
    for (at, system) in refused.into_iter().enumerate() {
        assert!(refusal(system).is_some(), "case {at}");
    }
    let accepted = [
        System::new(|_: Query<&mut A, With<Flag>>, _: Query<&mut A, Absent<Flag>>| {}),
        System::new(|_: Query<&mut A>, _: Query<&mut A, With<Prefab>>| {}),
        System::new(|_: Query<&mut A>, _: Query<Entity, With<A>>, _: &kiln_ecs::Workers| {}),
        System::new(|_: &World, _: Query<&A>, _: Res<Log>, _: &mut Commands| {}),
        System::new(|_: &mut World, _: Local<u8>, _: Scratch<u8>, _: &mut Commands| {}),
    ];
    for system in accepted {
        assert_eq!(refusal(system), None);
    }
}

#[test]
fn a_thread_bound_resource_is_used_on_its_thread() {
    let mut app = app_with([System::new(|mut shared: NonSendMut<Rc<u8>>| *shared = Rc::new(**shared + 1))]);
    assert_eq!(app.update().unwrap_err().kind(), ErrorKind::MissingResource);
    app.world_mut().insert_non_send(Rc::new(1_u8));
    frame(&mut app);
    assert_eq!(**app.world().non_send::<Rc<u8>>().unwrap(), 2);
}

#[test]
fn a_system_that_ran_has_a_time_which_counts_for_its_group() {
    let mut app = app_with([System::new(|| std::thread::sleep(FRAME / 16))]);
    assert!(app.schedule().systems().all(|info| info.time().is_zero()));
    frame(&mut app);
    let system = app.schedule().systems().find(|info| info.name().contains("closure")).unwrap();
    assert!(!system.time().is_zero());
    assert_eq!(system.group().unwrap().time(), system.time());
}

#[test]
fn a_system_may_replace_the_world() {
    let replace = |world: &mut World| {
        *world = World::new();
        world.spawn_batch([(Name::new("x"), A(8)), (Name::new("y"), A(9))]);
        world.insert_resource(Log::default());
    };
    let mut app = app_with([
        System::new(replace).require_for_update::<Tag, _>().order_first(),
        System::new(|all: Query<&A>, log: ResMut<Log>| all.iter().for_each(|a| log.say(a.0))),
    ]);
    app.world_mut().spawn(A(1));
    assert_eq!(frame(&mut app), "1");
    app.world_mut().spawn(Tag);
    assert_eq!([frame(&mut app), frame(&mut app)], ["8 9", "8 9"]);
}

use std::time::Duration;

use kiln_ecs::Single;
use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Event, Clone)]
struct Ping;

fn has_tags(tagged: Query<(), With<Tag>>) -> bool {
    !tagged.is_empty()
}

fn say<const LETTER: char>(log: ResMut<Log>) {
    log.say(LETTER);
}

mod by_attribute {
    use super::*;

    #[system_group(run_if = has_tags, on_start = say::<'('>, on_stop = say::<')'>)]
    struct Tagged;

    #[system(update_in_group = Tagged, run_if = |time: Res<Time>| time.frame() != 3)]
    fn a(log: ResMut<Log>) {
        log.say('a');
    }

    #[system(run_if = !has_tags)]
    fn b(log: ResMut<Log>) {
        log.say('b');
    }

    #[test]
    fn conditions_start_and_stop_systems_and_groups() {
        let mut app = app_of(module_path!());
        assert_eq!(frame(&mut app), "b");
        let tagged = app.world_mut().spawn(Tag);
        assert_eq!([(); 3].map(|()| frame(&mut app)), ["( a", "", "a"]);
        app.world_mut().despawn(tagged);
        assert_eq!(frame(&mut app), ") b");
    }
}

#[test]
fn a_condition_has_a_reader_of_its_own_and_sees_changes() {
    let count = |mut pings: EventReader<Ping>, log: ResMut<Log>| log.say(pings.read().len());
    let mut app = app_with([
        System::new(count).run_if(|mut pings: EventReader<Ping>| !pings.read().is_empty()),
        System::new(say::<'m'>).run_if(|modified: Query<(), Changed<A>>| !modified.is_empty()),
        System::new(say::<'s'>).run_if(|only: Single<&A>| only.0 > 1),
    ]);
    app.world_mut().send(Ping);
    assert_eq!([frame(&mut app), frame(&mut app)], ["1", ""]);
    app.world_mut().spawn(A(2));
    assert_eq!([frame(&mut app), frame(&mut app)], ["m s", "s"]);
}

#[test]
fn a_condition_takes_part_in_conflicts_and_may_only_read() {
    fn write(_: Query<&mut A>) {}
    fn idle() {}

    let app = app_with([System::new(write), System::new(idle).run_if(|_: Query<&A>| true)]);
    assert!(
        app.schedule()
            .ambiguities()
            .iter()
            .any(|pair| pair.to_string().contains("idle") && pair.types == ["A"])
    );
    let greedy = System::new(idle).run_if(|_: ResMut<Log>| true);
    assert!(App::with_selection(selecting([greedy])).unwrap_err().to_string().contains("only reads"));
}

#[test]
fn an_interval_follows_game_time_and_goes_back_with_a_snapshot() {
    let mut app = app_with([System::new(say::<'x'>).every(FRAME * 5 / 2).on_stop(say::<')'>)]);
    let frames = |app: &mut App| [(); 5].map(|()| frame(app)).join(",");
    frame(&mut app);
    let snapshot = app.snapshot().unwrap();
    assert_eq!(frames(&mut app), ",x,,x,");
    app.restore(&snapshot);
    assert_eq!(frames(&mut app), ",x,,x,");
    app.world_mut().resource_or_default::<Time>().set_paused(true);
    assert_eq!(frames(&mut app), ",,,,");
}

#[test]
fn a_group_at_an_interval_keeps_its_members_running() {
    #[system_group(every = Duration::from_millis(30))]
    struct Slow;

    let mut app =
        app_with([System::new(say::<'x'>).update_in_group(Slow).on_start(say::<'('>).on_stop(say::<')'>)]);
    assert_eq!([(); 4].map(|()| frame(&mut app)), ["", "( x", "", "x"]);
}

#[test]
fn a_system_switches_others_from_their_next_turn() {
    fn toggle(time: Res<Time>, commands: &mut Commands) {
        commands.set_system_enabled(PresentationGroup, time.frame() != 2);
    }
    let mut app = app_with([System::new(toggle), System::new(say::<'p'>).update_in_group(PresentationGroup)]);
    assert_eq!([(); 3].map(|()| frame(&mut app)), ["p", "", "p"]);
    app.world_mut().set_system_enabled(say::<'p'>, false);
    let game = app.save().unwrap();
    assert_eq!(frame(&mut app), "");
    app.resume(&game).unwrap();
    assert_eq!(frame(&mut app), "");
    app.world_mut().set_system_enabled(say::<'q'>, false);
    assert!(app.update().unwrap_err().to_string().contains("is not a system or group"));
}

#[test]
fn what_a_body_writes_is_later_than_what_its_condition_has_looked_at() {
    fn has_gate(world: &World) -> bool {
        world.find_by_name("Gate").is_some()
    }
    fn rename(mut names: Query<&mut Name>) {
        names.for_each(|name| *name = Name::new("Door"));
    }
    let mut app = app_with([System::new(rename).run_if(has_gate)]);
    let gate = app.world_mut().spawn(Name::new("Gate"));
    frame(&mut app);
    assert_eq!([app.world().find_by_name("Gate"), app.world().find_by_name("Door")], [None, Some(gate)]);
}

fn a_has_changed(changed: Query<(), Changed<A>>) -> bool {
    !changed.is_empty()
}

#[test]
fn a_change_that_a_condition_accepted_waits_until_the_system_runs() {
    let plain = || System::new(say::<'x'>);
    let systems = [
        plain().run_if(a_has_changed).run_if(has_tags),
        plain().run_if(has_tags).run_if(a_has_changed),
        plain().run_if(|changes: Changes<A>| !changes.is_empty()).run_if(has_tags),
        plain().run_if(|added: Query<(), Added<A>>| !added.is_empty()).run_if(has_tags),
        plain().run_if(|changed: Query<(), ChunkChanged<A>>| !changed.is_empty()).run_if(has_tags),
        plain().run_if(a_has_changed).run_if(|added: Query<(), Added<Tag>>| !added.is_empty()),
        plain().run_if(a_has_changed).require_for_update::<Tag, _>(),
        System::new(|_: Single<&Tag>, log: ResMut<Log>| log.say('x')).run_if(a_has_changed),
    ];
    for (case, system) in systems.into_iter().enumerate() {
        let mut app = app_with([system.clone()]);
        frame(&mut app);
        app.world_mut().spawn(A(1));
        assert_eq!([frame(&mut app), frame(&mut app)], ["", ""], "{case}");
        let snapshot = app.snapshot().unwrap();
        let mut resumed = app_with([system]);
        resumed.world_mut().register_component::<A>();
        resumed.resume(&app.save().unwrap()).unwrap();
        let go_on = |app: &mut App| {
            app.world_mut().spawn(Tag);
            [frame(app), frame(app)]
        };
        assert_eq!(go_on(&mut app), ["x", ""], "{case}");
        app.restore(&snapshot);
        assert_eq!([go_on(&mut app), go_on(&mut resumed)], [["x", ""]; 2], "{case}");
    }
}

#[test]
fn a_change_or_an_event_that_a_condition_accepted_waits_for_the_interval() {
    #[derive(Resource, Clone)]
    struct Score(u32);

    let slow = || System::new(say::<'x'>).every(FRAME * 4);
    let systems = [
        slow().run_if(a_has_changed),
        slow().run_if(|score: ResourceChange<Score>| score.is_changed()),
        slow().run_if(|mut pings: EventReader<Ping>| !pings.read().is_empty()),
    ];
    for system in systems {
        let mut app = app_with([system]);
        app.world_mut().spawn(A(1));
        app.world_mut().insert_resource(Score(1));
        app.world_mut().send(Ping);
        assert_eq!([(); 9].map(|()| frame(&mut app)).join(","), ",,,x,,,,,");
    }
}

#[test]
fn what_a_system_writes_does_not_set_off_its_own_condition() {
    let grow = |mut all: Query<&mut A>| all.for_each(|a| a.0 += 1);
    let mut app = app_with([System::new(grow).run_if(a_has_changed)]);
    app.world_mut().spawn(A(0));
    (0..3).for_each(|_| _ = frame(&mut app));
    assert_eq!(matching::<()>(app.world()), [1]);
}

//! The order in which observers' commands play, and events for entities that are going.

use kiln_ecs::observer::Observer;
use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Event, Clone)]
struct Call(u32);

fn hear(on: On<Call, B>, log: ResMut<Log>) {
    log.say(format!("{}:{}", on.value().0, on.event().0));
}

#[test]
fn what_one_command_sets_off_is_finished_before_the_next() {
    fn branches(number: u32) -> &'static [u32] {
        match number {
            1 => &[11, 12],
            11 => &[111],
            _ => &[],
        }
    }
    fn call(on: On<Call>, log: ResMut<Log>, commands: &mut Commands) {
        log.say(on.event().0);
        branches(on.event().0).iter().for_each(|&next| commands.trigger(on.entity(), Call(next)));
    }
    fn spawn(on: On<Add, A>, log: ResMut<Log>, commands: &mut Commands) {
        log.say(on.value().0);
        commands.spawn_batch(branches(on.value().0).iter().map(|&next| A(next)));
    }
    let mut app = app_observing([Observer::new(call), Observer::new(spawn)]);
    let entity = app.world_mut().spawn(A(1));
    assert_eq!(take_log(&mut app), "1 11 111 12");
    app.world_mut().trigger(entity, Call(1)).unwrap();
    assert_eq!(take_log(&mut app), "1 11 111 12");
}

#[test]
fn a_dying_entity_hears_the_events_of_its_observers_and_they_bubble() {
    fn despawned(on: On<Despawn, A>, commands: &mut Commands) {
        commands.trigger(on.entity(), Call(1));
    }
    fn removed(on: On<Remove, A>, commands: &mut Commands) {
        commands.bubble(on.entity(), Call(2));
    }
    let routes: [fn(&mut World, Entity); 2] =
        [|world, entity| _ = world.despawn(entity), |world, _| world.bulk::<With<A>>().despawn().unwrap()];
    for despawn in routes {
        let mut app = app_observing([Observer::new(despawned), Observer::new(removed), Observer::new(hear)]);
        let parent = app.world_mut().spawn(B(8));
        let child = app.world_mut().spawn((A(0), B(9), Parent(parent)));
        despawn(app.world_mut(), child);
        assert_eq!(frame(&mut app), "9:1 9:2 8:2");
        assert!(!app.world().contains(child));
    }
}

#[test]
fn an_endless_chain_at_a_dying_entity_is_an_error() {
    fn removed(on: On<Remove, A>, commands: &mut Commands) {
        commands.trigger(on.entity(), Call(0));
    }
    fn echo(on: On<Call>, commands: &mut Commands) {
        commands.trigger(on.entity(), Call(0));
    }
    let mut app = app_observing([Observer::new(removed), Observer::new(echo)]);
    let entity = app.world_mut().spawn(A(0));
    app.world_mut().despawn(entity);
    let error = app.update().unwrap_err().to_string();
    assert!(error.contains("has not ended") && error.contains("echo"), "{error}");
    assert!(app.world().is_empty());
}

#[test]
fn remove_observers_run_once_when_an_app_ends() {
    let ends: [fn(App); 2] = [drop, |app| app.exit().unwrap()];
    for end in ends {
        let (sender, receiver) = std::sync::mpsc::channel();
        let removed = move |on: On<Remove, A>| sender.send(on.value().0).unwrap();
        let mut app = app_observing([Observer::new(removed)]);
        app.world_mut().spawn(A(7));
        end(app);
        assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [7]);
    }
}

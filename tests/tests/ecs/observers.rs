use std::panic::{AssertUnwindSafe, catch_unwind};

use kiln_ecs::observer::{Add, Despawn, Observer, On, Remove, Replace};
use kiln_ecs::prelude::*;

use crate::support::*;

fn added(on: On<Add, A>, log: ResMut<Log>) {
    log.say(format!("+{}", on.value().0));
}

fn replaced(on: On<Replace, A>, log: ResMut<Log>) {
    log.say(format!("{}>{}", on.previous().0, on.value().0));
}

fn removed(on: On<Remove, A>, log: ResMut<Log>) {
    log.say(format!("-{}", on.value().0));
}

fn despawned(on: On<Despawn, A>, log: ResMut<Log>) {
    log.say(format!("x{}", on.value().0));
}

fn watching_a() -> App {
    app_observing([
        Observer::new(added),
        Observer::new(replaced),
        Observer::new(removed),
        Observer::new(despawned),
    ])
}

#[derive(Event, Clone)]
struct Hit(u32);

#[test]
fn observers_run_at_once_on_every_route() {
    let mut app = watching_a();
    let mut told = |change: &dyn Fn(&mut World)| {
        change(app.world_mut());
        take_log(&mut app)
    };
    let only = |world: &World| world.read::<Entity, With<Tag>>().single().unwrap();
    assert_eq!(told(&|world| _ = world.spawn((A(1), Tag))), "+1");
    assert_eq!(told(&|world| world.add(only(world), (B(0), A(2))).unwrap()), "1>2");
    assert_eq!(told(&|world| world.get_mut::<A>(only(world)).unwrap().0 = 3), "");
    assert_eq!(told(&|world| _ = world.take::<A>(only(world))), "-3");
    assert_eq!(told(&|world| world.remove::<A>(only(world))), "");
    assert_eq!(told(&|world| _ = world.spawn_batch([A(4), A(5)])), "+4 +5");
    assert_eq!(told(&|world| world.bulk::<()>().add(A(6)).unwrap()), "4>6 5>6 +6");
    assert_eq!(told(&|world| _ = world.instantiate_batch(only(world), 2)), "+6 +6");
    assert_eq!(told(&|world| world.bulk::<Without<Tag>>().remove::<A>()), "-6 -6");
    assert_eq!(told(&|world| world.bulk::<With<Tag>>().despawn().unwrap()), "x6 -6 x6 -6 x6 -6");
    assert_eq!(told(&|world| _ = world.spawn((A(7), Disabled))), "+7");
    assert_eq!(told(&|world| world.clear()), "x7 -7");
}

#[test]
fn nothing_runs_for_a_template_a_failed_change_or_a_restore() {
    let mut app = watching_a();
    let template = app.world_mut().spawn((A(1), Prefab));
    let remnant = app.world_mut().spawn(Handle(0));
    app.world_mut().despawn(remnant);
    assert!(app.world_mut().add(remnant, A(9)).is_err());
    let before = app.snapshot().unwrap();
    app.world_mut().instantiate(template).unwrap();
    assert_eq!(take_log(&mut app), "+1");
    let after = app.snapshot().unwrap();
    app.restore(&before);
    app.restore(&after);
    app.world_mut().despawn(template);
    assert_eq!(take_log(&mut app), "");
}

#[test]
fn a_cleanup_component_is_removed_when_it_really_goes() {
    let mut app = app_observing([
        Observer::new(|_: On<Despawn, Handle>, log: ResMut<Log>| log.say("despawn")),
        Observer::new(|_: On<Remove, Handle>, log: ResMut<Log>| log.say("remove")),
    ]);
    let entity = app.world_mut().spawn(Handle(1));
    app.world_mut().despawn(entity);
    app.world_mut().despawn(entity);
    assert_eq!(take_log(&mut app), "despawn");
    app.world_mut().remove::<Handle>(entity);
    assert_eq!(take_log(&mut app), "remove");
}

mod by_attribute {
    use kiln_ecs::observer;

    use super::*;

    #[observer]
    fn b(_: On<Add, Tag>, log: ResMut<Log>) {
        log.say("b");
    }

    #[observer]
    fn a(_: On<Add, Tag>, log: ResMut<Log>) {
        log.say("a");
    }

    #[observer(order = -1, instance = <Tag>, instance = <Flag>)]
    fn z<T: Component>(_: On<Add, T>, log: ResMut<Log>) {
        log.say("z");
    }

    #[test]
    fn they_run_by_order_and_then_by_path_if_selected() {
        for (selection, expected) in
            [(selecting([]).with_module(module_path!()), "z a b z"), (selecting([]).with_item(b), "b")]
        {
            let mut app = App::with_selection(selection).unwrap();
            app.world_mut().spawn(Tag);
            app.world_mut().spawn(Flag);
            assert_eq!(take_log(&mut app), expected);
        }
    }
}

#[test]
fn an_observer_may_write_the_type_that_it_is_given() {
    fn share_out(on: On<Remove, A>, mut all: Query<&mut A>) {
        all.for_each(|a| a.0 += on.value().0);
    }
    let mut app = app_observing([Observer::new(share_out)]);
    let entities = [1, 10, 20].map(|value| app.world_mut().spawn(A(value)));
    app.world_mut().despawn(entities[0]);
    assert_eq!(matching::<()>(app.world()), [11, 21]);
}

#[test]
fn the_members_of_a_tree_are_all_there_while_their_observers_run() {
    fn look_up(_: On<Despawn, A>, all: Query<&A>, log: ResMut<Log>) {
        log.say(all.count());
    }
    let mut app = app_observing([Observer::new(look_up)]);
    let root = app.world_mut().spawn(A(0));
    app.world_mut().spawn((A(1), Parent(root)));
    app.world_mut().despawn(root);
    assert_eq!(take_log(&mut app), "2 2");
}

#[test]
fn a_chain_may_be_as_long_as_the_world_is_large() {
    fn take_along(on: On<Despawn, Target>, commands: &mut Commands) {
        commands.despawn(on.value().0);
    }
    let mut app = app_observing([Observer::new(take_along)]);
    let last = (0..110_000).fold(Entity::NULL, |previous, _| app.world_mut().spawn(Target(previous)));
    app.world_mut().despawn(last);
    assert!(app.world().is_empty());
    frame(&mut app);
}

#[test]
fn an_endless_chain_is_an_error_that_names_its_observers() {
    fn ping(on: On<Add, Tag>, commands: &mut Commands) {
        commands.remove::<Tag>(on.entity());
    }
    fn pong(on: On<Remove, Tag>, commands: &mut Commands) {
        commands.add(on.entity(), Tag);
    }
    fn breed(_: On<Add, B>, commands: &mut Commands) {
        commands.spawn_batch([B(0), B(0)]);
    }
    let mut app =
        app_observing([Observer::new(ping), Observer::new(pong), Observer::new(breed), Observer::new(added)]);
    app.world_mut().spawn((A(0), Tag));
    let error = app.update().unwrap_err().to_string();
    assert!(
        error.contains("::ping`, `ecs::observers::") && error.contains("pong") && !error.contains("added"),
        "{error}"
    );
    app.world_mut().spawn(B(0));
    assert!(app.update().unwrap_err().to_string().contains("breed"));
    app.update().unwrap();
}

#[test]
fn an_error_comes_from_the_frame_with_the_observer_s_name() {
    fn refuse(_: On<Add, A>) -> kiln_ecs::Result<()> {
        Err("not now".into())
    }
    let mut app = app_observing([Observer::new(refuse).order(-1), Observer::new(added)]);
    app.world_mut().spawn(A(1));
    assert_eq!(take_log(&mut app), "+1");
    let error = app.update().unwrap_err().to_string();
    assert!(error.contains("not now") && error.contains("refuse"), "{error}");
}

#[test]
fn a_panicking_observer_leaves_the_world_whole_and_observed() {
    fn on_add(on: On<Add, B>, commands: &mut Commands) {
        assert_ne!(on.value().0, 13);
        commands.add(on.entity(), B(on.value().0));
        commands.spawn_batch((on.value().0 == 12).then_some(B(13)));
    }
    fn on_remove(on: On<Remove, B>) {
        assert_ne!(on.value().0, 13);
    }
    let mut app = app_observing([Observer::new(on_add), Observer::new(on_remove), Observer::new(added)]);
    let root = app.world_mut().spawn(());
    let world = app.world_mut();
    assert!(
        catch_unwind(AssertUnwindSafe(
            || _ = world.spawn_batch([13, 1].map(|value| (B(value), Parent(root))))
        ))
        .is_err()
    );
    assert!(catch_unwind(AssertUnwindSafe(|| world.spawn(B(12)))).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| world.despawn(root))).is_err());
    assert_eq!((world.len(), world.children(root).count()), (2, 0));
    world.query::<&mut B, ()>().for_each(|b| b.0 = 0);
    world.spawn(A(1));
    assert_eq!(frame(&mut app), "+1");
}

#[test]
fn an_event_bubbles_until_it_is_stopped() {
    fn absorb(mut on: On<Hit, A>) {
        on.event_mut().0 -= on.value().0;
        if on.event().0 == 0 {
            on.stop();
        }
    }
    fn report(on: On<Hit>, log: ResMut<Log>) {
        log.say(format!("{}:{}<{}", on.entity().index(), on.event().0, on.origin().index()));
    }
    let mut app = app_observing([Observer::new(absorb), Observer::new(report)]);
    let world = app.world_mut();
    let top = world.spawn(A(1));
    let shield = world.spawn((A(4), Parent(top)));
    let plain = world.spawn(Parent(shield));
    let tip = world.spawn((A(1), Parent(plain)));
    assert_eq!(world.trigger(tip, Hit(9)).unwrap().0, 8);
    assert_eq!(world.bubble(tip, Hit(5)).unwrap().0, 0);
    assert!(world.events::<Hit>().is_empty() && world.trigger(Entity::NULL, Hit(0)).is_err());
    assert_eq!(take_log(&mut app), "3:8<3 3:4<3 2:4<3 1:0<3");

    let mut commands = Commands::new();
    let new = commands.spawn(Parent(top));
    commands.bubble(new, Hit(3));
    commands.trigger(Entity::NULL, Hit(0));
    commands.play(app.world_mut()).unwrap();
    assert_eq!(take_log(&mut app), "4:3<4 0:2<4");
}

#[test]
fn what_cannot_be_an_observer_is_refused_at_start_up() {
    let refusal =
        |observer| App::with_selection(selecting([]).with_observer(observer)).unwrap_err().to_string();
    assert!(refusal(Observer::new(|_: Query<&A>| {})).contains("what it waits for"));
    assert!(refusal(Observer::new(|_: On<Add, A>, _: &mut World| {})).contains("`&mut Commands`"));
    assert!(refusal(Observer::new(|_: On<Add, A>, _: Local<u32>| {})).contains("keeps no state"));
    assert!(refusal(Observer::new(|_: On<Hit>, _: On<Hit>| {})).contains("twice"));
    assert!(refusal(Observer::new(|_: On<Add, Buffer<Child>>| {})).contains("observe `Parent`"));
    assert!(World::new().run_system(added).unwrap_err().to_string().contains("#[observer]"));
}

#[test]
fn required_components_come_with_their_defaults_before_observers_run() {
    #[derive(Component, Clone, Default)]
    #[component(requires = [Body, Team])]
    struct Ship;

    #[derive(Component, Clone, Default)]
    #[component(requires = [A, Ship])]
    struct Body;

    fn launched(on: On<Add, Ship>, parts: Query<(&A, &Team), With<Body>>, log: ResMut<Log>) {
        log.say(parts.get(on.entity()).unwrap().0.0);
    }
    let mut app = app_observing([Observer::new(launched)]);
    let world = app.world_mut();
    world.spawn((Ship, A(7)));
    let fleet = world.spawn_batch([Ship, Ship]).to_vec();
    assert!(fleet.iter().all(|&ship| world.get(ship) == Some(&Team(0))));
    world.spawn((Tag, A(8)));
    world.bulk::<With<Tag>>().add(Body).unwrap();
    assert_eq!(take_log(&mut app), "7 0 0 8");
}

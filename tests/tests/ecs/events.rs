use std::time::Duration;

use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Event, Clone, Debug, PartialEq)]
struct Hit(u32);

fn listen(mut hits: EventReader<Hit>, log: ResMut<Log>) {
    hits.read().iter().for_each(|hit| log.say(hit.0));
}

#[test]
fn every_reader_sees_each_event_once_whatever_the_order() {
    let send = System::new(|mut hits: EventWriter<Hit>, time: Res<Time>| hits.send(Hit(time.frame() as u32)));
    let late = |mut hits: EventReader<Hit>, log: ResMut<Log>| log.say(format!("{:?}", hits.read()));
    let mut app = app_with([System::new(listen).order_first(), send, System::new(late).order_last()]);
    assert_eq!([(); 3].map(|()| frame(&mut app)), ["[Hit(1)]", "1 [Hit(2)]", "2 [Hit(3)]"]);
    assert_eq!(app.world().events::<Hit>(), [Hit(3)]);
}

#[test]
fn an_event_expires_after_two_frames() {
    let once_tagged = |_: Single<&Tag>, hits: EventReader<Hit>, log: ResMut<Log>| listen(hits, log);
    let mut app = app_with([System::new(once_tagged)]);
    for value in 0..3 {
        app.world_mut().send(Hit(value));
        frame(&mut app);
    }
    app.world_mut().spawn(Tag);
    assert_eq!(frame(&mut app), "2");
}

#[test]
fn events_wait_for_the_next_fixed_step() {
    let mut app = app_with([System::new(listen).update_in_group(FixedStepGroup)]);
    app.update_by(Duration::ZERO).unwrap();
    app.world_mut().send(Hit(7));
    (0..5).for_each(|_| app.update_by(FRAME / 10).unwrap());
    assert_eq!(frame(&mut app), "7");
}

#[test]
fn events_from_a_parallel_loop_arrive_in_row_order() {
    let mut world = world_on(7);
    world.spawn_batch((0..5000).map(A));
    let send = |mut all: Query<&A>, mut hits: EventWriter<Hit>| {
        all.par_for_each_with(&mut hits, |hits, a| hits.push(Hit(a.0)))
    };
    world.run_system(send).unwrap();
    assert_eq!(world.events::<Hit>(), (0..5000).map(Hit).collect::<Vec<_>>());
}

#[test]
fn a_reader_goes_back_with_its_world() {
    let mut app = app_with([System::new(listen)]);
    app.world_mut().send(Hit(0));
    let snapshot = app.world().snapshot().unwrap();
    (1..5).for_each(|value| app.world_mut().send(Hit(value)));
    assert_eq!(frame(&mut app), "0 1 2 3 4");
    app.world_mut().restore(&snapshot);
    (5..8).for_each(|value| app.world_mut().send(Hit(value)));
    assert_eq!(frame(&mut app), "0 5 6 7");

    let mut other = World::new();
    other.send(Hit(8));
    other.resource_or_default::<Log>();
    app.world_mut().restore(&other.snapshot().unwrap());
    assert_eq!(frame(&mut app), "8");
}

#[test]
fn a_reader_that_a_save_did_not_have_sees_its_events() {
    let mut old = app_with([]);
    old.world_mut().register_resource::<Log>();
    old.world_mut().send(Hit(9));
    let mut new = app_with([System::new(listen)]);
    (0..5).for_each(|value| new.world_mut().send(Hit(value)));
    frame(&mut new);
    new.resume(&old.save().unwrap()).unwrap();
    assert_eq!(frame(&mut new), "9");
}

#[test]
fn a_system_that_gains_a_reader_keeps_its_place_in_the_other_queue() {
    #[derive(Event, Clone)]
    struct Miss(u32);

    mod old {
        use super::*;
        pub fn referee(hits: EventReader<Hit>, log: ResMut<Log>) {
            listen(hits, log);
        }
    }
    fn referee(mut misses: EventReader<Miss>, hits: EventReader<Hit>, log: ResMut<Log>) {
        misses.read().iter().for_each(|miss| log.say(miss.0));
        listen(hits, log);
    }

    let mut old = app_with([System::new(old::referee)]);
    old.world_mut().send(Hit(1));
    old.world_mut().send(Miss(2));
    assert_eq!(frame(&mut old), "1");
    let mut new = app_with([System::new(referee)]);
    new.resume(&old.save().unwrap()).unwrap();
    assert_eq!(frame(&mut new), "2");
}

#[test]
fn a_reader_at_an_interval_gets_every_event() {
    #[system_group(every = FRAME * 20)]
    struct Slow;

    let send = System::new(|mut hits: EventWriter<Hit>, time: Res<Time>| hits.send(Hit(time.frame() as u32)));
    let readers = [
        System::new(listen).every(FRAME * 20),
        System::new(listen).update_in_group(Slow),
        System::new(listen).update_in_group(FixedStepGroup).every(FRAME * 20),
    ];
    for reader in readers {
        let mut app = app_with([send.clone().update_in_group(InitializationGroup), reader]);
        (0..141).for_each(|_| app.update_by(FRAME).unwrap());
        let heard = &app.world().resource::<Log>().unwrap().0;
        assert!(heard.iter().take(120).cloned().eq((1..=120).map(|number| number.to_string())), "{heard:?}");
        assert!(app.world().events::<Hit>().len() <= 21);
    }
}

#[test]
fn events_do_not_pile_up_for_a_slow_system_that_never_reads() {
    let mut app = app_with([System::new(|_: EventReader<Hit>| {}).every(FRAME * 5)]);
    for value in 0..100 {
        app.world_mut().send(Hit(value));
        frame(&mut app);
        assert!(app.world().events::<Hit>().len() <= 6);
    }
}

#[test]
fn a_system_that_wakes_does_not_get_what_it_missed() {
    #[system_group(require_for_update = Tag)]
    struct Tagged;

    let readers = [
        System::new(listen).require_for_update::<Tag, _>(),
        System::new(listen).run_if(|tagged: Query<&Tag>| !tagged.is_empty()),
        System::new(listen).update_in_group(Tagged),
    ];
    for reader in readers {
        let mut app = app_with([reader]);
        app.world_mut().send(Hit(1));
        frame(&mut app);
        app.world_mut().spawn(Tag);
        app.world_mut().send(Hit(2));
        assert_eq!(frame(&mut app), "2");
    }
}

#[test]
fn a_system_that_an_event_wakes_gets_that_event_whatever_the_order() {
    let send =
        |mut hits: EventWriter<Hit>, time: Res<Time>| hits.extend((time.frame() == 2).then_some(Hit(7)));
    let woken = System::new(listen).run_if(|mut hits: EventReader<Hit>| !hits.read().is_empty());
    for sender in [System::new(send).order_first(), System::new(send).order_last()] {
        let mut app = app_with([woken.clone(), sender]);
        assert_eq!([(); 4].map(|()| frame(&mut app)).concat(), "7");
    }
}

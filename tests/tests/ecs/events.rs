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
    let mut app = app_with([System::new(listen).require_for_update::<Tag, _>()]);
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

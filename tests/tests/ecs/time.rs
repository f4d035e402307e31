use std::time::Duration;

use kiln_ecs::prelude::*;

use crate::support::*;

fn say_time(time: Res<Time>, log: ResMut<Log>) {
    log.say(format!("{}+{}", time.elapsed().as_millis(), time.delta()));
}

fn app_ticking_every(millis: u64) -> App {
    let after = System::new(|time: Res<Time>, log: ResMut<Log>| {
        log.say(format!("frame {}", time.elapsed().as_millis()))
    });
    let mut app = app_with([System::new(say_time).update_in_group(FixedStepGroup), after]);
    app.world_mut().resource_mut::<Time>().unwrap().set_fixed_step(Duration::from_millis(millis));
    app
}

fn after(app: &mut App, millis: u64) -> String {
    app.update_by(Duration::from_millis(millis)).unwrap();
    take_log(app)
}

#[test]
fn the_first_tick_is_at_zero_and_then_one_for_each_whole_step() {
    let mut app = app_ticking_every(100);
    assert_eq!(after(&mut app, 50), "0+0.1 frame 50");
    assert_eq!(after(&mut app, 40), "frame 90");
    assert_eq!(after(&mut app, 120), "100+0.1 200+0.1 frame 210");
}

#[test]
fn a_backlog_is_worked_off_in_later_frames() {
    let mut app = app_ticking_every(100);
    after(&mut app, 0);
    assert_eq!(after(&mut app, 500), "100+0.1 200+0.1 300+0.1 frame 500");
    assert_eq!(after(&mut app, 0), "400+0.1 500+0.1 frame 500");
    app.world_mut().resource_mut::<Time>().unwrap().set_max_delta(Duration::ZERO);
    assert_eq!(after(&mut app, 500), "600+0.1 frame 1000");
}

#[test]
fn the_step_is_a_sixtieth_of_a_second_and_is_kept_within_bounds() {
    let mut time = Time::default();
    assert_eq!(time.fixed_step(), FRAME);
    time.set_fixed_step(Duration::ZERO);
    assert_eq!(time.fixed_step(), Duration::from_micros(100));
    time.set_fixed_step(Duration::MAX);
    assert_eq!(time.fixed_step(), Duration::from_secs(10));
}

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

fn count_ticks(log: ResMut<Log>) {
    log.say('t');
}

fn time(app: &mut App) -> &mut Time {
    app.world_mut().resource_or_default()
}

#[test]
fn game_time_can_be_scaled_and_paused_and_real_time_goes_on() {
    let mut app = app_with([System::new(count_ticks).update_in_group(FixedStepGroup)]);
    app.update_by(Duration::ZERO).unwrap();
    take_log(&mut app);
    time(&mut app).set_scale(2.0);
    assert_eq!(frame(&mut app), "t t");
    time(&mut app).set_scale(0.5);
    assert_eq!(frame(&mut app), "");
    assert!((time(&mut app).tick_fraction() - 0.5).abs() < 1e-6);
    time(&mut app).set_paused(true);
    assert_eq!([frame(&mut app), frame(&mut app)], ["", ""]);
    assert_eq!((time(&mut app).delta(), time(&mut app).real_elapsed()), (0.0, FRAME * 4));
    time(&mut app).set_paused(false);
    assert_eq!(frame(&mut app), "t");
}

#[test]
fn ticks_that_were_switched_off_are_not_made_up_for() {
    let switches: [fn(&mut App, bool); 2] = [
        |app, on| app.schedule_mut().set_enabled(FixedStepGroup, on).unwrap(),
        |app, on| app.schedule_mut().set_enabled(SimulationGroup, on).unwrap(),
    ];
    for switch in switches {
        let mut app = app_with([System::new(count_ticks).update_in_group(FixedStepGroup)]);
        switch(&mut app, false);
        (0..600).for_each(|_| _ = frame(&mut app));
        switch(&mut app, true);
        assert_eq!([frame(&mut app), frame(&mut app)], ["t", "t"]);
    }
}

#[test]
fn while_paused_events_are_kept_only_for_a_fixed_step_reader() {
    #[derive(Event, Clone)]
    struct Jump;

    #[derive(Event, Clone)]
    struct Hover;

    let jump = |mut jumps: EventReader<Jump>, log: ResMut<Log>| log.say(jumps.read().len());
    let mut app = app_with([System::new(jump).update_in_group(FixedStepGroup)]);
    app.world_mut().send(Jump);
    assert_eq!(frame(&mut app), "1 0");
    for _ in 0..50 {
        app.world_mut().send(Jump);
        app.world_mut().send(Hover);
        app.update_by(Duration::ZERO).unwrap();
    }
    assert_eq!((app.world().events::<Jump>().len(), app.world().events::<Hover>().len()), (50, 1));
    assert_eq!(frame(&mut app), "50");
    assert!(app.world().events::<Jump>().is_empty());
}

#[test]
fn a_timer_goes_off_as_often_as_its_duration_has_passed() {
    let second = Duration::from_secs(1);
    let mut once = kiln_ecs::Timer::once(second * 2);
    assert_eq!([1, 5, 5].map(|seconds| once.tick(second * seconds)), [0, 1, 0]);
    assert!(once.is_finished() && once.fraction() == 1.0);
    once.reset();
    assert_eq!((once.tick(second), once.remaining()), (0, second));
    let mut repeating = kiln_ecs::Timer::repeating(second * 3);
    assert_eq!([2, 2, 5, 0].map(|seconds| repeating.tick(second * seconds)), [0, 1, 2, 0]);
    assert_eq!(kiln_ecs::Timer::repeating(Duration::ZERO).tick(second), 1);
}

#[test]
fn an_interpolated_entity_glides_between_ticks_without_touching_the_simulation() {
    use kiln_ecs::Interpolated;

    fn step(movers: Query<&mut LocalTransform, With<Tag>>) {
        movers.into_iter().for_each(|mover| mover.position.x += 4.0);
    }
    let mut app = app_with([System::new(step).update_in_group(FixedStepGroup)]);
    time(&mut app).set_fixed_step(Duration::from_millis(40));
    let mover = app.world_mut().spawn((Tag, Interpolated::default()));
    let rider = app.world_mut().spawn((
        Parent(mover),
        LocalTransform::from_position(Vec3::X * 100.0),
        Interpolated::default(),
    ));
    let shown = |app: &mut App| {
        app.update_by(Duration::from_millis(10)).unwrap();
        [mover, rider].map(|entity| app.world().get::<Interpolated>(entity).unwrap().position().x)
    };
    assert_eq!([(); 5].map(|()| shown(&mut app)), [1.0, 2.0, 3.0, 4.0, 5.0].map(|x| [x, x + 100.0]));
    assert_eq!(app.world().get::<LocalToWorld>(mover).unwrap().position().x, 8.0);

    let hash = app.world().state_hash();
    app.world_mut().get_mut::<Interpolated>(mover).unwrap().snap();
    assert_eq!(app.world().state_hash(), hash);
    assert_eq!(shown(&mut app), [8.0, 108.0]);
    app.schedule_mut().set_enabled(FixedStepGroup, false).unwrap();
    assert_eq!([(); 5].map(|()| shown(&mut app)[0]), [8.0; 5]);
}

#[test]
fn a_timer_that_is_cut_short_goes_off_once() {
    let second = Duration::from_secs(1);
    let mut timer = Timer::repeating(second * 10);
    timer.tick(second * 9);
    timer.set_duration(second);
    assert_eq!([1, 1, 2].map(|quarters| timer.tick(second * quarters / 4)), [1, 0, 1]);
}

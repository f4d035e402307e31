//! What decides whether a tick runs does not depend on how ticks fall into frames.

use std::time::Duration;

use kiln_ecs::prelude::*;

use crate::support::*;

const STEP: Duration = Duration::from_millis(40);

/// An app whose ticks log their numbers.
fn ticking(others: impl IntoIterator<Item = System>) -> App {
    let tick = |time: Res<Time>, log: ResMut<Log>| log.say(time.elapsed().as_millis() / STEP.as_millis());
    let mut app = app_with(others.into_iter().chain([System::new(tick).update_in_group(FixedStepGroup)]));
    app.world_mut().resource_or_default::<Time>().set_fixed_step(STEP);
    app
}

fn play(app: &mut App, frames: u32, length: Duration) -> String {
    (0..frames).for_each(|_| app.update_by(length).unwrap());
    take_log(app)
}

#[derive(Event, Clone)]
struct Turn;

#[test]
fn a_change_that_the_fixed_step_group_waits_for_lasts_until_a_tick() {
    let groups = [
        System::group(FixedStepGroup).run_if(|all: Query<&A, Changed<A>>| !all.is_empty()),
        System::group(FixedStepGroup).run_if(|all: Query<&A, ChunkChanged<A>>| !all.is_empty()),
        System::group(FixedStepGroup).run_if(|mut turns: EventReader<Turn>| !turns.read().is_empty()),
    ];
    for (group, is_paused) in groups.iter().flat_map(|group| [(group, false), (group, true)]) {
        let app = &mut ticking([group.clone()]);
        assert_eq!(play(app, 1, STEP / 4), "");
        app.world_mut().spawn(A(1));
        app.world_mut().send(Turn);
        app.world_mut().resource_or_default::<Time>().set_paused(is_paused);
        assert_eq!(play(app, if is_paused { 5 } else { 0 }, STEP), "");
        app.world_mut().resource_or_default::<Time>().set_paused(false);
        assert_eq!(play(app, 12, STEP / 4), "1");
    }
}

#[test]
fn a_condition_of_the_fixed_step_group_sees_the_time_of_each_tick() {
    for frames in [2, 3, 12, 48] {
        let is_open = |time: Res<Time>| (STEP * 2..STEP * 8).contains(&time.elapsed());
        let app = &mut ticking([System::group(FixedStepGroup).run_if(is_open)]);
        assert_eq!(play(app, frames, STEP * 12 / frames), "2 3 4 5 6 7", "in {frames} frames");
    }
}

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
enum Stage {
    #[default]
    First,
    Between,
    Second,
}

#[test]
fn no_tick_runs_in_a_state_that_asks_for_the_next_on_entry() {
    for frames in [12, 48] {
        let finish = |commands: &mut Commands| commands.set_state(Stage::Between);
        let go_on = |commands: &mut Commands| commands.set_state(Stage::Second);
        let stray = |log: ResMut<Log>| log.say("stray");
        let app = &mut ticking([
            System::new(finish).update_in_group(FixedStepGroup).in_state(Stage::First),
            System::new(go_on).on_enter(Stage::Between),
            System::new(stray).update_in_group(FixedStepGroup).in_state(Stage::Between),
        ]);
        assert_eq!(play(app, frames, STEP * 12 / frames), "0 1 2 3 4 5 6 7 8 9 10 11 12");
    }
}

//! Presentation hears each event once, and inputs reach the ticks whole.

use std::time::Duration;

use kiln_ecs::Tick;
use kiln_ecs::matches::{Driver, EncodedInput, LocalInputs, Session, TickInputs};
use kiln_ecs::prelude::*;

use crate::arena::{Pad, Shot};
use crate::support::*;

fn heard(game: &Match<Pad>) -> [Vec<u32>; 3] {
    let Heard { read, confirmed, retracted } = game.world().resource().unwrap();
    [read, confirmed, retracted].map(|shots| shots.iter().map(|shot: &Shot| shot.number).collect())
}

#[test]
fn a_tick_that_is_played_twice_sounds_once() {
    let [once, twice] = [false, true].map(|is_sync_test| {
        let mut game = Match::local(drawn_arena([])).unwrap();
        game.set_sync_test(is_sync_test);
        play(&mut game, 100);
        heard(&game)
    });
    assert_eq!(once, twice);
    assert!(once[0].len() > 3 && once[0] == once[1] && once[2].is_empty(), "{once:?}");
}

#[test]
fn a_long_frame_loses_no_event_and_a_short_one_repeats_none() {
    let [slow, fast] = [TICK * 50, TICK / 4].map(|frame| {
        let mut game = Match::local(drawn_arena([])).unwrap();
        game.end_at(Tick(100));
        while !game.is_over() {
            game.update_with(frame, |_, tick| [pad(0, tick)]).unwrap();
        }
        heard(&game)
    });
    assert!(slow == fast && !slow[0].is_empty());
}

/// Each frame does one step.
struct Steps(std::vec::IntoIter<fn(&mut Session)>);

impl Driver for Steps {
    fn advance(&mut self, session: &mut Session, _: &mut LocalInputs<'_>, _: Duration) -> Result<Duration> {
        self.0.next().into_iter().for_each(|step| step(session));
        Ok(Duration::ZERO)
    }
}

fn firing_at(fires: u64) -> impl FnMut(Tick) -> TickInputs {
    move |tick| {
        TickInputs::from_iter([(
            Player(0),
            EncodedInput::of(&Pad { fire: tick.0 == fires, ..Pad::default() }).unwrap(),
        )])
    }
}

fn confirm(session: &mut Session, fires: u64) {
    (0..8).for_each(|tick| _ = session.write_tick(firing_at(fires)(Tick(tick))).unwrap());
}

fn after_each(steps: Vec<fn(&mut Session)>) -> Vec<[Vec<u32>; 3]> {
    let frames = steps.len();
    let mut game =
        Match::with_driver(Session::lead::<Pad>(drawn_arena([])).unwrap(), Steps(steps.into_iter()));
    (0..frames).map(|_| game.update_by(TICK, &[]).map(|()| heard(&game)).unwrap()).collect()
}

#[test]
fn a_predicted_event_is_confirmed_or_retracted() {
    let predict = |session: &mut Session| session.predict(Tick(8), &mut firing_at(4)).unwrap();
    let predicted = [vec![1], vec![], vec![]];
    assert_eq!(
        after_each(vec![predict, |session| confirm(session, 4)]),
        [predicted.clone(), [vec![1], vec![1], vec![]]]
    );
    assert_eq!(
        after_each(vec![predict, |session| confirm(session, 99)]),
        [predicted.clone(), [vec![1], vec![], vec![1]]]
    );
    // It has only moved to another tick.
    assert_eq!(
        after_each(vec![predict, |session| confirm(session, 6)]),
        [predicted, [vec![1], vec![1], vec![]]]
    );
}

#[test]
fn a_tap_between_two_ticks_reaches_the_next() {
    let mut game = Match::local(drawn_arena([])).unwrap();
    game.update_by(TICK * 2, &[Pad::default()]).unwrap();
    for fire in [false, true, false, false, false, false] {
        game.update_by(TICK / 5, &[Pad { fire, ..Pad::default() }]).unwrap();
    }
    assert_eq!(heard(&game)[0], [1]);
}

#[test]
fn local_players_join_and_leave_with_their_inputs() {
    let mut game = Match::local(app_of(arena(), [])).unwrap();
    for players in [1, 2, 2, 1] {
        game.update_by(TICK, &vec![Pad::default(); players]).unwrap();
    }
    assert_eq!(
        annals(game.world()),
        [(0, "Joined(Player(0))"), (1, "Joined(Player(1))"), (3, "Left(Player(1))")]
    );
}

#[test]
fn an_intervention_costs_presentation_no_event_and_no_time() {
    #[derive(Resource, Default)]
    #[resource(transient)]
    struct Frames(Vec<u64>);

    fn count(time: Res<Time>, frames: ResMut<Frames>) {
        frames.0.push(time.frame());
    }
    let mut app = drawn_arena([System::new(count).update_in_group(PresentationGroup)]);
    app.world_mut().insert_resource(Frames::default());
    let mut game = Match::local(app).unwrap();
    for fire in [false, true, false, true] {
        game.intervene(|_| {}).unwrap();
        game.update_by(TICK * 2, &[Pad { fire, ..Pad::default() }]).unwrap();
        if fire {
            game.update_by(TICK, &[Pad::default()]).unwrap();
            game.intervene(|_| {}).unwrap();
            game.update_by(TICK, &[Pad { fire, ..Pad::default() }]).unwrap();
        }
    }
    assert_eq!(heard(&game), [vec![1, 2, 3, 4], vec![1, 2, 3, 4], vec![]]);
    assert!(game.world().resource::<Frames>().unwrap().0.iter().copied().eq(1..=8));
}

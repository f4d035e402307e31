//! Pausing, stepping, recording and going back.

use kiln_ecs_base::diagnostic::Result;
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use super::past::Past;
use super::search::finder;
use crate::app::App;
use crate::explorer::game::Game;
use crate::explorer::session::{PauseWhen, Session};

fn control(
    game: &Game,
    act: impl FnOnce(&mut App, &mut Session) -> Result<()> + Send + 'static,
) -> Result<Value> {
    game.ask(|app, session| act(app, session).map(|()| json!({ "frame": session.timeline.now })))
}

/// Pauses, and keeps the frame so that the user can always return to it.
fn hold(app: &App, session: &mut Session) {
    if !session.is_paused() {
        session.set_paused(true);
    }
    session.keep_present(app);
}

pub(super) fn pause(game: &Game, _: &Arguments) -> Result<Value> {
    control(game, |app, session| {
        hold(app, session);
        Ok(())
    })
}

pub(super) fn resume(game: &Game, _: &Arguments) -> Result<Value> {
    control(game, |_, session| {
        session.set_paused(false);
        Ok(())
    })
}

pub(super) fn step(game: &Game, arguments: &Arguments) -> Result<Value> {
    control(game, |app, session| {
        hold(app, session);
        session.steps_left += 1;
        Ok(())
    })?;
    // The answer waits for the frame, so that a script can read what it did.
    while game.ask(|_, session| Ok(session.steps_left > 0))? {}
    pause(game, arguments)
}

pub(super) fn pause_when(game: &Game, arguments: &Arguments) -> Result<Value> {
    let query = arguments.optional::<String>("query")?.filter(|query| !query.trim().is_empty());
    control(game, move |app, session| {
        let watch =
            |query: String| finder(app.world(), &query).map(|find| PauseWhen { query, find: Box::new(find) });
        session.pause_when = query.map(watch).transpose()?;
        Ok(())
    })
}

pub(super) fn record(game: &Game, arguments: &Arguments) -> Result<Value> {
    let is_on = arguments.get("recording")?;
    control(game, move |app, session| {
        if session.replay.is_some() {
            return Err(refusal("a replay is recorded already"));
        } else if is_on {
            app.snapshot()?;
        }
        // The recording ends with a key frame, by which its last frames can be checked.
        session.keep_present(app);
        session.recording.is_on = is_on;
        session.keep_present(app);
        Ok(())
    })
}

pub(super) fn rewind(game: &Game, arguments: &Arguments) -> Result<Value> {
    let by: Option<i64> = arguments.optional("by")?;
    let (now, has_future) = game.ask(|app, session| {
        if app.follows_log() && session.replay.is_none() {
            return Err(refusal("this match follows a log that is written elsewhere")
                .with_help("open its recording as a replay"));
        }
        hold(app, session);
        Ok((session.timeline.now, session.timeline.is_rewound() && !session.recording.has_caught_up))
    })?;
    let frame = match by {
        Some(1..) if !has_future => return step(game, arguments),
        Some(by) => now.saturating_add_signed(by),
        None => arguments.get("frame")?,
    };
    let past = Past::of(game)?;
    let state = past.replay(&past.timeline, |replayer| replayer.state_at(frame, frame > now))?;
    let range = past.timeline.range();
    control(game, move |app, session| {
        if !session.is_paused() || session.timeline.range() != range {
            return Err(refusal("the game has gone on meanwhile").with_help("try again"));
        }
        session.keep_present(app);
        let outcome = app.go_to(&state);
        (session.timeline.now, session.timeline.has_strayed) = (state.tick.0, false);
        session.recording.has_caught_up =
            session.replay.is_none() && state.hash != Some(app.world().state_hash());
        if session.recording.has_caught_up {
            session.timeline.has_strayed = true;
            session.log.notify(state.tick.0, "A scene has been saved since this frame, which now has that save too. Stepping on starts a new branch.".to_owned());
        } else if state.tick.0 != frame && range.is_some_and(|range| range.contains(&frame)) {
            let text = "That frame was not recorded, or depends on something outside the state and cannot be played again. This is the nearest key frame.";
            session.log.notify(state.tick.0, text.to_owned());
        }
        outcome
    })
}

/// Shows the other side of a desync, at the same frame.
pub(super) fn swap_sides(game: &Game, _: &Arguments) -> Result<Value> {
    let past = Past::of(game)?;
    let state = past.replay(past.other_side()?, |replayer| replayer.state_at(past.timeline.now, true))?;
    control(game, move |app, session| {
        let Session { timeline, replay: Some(replay), .. } = session else { return Ok(()) };
        if let Some((name, other)) = &mut replay.other {
            std::mem::swap(name, &mut replay.name);
            std::mem::swap(other, timeline);
        }
        timeline.now = state.tick.0;
        app.go_to(&state)
    })
}

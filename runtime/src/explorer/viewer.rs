//! Showing a replay in an app and on a thread of its own, so that the game is left as it is.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::game::{Game, Job};
use super::session::{OpenReplay, Session};
use super::timeline::{Blueprint, Headless, Replayer, Timeline};
use crate::app::Frame;

/// No frame waits for the jobs, so they get more time than in the game.
const JOB_BUDGET: Duration = Duration::from_millis(20);

/// Starts a viewer, paused at `frame`. It ends when the result is dropped.
pub(super) fn start(
    blueprint: &Blueprint,
    mut timeline: Timeline,
    replay: OpenReplay,
    frame: u64,
) -> Result<Game> {
    let mut app = Headless::new(blueprint, timeline.rules)?;
    let state = Replayer { timeline: &timeline, app: &mut app }.state_at(frame, false)?;
    app.go_to(&state)?;
    (timeline.now, timeline.has_strayed) = (state.tick.0, false);
    let frame_length = timeline.rules.map_or(Duration::from_secs(1) / 60, |rules| rules.tick_length);
    let mut session = Session::new(true);
    (session.timeline, session.replay) = (timeline, Some(replay));
    let (sender, jobs) = channel::<Job>();
    let serve = move || {
        let mut next_frame = Instant::now();
        loop {
            match jobs.recv_timeout(next_frame.saturating_duration_since(Instant::now())) {
                Ok(job) => job(&mut app, &mut session, Instant::now() + JOB_BUDGET),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if Instant::now() >= next_frame {
                next_frame = Instant::now() + frame_length;
                match session.begin_frame() {
                    Frame::Paused => {}
                    _ if app.play_on(&mut session.timeline) => session.check_pause_when(app.world()),
                    _ => session.set_paused(true),
                }
            }
        }
    };
    let started = thread::Builder::new().name("kiln replay".to_owned()).stack_size(8 << 20).spawn(serve);
    started.map_err(|error| Error::new(ErrorKind::Io, format!("cannot open the replay: {error}")))?;
    Ok(Game::new(sender))
}

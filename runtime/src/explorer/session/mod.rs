//! What the explorer remembers between frames.

mod log;
mod recording;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::world::World;
use log::Log;
use recording::Recording;

use super::timeline::Timeline;
use crate::app::{App, Frame};

/// Systems are timed until this long after the last request. A browser slows the timers of a hidden tab to one a minute.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(90);
const TIMED_FRAMES: usize = 240;

#[derive(Default)]
pub(super) struct Session {
    is_paused: bool,
    /// How many frames to run although the game is paused.
    pub(super) steps_left: u64,
    pub(super) pause_when: Option<PauseWhen>,
    pub(super) timeline: Timeline,
    pub(super) recording: Recording,
    /// Present if the app shows a replay, rather than being the game.
    pub(super) replay: Option<OpenReplay>,
    pub(super) log: Log,
    pub(super) timings: VecDeque<Timing>,
    /// A random id of this run of the program, by which the page detects a restart.
    pub(super) run: u64,
    last_request: Option<Instant>,
    /// When the current frame began, if it is running and a page is open.
    frame_start: Option<Instant>,
}

pub(super) struct PauseWhen {
    pub(super) query: String,
    pub(super) find: Box<dyn Fn(&World) -> Option<Entity> + Send>,
}

pub(super) struct OpenReplay {
    pub(super) name: String,
    /// The other side of a desync.
    pub(super) other: Option<(String, Timeline)>,
}

#[derive(Clone)]
pub(super) struct Timing {
    pub(super) frame: u64,
    pub(super) whole: Duration,
    /// Each system's time, in the order of the schedule. Groups have zero.
    pub(super) systems: Vec<Duration>,
}

impl Session {
    pub(super) fn new(is_paused: bool) -> Self {
        Self { is_paused, run: getrandom::u64().unwrap_or_default(), ..Self::default() }
    }

    pub(super) fn note_client(&mut self) {
        self.last_request = Some(Instant::now());
    }

    pub(super) fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) {
        // A game that stands still for no reason that it shows looks as though it hung.
        if std::mem::replace(&mut self.is_paused, is_paused) != is_paused && self.replay.is_none() {
            eprintln!("kiln: the explorer has {} the game", if is_paused { "paused" } else { "resumed" });
        }
        self.steps_left = 0;
    }

    /// Pauses if the search that was to be waited for finds something.
    pub(super) fn check_pause_when(&mut self, world: &World) {
        let Some((entity, query)) =
            self.pause_when.as_ref().and_then(|own| Some(((own.find)(world)?, &own.query)))
        else {
            return;
        };
        self.log.notify(self.timeline.now, format!("Paused, because {entity} matches `{query}`."));
        self.pause_when = None;
        self.set_paused(true);
    }

    pub(super) fn begin_frame(&mut self) -> Frame {
        self.frame_start = None;
        if self.is_paused && self.steps_left == 0 {
            return Frame::Paused;
        }
        self.steps_left = self.steps_left.saturating_sub(1);
        if self.last_request.take_if(|last| last.elapsed() > CLIENT_TIMEOUT).is_some() {
            self.timings = VecDeque::new();
        }
        self.frame_start = self.last_request.map(|_| Instant::now());
        if self.is_paused { Frame::Steps } else { Frame::Runs }
    }

    pub(super) fn end_frame(&mut self, app: &mut App, outcome: &Result<()>) {
        let whole = self.frame_start.map(|start| start.elapsed());
        self.record_frame(app);
        self.log.note_frame(app, self.timeline.now, outcome);
        let Some(whole) = whole else { return };
        let systems = app.schedule().systems();
        let systems = systems.map(|system| if system.is_group() { Duration::ZERO } else { system.time() });
        if self.timings.len() == TIMED_FRAMES {
            self.timings.pop_front();
        }
        self.timings.push_back(Timing { frame: self.timeline.now, whole, systems: systems.collect() });
    }
}

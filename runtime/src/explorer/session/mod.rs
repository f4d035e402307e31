//! What the explorer remembers between frames. While no page is open, only the log is kept.

mod history;
mod log;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use history::History;
pub(super) use history::Recording;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::system::Time;
use log::Log;

use crate::app::{App, Frame};

/// A browser slows the timers of a hidden tab to one a minute.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(90);
const TIMELINE_FRAMES: usize = 240;

pub(super) struct Session {
    pub(super) is_paused: bool,
    /// How many frames to run although the game is paused.
    pub(super) steps_left: u64,
    pub(super) history: History,
    pub(super) log: Log,
    pub(super) timeline: VecDeque<Timing>,
    /// A random id of this run of the program, by which the page detects a restart.
    pub(super) run: u64,
    last_request: Option<Instant>,
    /// When the current frame began, if it is running and a page is open.
    frame_start: Option<Instant>,
    is_first_frame: bool,
}

#[derive(Clone)]
pub(super) struct Timing {
    pub(super) frame: u64,
    pub(super) whole: Duration,
    /// Each system's time, in the order of the schedule. Groups have zero.
    pub(super) systems: Vec<Duration>,
}

pub(super) fn frame_of(app: &App) -> u64 {
    app.world().resource::<Time>().map_or(0, Time::frame)
}

impl Session {
    pub(super) fn new(is_paused: bool) -> Self {
        Self {
            is_paused,
            steps_left: 0,
            history: History::default(),
            log: Log::default(),
            timeline: VecDeque::new(),
            run: getrandom::u64().unwrap_or_default(),
            last_request: None,
            frame_start: None,
            is_first_frame: true,
        }
    }

    pub(super) fn note_client(&mut self) {
        self.last_request = Some(Instant::now());
    }

    pub(super) fn begin_frame(&mut self) -> Frame {
        self.frame_start = None;
        if self.is_paused && self.steps_left == 0 {
            return Frame::Paused;
        }
        self.steps_left = self.steps_left.saturating_sub(1);
        if self.last_request.take_if(|last| last.elapsed() > CLIENT_TIMEOUT).is_some() {
            self.history = History::default();
            self.timeline = VecDeque::new();
        }
        self.frame_start = self.last_request.map(|_| Instant::now());
        Frame::Runs
    }

    pub(super) fn end_frame(&mut self, app: &App, outcome: &Result<()>) {
        let whole = self.frame_start.map(|start| start.elapsed());
        self.log.note_frame(app, outcome, std::mem::take(&mut self.is_first_frame));
        let Some(whole) = whole else { return };
        let systems = app.schedule().systems();
        let systems = systems.map(|system| if system.is_group() { Duration::ZERO } else { system.time() });
        if self.timeline.len() == TIMELINE_FRAMES {
            self.timeline.pop_front();
        }
        self.timeline.push_back(Timing { frame: frame_of(app), whole, systems: systems.collect() });
        self.history.stop_if_costly(app);
        if !self.history.is_recording() && !self.is_paused {
            self.history.forget_from(frame_of(app));
        } else if let Err(error) = self.history.record(app, frame_of(app)) {
            self.history.set_recording(app, Recording::Off);
            self.log.note_error(app, &error);
        }
    }
}

//! Decides how long the saved game is kept after a restart, in case the new program crashes.

use std::time::{Duration, Instant};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::system::Time;

use crate::app::App;

const MIN_TIME: Duration = Duration::from_secs(1);
/// Time alone proves nothing while the explorer has paused the game.
const MIN_FRAMES: u32 = 30;

pub(super) struct CrashGuard {
    start: Instant,
    frames_run: u32,
    last_frame: Option<u64>,
    has_failed: bool,
}

fn frame_of(app: &App) -> Option<u64> {
    app.world().resource().map(Time::frame)
}

impl CrashGuard {
    pub(super) fn begin(app: &App) -> Self {
        Self { start: Instant::now(), frames_run: 0, last_frame: frame_of(app), has_failed: false }
    }

    pub(super) fn note_frame(&mut self, app: &App, outcome: &Result<()>) {
        let frame = frame_of(app);
        self.frames_run = self.frames_run.saturating_add(u32::from(frame != self.last_frame));
        self.last_frame = frame;
        self.has_failed = outcome.is_err();
    }

    /// Whether the last frame ended without an error.
    pub(super) fn is_going_well(&self) -> bool {
        !self.has_failed
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_going_well() && self.frames_run >= MIN_FRAMES && self.start.elapsed() >= MIN_TIME
    }
}

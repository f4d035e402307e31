//! When work between two frames has to stop.

use std::time::Duration;

use kiln_ecs_base::clock::Instant;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deadline {
    At(Instant),
    /// The work is finished, even if that means waiting for another thread.
    Never,
}

impl Deadline {
    /// What streaming may take of a frame. The step that is under way then still ends.
    const SHARE_OF_A_FRAME: Duration = Duration::from_millis(1);

    pub fn for_this_frame() -> Self {
        Self::At(Instant::now() + Self::SHARE_OF_A_FRAME)
    }

    pub fn has_passed(self) -> bool {
        matches!(self, Self::At(end) if Instant::now() >= end)
    }
}

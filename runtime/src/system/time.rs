//! The clock that systems see.

use std::time::Duration;

use kiln_ecs_macros::Resource;

/// The time of the present frame, or of the present tick inside the fixed-step group.
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
#[resource(default)]
pub struct Time {
    delta: f32,
    elapsed: Duration,
    frame: u64,
    fixed_step: Duration,
    max_delta: Duration,
    last_tick: Option<Duration>,
}

impl Default for Time {
    fn default() -> Self {
        let second = Duration::from_secs(1);
        // Both round down, so that frames of 1/60 s have a tick each however they were rounded.
        let fixed_step = second / 60;
        let max_delta = second / 3;
        Self { delta: 0.0, elapsed: Duration::ZERO, frame: 0, fixed_step, max_delta, last_tick: None }
    }
}

impl Time {
    /// Seconds since the last frame or tick.
    #[inline]
    pub fn delta(&self) -> f32 {
        self.delta
    }

    /// The sum of all frame times, or the time of the tick.
    #[inline]
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// How many frames have begun, this one included.
    #[inline]
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// The time between ticks of the fixed-step group: 1/60 s unless it is set.
    pub fn fixed_step(&self) -> Duration {
        self.fixed_step
    }

    /// Sets the time between ticks, which is kept from 0.0001 s to 10 s.
    pub fn set_fixed_step(&mut self, step: Duration) {
        self.fixed_step = step.clamp(Duration::from_micros(100), Duration::from_secs(10));
    }

    /// The most that one frame advances the fixed-step group, and the longest frame that
    /// [`App::update`](crate::App::update) measures: 1/3 s unless it is set.
    pub fn max_delta(&self) -> Duration {
        self.max_delta
    }

    /// Sets [`max_delta`](Self::max_delta). A frame can always have one tick.
    pub fn set_max_delta(&mut self, max_delta: Duration) {
        self.max_delta = max_delta;
    }

    pub(super) fn begin_frame(&mut self, delta: Duration) {
        self.delta = delta.as_secs_f32();
        self.elapsed = self.elapsed.saturating_add(delta);
        self.frame += 1;
    }

    /// Shows the next tick in place of `frame`, if one is due. `frame` is the time as the group began.
    pub(super) fn begin_tick(&mut self, frame: &Self) -> bool {
        // Stored data may hold any step.
        self.set_fixed_step(self.fixed_step);
        let tick = self.last_tick.map_or(Some(Duration::ZERO), |last| last.checked_add(self.fixed_step));
        let furthest =
            frame.last_tick.unwrap_or_default().saturating_add(self.max_delta.max(self.fixed_step));
        let Some(tick) = tick.filter(|&tick| tick <= frame.elapsed.min(furthest)) else { return false };
        self.delta = self.fixed_step.as_secs_f32();
        self.elapsed = tick;
        self.last_tick = Some(tick);
        true
    }

    pub(super) fn end_tick(&mut self, frame: &Self) {
        self.delta = frame.delta;
        self.elapsed = frame.elapsed;
    }
}

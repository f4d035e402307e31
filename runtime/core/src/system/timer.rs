//! Counting down.

use std::time::Duration;

use kiln_ecs_macros::Data;

/// A countdown that can be a field of a component or resource, or a `Local`. It does not drift.
///
/// ```
/// use std::time::Duration;
///
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Gun {
///     reload: Timer,
///     shots: u32,
/// }
///
/// #[system]
/// fn fire(guns: Query<&mut Gun>, time: Res<Time>) {
///     for gun in guns {
///         gun.shots += gun.reload.tick(time.delta_duration());
///     }
/// }
///
/// let mut reload = Timer::repeating(Duration::from_secs(2));
/// assert_eq!(reload.tick(Duration::from_secs(5)), 2);
/// assert_eq!(reload.fraction(), 0.5);
/// ```
#[derive(Data, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Timer {
    duration: Duration,
    elapsed: Duration,
    repeats: bool,
    is_finished: bool,
}

impl Timer {
    /// A timer that goes off once, after `duration`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// let mut shield = Timer::once(Duration::from_secs(3));
    /// shield.tick(Duration::from_secs(2));
    /// assert_eq!(shield.remaining(), Duration::from_secs(1));
    /// shield.tick(Duration::from_secs(2));
    /// assert!(shield.is_finished());
    ///
    /// shield.reset();
    /// assert_eq!(shield.remaining(), shield.duration());
    /// ```
    pub const fn once(duration: Duration) -> Self {
        Self { duration, elapsed: Duration::ZERO, repeats: false, is_finished: false }
    }

    /// A timer that goes off whenever another `duration` has passed. Without a duration, it does so on every tick.
    pub const fn repeating(duration: Duration) -> Self {
        Self { repeats: true, ..Self::once(duration) }
    }

    /// Advances the timer by `delta`, and returns how many times it went off.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// let mut reload = Timer::repeating(Duration::from_millis(400));
    /// assert_eq!(reload.tick(Duration::from_secs(1)), 2);
    /// ```
    pub fn tick(&mut self, delta: Duration) -> u32 {
        let elapsed = self.elapsed.saturating_add(delta);
        if self.is_finished || elapsed < self.duration {
            self.elapsed = elapsed.min(self.duration);
            return 0;
        }
        if !self.repeats || self.duration.is_zero() {
            self.elapsed = self.duration;
            self.is_finished = !self.repeats;
            return 1;
        }
        self.elapsed = Duration::from_nanos_u128(elapsed.as_nanos() % self.duration.as_nanos());
        u32::try_from(elapsed.as_nanos() / self.duration.as_nanos()).unwrap_or(u32::MAX)
    }

    /// Whether the timer has gone off and does not repeat.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// The time from the timer's start until it goes off.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Sets the duration, and keeps the time that has passed. If that is the new duration or more, the timer goes off
    /// once on its next tick.
    pub fn set_duration(&mut self, duration: Duration) {
        self.duration = duration;
        self.elapsed = self.elapsed.min(duration);
    }

    /// The time until the timer next goes off.
    pub fn remaining(&self) -> Duration {
        self.duration.saturating_sub(self.elapsed)
    }

    /// How much of the duration has passed, from 0 to 1.
    pub fn fraction(&self) -> f32 {
        if self.remaining().is_zero() { 1.0 } else { self.elapsed.div_duration_f32(self.duration) }
    }

    /// Starts the timer again.
    pub fn reset(&mut self) {
        self.elapsed = Duration::ZERO;
        self.is_finished = false;
    }
}

//! The clock that systems see.

use std::time::Duration;

use kiln_ecs_base::data::Unhashed;
use kiln_ecs_macros::Resource;

use crate::world::{ClockSettings, World};

const FASTEST: f32 = 1000.0;

/// The time of the present frame, or of the present tick inside the fixed-step group.
///
/// *Game time* can be paused and scaled, and drives the fixed-step group. *Real time* cannot, and suits menus.
///
/// The state hash covers the time of the last tick and the settings, but nothing that depends on the frame rate.
///
/// ```
/// use std::time::Duration;
///
/// use kiln_ecs::prelude::*;
///
/// let mut app = App::with_selection(Selection::none())?;
/// app.world_mut().resource_or_default::<Time>().set_scale(0.5);
/// app.update_by(Duration::from_secs(1))?;
/// let time = app.world().resource::<Time>().unwrap();
/// assert_eq!((time.delta(), time.real_delta()), (0.5, 1.0));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
#[resource(default)]
pub struct Time {
    delta: Unhashed<f32>,
    elapsed: Unhashed<Duration>,
    frame: Unhashed<u64>,
    fixed_step: Duration,
    max_delta: Duration,
    last_tick: Option<Duration>,
    /// As `delta`, exactly.
    #[data(default)]
    step: Unhashed<Duration>,
    #[data(default = 1.0)]
    scale: f32,
    #[data(default)]
    is_paused: bool,
    #[data(default)]
    real_delta: Unhashed<Duration>,
    #[data(default)]
    real_elapsed: Unhashed<Duration>,
}

impl Default for Time {
    fn default() -> Self {
        let second = Duration::from_secs(1);
        // Both round down, so that frames of 1/60 s have a tick each however they were rounded.
        let fixed_step = second / 60;
        let max_delta = second / 3;
        Self {
            delta: Unhashed(0.0),
            elapsed: Unhashed(Duration::ZERO),
            frame: Unhashed(0),
            fixed_step,
            max_delta,
            last_tick: None,
            step: Unhashed(Duration::ZERO),
            scale: 1.0,
            is_paused: false,
            real_delta: Unhashed(Duration::ZERO),
            real_elapsed: Unhashed(Duration::ZERO),
        }
    }
}

impl Time {
    /// Seconds since the last frame or tick.
    #[inline]
    pub fn delta(&self) -> f32 {
        self.delta.0
    }

    /// As [`delta`](Self::delta), exactly.
    #[inline]
    pub fn delta_duration(&self) -> Duration {
        self.step.0
    }

    /// The frame's seconds of real time.
    #[inline]
    pub fn real_delta(&self) -> f32 {
        self.real_delta.0.as_secs_f32()
    }

    /// As [`real_delta`](Self::real_delta), exactly.
    #[inline]
    pub fn real_delta_duration(&self) -> Duration {
        self.real_delta.0
    }

    /// The sum of all frames' real times.
    #[inline]
    pub fn real_elapsed(&self) -> Duration {
        self.real_elapsed.0
    }

    /// Whether game time stands still.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(update_in_group = PresentationGroup)]
    /// fn blink_pause_sign(time: Res<Time>) {
    ///     if time.is_paused() && time.real_elapsed().subsec_millis() < 500 {
    ///         println!("PAUSED");
    ///     }
    /// }
    /// ```
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Stops or starts game time. Ticks stop at once, and other systems go on running, with a delta of zero from
    /// the next frame.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Menu, Level }
    /// #[system(on_enter = Screen::Menu)]
    /// fn pause(time: ResMut<Time>) {
    ///     time.set_paused(true);
    /// }
    /// ```
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    /// How many times faster than real time the game goes: 1 unless it is set.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// Sets the [`scale`](Self::scale) from the next frame, which is kept from 0 to 1,000. Ticks keep their length, and
    /// come more or less often. A NaN changes nothing.
    pub fn set_scale(&mut self, scale: f32) {
        if !scale.is_nan() {
            self.scale = scale.clamp(0.0, FASTEST);
        }
    }

    /// Fails if the fields were given values that the setters do not allow.
    #[cfg(feature = "reflect")]
    pub(crate) fn check(&self) -> kiln_ecs_base::diagnostic::Result<()> {
        use kiln_ecs_base::diagnostic::{Error, ErrorKind};
        let refuse = |message| Err(Error::new(ErrorKind::InvalidOperation, message));
        match self {
            _ if !(0.0..=FASTEST).contains(&self.scale) => {
                refuse(format!("`scale` must be from 0 to {FASTEST}"))
            }
            _ if self.fixed_step.is_zero() => refuse("`fixed_step` must be more than 0".to_owned()),
            _ => Ok(()),
        }
    }

    /// How far the frame has come from the last tick towards the next, from 0 to 1.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Component, Clone)]
    /// struct Gauge { before: f32, now: f32 } // set in each tick
    ///
    /// #[system(update_in_group = PresentationGroup)]
    /// fn draw_gauges(gauges: Query<&Gauge>, time: Res<Time>) {
    ///     for gauge in gauges {
    ///         println!("{}", gauge.before + (gauge.now - gauge.before) * time.tick_fraction());
    ///     }
    /// }
    /// ```
    pub fn tick_fraction(&self) -> f32 {
        let since_tick = self.elapsed.0.saturating_sub(self.last_tick.unwrap_or(self.elapsed.0));
        (since_tick.as_secs_f64() / self.fixed_step.as_secs_f64()).min(1.0) as f32
    }

    /// The time of the latest tick, whether it ran or was skipped.
    pub(crate) fn last_tick(&self) -> Option<Duration> {
        self.last_tick
    }

    /// The sum of all frame times, or the time of the tick.
    #[inline]
    pub fn elapsed(&self) -> Duration {
        self.elapsed.0
    }

    /// How many frames have begun, this one included.
    #[inline]
    pub fn frame(&self) -> u64 {
        self.frame.0
    }

    /// The time between ticks of the fixed-step group: 1/60 s unless it is set.
    pub fn fixed_step(&self) -> Duration {
        self.fixed_step
    }

    /// Sets the time between ticks, which is kept from 0.0001 s to 10 s.
    ///
    /// What is set before the first frame belongs to the program: if a later build sets another step, that holds in
    /// the saved games that it resumes. So it is with [`max_delta`](Self::max_delta).
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.world_mut().resource_or_default::<Time>().set_fixed_step(Duration::from_millis(20));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn set_fixed_step(&mut self, step: Duration) {
        self.fixed_step = step.clamp(Duration::from_micros(100), Duration::from_secs(10));
    }

    /// The most that one frame advances the fixed-step group, and the longest frame that
    /// `App::update` measures: 1/3 s unless it is set.
    pub fn max_delta(&self) -> Duration {
        self.max_delta
    }

    /// Sets [`max_delta`](Self::max_delta). A frame can always have one tick.
    pub fn set_max_delta(&mut self, max_delta: Duration) {
        self.max_delta = max_delta;
    }

    pub(super) fn begin_frame(&mut self, real_delta: Duration) {
        self.set_step(if self.is_paused { Duration::ZERO } else { self.scaled(real_delta) });
        self.elapsed.0 = self.elapsed.0.saturating_add(self.step.0);
        self.real_delta.0 = real_delta;
        self.real_elapsed.0 = self.real_elapsed.0.saturating_add(real_delta);
        self.frame.0 = self.frame.0.wrapping_add(1);
    }

    fn set_step(&mut self, step: Duration) {
        self.step.0 = step;
        self.delta.0 = step.as_secs_f32();
    }

    fn scaled(&self, real: Duration) -> Duration {
        if self.scale == 1.0 {
            return real;
        }
        // A save may hold any scale. The cast turns a negative or NaN length into zero.
        Duration::from_nanos((real.as_nanos() as f64 * f64::from(self.scale.min(FASTEST))).round() as u64)
    }

    /// Skips the ticks that are due, so that they are not made up for later.
    pub(super) fn skip_ticks(&mut self) {
        self.set_fixed_step(self.fixed_step);
        let behind = self.elapsed.0.saturating_sub(self.last_tick.unwrap_or_default());
        let since_last_due = Duration::from_nanos((behind.as_nanos() % self.fixed_step.as_nanos()) as u64);
        self.last_tick =
            Some(self.elapsed.0.saturating_sub(since_last_due).max(self.last_tick.unwrap_or_default()));
    }

    /// Switches the clock to the next tick, if a tick is due. `frame` is the clock as the fixed-step group began.
    pub(super) fn begin_tick(&mut self, frame: &Self) -> bool {
        // A save may hold any step, so clamp it.
        self.set_fixed_step(self.fixed_step);
        let tick = self.last_tick.map_or(Some(Duration::ZERO), |last| last.checked_add(self.fixed_step));
        let furthest = frame
            .last_tick
            .unwrap_or_default()
            .saturating_add(self.max_delta.max(self.scaled(self.max_delta)).max(self.fixed_step));
        let Some(tick) = tick.filter(|&tick| !self.is_paused && tick <= frame.elapsed.0.min(furthest)) else {
            return false;
        };
        self.set_step(self.fixed_step);
        self.elapsed.0 = tick;
        self.last_tick = Some(tick);
        true
    }

    /// Whether a frame of `delta` would have more than `most` ticks, if the clock ran.
    #[doc(hidden)]
    pub fn owes_more_ticks_than(&self, most: usize, delta: Duration) -> bool {
        let mut clock = Self { is_paused: false, ..*self };
        clock.begin_frame(delta);
        let frame = clock;
        (0..=most).all(|_| clock.begin_tick(&frame))
    }

    /// Makes the next frame of one fixed step have exactly one tick.
    pub(super) fn align_with_ticks(&mut self) {
        self.last_tick = Some(self.elapsed.0);
    }

    /// The clock for a frame of a match's presentation that lasts `real_delta`, and lies `since_tick` after the tick whose
    /// clock is `self`. `last` is the clock of the frame before.
    pub(super) fn for_presentation(&self, last: &Self, real_delta: Duration, since_tick: Duration) -> Self {
        let mut frame = Self { frame: last.frame, real_elapsed: last.real_elapsed, ..*self };
        frame.begin_frame(real_delta);
        frame.elapsed.0 = self.elapsed.0.saturating_add(if self.is_paused {
            Duration::ZERO
        } else {
            self.scaled(since_tick)
        });
        frame
    }

    pub(super) fn end_tick(&mut self, frame: &Self) {
        self.set_step(frame.step.0);
        self.elapsed.0 = frame.elapsed.0;
    }
}

impl Default for ClockSettings {
    fn default() -> Self {
        Self::of(Time::default())
    }
}

impl ClockSettings {
    fn of(Time { fixed_step, max_delta, .. }: Time) -> Self {
        Self { fixed_step, max_delta }
    }
}

impl World {
    pub(crate) fn clock_settings(&self) -> ClockSettings {
        self.clock_settings.unwrap_or_else(|| ClockSettings::of(self.resource().copied().unwrap_or_default()))
    }

    /// Called before a frame, a restore or a resume can change the clock.
    #[inline]
    pub(crate) fn note_clock_settings(&mut self) {
        if self.clock_settings.is_none() {
            self.clock_settings = Some(self.clock_settings());
        }
    }

    /// Gives a resumed clock each setting in which this program differs from the one that `saved` it.
    pub(crate) fn update_clock(&mut self, saved: ClockSettings) {
        let own = self.clock_settings();
        let Some(time) = self.resource_mut::<Time>() else { return };
        if own.fixed_step != saved.fixed_step {
            time.fixed_step = own.fixed_step;
        }
        if own.max_delta != saved.max_delta {
            time.max_delta = own.max_delta;
        }
    }
}

//! Keeping the timeline in step with the game. A match reports its ticks; a plain app is watched between its frames.

use std::time::{Duration, Instant};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::system::{Tick, Time};
use kiln_ecs_core::world::StateMark;

use super::Session;
use crate::app::{App, Checkpoint, LogNews};
use crate::explorer::timeline::{Cause, Timeline};

#[derive(Default)]
pub(in crate::explorer) struct Recording {
    /// The user's switch. The steps of a paused game are recorded whatever it says.
    pub(in crate::explorer) is_on: bool,
    /// Whether the game was rewound to before a scene's save, and has caught up with that.
    pub(in crate::explorer) has_caught_up: bool,
    /// Set at the end of a plain app's frame, to find what the program writes before the next.
    mark: Option<StateMark>,
    /// Whether the program changed more than resources before this frame, and so may well after it.
    expects_writes: bool,
    /// While a plain app's frame runs, its count of scene servings before it.
    servings: Option<u64>,
    /// When a match was last seen before it made a checkpoint.
    last_seen: Option<Instant>,
}

fn time_of(app: &App) -> Time {
    app.world().resource::<Time>().copied().unwrap_or_default()
}

impl Session {
    fn is_recorded(&self) -> bool {
        self.replay.is_none() && (self.recording.is_on || self.is_paused)
    }

    /// Call this before anything else looks at the game between two frames.
    pub(in crate::explorer) fn note_outside_writes(&mut self, app: &mut App) {
        if self.timeline.rules.is_some() != app.match_rules.is_some() {
            self.timeline = Timeline::default();
        }
        self.timeline.rules = app.match_rules;
        let Some(mark) = self.recording.mark.take().filter(|_| app.match_rules.is_none()) else { return };
        let resources = app.world().written_resources();
        let resources = resources.filter(|_| app.world_mut().state_written_since(&mark, &|_| true).is_none());
        self.recording.expects_writes = resources.is_none();
        match resources {
            Some(resources) => self.timeline.add_writes(resources),
            None => self.timeline.has_strayed = true,
        }
        // Or else the last frame would collect the writes of the whole pause.
        if self.is_paused && self.steps_left == 0 && self.timeline.is_current() {
            self.keep_present(app);
        }
    }

    /// Call this before a plain app's state may change in a way that is not recorded.
    pub(in crate::explorer) fn note_hash(&mut self, app: &App) {
        if app.match_rules.is_none() {
            self.timeline.add_hash(app.world());
        }
    }

    fn add_key_frame(&mut self, app: &App, key: Result<Checkpoint>, copying: Duration) {
        match key {
            Ok(key) => self.timeline.add_key_frame(key, app.world(), copying),
            Err(error) if std::mem::take(&mut self.recording.is_on) => {
                self.log.notify(self.timeline.now, format!("Recording has stopped. {error}"));
            }
            // A game that cannot be copied can still be paused and stepped.
            Err(_) => {}
        }
    }

    /// Makes the present state a key frame, so that the timeline reaches up to it exactly.
    pub(in crate::explorer) fn keep_present(&mut self, app: &App) {
        // Where another writes the log, the app may be ahead of it by predictions.
        if self.is_recorded()
            && !self.timeline.is_rewound()
            && !self.timeline.is_at_key_frame()
            && !app.follows_log()
        {
            let start = Instant::now();
            let key = app.checkpoint(Tick(self.timeline.now));
            self.add_key_frame(app, key, start.elapsed());
        }
    }

    fn branch(&mut self, because: &str) {
        self.recording.has_caught_up = false;
        if let Some(dropped) = self.timeline.branch() {
            let text = format!(
                "The timeline has branched, because {because}. The {} recorded frames after this one are dropped.",
                dropped.count()
            );
            self.log.notify(self.timeline.now, text);
        }
    }

    /// Notes that the user has changed the state of the present frame.
    pub(in crate::explorer) fn note_edit(&mut self, because: &str) {
        self.branch(because);
        self.timeline.revision += 1;
        self.timeline.has_strayed = true;
    }

    /// Call this if a frame is about to run.
    pub(in crate::explorer) fn prepare_frame(&mut self, app: &mut App) {
        self.branch("the game has gone on");
        self.recording.last_seen = Some(Instant::now());
        if app.match_rules.is_none() {
            self.recording.servings = Some(app.scene_servings());
            if app.has_scene_work() {
                self.note_hash(app);
            } else if self.timeline.wants_key_frame() {
                self.keep_present(app);
            } else if self.is_recorded() && app.has_scene_save() {
                self.note_hash(app);
            }
        }
    }

    pub(super) fn record_frame(&mut self, app: &mut App) {
        if app.match_rules.is_some() {
            return;
        }
        let is_patched = app
            .reloads()
            .iter()
            .any(|reload| reload.outcome.as_ref().is_ok_and(|own| !own.pass.changes.is_empty()));
        if let Some(servings) = self.recording.servings.take() {
            // What a scene brings is not recorded, so such a frame is known only by the key frame after it.
            let can_be_played = self.is_recorded() && !is_patched && servings == app.scene_servings();
            self.timeline.advance(can_be_played.then(|| Cause::Frame(time_of(app).real_delta_duration())));
            if self.recording.expects_writes || self.timeline.is_dense() {
                self.note_hash(app);
            }
            self.check_pause_when(app.world());
        } else if is_patched {
            self.note_edit("a scene was saved");
        }
        self.timeline.align(time_of(app).frame());
        self.recording.mark = self.is_recorded().then(|| app.world_mut().mark_state());
    }

    pub(in crate::explorer) fn wants_checkpoint(&self) -> bool {
        self.is_recorded() && self.timeline.wants_key_frame()
    }

    pub(in crate::explorer) fn follow_log(&mut self, app: &App, news: &LogNews<'_>) {
        match *news {
            LogNews::Tick(record, next) => {
                self.timeline.advance(self.is_recorded().then(|| Cause::Tick(record.clone())));
                self.timeline.align(next.0);
                self.check_pause_when(app.world());
            }
            LogNews::Jump(tick) => {
                self.timeline.has_strayed = true;
                self.timeline.align(tick.0);
            }
            LogNews::Checkpoint(key) => {
                let copying = self.recording.last_seen.map_or(Duration::ZERO, |seen| seen.elapsed());
                self.branch("the game has gone on");
                self.add_key_frame(app, key.clone(), copying);
            }
        }
        self.recording.last_seen = Some(Instant::now());
    }
}

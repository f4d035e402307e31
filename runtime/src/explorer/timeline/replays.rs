//! A timeline from a replay's file, and into one.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::system::Tick;

use super::{Blueprint, Cause, Replayer, Timeline};
use crate::app::{Checkpoint, KeyFrame, LogNews, MatchRules, TickRecord};
use crate::matches::{LogEntry, Recorder, Replay};

impl Timeline {
    pub(in crate::explorer) fn read(path: &Path, blueprint: &Blueprint) -> Result<Self> {
        let replay = Replay::read(path)?;
        let mut app = blueprint.build()?;
        app.schedule_mut().abandon();
        let mut timeline = Self::default();
        replay.unpack(app, &mut |app, news| {
            timeline.rules = app.match_rules;
            match news {
                LogNews::Tick(record, _) => timeline.advance(Some(Cause::Tick(record.clone()))),
                LogNews::Jump(tick) => {
                    (timeline.now, timeline.has_strayed) = (timeline.now.max(tick.0), true)
                }
                LogNews::Checkpoint(key) => timeline.add_key_frame(key.clone()?, app.world(), Duration::ZERO),
            }
            match timeline.range() {
                Some(range) if *range.start() > replay.ticks().start.0 => Err(Error::new(
                    ErrorKind::InvalidOperation,
                    "the replay's key frames do not fit in the explorer's 512 MiB",
                )
                .with_help("ask about it with `Replay::blame`, or the subcommand `replay`")),
                _ => Ok(()),
            }
        })?;
        Ok(timeline)
    }
}

impl Replayer<'_> {
    pub(in crate::explorer) fn write(&self, out: impl Write) -> Result<()> {
        let refuse = |message, help| Err(Error::new(ErrorKind::InvalidOperation, message).with_help(help));
        let Some(MatchRules { input, tick_length }) = self.timeline.rules else {
            return refuse("only a match can be saved as a replay", "drive the app with `Match::local`");
        };
        if self.timeline.range().is_none() {
            return refuse("no frame is recorded", "press Record, or pause and step");
        }
        let mut recorder = Recorder::new(out, input)?;
        for (at, stretch) in self.timeline.stretches.iter().enumerate() {
            let key = || {
                KeyFrame::new(
                    &Checkpoint { tick: Tick(stretch.first), ..stretch.key.clone() },
                    tick_length,
                    self.app.world(),
                )
            };
            if at == 0 || stretch.is_jump {
                recorder.add_state(&LogEntry::Jump(key()?))?;
            } else if recorder.wants_key_frame() {
                recorder.add_state(&LogEntry::KeyFrame(key()?))?;
            }
            for (step, frame) in stretch.steps.iter().zip(stretch.first + 1..) {
                let Cause::Tick(record) = &step.cause else { continue };
                let hash = stretch.end_hash.filter(|_| frame == stretch.last()).or(record.hash);
                recorder.add_tick(TickRecord { hash, ..record.clone() }, tick_length)?;
            }
        }
        recorder.finish().map(drop)
    }
}

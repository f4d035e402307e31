//! Snapshots of recent frames.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::world::Snapshot;

use crate::app::App;

const MAX_FRAMES: usize = 600;
const MIN_FRAMES: usize = 4;
/// The limit on entities in all snapshots together: about 500 MB, if each has 128 bytes and changes every frame.
const MAX_ENTITIES: usize = 4_000_000;

/// A snapshot of this many entities takes well under half a millisecond.
const FEW_ENTITIES: usize = 5000;
/// A few large values can make snapshots slow too. A single slow snapshot may be noise, so it takes several in a row.
const SLOW_COPY: Duration = Duration::from_millis(2);
const MAX_SLOW_COPIES: u32 = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::explorer) enum Recording {
    #[default]
    Off,
    WhileCheap,
    On,
}

#[derive(Default)]
pub(in crate::explorer) struct History {
    recording: Recording,
    slow_copies: u32,
    frames: BTreeMap<u64, Arc<Snapshot>>,
}

impl History {
    pub(in crate::explorer) fn is_recording(&self) -> bool {
        self.recording != Recording::Off
    }

    pub(in crate::explorer) fn set_recording(&mut self, app: &App, recording: Recording) {
        self.recording = recording;
        self.slow_copies = 0;
        self.stop_if_costly(app);
    }

    pub(super) fn stop_if_costly(&mut self, app: &App) {
        let is_costly = app.world().len() > FEW_ENTITIES || self.slow_copies >= MAX_SLOW_COPIES;
        if is_costly && self.recording == Recording::WhileCheap {
            self.recording = Recording::Off;
        }
    }

    pub(in crate::explorer) fn frames(&self) -> impl Iterator<Item = u64> {
        self.frames.keys().copied()
    }

    pub(in crate::explorer) fn get(&self, frame: u64) -> Result<Arc<Snapshot>> {
        self.frames.get(&frame).cloned().ok_or_else(|| {
            Error::new(ErrorKind::InvalidOperation, format!("frame {frame} is not recorded"))
                .with_help("`status` lists those that are")
        })
    }

    /// Drops `frame` and the later snapshots, which are out of date once that frame has run again.
    pub(in crate::explorer) fn forget_from(&mut self, frame: u64) {
        self.frames.split_off(&frame);
    }

    pub(in crate::explorer) fn record(&mut self, app: &App, frame: u64) -> Result<()> {
        let start = Instant::now();
        let snapshot = app.snapshot()?;
        self.slow_copies = if start.elapsed() > SLOW_COPY { self.slow_copies.saturating_add(1) } else { 0 };
        self.forget_from(frame);
        self.frames.insert(frame, Arc::new(snapshot));
        let room = (MAX_ENTITIES / app.world().len().max(1)).clamp(MIN_FRAMES, MAX_FRAMES);
        while self.frames.len() > room {
            self.frames.pop_first();
        }
        Ok(())
    }
}

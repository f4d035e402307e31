//! Snapshots of recent frames.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::app::App;
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::world::Snapshot;

const MOST_FRAMES: usize = 600;
const FEWEST_FRAMES: usize = 4;
/// The entities of all frames together: about half a gigabyte, if each is of 128 bytes and changes in each.
const MOST_ENTITIES: usize = 4_000_000;

#[derive(Default)]
pub(in crate::explorer) struct History {
    pub(in crate::explorer) is_recording: bool,
    frames: BTreeMap<u64, Arc<Snapshot>>,
}

impl History {
    pub(in crate::explorer) fn frames(&self) -> impl Iterator<Item = u64> {
        self.frames.keys().copied()
    }

    pub(in crate::explorer) fn get(&self, frame: u64) -> Result<Arc<Snapshot>> {
        self.frames.get(&frame).cloned().ok_or_else(|| {
            Error::new(ErrorKind::InvalidOperation, format!("frame {frame} is not recorded"))
                .with_help("`status` lists those that are")
        })
    }

    /// Once a frame has run again, those that followed it are another future.
    pub(super) fn forget_from(&mut self, frame: u64) {
        self.frames.split_off(&frame);
    }

    pub(in crate::explorer) fn record(&mut self, app: &App, frame: u64) -> Result<()> {
        let snapshot = app.snapshot()?;
        self.forget_from(frame);
        self.frames.insert(frame, Arc::new(snapshot));
        let room = (MOST_ENTITIES / app.world().len().max(1)).clamp(FEWEST_FRAMES, MOST_FRAMES);
        while self.frames.len() > room {
            self.frames.pop_first();
        }
        Ok(())
    }
}

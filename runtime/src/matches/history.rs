//! The last seconds of a match, from which a replay can be made when something has gone wrong.

use std::collections::VecDeque;
use std::time::Duration;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::system::{InputType, Tick};
use kiln_ecs_core::world::World;

use super::log::LogEntry;
use super::recorder::Recorder;
use crate::app::Edition;
use crate::app::{Checkpoint, KeyFrame, TickRecord};

/// The history reaches back between this many ticks and twice as many.
const TICKS_BETWEEN_CHECKPOINTS: u64 = 300;
/// It reaches back less far where the ticks hold more bytes of scenes than this, as a short entry of a log can make them.
const SCENE_BYTES_BETWEEN_CHECKPOINTS: usize = 64 << 20;

#[derive(Default)]
pub(super) struct History {
    /// At most two, each with the ticks that followed it.
    stretches: VecDeque<(Checkpoint, Vec<TickRecord>)>,
    /// Those of the scenes since the last checkpoint.
    scene_bytes: usize,
}

impl History {
    pub(super) fn wants_checkpoint(&self, tick: Tick) -> bool {
        self.scene_bytes > SCENE_BYTES_BETWEEN_CHECKPOINTS
            || self
                .stretches
                .back()
                .is_none_or(|(last, _)| tick.since(last.tick) >= TICKS_BETWEEN_CHECKPOINTS)
    }

    pub(super) fn add_checkpoint(&mut self, checkpoint: Checkpoint) {
        self.stretches.drain(..self.stretches.len().saturating_sub(1));
        self.stretches.push_back((checkpoint, Vec::new()));
        self.scene_bytes = 0;
    }

    pub(super) fn add_tick(&mut self, record: &TickRecord) {
        self.scene_bytes =
            record.editions.iter().map(Edition::size).fold(self.scene_bytes, usize::saturating_add);
        self.stretches.back_mut().into_iter().for_each(|(_, records)| records.push(record.clone()));
    }

    /// The bytes of a replay that ends with the state `now`.
    pub(super) fn to_replay(
        &self,
        now: &Checkpoint,
        input: InputType,
        tick_length: Duration,
        world: &World,
    ) -> Result<Vec<u8>> {
        let mut recorder = Recorder::new(Vec::new(), input)?;
        let first = self.stretches.front().map_or(now, |(first, _)| first);
        recorder.add_state(&LogEntry::Jump(KeyFrame::new(first, tick_length, world)?))?;
        for record in self.stretches.iter().flat_map(|(_, records)| records) {
            recorder.add_tick(record.clone(), tick_length)?;
        }
        recorder.add_state(&LogEntry::KeyFrame(KeyFrame::new(now, tick_length, world)?))?;
        recorder.finish()
    }
}

//! Writing a replay as its match goes on. `docs/file-format.md` has the layout.

use std::io::Write;
use std::time::Duration;

use kiln_ecs_base::data::dynamic::write_schema;
use kiln_ecs_base::data::{Data, Encoder, Schema};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::packing::FileKind;
use kiln_ecs_core::system::InputType;
use kiln_ecs_core::world::StateHash;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::log::{LogEntry, LogWriter};
use crate::app::TickRecord;

/// Ticks are written in blocks of this much game time, so a crash loses no more.
const BLOCK_LENGTH: Duration = Duration::from_millis(500);
const MOST_TICKS_IN_A_BLOCK: usize = 1024;
/// Key frames are at least this far apart, and further if they would add more than so many bytes for each tick.
const FEWEST_TICKS_BETWEEN_KEY_FRAMES: usize = 600;
const KEY_FRAME_BYTES_FOR_EACH_TICK: usize = 2048;

/// The start of a replay.
#[derive(kiln_ecs_macros::Data, Clone, Debug)]
pub(super) struct Head {
    /// The stored name of the input's type.
    pub(super) input: String,
    /// That type's schema.
    pub(super) input_shape: Vec<u8>,
    /// [`StateHash::SCHEME`] of the release that wrote it.
    pub(super) hash_scheme: u32,
}

impl Head {
    pub(super) fn new(input: InputType) -> Self {
        let (mut schema, mut input_shape) = (Schema::default(), Vec::new());
        (input.describe)(&mut schema);
        write_schema(&schema, &mut Encoder::plain(&mut input_shape));
        Self { input: (input.resource)().name().to_owned(), input_shape, hash_scheme: StateHash::SCHEME }
    }
}

/// The check of a block's length. It tells a file that was cut short from one whose length is damaged.
pub(super) fn check_of_length(len: u32, previous: u64) -> u32 {
    xxh3_64_with_seed(&len.to_le_bytes(), previous) as u32
}

/// The checksum of a block. It covers that of the `previous` block, so that none can be left out or moved.
pub(super) fn checksum(body: &[u8], previous: u64) -> u64 {
    xxh3_64_with_seed(body, previous)
}

pub(crate) struct Recorder<W: Write = Box<dyn Write + Send>> {
    out: W,
    log: LogWriter,
    last_checksum: u64,
    waiting: Vec<TickRecord>,
    ticks_until_key_frame: usize,
}

fn cannot_write(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write the replay: {error}"))
}

impl<W: Write> Recorder<W> {
    pub(crate) fn new(mut out: W, input: InputType) -> Result<Self> {
        let head = FileKind::Replay.seal(|out| Head::new(input).encode(out));
        out.write_all(&head).map_err(cannot_write)?;
        Ok(Self {
            out,
            log: LogWriter::default(),
            last_checksum: 0,
            waiting: Vec::new(),
            ticks_until_key_frame: 0,
        })
    }

    fn write_block(&mut self, body: &[u8]) -> Result<()> {
        let len = u32::try_from(body.len()).map_err(cannot_write)?;
        let check = check_of_length(len, self.last_checksum);
        self.last_checksum = checksum(body, self.last_checksum);
        let block =
            [&len.to_le_bytes(), &check.to_le_bytes(), body, &self.last_checksum.to_le_bytes()].concat();
        self.out.write_all(&block).and_then(|()| self.out.flush()).map_err(cannot_write)
    }

    fn write_waiting(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let body = self.log.write(&LogEntry::Ticks(std::mem::take(&mut self.waiting)));
        self.write_block(&body)
    }

    pub(crate) fn add_tick(&mut self, record: TickRecord, tick_length: Duration) -> Result<()> {
        self.waiting.push(record);
        self.ticks_until_key_frame = self.ticks_until_key_frame.saturating_sub(1);
        let is_full = tick_length * self.waiting.len() as u32 >= BLOCK_LENGTH
            || self.waiting.len() >= MOST_TICKS_IN_A_BLOCK;
        if is_full { self.write_waiting() } else { Ok(()) }
    }

    pub(crate) fn wants_key_frame(&self) -> bool {
        self.ticks_until_key_frame == 0
    }

    /// Adds a key frame or a jump.
    pub(crate) fn add_state(&mut self, entry: &LogEntry) -> Result<()> {
        self.write_waiting()?;
        let body = self.log.write(entry);
        self.ticks_until_key_frame =
            FEWEST_TICKS_BETWEEN_KEY_FRAMES.max(body.len() / KEY_FRAME_BYTES_FOR_EACH_TICK);
        self.write_block(&body)
    }

    /// Puts off a key frame that could not be made.
    pub(super) fn skip_key_frame(&mut self) {
        self.ticks_until_key_frame = FEWEST_TICKS_BETWEEN_KEY_FRAMES;
    }

    /// Writes the last ticks, and the empty block that says that the replay is whole.
    pub(crate) fn finish(mut self) -> Result<W> {
        self.write_waiting()?;
        self.write_block(&[]).map(|()| self.out)
    }

    /// Writes the last ticks, but not the end.
    pub(super) fn abandon(mut self) {
        // The caller is unwinding, and can report nothing.
        _ = self.write_waiting();
    }
}

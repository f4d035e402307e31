//! The log of a match as bytes, for a file or a connection. `docs/file-format.md` has the layout.
//!
//! A writer and its reader keep the same memory of the inputs and scenes so far, so that only differences are written.

use std::time::Duration;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::entity_scene::{EntityScene, SavedWorld, SceneId, SceneOrigin};
use kiln_ecs_core::system::{Player, Tick};
use kiln_ecs_core::world::StateHash;

use crate::app::{Content, Edition};
use crate::app::{EncodedInput, KeyFrame, TickInputs, TickRecord};

/// What one entry may hold.
const MOST_TICKS: usize = 4096;
const MOST_SCENES: usize = 4096;
/// What the scenes of one entry, and the latest editions of all scenes, may each take.
const MOST_SCENE_BYTES: usize = 512 << 20;
/// The start of a scene's file has its length and checksum, which change with any edit.
const SCENE_HEAD: usize = 32;

const TICKS: u8 = 0;
const KEY_FRAME: u8 = 1;
const JUMP: u8 = 2;

const HAS_HASH: u8 = 1;
const HAS_INPUTS: u8 = 2;
const HAS_EDITIONS: u8 = 4;

const SAME: u8 = 0;
const WHOLE: u8 = 1;
const SPLICED: u8 = 2;
const FAILED: u8 = 3;

/// One piece of a log.
#[derive(Clone, Debug)]
pub enum LogEntry {
    /// The next ticks. There are at most 4,096.
    Ticks(Vec<TickRecord>),
    /// The state that the ticks so far have led to, for seeking.
    KeyFrame(KeyFrame),
    /// A state to go on from, whatever came before. A log begins with one.
    Jump(KeyFrame),
}

/// What both ends of a log remember.
#[derive(Clone, Debug, Default)]
struct Memory {
    inputs: TickInputs,
    editions: Vec<Edition>,
}

impl Memory {
    fn edition(&self, origin: &SceneOrigin) -> Option<&Edition> {
        self.editions.iter().find(|edition| edition.origin == *origin)
    }

    fn shelve(&mut self, new: &Edition) {
        self.editions.retain(|old| old.origin != new.origin);
        self.editions.push(new.clone());
    }
}

/// Turns the entries of one log into bytes, in order.
#[derive(Debug, Default)]
pub struct LogWriter(Memory);

impl LogWriter {
    /// The bytes of the next entry.
    pub fn write(&mut self, entry: &LogEntry) -> Vec<u8> {
        let mut bytes = Vec::new();
        let out = &mut Encoder::plain(&mut bytes);
        match entry {
            LogEntry::Ticks(records) => {
                TICKS.encode(out);
                out.put_count(records.len());
                records.iter().for_each(|record| self.write_tick(record, out));
            }
            LogEntry::KeyFrame(frame) => self.write_key_frame(KEY_FRAME, frame, out),
            LogEntry::Jump(frame) => self.write_key_frame(JUMP, frame, out),
        }
        bytes
    }

    fn write_tick(&mut self, TickRecord { inputs, hash, editions }: &TickRecord, out: &mut Encoder) {
        let last = std::mem::replace(&mut self.0.inputs, inputs.clone());
        let left =
            last.iter().filter(|&(player, _)| inputs.get(player).is_none()).map(|(player, _)| (player, None));
        let changed = inputs.iter().filter(|&(player, input)| last.get(player) != Some(input));
        let changes: Vec<_> = left.chain(changed.map(|(player, input)| (player, Some(input)))).collect();
        let flags = [
            (HAS_HASH, hash.is_some()),
            (HAS_INPUTS, !changes.is_empty()),
            (HAS_EDITIONS, !editions.is_empty()),
        ];
        flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum::<u8>().encode(out);
        if let Some(hash) = hash {
            hash.to_bits().encode(out);
        }
        if !changes.is_empty() {
            out.put_count(changes.len());
            for (player, input) in changes {
                player.encode(out);
                out.put_count(input.map_or(0, |input| input.as_bytes().len() + 1));
                out.put(input.map_or(&[], EncodedInput::as_bytes));
            }
        }
        if !editions.is_empty() {
            self.write_editions(editions, out);
        }
    }

    fn write_key_frame(&mut self, kind: u8, frame: &KeyFrame, out: &mut Encoder) {
        (kind, frame.tick, frame.tick_length, frame.hash.map(StateHash::to_bits)).encode(out);
        self.write_editions(&frame.editions, out);
        self.0 = Memory { inputs: TickInputs::default(), editions: frame.editions.clone() };
        out.put_count(frame.baselines.len());
        for (id, origin, file) in &frame.baselines {
            id.encode(out);
            self.write_content(origin, &Ok(file.clone()), out);
        }
        out.put_counted(frame.saved.as_bytes());
    }

    fn write_editions(&mut self, editions: &[Edition], out: &mut Encoder) {
        out.put_count(editions.len());
        for edition in editions {
            self.write_content(&edition.origin, &edition.content, out);
            self.0.shelve(edition);
        }
    }

    fn write_content(&self, origin: &SceneOrigin, content: &Content, out: &mut Encoder) {
        origin.encode(out);
        let known = self.0.edition(origin);
        let old = known.and_then(|known| known.content.as_ref().ok()?.as_bytes().get(SCENE_HEAD..));
        match content
            .as_ref()
            .map(|file| (file.as_bytes(), old.zip(file.as_bytes().split_at_checked(SCENE_HEAD))))
        {
            _ if known.is_some_and(|known| known.has(content)) => SAME.encode(out),
            Ok((_, Some((old, (head, new))))) => {
                let front = old.iter().zip(new).take_while(|(old, new)| old == new).count();
                let backs = old[front..].iter().rev().zip(new[front..].iter().rev());
                let back = backs.take_while(|(old, new)| old == new).count();
                SPLICED.encode(out);
                out.put_counted(head);
                out.put_count(front);
                out.put_counted(&new[front..new.len() - back]);
                out.put_count(back);
            }
            Ok((whole, None)) => {
                WHOLE.encode(out);
                out.put_counted(whole);
            }
            Err(error) => (FAILED, error.clone()).encode(out),
        }
    }
}

/// Reads what a [`LogWriter`] wrote, in the same order. It trusts nothing.
#[derive(Clone, Debug, Default)]
pub struct LogReader {
    memory: Memory,
    /// How many scenes the present entry has named.
    named: usize,
    /// The bytes of the scenes that the present entry has made.
    made: usize,
    /// Likewise for all entries so far.
    pub(super) made_in_all: u64,
}

fn too_large(what: &str) -> Error {
    Error::new(ErrorKind::Format, format!("the log has more {what} than a match may have"))
}

fn take_list<'a, T>(
    bytes: &mut Decoder<'a>,
    (most, what): (usize, &str),
    mut take: impl FnMut(&mut Decoder<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let count = Some(bytes.take_count()?).filter(|&count| count <= most).ok_or_else(|| too_large(what))?;
    (0..count).map(|_| take(bytes)).collect()
}

impl LogReader {
    /// Whether an entry is a key frame or a jump.
    pub(super) fn is_state(entry: &[u8]) -> bool {
        entry.first() != Some(&TICKS)
    }

    /// Reads the next entry.
    ///
    /// # Errors
    /// If it is damaged, or past a limit: 4,096 ticks, 4,096 scenes, or 512 MiB of scenes. Later entries then mean nothing.
    pub fn read(&mut self, entry: &[u8]) -> Result<LogEntry> {
        (self.named, self.made) = (0, 0);
        let bytes = &mut Decoder::plain(entry);
        let entry = match u8::decode(bytes)? {
            TICKS => LogEntry::Ticks(take_list(bytes, (MOST_TICKS, "ticks in one piece"), |bytes| {
                self.read_tick(bytes)
            })?),
            KEY_FRAME => LogEntry::KeyFrame(self.read_key_frame(bytes)?),
            JUMP => LogEntry::Jump(self.read_key_frame(bytes)?),
            _ => return Err(Malformed::Variant.into()),
        };
        bytes.finish()?;
        Ok(entry)
    }

    fn read_tick(&mut self, bytes: &mut Decoder) -> Result<TickRecord> {
        let flags =
            Some(u8::decode(bytes)?).filter(|&flags| flags < 2 * HAS_EDITIONS).ok_or(Malformed::Value)?;
        let hash = (flags & HAS_HASH != 0).then(|| u64::decode(bytes)).transpose()?.map(StateHash::from_bits);
        if flags & HAS_INPUTS != 0 {
            take_list(bytes, (512, "players"), |bytes| {
                let (player, len) = (Player::decode(bytes)?, bytes.take_count()?.checked_sub(1));
                let input = len
                    .map(|len| EncodedInput::from_bytes(bytes.take(len)?).ok_or(Malformed::Count))
                    .transpose()?;
                self.memory.inputs.set(player, input);
                Ok(())
            })?;
        }
        let editions = if flags & HAS_EDITIONS != 0 { self.read_editions(bytes)? } else { Vec::new() };
        Ok(TickRecord { inputs: self.memory.inputs.clone(), hash, editions })
    }

    fn read_key_frame(&mut self, bytes: &mut Decoder) -> Result<KeyFrame> {
        let (tick, tick_length, hash): (Tick, Duration, Option<u64>) = Data::decode(bytes)?;
        if tick.0 > u64::MAX / 2
            || !(Duration::from_micros(100)..=Duration::from_secs(10)).contains(&tick_length)
        {
            return Err(Malformed::Value.into());
        }
        let editions = self.read_editions(bytes)?;
        self.memory = Memory { inputs: TickInputs::default(), editions: editions.clone() };
        let baselines = take_list(bytes, (MOST_SCENES, "scenes"), |bytes| {
            let (id, Edition { origin, content }) = (SceneId::decode(bytes)?, self.read_edition(bytes)?);
            Ok((id, origin, content.map_err(|_| Malformed::Value)?))
        })?;
        let saved = SavedWorld::from_bytes(bytes.take_counted()?)?;
        Ok(KeyFrame { tick, tick_length, hash: hash.map(StateHash::from_bits), saved, editions, baselines })
    }

    fn read_editions(&mut self, bytes: &mut Decoder) -> Result<Vec<Edition>> {
        take_list(bytes, (MOST_SCENES, "scenes"), |bytes| {
            let edition = self.read_edition(bytes)?;
            self.memory.shelve(&edition);
            let editions = &self.memory.editions;
            if editions.len() > MOST_SCENES
                || editions.iter().map(Edition::size).sum::<usize>() > MOST_SCENE_BYTES
            {
                return Err(too_large("scenes"));
            }
            Ok(edition)
        })
    }

    fn read_edition(&mut self, bytes: &mut Decoder) -> Result<Edition> {
        self.named += 1;
        // A key frame names each scene as an edition, and as a baseline.
        if self.named > 2 * MOST_SCENES {
            return Err(too_large("scenes"));
        }
        let origin = SceneOrigin::decode(bytes)?;
        let known = self.memory.edition(&origin).ok_or(Malformed::Reference);
        let pieces = match u8::decode(bytes)? {
            SAME => return Ok(known?.clone()),
            FAILED => return Ok(Edition { origin, content: Err(Data::decode(bytes)?) }),
            WHOLE => vec![bytes.take_counted()?],
            SPLICED => {
                let old = known?
                    .content
                    .as_ref()
                    .ok()
                    .and_then(|file| file.as_bytes().get(SCENE_HEAD..))
                    .ok_or(Malformed::Reference)?;
                let (head, front, middle, back) =
                    (bytes.take_counted()?, bytes.take_count()?, bytes.take_counted()?, bytes.take_count()?);
                let (front, rest) = old.split_at_checked(front).ok_or(Malformed::Count)?;
                vec![head, front, middle, &rest[rest.len().checked_sub(back).ok_or(Malformed::Count)?..]]
            }
            _ => return Err(Malformed::Variant.into()),
        };
        let len: usize = pieces.iter().map(|piece| piece.len()).sum();
        self.made = self.made.saturating_add(len);
        self.made_in_all += len as u64;
        if self.made > MOST_SCENE_BYTES {
            return Err(too_large("scenes"));
        }
        Ok(Edition { origin, content: Ok(EntityScene::from_bytes(pieces.concat())?) })
    }
}

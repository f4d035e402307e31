//! Reading and playing a replay.

use std::collections::VecDeque;
use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kiln_ecs_base::data::{Data, Decoder, damaged};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result, printable};
use kiln_ecs_base::registration::registered;
use kiln_ecs_core::packing::{FileKind, cannot, in_file};
use kiln_ecs_core::system::{InputType, Tick};
use kiln_ecs_core::world::StateHash;

use super::driver::{Driver, LocalInputs, Pacer};
use super::log::{LogEntry, LogReader};
use super::recorder::{Head, check_of_length, checksum};
use super::session::Session;
use crate::app::App;
#[cfg(feature = "explorer")]
use crate::app::LogNews;
use crate::app::TickRecord;

const MOST_FILE_BYTES: u64 = 2 << 30;
/// An edit is stored as a difference, so a small file can stand for many large scenes.
const MOST_EDITION_BYTES: u64 = 1 << 30;

/// A recorded match: its first state, its scenes, each tick's inputs and hash, and key frames. It needs no other file.
///
/// [`Match::record`](super::Match::record) writes one, and [`Match::replay`](super::Match::replay) plays it. As a test:
///
/// ```no_run
/// use kiln_ecs::{App, Replay};
///
/// Replay::read("tests/won.replay")?.check(App::new()?)?;
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone)]
pub struct Replay(Arc<Indexed>);

struct Indexed {
    bytes: Vec<u8>,
    head: Head,
    /// Where the body of each whole block lies.
    blocks: Vec<Range<usize>>,
    key_frames: Vec<Bookmark>,
    ticks: Range<Tick>,
    is_cut_short: bool,
}

/// The place of a key frame.
struct Bookmark {
    tick: Tick,
    block: usize,
    /// As it is before that block.
    reader: LogReader,
}

/// What lies at the start of the rest of a file.
enum Block<'a> {
    Whole { body: &'a [u8], checksum: u64 },
    CutShort,
    Damaged,
}

const BLOCK_HEAD: usize = 8;
const BLOCK_TAIL: usize = 8;

fn first_block(bytes: &[u8], previous: u64) -> Block<'_> {
    let Some((&[len, check], rest)) = bytes
        .split_first_chunk::<BLOCK_HEAD>()
        .and_then(|(head, rest)| Some((head.as_chunks().0.first_chunk()?, rest)))
    else {
        return Block::CutShort;
    };
    let len = u32::from_le_bytes(len);
    if u32::from_le_bytes(check) != check_of_length(len, previous) {
        return Block::Damaged;
    }
    match rest
        .split_at_checked(len as usize)
        .and_then(|(body, rest)| Some((body, u64::from_le_bytes(*rest.first_chunk()?))))
    {
        Some((body, stored)) if stored == checksum(body, previous) => Block::Whole { body, checksum: stored },
        Some(_) => Block::Damaged,
        None => Block::CutShort,
    }
}

impl Replay {
    /// Reads a file.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// let replay = kiln_ecs::Replay::read("last.replay")?;
    /// println!("{:?}, cut short: {}", replay.ticks(), replay.is_cut_short());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it cannot be read or is larger than 2 GiB, and as for [`from_bytes`](Self::from_bytes).
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let cannot_read = |error| cannot("read", path, &error);
        let mut file = std::fs::File::open(path).map_err(cannot_read)?;
        let mut bytes = Vec::new();
        // The head tells a file of another kind, however long that is.
        (&mut file).take(1 << 20).read_to_end(&mut bytes).map_err(cannot_read)?;
        FileKind::Replay.open_head(&bytes).map_err(|error| in_file(error, path))?;
        if file.metadata().map_err(cannot_read)?.len() > MOST_FILE_BYTES {
            return Err(in_file(Error::new(ErrorKind::Format, "a replay may take at most 2 GiB"), path));
        }
        file.take(MOST_FILE_BYTES).read_to_end(&mut bytes).map_err(cannot_read)?;
        Self::from_bytes(bytes).map_err(|error| in_file(error, path))
    }

    /// Takes the content of a file. Of one that was [cut short](Self::is_cut_short), it takes what is whole.
    ///
    /// # Errors
    /// If it has another format version, or is damaged; the error then names the tick.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let bytes = bytes.into();
        let (head, rest) = FileKind::Replay.open_head(&bytes)?;
        let head = Head::decode(&mut Decoder::plain(head))?;
        let (mut at, mut previous) = (bytes.len() - rest.len(), 0);
        let (mut blocks, mut key_frames, mut tick) = (Vec::new(), Vec::new(), Tick(0));
        let mut reader = LogReader::default();
        let is_cut_short = loop {
            let at_tick = |fault: &dyn fmt::Display| damaged(format_args!("at tick {tick}, {fault}"));
            let body = match first_block(&bytes[at..], previous) {
                Block::CutShort => break true,
                Block::Damaged => return Err(at_tick(&"a checksum is wrong")),
                Block::Whole { body: [], .. } if at + BLOCK_HEAD + BLOCK_TAIL == bytes.len() => break false,
                Block::Whole { body, checksum } => {
                    previous = checksum;
                    body
                }
            };
            let before = LogReader::is_state(body).then(|| reader.clone());
            let entry = reader.read(body).map_err(|error| {
                at_tick(&error.diagnostics()[0].message().trim_start_matches("the data is damaged: "))
            })?;
            if reader.made_in_all > MOST_EDITION_BYTES {
                return Err(at_tick(&"its scenes and their edits pass the limit of 1 GiB"));
            }
            tick = match entry {
                LogEntry::Jump(frame) => frame.tick,
                _ if blocks.is_empty() => return Err(at_tick(&"it does not begin with a state")),
                LogEntry::KeyFrame(frame) if frame.tick != tick => {
                    return Err(at_tick(&"a key frame is of another tick"));
                }
                LogEntry::KeyFrame(_) => tick,
                LogEntry::Ticks(records) => tick.after(records.len() as u64),
            };
            key_frames.extend(before.map(|reader| Bookmark { tick, block: blocks.len(), reader }));
            blocks.push(at + BLOCK_HEAD..at + BLOCK_HEAD + body.len());
            at += BLOCK_HEAD + body.len() + BLOCK_TAIL;
        };
        let first = key_frames
            .first()
            .ok_or_else(|| damaged("it ends at tick 0, before its first state is whole"))?
            .tick;
        Ok(Self(Arc::new(Indexed { bytes, head, blocks, key_frames, ticks: first..tick, is_cut_short })))
    }

    /// The ticks that it has.
    pub fn ticks(&self) -> Range<Tick> {
        self.0.ticks.clone()
    }

    /// Whether the recording was not ended properly, as after a crash.
    pub fn is_cut_short(&self) -> bool {
        self.0.is_cut_short
    }

    /// Whether its hashes can be compared, which they cannot if it comes from a release of Kiln that hashes differently.
    pub fn has_hashes(&self) -> bool {
        self.0.head.hash_scheme == StateHash::SCHEME
    }

    /// Plays it to its end, without presentation, and gives the app as the match left it.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// let app = kiln_ecs::Replay::read("level1.replay")?.check(App::new()?)?;
    /// assert!(app.world().find_by_name("Boss").is_none());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it does not fit the program, a system fails, or a tick's hash differs. The error names the tick.
    pub fn check(&self, app: App) -> Result<App> {
        self.play_through(app, &mut |_| {})
    }

    /// Of several types with the recorded name, it is the one that `app` has selected, and then one with the recorded fields.
    fn input_type(&self, app: &App) -> Result<InputType> {
        let is_named = |input: &&InputType| (input.resource)().name() == self.0.head.input;
        let fit = |&&input: &&InputType| {
            let is_selected = app.world().registry().types().contains(&(input.resource)());
            (is_selected, Head::new(input).input_shape == self.0.head.input_shape)
        };
        registered::<InputType>().filter(is_named).max_by_key(fit).copied().ok_or_else(|| {
            let name = printable(&self.0.head.input);
            Error::new(
                ErrorKind::Format,
                format!("the replay's input is a `{name}`, which this program does not have"),
            )
        })
    }

    /// Shows `visit` each state and tick, without playing any.
    #[cfg(feature = "explorer")]
    pub(crate) fn unpack(
        &self,
        app: App,
        visit: &mut dyn FnMut(&App, LogNews<'_>) -> Result<()>,
    ) -> Result<()> {
        let input = self.input_type(&app)?;
        let (mut session, mut playback) = self.start(app, input)?;
        let mut next = session.tick();
        visit(session.app(), LogNews::Jump(next))?;
        let first = session.checkpoint();
        visit(session.app(), LogNews::Checkpoint(&first))?;
        while let Some(entry) = playback.next_entry()? {
            match &entry {
                LogEntry::Ticks(records) => records.iter().try_for_each(|record| {
                    next = next.after(1);
                    visit(session.app(), LogNews::Tick(record, next))
                })?,
                LogEntry::KeyFrame(frame) | LogEntry::Jump(frame) => {
                    next = frame.tick;
                    session.jump(frame).map_err(|error| does_not_fit(error, next))?;
                    if let LogEntry::Jump(_) = entry {
                        visit(session.app(), LogNews::Jump(next))?;
                    }
                    let checkpoint = session.checkpoint();
                    visit(session.app(), LogNews::Checkpoint(&checkpoint))?;
                }
            }
        }
        Ok(())
    }

    /// Calls `between` before each tick, and after the last.
    pub(super) fn play_through(&self, app: App, between: &mut dyn FnMut(&mut Session)) -> Result<App> {
        let input = self.input_type(&app)?;
        let (mut session, mut playback) = self.start(app, input)?;
        session.set_silent(true);
        between(&mut session);
        while playback.step(&mut session)? {
            between(&mut session);
            session.take_outcome().map_err(|error| {
                error.with_help(format!("this happened in tick {}", session.tick().since(Tick(1))))
            })?;
        }
        Ok(session.into_app())
    }

    pub(super) fn start(&self, app: App, input: InputType) -> Result<(Session, Playback)> {
        let (recorded, own) = (&self.0.head, Head::new(input));
        if recorded.input_shape != own.input_shape {
            let message = format!(
                "the replay's input, a `{}`, does not have the fields of this program's `{}`",
                printable(&recorded.input),
                own.input
            );
            return Err(Error::new(ErrorKind::Format, message)
                .with_help("so it cannot be played from its first tick on; record it again"));
        }
        let mut session = Session::new(app, input, false)?;
        let mut playback = Playback {
            replay: self.clone(),
            reader: LogReader::default(),
            next_block: 0,
            waiting: VecDeque::new(),
            pacer: Pacer::default(),
            has_failed: false,
        };
        playback.jump_to(0, &mut session)?;
        Ok((session, playback))
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("ticks", &self.ticks()).finish_non_exhaustive()
    }
}

/// A place in a replay.
pub(super) struct Playback {
    replay: Replay,
    reader: LogReader,
    next_block: usize,
    waiting: VecDeque<TickRecord>,
    pacer: Pacer,
    has_failed: bool,
}

impl Playback {
    fn next_entry(&mut self) -> Result<Option<LogEntry>> {
        let Some(block) = self.replay.0.blocks.get(self.next_block) else { return Ok(None) };
        self.next_block += 1;
        let mut entry = self.reader.read(&self.replay.0.bytes[block.clone()])?;
        match &mut entry {
            _ if self.replay.has_hashes() => {}
            LogEntry::Ticks(records) => records.iter_mut().for_each(|record| record.hash = None),
            LogEntry::KeyFrame(frame) | LogEntry::Jump(frame) => frame.hash = None,
        }
        Ok(Some(entry))
    }

    fn jump_to(&mut self, key_frame: usize, session: &mut Session) -> Result<()> {
        let Bookmark { tick, block, ref reader } = self.replay.0.key_frames[key_frame];
        (self.reader, self.next_block, self.has_failed) = (reader.clone(), block, false);
        self.waiting.clear();
        if let Some(LogEntry::KeyFrame(frame) | LogEntry::Jump(frame)) = self.next_entry()? {
            session.jump(&frame).map_err(|error| does_not_fit(error, tick))?;
        }
        Ok(())
    }

    /// Plays the next tick. Returns false if there is none.
    fn step(&mut self, session: &mut Session) -> Result<bool> {
        self.read_ahead(session)?;
        let Some(record) = self.waiting.pop_front() else { return Ok(false) };
        let tick = session.tick();
        session.read_tick(&record).map_err(|error| does_not_fit(error, tick))?;
        // The end is known as soon as the last tick has been played.
        if session.tick() == self.replay.ticks().end {
            self.read_ahead(session)?;
        }
        Ok(true)
    }

    fn read_ahead(&mut self, session: &mut Session) -> Result<()> {
        while self.waiting.is_empty()
            && let Some(entry) = self.next_entry()?
        {
            match entry {
                LogEntry::Ticks(records) => self.waiting.extend(records),
                LogEntry::KeyFrame(_) => {}
                LogEntry::Jump(frame) => {
                    drop(session.jump(&frame).map_err(|error| does_not_fit(error, frame.tick))?)
                }
            }
        }
        Ok(())
    }

    /// Goes to the state before `tick`, or as near as the replay has ticks.
    pub(super) fn seek(&mut self, tick: Tick, session: &mut Session) -> Result<()> {
        let key_frames = &self.replay.0.key_frames;
        let nearest = key_frames.iter().rposition(|key_frame| key_frame.tick <= tick).unwrap_or(0);
        if self.has_failed
            || !(key_frames[nearest].tick..=tick).contains(&session.tick())
            || self.next_block <= key_frames[nearest].block
        {
            self.jump_to(nearest, session)?;
        }
        session.set_silent(true);
        let mut outcome = Ok(true);
        while session.tick() < tick && matches!(outcome, Ok(true)) {
            outcome = self.step(session);
        }
        session.set_silent(false);
        self.has_failed = outcome.is_err();
        outcome.map(drop)
    }
}

fn does_not_fit(error: Error, tick: Tick) -> Error {
    let mut summary =
        Error::new(error.kind(), format!("the replay does not fit this program from tick {tick} on"));
    if error.kind() == ErrorKind::Desync {
        summary = summary.with_help(
            "either the rules have changed since the recording, or one of them reads what is not in the input, such as \
             the keyboard, the mouse or a file; the sync test cannot find that",
        );
    }
    let mut outcome = Err(summary);
    error.add_to(&mut outcome);
    outcome.expect_err("errors were added")
}

impl Driver for Playback {
    fn advance(
        &mut self,
        session: &mut Session,
        _: &mut LocalInputs<'_>,
        delta: Duration,
    ) -> Result<Duration> {
        self.pacer.add(delta);
        while !self.is_over(session) && self.pacer.take(session.tick_length()) {
            self.step(session).inspect_err(|_| self.has_failed = true)?;
        }
        Ok(self.pacer.settle(session.tick_length()))
    }

    fn is_over(&self, session: &Session) -> bool {
        self.has_failed
            || session.has_reached_end()
            || self.waiting.is_empty() && self.next_block == self.replay.0.blocks.len()
    }
}

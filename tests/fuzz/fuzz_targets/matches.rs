//! Replays behind mended checksums, and their entries as a guest gets them from a host.
//! Seed it with `tests/tests/matches/golden`.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/matches/arena.rs"]
mod arena;

use std::ops::Range;

use arena::Pad;
use kiln_ecs::matches::{LogEntry, LogReader, LogWriter, Session, TickInputs};
use kiln_ecs::{App, ErrorKind, Match, Replay, Result, Selection, Tick};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const HEADER_LEN: usize = 28;

/// It has no scene folder, so it can read no file.
fn app() -> App {
    App::with_selection(Selection::none().with_module("matches::arena")).unwrap()
}

/// The body of the sealed file that starts at `at`, if that is whole.
fn body_at(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let header = bytes.get(at..at + HEADER_LEN).filter(|header| header.starts_with(b"KILN"))?;
    let len = usize::try_from(u64::from_le_bytes(*header[12..].first_chunk()?)).ok()?;
    let end = (at + HEADER_LEN).checked_add(len).filter(|&end| end <= bytes.len())?;
    Some(at + HEADER_LEN..end)
}

/// Mends the checksums of the head, of the saves and scenes inside, and of the blocks. Gives the blocks' bodies.
fn reseal(bytes: &mut [u8]) -> Vec<Range<usize>> {
    for at in (0..bytes.len()).rev() {
        if let Some(body) = body_at(bytes, at) {
            let checksum = xxh3_64(&bytes[body.clone()]);
            bytes[body.start - 8..body.start].copy_from_slice(&checksum.to_le_bytes());
        }
    }
    let (mut at, mut previous) = (body_at(bytes, 0).map_or(bytes.len(), |head| head.end), 0);
    let mut blocks = Vec::new();
    while let Some(&len) = bytes[at..].first_chunk()
        && let body = (at + 8..at + 8 + u32::from_le_bytes(len) as usize)
        && body.end + 8 <= bytes.len()
    {
        bytes[at + 4..at + 8].copy_from_slice(&(xxh3_64_with_seed(&len, previous) as u32).to_le_bytes());
        previous = xxh3_64_with_seed(&bytes[body.clone()], previous);
        at = body.end + 8;
        bytes[body.end..at].copy_from_slice(&previous.to_le_bytes());
        blocks.push(body);
    }
    blocks
}

/// A host need send no hashes, so a difference in one stops nothing here.
fn despite_desync<T>(outcome: Result<T>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() != ErrorKind::Desync => Err(error),
        _ => Ok(()),
    }
}

fn follow<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Result<()> {
    let mut session = Session::follow::<Pad>(app())?;
    session.keep_history();
    let mut reader = LogReader::default();
    let (mut writer, mut second_reader) = (LogWriter::default(), LogReader::default());
    for entry in entries {
        let entry = reader.read(entry)?;
        second_reader.read(&writer.write(&entry)).expect("what was written can be read");
        match entry {
            LogEntry::Jump(frame) | LogEntry::KeyFrame(frame) => despite_desync(session.jump(&frame))?,
            LogEntry::Ticks(records) => {
                session.predict(session.tick().after(2), &mut |_| TickInputs::default())?;
                records.iter().take(40).try_for_each(|record| despite_desync(session.read_tick(record)))?;
            }
        }
    }
    if session.has_started() {
        Replay::from_bytes(session.recent_replay()?).expect("what was written can be read");
    }
    Ok(())
}

fn play(bytes: &[u8]) -> Result<()> {
    let replay = Replay::from_bytes(bytes)?;
    replay.check(app()).ok();
    let mut game = Match::<Pad>::replay(app(), &replay)?;
    game.seek(replay.ticks().start.after(3))?;
    game.update_by(game.tick_length(), &[])?;
    game.seek(Tick(0))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    let blocks = reseal(&mut bytes);
    play(&bytes).ok();
    follow(blocks.into_iter().filter(|body| !body.is_empty()).map(|body| &bytes[body])).ok();
});

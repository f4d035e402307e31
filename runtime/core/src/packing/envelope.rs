//! The header that every stored form starts with, and whole-file input and output.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use kiln_ecs_base::data::{Encoder, Malformed, damaged};
use kiln_ecs_base::diagnostic::{Diagnostic, Error, ErrorKind, Place, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::atomic_write::write_atomically;

const MAGIC: &[u8; 4] = b"KILN";
const HEADER_LEN: usize = 28;

/// What stored bytes hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    EntityScene,
    SavedWorld,
    ChangeSet,
    /// Only its head is sealed. Blocks follow, each with a checksum of its own.
    Replay,
}

impl FileKind {
    const ALL: [Self; 4] = [Self::EntityScene, Self::SavedWorld, Self::ChangeSet, Self::Replay];

    fn tag(self) -> &'static [u8; 4] {
        match self {
            Self::EntityScene => b"ents",
            Self::SavedWorld => b"save",
            Self::ChangeSet => b"diff",
            Self::Replay => b"play",
        }
    }

    /// The format version that is written. Every earlier one is read too.
    fn version(self) -> u32 {
        match self {
            Self::EntityScene | Self::Replay => 1,
            Self::ChangeSet => 2,
            Self::SavedWorld => 3,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::EntityScene => "an entity scene",
            Self::SavedWorld => "a saved world",
            Self::ChangeSet => "a change set",
            Self::Replay => "a replay",
        }
    }

    /// The header, followed by what `write` appends.
    pub fn seal(self, write: impl FnOnce(&mut Encoder)) -> Vec<u8> {
        let mut bytes = vec![0; HEADER_LEN];
        write(&mut Encoder::plain(&mut bytes));
        let (header, body) = bytes.split_at_mut(HEADER_LEN);
        let version = self.version().to_le_bytes();
        let len = (body.len() as u64).to_le_bytes();
        let checksum = xxh3_64(body).to_le_bytes();
        header.copy_from_slice(&[&MAGIC[..], self.tag(), &version, &len, &checksum].concat());
        bytes
    }

    /// Checks the header and the checksum, and gives the body.
    pub(crate) fn open(self, bytes: &[u8]) -> Result<&[u8]> {
        let (len, checksum) = self.header(bytes)?;
        let body = &bytes[HEADER_LEN..];
        if body.len() as u64 != len {
            return Err(damaged(format!("{len} bytes should follow its header, but {} do", body.len())));
        }
        if xxh3_64(body) != checksum {
            return Err(damaged("its checksum is wrong"));
        }
        Ok(body)
    }

    /// As [`open`](Self::open), for bytes that go on after the body. Also gives what follows.
    pub fn open_head(self, bytes: &[u8]) -> Result<(&[u8], &[u8])> {
        let len = usize::try_from(self.header(bytes)?.0).ok().and_then(|len| len.checked_add(HEADER_LEN));
        let (head, rest) = len.and_then(|len| bytes.split_at_checked(len)).ok_or(Malformed::Truncated)?;
        Ok((self.open(head)?, rest))
    }

    /// The length and checksum of the body.
    fn header(self, bytes: &[u8]) -> Result<(u64, u64)> {
        let refuse = |message: String| Err(Error::new(ErrorKind::Format, message));
        if !bytes.starts_with(MAGIC) {
            return refuse(format!("this is not {}: it does not start with `KILN`", self.noun()));
        }
        let header: &[u8; HEADER_LEN] = bytes.first_chunk().ok_or(Malformed::Truncated)?;
        let number = |at: usize, len: usize| {
            header[at..at + len].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
        };
        match (Self::ALL.into_iter().find(|content| content.tag() == &header[4..8]), number(8, 4)) {
            (None, _) => Err(damaged("its header names no known kind of content")),
            (Some(other), _) if other != self => {
                refuse(format!("this is {}, not {}", other.noun(), self.noun()))
            }
            (_, version) if !(1..=u64::from(self.version())).contains(&version) => {
                let read = match self.version() {
                    1 => "version 1".to_owned(),
                    newest => format!("version 1 to version {newest}"),
                };
                refuse(format!("the format is version {version}, and this program reads {read}"))
                    .map_err(|error| error.with_help("use the program that wrote it, or a newer one"))
            }
            _ => Ok((number(12, 8), number(20, 8))),
        }
    }

    /// Reads a file, but no further than its header if that is wrong.
    fn read_file(self, path: &Path) -> Result<Vec<u8>> {
        let cannot_read = |error| cannot("read", path, &error);
        let mut file = File::open(path).map_err(cannot_read)?;
        let mut bytes = Vec::new();
        (&mut file).take(HEADER_LEN as u64).read_to_end(&mut bytes).map_err(cannot_read)?;
        let (declared, _) = self.header(&bytes).map_err(|error| in_file(error, path))?;
        // One byte more than declared shows that a file is too long.
        let wanted = declared.saturating_add(1);
        let present = file.metadata().map_or(0, |metadata| metadata.len());
        let room = usize::try_from(wanted.min(present)).unwrap_or(usize::MAX);
        bytes.try_reserve_exact(room).map_err(|error| cannot_read(error.into()))?;
        file.take(wanted).read_to_end(&mut bytes).map_err(cannot_read)?;
        Ok(bytes)
    }
}

/// Stored bytes whose header and checksum are right, and the file that they came from.
#[derive(Clone)]
pub(crate) struct Sealed {
    bytes: Vec<u8>,
    file: Option<PathBuf>,
}

impl Sealed {
    pub(crate) fn new(content: FileKind, write: impl FnOnce(&mut Encoder)) -> Self {
        Self { bytes: content.seal(write), file: None }
    }

    pub(crate) fn open(content: FileKind, bytes: Vec<u8>) -> Result<Self> {
        content.open(&bytes)?;
        Ok(Self { bytes, file: None })
    }

    pub(crate) fn read(content: FileKind, path: &Path) -> Result<Self> {
        let sealed = Self::open(content, content.read_file(path)?).map_err(|error| in_file(error, path))?;
        Ok(Self { file: Some(path.to_owned()), ..sealed })
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        write_atomically(path, &self.bytes).map_err(|error| cannot("write", path, &error))
    }

    /// Runs `parse` on the body, and names the file in its errors.
    pub(crate) fn parse<'a, T>(&'a self, parse: impl FnOnce(&'a [u8]) -> Result<T>) -> Result<T> {
        parse(&self.bytes[HEADER_LEN..])
            .map_err(|error| self.file.iter().fold(error, |error, path| in_file(error, path)))
    }

    pub(crate) fn version(&self) -> u32 {
        format_version(&self.bytes)
    }

    pub(crate) fn checksum(&self) -> u64 {
        u64::from_le_bytes(*self.bytes[20..].first_chunk().expect("the header was checked"))
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

/// The version in a header that has been checked.
pub(crate) fn format_version(file: &[u8]) -> u32 {
    u32::from_le_bytes(*file[8..].first_chunk().expect("the header was checked"))
}

/// The error for a file that cannot be read or written.
pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {verb} `{}`: {error}", path.display()))
}

/// Says which file an error is about.
pub fn in_file(error: Error, path: &Path) -> Error {
    let place = |diagnostic: &Diagnostic| diagnostic.clone().at(Place::whole_file(path));
    Error::from_diagnostics(error.kind(), error.diagnostics().iter().map(place).collect())
}

//! The bytes of a glTF file: the chunks of a `.glb`, and the buffers inside or beside the file.

use std::ops::{Deref, Range};
use std::sync::Arc;

use base64::Engine;
use kiln_ecs_base::diagnostic::Result;
use percent_encoding::percent_decode_str;

use crate::formats::BASE64;
use crate::formats::json::Json;
use crate::import::Import;
use crate::syntax::shortened;

/// A part of a file's bytes, which keeps them alive.
#[derive(Clone, Default)]
pub(super) struct Bytes {
    whole: Arc<[u8]>,
    range: Range<usize>,
}

impl Bytes {
    fn all(whole: Arc<[u8]>) -> Self {
        Self { range: 0..whole.len(), whole }
    }

    pub(super) fn part(&self, start: usize, length: usize) -> Option<Self> {
        self.get(start..)?.get(..length)?;
        let start = self.range.start + start;
        Some(Self { whole: self.whole.clone(), range: start..start + length })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.whole[self.range.clone()]
    }
}

/// Each buffer's bytes. A buffer that only stands in for compressed data has none.
pub(super) fn load(
    file: Json<'_>,
    mut binary: Option<Range<usize>>,
    import: &mut Import<'_>,
) -> Result<Vec<Bytes>> {
    let buffers = file.list("buffers")?.map(|buffer| {
        let bytes = match (buffer.get("uri"), binary.take()) {
            (Some(uri), _) => fetch(uri, import)?,
            (None, Some(range)) => Bytes { whole: import.source().shared_bytes(), range },
            (None, None) => return Ok(Bytes::default()),
        };
        match buffer.required::<usize>("byteLength")? {
            length if length <= bytes.len() => Ok(bytes),
            length => {
                Err(buffer.fault(format!("a buffer should have {length} bytes, and has {}", bytes.len())))
            }
        }
    });
    buffers.collect()
}

fn scheme(uri: &str) -> Option<&str> {
    let is_scheme = |start: &&str| start.len() > 1 && !start.contains(['/', '\\']);
    uri.split_once(':').map(|(start, _)| start).filter(is_scheme)
}

/// The path in a URI, if it names a local file.
pub(super) fn local_path(uri: &str) -> Option<String> {
    if scheme(uri).is_some() {
        return None;
    }
    let path = percent_decode_str(uri).decode_utf8_lossy();
    (!path.replace('\\', "/").starts_with("//")).then(|| path.into_owned())
}

/// The bytes in `uri`, if it is a data URI.
pub(super) fn inline_data(uri: Json<'_>) -> Result<Option<Bytes>> {
    let text = uri.text()?;
    if !scheme(text).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data")) {
        return Ok(None);
    }
    let (header, data) = text.split_once(',').ok_or_else(|| uri.fault("a data URI has no comma"))?;
    let data: Vec<u8> = percent_decode_str(data).collect();
    let decoded = if header.ends_with(";base64") { BASE64.decode(data) } else { Ok(data) };
    let decoded = decoded.map_err(|error| uri.fault(format!("a data URI is not base64: {error}")))?;
    Ok(Some(Bytes::all(decoded.into())))
}

fn fetch(uri: Json<'_>, import: &mut Import<'_>) -> Result<Bytes> {
    if let Some(bytes) = inline_data(uri)? {
        return Ok(bytes);
    }
    let text = uri.text()?;
    let Some(path) = local_path(text) else {
        let fault = uri.fault(format!("the buffer \"{}\" is not a local file", shortened(text)));
        return Err(
            fault.with_help("put it beside the glTF file and name it by a relative path, or export a `.glb`")
        );
    };
    Ok(Bytes::all(import.open(&path, &uri.spot())?.shared_bytes()))
}

pub(super) struct Container<'b> {
    pub(super) is_binary: bool,
    pub(super) json: &'b [u8],
    /// Where the binary chunk lies in the file.
    pub(super) binary: Option<Range<usize>>,
}

const CUT_SHORT: &str = "the binary glTF file is cut short";

impl<'b> Container<'b> {
    /// Splits a `.glb` file. A file without the magic number is plain JSON.
    pub(super) fn open(bytes: &'b [u8]) -> Result<Self, String> {
        let Some(mut rest) = bytes.strip_prefix(b"glTF") else {
            return Ok(Self { is_binary: false, json: bytes, binary: None });
        };
        let version = take_number(&mut rest)?;
        let length = take_number(&mut rest)?;
        if version != 2 {
            return Err(format!("the file is binary glTF {version}, and this program reads version 2"));
        }
        rest = bytes.get(bytes.len() - rest.len()..length).ok_or(CUT_SHORT)?;
        let json = take_chunk(&mut rest, b"JSON")?.ok_or("the binary glTF file does not start with JSON")?;
        let binary = if rest.is_empty() { None } else { take_chunk(&mut rest, b"BIN\0")? };
        let end = length - rest.len();
        let binary = binary.map(|chunk| end - chunk.len()..end);
        Ok(Self { is_binary: true, json, binary })
    }
}

fn take_number(rest: &mut &[u8]) -> Result<usize, &'static str> {
    let (number, after) = rest.split_first_chunk().ok_or(CUT_SHORT)?;
    *rest = after;
    Ok(u32::from_le_bytes(*number) as usize)
}

/// Takes the next chunk, and gives it if it is of the wanted kind.
fn take_chunk<'b>(rest: &mut &'b [u8], wanted: &[u8; 4]) -> Result<Option<&'b [u8]>, &'static str> {
    let length = take_number(rest)?;
    let kind = rest.split_off(..wanted.len()).ok_or(CUT_SHORT)?;
    let chunk = rest.split_off(..length).ok_or(CUT_SHORT)?;
    Ok((kind == wanted).then_some(chunk))
}

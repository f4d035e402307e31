//! The bytes that a glTF file keeps in itself or beside itself.

use std::ops::{Deref, Range};
use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use kiln_ecs_base::diagnostic::Result;
use percent_encoding::percent_decode_str;

use crate::formats::json::Json;
use crate::import::Import;
use crate::syntax::shortened;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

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

/// Each buffer's bytes. One that only stands in for compressed data has none.
pub(super) fn load(
    file: Json<'_>,
    mut binary: Option<Range<usize>>,
    import: &mut Import<'_>,
) -> Result<Vec<Bytes>> {
    let buffers = file.list("buffers")?.map(|buffer| {
        let bytes = match (buffer.get("uri"), binary.take()) {
            (Some(uri), _) => Bytes::all(fetch(uri, import)?),
            (None, Some(range)) => Bytes { whole: import.source().shared_bytes(), range },
            (None, None) => return Ok(Bytes::default()),
        };
        match buffer.require("byteLength")?.decode::<usize>()? {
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

fn fetch(uri: Json<'_>, import: &mut Import<'_>) -> Result<Arc<[u8]>> {
    let text = uri.text()?;
    if scheme(text).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data")) {
        let (header, data) = text.split_once(',').ok_or_else(|| uri.fault("a data URI has no comma"))?;
        let data: Vec<u8> = percent_decode_str(data).collect();
        let decoded = if header.ends_with(";base64") { BASE64.decode(data) } else { Ok(data) };
        return decoded
            .map(Arc::from)
            .map_err(|error| uri.fault(format!("a data URI is not base64: {error}")));
    }
    let Some(path) = local_path(text) else {
        let fault = uri.fault(format!("the buffer \"{}\" is not a local file", shortened(text)));
        return Err(
            fault.with_help("put it beside the glTF file and name it by a relative path, or export a `.glb`")
        );
    };
    Ok(import.open(&path, &uri.spot())?.shared_bytes())
}

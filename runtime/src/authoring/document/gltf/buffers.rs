//! The bytes that a glTF file keeps in itself or beside itself.

use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use super::json::Json;
use crate::authoring::document::FileContext;
use crate::authoring::handles::FileId;
use crate::authoring::syntax::{Fault, shortened};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Each buffer's bytes. One that only stands in for compressed data has none.
pub(super) fn load(
    file: Json<'_>,
    mut binary: Option<&[u8]>,
    source: FileContext<'_>,
    companions: &mut Vec<FileId>,
) -> Result<Vec<Arc<[u8]>>, Fault> {
    let buffers = file.list("buffers")?.map(|buffer| {
        let bytes = match (buffer.get("uri"), binary.take()) {
            (Some(uri), _) => fetch(uri, source, companions)?,
            (None, Some(binary)) => binary.into(),
            (None, None) => return Ok(Arc::default()),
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

fn fetch(uri: Json<'_>, source: FileContext<'_>, companions: &mut Vec<FileId>) -> Result<Arc<[u8]>, Fault> {
    let text = uri.text()?;
    let is_scheme = |start: &&str| start.len() > 1 && !start.contains(['/', '\\']);
    let scheme = text.split_once(':').map(|(start, _)| start).filter(is_scheme);
    if scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case("data")) {
        let (header, data) = text.split_once(',').ok_or_else(|| uri.fault("a data URI has no comma"))?;
        let data: Vec<u8> = percent_decode_str(data).collect();
        let decoded = if header.ends_with(";base64") { BASE64.decode(data) } else { Ok(data) };
        return decoded
            .map(Arc::from)
            .map_err(|error| uri.fault(format!("a data URI is not base64: {error}")));
    }
    let path = percent_decode_str(text).decode_utf8_lossy();
    if scheme.is_some() || path.replace('\\', "/").starts_with("//") {
        let fault = uri.fault(format!("the buffer \"{}\" is not a local file", shortened(text)));
        return Err(
            fault.with_help("put it beside the glTF file and name it by a relative path, or export a `.glb`")
        );
    }
    let file = source.files.named(source.file, &path);
    companions.push(file);
    source.files.read(file).map_err(|reason| uri.fault(&*reason))
}

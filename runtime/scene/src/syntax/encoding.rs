//! From the bytes that an editor saved to text.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use kiln_ecs_base::diagnostic::{Diagnostic, Place};

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark. UTF-8 is not copied.
pub fn into_text(mut bytes: Vec<u8>, file: &Path) -> Result<String, Box<Diagnostic>> {
    let (encoding, mark_length) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    bytes.drain(..mark_length);
    let decoded = match encoding == UTF_8 {
        true => String::from_utf8(bytes).map_err(|error| error.into_bytes()),
        false => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes)
            .map(String::from)
            .ok_or(bytes),
    };
    decoded.map_err(|bytes| {
        let (text, _) = encoding.decode_without_bom_handling(&bytes);
        let place = Place::in_text(file, &text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let error = Diagnostic::error("the file is neither UTF-8 nor UTF-16 text");
        Box::new(error.with_help("save it as UTF-8").at(place))
    })
}

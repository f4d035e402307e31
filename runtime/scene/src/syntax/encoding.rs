//! From the bytes that an editor saved to text.

use std::path::Path;

use kiln_ecs_base::diagnostic::{Diagnostic, Place};

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark. Plain UTF-8 is not copied.
pub fn into_text(mut bytes: Vec<u8>, file: &Path) -> Result<String, Box<Diagnostic>> {
    let (body, unit): (_, fn([u8; 2]) -> u16) = match bytes[..] {
        [0xff, 0xfe, ..] => (&bytes[2..], u16::from_le_bytes),
        [0xfe, 0xff, ..] => (&bytes[2..], u16::from_be_bytes),
        // A scene starts with an ASCII character, which gives unmarked UTF-16 away.
        [1..=255, 0, ..] => (&bytes[..], u16::from_le_bytes),
        [0, 1..=255, ..] => (&bytes[..], u16::from_be_bytes),
        _ => {
            if bytes.starts_with("\u{feff}".as_bytes()) {
                bytes.drain(..3);
            }
            return String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                undecodable(file, &String::from_utf8_lossy(valid))
            });
        }
    };
    let (units, odd_byte) = body.as_chunks();
    let mut text = String::with_capacity(units.len());
    for decoded in char::decode_utf16(units.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| undecodable(file, &text))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(undecodable(file, &text)) }
}

fn undecodable(file: &Path, valid_start: &str) -> Box<Diagnostic> {
    let diagnostic =
        Diagnostic::error("the file is neither UTF-8 nor UTF-16 text").with_help("save it as UTF-8");
    Box::new(diagnostic.at(Place::in_text(file, valid_start, valid_start.len())))
}

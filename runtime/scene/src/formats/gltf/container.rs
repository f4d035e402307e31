//! The chunks of a `.glb` file.

use std::ops::Range;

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

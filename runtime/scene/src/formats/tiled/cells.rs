//! The global ids in a tile layer, in every encoding and compression.
//!
//! The size of a block is charged to the budget before it is decoded, and no more than that size is ever
//! decompressed, a little at a time. So a few bytes cannot ask for much memory or time.

use std::io::{self, Read};

use base64::Engine;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use glam::IVec2;
use kiln_ecs_base::diagnostic::{Error, Result};
use ruzstd::decoding::StreamingDecoder;

use super::element::{Element, whole};
use crate::formats::BASE64;
use crate::import::Import;
use crate::limits::MAX_FILE_BYTES;
use crate::syntax::shortened;

const BYTES_PER_CELL: u64 = 4;
const BYTES_AT_ONCE: u64 = 1 << 16;

/// A whole layer, or one chunk of an infinite one.
struct Block<'x, F> {
    element: Element<'x>,
    corner: IVec2,
    width: u64,
    cells: u64,
    taken: u64,
    painted: F,
}

/// Calls `painted` with each cell of `layer` that is not empty, and its global id.
pub(super) fn read(
    layer: Element<'_>,
    import: &Import<'_>,
    mut painted: impl FnMut(IVec2, u32) -> Result<()>,
) -> Result<()> {
    let Some(data) = layer.child("data") else { return Ok(()) };
    let mut blocks: Vec<_> = data.all("chunk").map(|chunk| (chunk, chunk)).collect();
    // An empty layer of an infinite map has no chunks, and no cells either.
    if blocks.is_empty() && (data.child("tile").is_some() || !data.content().trim().is_empty()) {
        blocks.push((data, layer));
    }
    for (element, sized) in blocks {
        let width = u64::from(sized.required::<u32>("width")?);
        let height = u64::from(sized.required::<u32>("height")?);
        let cells = width * height;
        if cells > MAX_FILE_BYTES / BYTES_PER_CELL {
            return Err(
                sized.error("the tile data is larger than the limit of 1 GiB a file, once decompressed")
            );
        }
        import.reserve(cells * BYTES_PER_CELL, &sized.spot())?;
        let corner = IVec2::new(element.integer("x")?.unwrap_or(0), element.integer("y")?.unwrap_or(0));
        if corner.checked_add(IVec2::new(width as i32, height as i32)).is_none() {
            return Err(element.error("the chunk reaches past the largest coordinate"));
        }
        Block { element, corner, width, cells, taken: 0, painted: &mut painted }.decode(data)?;
    }
    Ok(())
}

impl<F: FnMut(IVec2, u32) -> Result<()>> Block<'_, F> {
    fn decode(mut self, data: Element<'_>) -> Result<()> {
        match data.text("encoding") {
            None => {
                self.element.all("tile").try_for_each(|tile| self.take(tile.integer("gid")?.unwrap_or(0)))?
            }
            Some("csv") => self.csv()?,
            Some("base64") => self.base64(data)?,
            Some(_) => return Err(data.mismatch("encoding", "`csv` or `base64`")),
        }
        if self.taken < self.cells {
            return Err(self
                .element
                .error(format!("the tile data should have {} cells, and has {}", self.cells, self.taken)));
        }
        Ok(())
    }

    fn take(&mut self, global_id: u32) -> Result<()> {
        let at = self.taken;
        if at == self.cells {
            return Err(self.element.error(format!("the tile data should have {at} cells, and has more")));
        }
        self.taken += 1;
        if global_id == 0 {
            return Ok(());
        }
        (self.painted)(
            self.corner + IVec2::new((at % self.width) as i32, (at / self.width) as i32),
            global_id,
        )
    }

    fn csv(&mut self) -> Result<()> {
        let text = self.element.content();
        for item in text.trim().split_terminator(',').map(str::trim) {
            let global_id = whole(item).ok_or_else(|| {
                let number = self.taken + 1;
                self.element.error(format!(
                    "cell {number} of the tile data is \"{}\", not a tile's id",
                    shortened(item)
                ))
            })?;
            self.take(global_id)?;
        }
        Ok(())
    }

    fn base64(&mut self, data: Element<'_>) -> Result<()> {
        let mut text = self.element.content().to_owned();
        text.retain(|c| !c.is_ascii_whitespace());
        let packed = BASE64.decode(text).map_err(|error| self.damaged(error))?;
        let mut unpacked: Box<dyn Read> = match data.text("compression") {
            None => Box::new(&packed[..]),
            Some("zlib") => Box::new(ZlibDecoder::new(&packed[..])),
            Some("gzip") => Box::new(GzDecoder::new(&packed[..])),
            Some("zstd") => {
                Box::new(StreamingDecoder::new(&packed[..]).map_err(|error| self.damaged(error))?)
            }
            Some(_) => return Err(data.mismatch("compression", "`zlib`, `gzip` or `zstd`")),
        };
        let mut bytes = Vec::new();
        loop {
            bytes.clear();
            (&mut unpacked)
                .take(BYTES_AT_ONCE)
                .read_to_end(&mut bytes)
                .map_err(|error: io::Error| self.damaged(error))?;
            let (cells, []) = bytes.as_chunks() else { return Err(self.damaged("it ends within a cell")) };
            if cells.is_empty() {
                return Ok(());
            }
            cells.iter().try_for_each(|&cell| self.take(u32::from_le_bytes(cell)))?;
        }
    }

    fn damaged(&self, reason: impl std::fmt::Display) -> Error {
        self.element.error(format!("the tile data is damaged: {reason}"))
    }
}

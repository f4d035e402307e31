//! Reading a long list of top-level objects on several threads.
//!
//! The text is cut wherever a line starts as the first object's does. That is only a guess at where objects begin,
//! so a piece counts only if it, and every piece before it, reads as whole objects and without a fault.

use super::reader::{Source, read_piece};
use super::revision::Part;
use crate::authoring::limits::MAX_OBJECTS;

const PIECE_BYTES: usize = 128 << 10;
/// Bounds the work that is lost to a wrong guess, and how far the limit on objects can be passed.
const PIECES_AT_ONCE: usize = 32;

#[derive(Default)]
pub(super) struct Pieces {
    pub(super) objects: Vec<Vec<Part>>,
    pub(super) objects_read: usize,
    /// How much of the text they cover.
    pub(super) length: usize,
}

/// Reads as many objects as it can of the list whose first object is at `start`.
pub(super) fn read(text: &str, start: usize, source: Source<'_>) -> Pieces {
    let mut pieces = Pieces::default();
    let (Some(workers), Some(line)) = (source.workers, text[..start].rfind('\n')) else { return pieces };
    let Some(opening) = text.get(line..=start) else { return pieces };
    let next_cut = |&cut: &usize| {
        let from = text.ceil_char_boundary(cut + PIECE_BYTES);
        Some(from + text[from..].find(opening)? + opening.len() - 1)
    };
    let cuts: Vec<_> = std::iter::successors(Some(start), next_cut).collect();
    let ranges: Vec<_> = cuts.windows(2).map(|ends| ends[0]..ends[1]).collect();
    for ranges in ranges.chunks(PIECES_AT_ONCE) {
        let outcomes = workers.map(ranges.len(), |at| read_piece(text, ranges[at].clone(), source));
        for (range, outcome) in ranges.iter().zip(outcomes) {
            let fits = |(_, count): &(_, usize)| (pieces.objects_read + count) as u64 <= MAX_OBJECTS;
            let Some((objects, count)) = outcome.filter(fits) else { return pieces };
            pieces.objects.push(objects);
            pieces.objects_read += count;
            pieces.length += range.len();
        }
    }
    pieces
}

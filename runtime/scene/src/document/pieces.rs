//! Reading a long list of top-level objects on several threads.
//!
//! The text is cut wherever a line starts as the first object's does. That is only a guess at where objects begin,
//! so a piece counts only if it, and every piece before it, reads as whole objects and without a fault.

use std::ops::Range;

use kiln_ecs_base::workers::Workers;

use super::revision::ListPart;
use crate::limits::MAX_OBJECTS;

const PIECE_BYTES: usize = 128 << 10;
/// Bounds the work that is lost to a wrong guess, and how far the limit on objects can be passed.
const PIECES_AT_ONCE: usize = 32;

#[derive(Default)]
pub(super) struct Pieces {
    pub(super) objects: Vec<Vec<ListPart>>,
    pub(super) objects_read: usize,
    /// How much of the text they cover.
    pub(super) length: usize,
}

/// Reads as many objects as it can of the list whose first object is at `start`.
///
/// `read_piece` gives the top-level objects in a range of the text and the count of all in it, or `None` on a fault.
pub(super) fn read(
    text: &str,
    start: usize,
    workers: Option<&Workers>,
    read_piece: impl Fn(Range<usize>) -> Option<(Vec<ListPart>, usize)> + Sync,
) -> Pieces {
    let mut pieces = Pieces::default();
    let Some(workers) = workers else { return pieces };
    let Some(line) = text[..start].rfind('\n') else { return pieces };
    let Some(opening) = text.get(line..=start) else { return pieces };
    let next_cut = |&cut: &usize| {
        let from = text.ceil_char_boundary(cut + PIECE_BYTES);
        Some(from + text[from..].find(opening)? + opening.len() - 1)
    };
    let cuts: Vec<_> = std::iter::successors(Some(start), next_cut).collect();
    let ranges: Vec<_> = cuts.windows(2).map(|ends| ends[0]..ends[1]).collect();
    for ranges in ranges.chunks(PIECES_AT_ONCE) {
        let outcomes = workers.map(ranges.len(), |at| read_piece(ranges[at].clone()));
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

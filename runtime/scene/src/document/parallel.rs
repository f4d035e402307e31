//! Reading a long list of top-level objects on several threads.
//!
//! The text is cut into pieces wherever a line starts like the first object's line. That is only a guess at where
//! objects begin, so a piece is accepted only if it and every piece before it parse as whole objects, without an
//! error.

use std::ops::Range;

use kiln_ecs_base::workers::Workers;

use super::revision::ListPart;
use crate::limits::MAX_OBJECTS;

const PIECE_BYTES: usize = 128 << 10;
/// Bounds the work that is lost to a wrong guess, and how far the limit on objects can be passed.
const PIECES_AT_ONCE: usize = 32;

#[derive(Default)]
pub(super) struct ParallelRead {
    pub(super) objects: Vec<Vec<ListPart>>,
    pub(super) objects_read: usize,
    /// How many bytes of the text the objects cover.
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
) -> ParallelRead {
    let mut read_so_far = ParallelRead::default();
    let Some(workers) = workers else { return read_so_far };
    let Some(line) = text[..start].rfind('\n') else { return read_so_far };
    let Some(opening) = text.get(line..=start) else { return read_so_far };
    let next_cut = |&cut: &usize| {
        let from = text.ceil_char_boundary(cut + PIECE_BYTES);
        Some(from + text[from..].find(opening)? + opening.len() - 1)
    };
    let cuts: Vec<_> = std::iter::successors(Some(start), next_cut).collect();
    let ranges: Vec<_> = cuts.windows(2).map(|ends| ends[0]..ends[1]).collect();
    for ranges in ranges.chunks(PIECES_AT_ONCE) {
        let outcomes = workers.map(ranges.len(), |at| read_piece(ranges[at].clone()));
        for (range, outcome) in ranges.iter().zip(outcomes) {
            let fits = |(_, count): &(_, usize)| (read_so_far.objects_read + count) as u64 <= MAX_OBJECTS;
            let Some((objects, count)) = outcome.filter(fits) else { return read_so_far };
            read_so_far.objects.push(objects);
            read_so_far.objects_read += count;
            read_so_far.length += range.len();
        }
    }
    read_so_far
}

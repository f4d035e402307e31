//! Testing many rows at once, and sorting those that pass into scattered ones and a solid span.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::row_test::{RowTest, Tested};
use crate::storage::low_bits;

/// The rows that match among the 64 from `first_row` on: some, but not all.
#[derive(Clone, Copy)]
pub(super) struct WordMask {
    pub(super) first_row: usize,
    pub(super) bits: u64,
}

pub(super) type MaskBuffer = [MaybeUninit<WordMask>; 64];

/// Matching rows, in order: first the scattered ones, then a solid span. Either may be empty.
pub(super) struct Sifted<'b> {
    pub(super) scattered: &'b [WordMask],
    pub(super) solid: Range<usize>,
}

/// Takes some rows from the front of `rows`, which start a word, and gives those that pass `test`.
///
/// Out of line, so that the set-up of a loop's vector code stays out of the search.
#[inline(never)]
pub(super) fn sift<'b>(
    table: Tested<'_>,
    test: &RowTest,
    rows: &mut Range<usize>,
    buffer: &'b mut MaskBuffer,
) -> Sifted<'b> {
    let first_word = rows.start / 64;
    match test {
        RowTest::Bit(test) if test.on(table).has_words() => {
            sift_words(test.on(table).words_from(first_word), rows, buffer)
        }
        _ => sift_words((first_word..).map(|index| test.word(table, index)), rows, buffer),
    }
}

#[inline(always)]
#[allow(unsafe_code)]
fn sift_words<'b>(
    mut words: impl Iterator<Item = u64>,
    rows: &mut Range<usize>,
    buffer: &'b mut MaskBuffer,
) -> Sifted<'b> {
    let word_count = rows.len().div_ceil(64);
    let mut row = rows.start;
    let mut kept = 0;
    let mut full_words = 0;
    for bits in words.by_ref().take(word_count.min(buffer.len())) {
        if bits == u64::MAX {
            let words_left = word_count - (row - rows.start) / 64 - 1;
            full_words = 1 + words.take(words_left).take_while(|&bits| bits == u64::MAX).count();
            break;
        }
        // Without a branch, since empty words come at random. The remainder only spares a bounds check.
        buffer[kept % buffer.len()].write(WordMask { first_row: row, bits });
        kept += usize::from(bits != 0);
        row += 64;
    }
    // SAFETY: `kept` went past only what had been written.
    let mut scattered = unsafe { buffer[..kept].assume_init_mut() };
    if let Some(last) = scattered.last_mut() {
        last.bits &= low_bits(rows.end - last.first_row);
        scattered = if last.bits == 0 { &mut scattered[..kept - 1] } else { scattered };
    }
    rows.start = rows.end.min(row + full_words * 64);
    Sifted { scattered, solid: row.min(rows.end)..rows.start }
}

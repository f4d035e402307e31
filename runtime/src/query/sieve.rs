//! Sorting rows of which some are disabled into long runs and scattered words.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::matching::RowTest;
use crate::storage::{Table, low_bits};

/// The rows that match among the 64 from `first_row` on: some, but not all.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) first_row: usize,
    pub(super) bits: u64,
}

pub(super) type WordBuffer = [MaybeUninit<Word>; 64];

/// Takes some of `rows`, which start a word, and gives those that pass `tests`: first scattered words, then a run.
///
/// Out of line, so that the set-up of a loop's vector code stays out of the search.
#[inline(never)]
pub(super) fn sift<'b>(
    table: &Table,
    tests: &[RowTest],
    rows: &mut Range<usize>,
    buffer: &'b mut WordBuffer,
) -> (&'b [Word], Range<usize>) {
    let disabled = |column| &table.column_at(column).disabled;
    if let [RowTest::AnyEnabled(columns)] = tests
        && let [only] = **columns
    {
        return sift_words(disabled(only).words_from(rows.start / 64).map(|word| !word), rows, buffer);
    }
    let passing = |index, test: &RowTest| match test {
        RowTest::Disabled(column) => disabled(*column).word(index),
        RowTest::AnyEnabled(columns) => {
            columns.iter().fold(0, |any, &column| any | !disabled(column).word(index))
        }
    };
    let words =
        (rows.start / 64..).map(|index| tests.iter().fold(u64::MAX, |all, test| all & passing(index, test)));
    sift_words(words, rows, buffer)
}

#[inline(always)]
#[allow(unsafe_code)]
fn sift_words<'b>(
    mut words: impl Iterator<Item = u64>,
    rows: &mut Range<usize>,
    buffer: &'b mut WordBuffer,
) -> (&'b [Word], Range<usize>) {
    let (start, mut row, mut kept, mut full) = (rows.start, rows.start, 0, 0);
    let count = rows.len().div_ceil(64);
    for bits in words.by_ref().take(count.min(buffer.len())) {
        if bits == u64::MAX {
            full =
                1 + words.take(count - (row - start) / 64 - 1).take_while(|&bits| bits == u64::MAX).count();
            break;
        }
        // Without a branch, since empty words come at random. The remainder only spares a bounds check.
        buffer[kept % buffer.len()].write(Word { first_row: row, bits });
        (row, kept) = (row + 64, kept + usize::from(bits != 0));
    }
    // SAFETY: `kept` went past only what had been written.
    let mut scattered = unsafe { buffer[..kept].assume_init_mut() };
    if let Some(last) = scattered.last_mut() {
        last.bits &= low_bits(rows.end - last.first_row);
        scattered = if last.bits == 0 { &mut scattered[..kept - 1] } else { scattered };
    }
    rows.start = rows.end.min(row + full * 64);
    (scattered, row.min(rows.end)..rows.start)
}

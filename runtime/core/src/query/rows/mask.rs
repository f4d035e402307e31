//! A set of rows within one chunk, as a bit mask.

use std::ops::Range;

use crate::query::planning::row_test::{RowTest, Tested};
use crate::storage::{CHUNK_WORDS, low_bits};

/// The matching rows of one chunk. It iterates over them in order.
#[derive(Clone, Copy, Default)]
pub(in crate::query) struct Mask {
    /// Shifted down as words are used up, so that they can stay in registers.
    words: [u64; CHUNK_WORDS],
    /// The row of the first bit.
    base: usize,
}

impl Mask {
    /// The rows of `rows` that pass `test`. `rows` starts at a multiple of 64, and lies within one chunk.
    #[inline]
    pub(in crate::query) fn of(table: Tested<'_>, rows: Range<usize>, test: &RowTest) -> Self {
        let mut words = [0; CHUNK_WORDS];
        for (at, word) in words.iter_mut().enumerate() {
            *word = test.word(table, rows.start / 64 + at) & low_bits(rows.len().saturating_sub(at * 64));
        }
        Self { words, base: rows.start }
    }

    #[inline]
    pub(in crate::query) fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub(in crate::query) fn is_empty(&self) -> bool {
        self.words.iter().fold(0, |any, word| any | word) == 0
    }

    /// Whether its runs of consecutive rows are so short that going row by row is faster.
    #[inline]
    pub(in crate::query) fn is_scattered(&self) -> bool {
        const SHORTEST_WORTHWHILE_SPAN: usize = 48;
        let has_no_neighbours = self.words.iter().fold(0, |any, word| any | word & (word << 1)) == 0;
        let starts = Self { words: self.words.map(|word| word & !(word << 1)), ..*self };
        // Counting bits is slow without `popcnt`, and a mask with few rows seldom needs it.
        if has_no_neighbours {
            !self.is_empty()
        } else {
            starts.len() * SHORTEST_WORTHWHILE_SPAN > self.len()
        }
    }

    /// Skips leading words that have no rows.
    #[inline(always)]
    fn seek(&mut self) -> Option<u32> {
        while self.words[0] == 0 {
            if self.is_empty() {
                return None;
            }
            let [_, second, third, fourth] = self.words;
            self.words = [second, third, fourth, 0];
            self.base += 64;
        }
        Some(self.words[0].trailing_zeros())
    }

    /// Removes and returns the first run of consecutive rows.
    #[inline]
    pub(in crate::query) fn pop_span(&mut self) -> Option<Range<usize>> {
        let start = self.seek()? as usize + self.base;
        let mut end = start;
        while let Some(bit) = self.seek().filter(|&bit| self.base + bit as usize == end) {
            let len = (self.words[0] >> bit).trailing_ones() as usize;
            self.words[0] &= !low_bits(bit as usize + len);
            end += len;
        }
        Some(start..end)
    }
}

impl Iterator for Mask {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bit = self.seek()?;
        self.words[0] &= self.words[0] - 1;
        Some(self.base + bit as usize)
    }
}

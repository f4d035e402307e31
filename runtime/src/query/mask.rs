//! Some of the rows of one chunk.

use std::array;
use std::ops::Range;

use super::matching::RowTest;
use crate::storage::{CHUNK_WORDS, ColumnIndex, Table, low_bits};

/// Iterates over its rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Mask {
    /// Moved down as they are used up, so that they can stay in registers.
    words: [u64; CHUNK_WORDS],
    /// The row of the first bit.
    base: usize,
}

impl Mask {
    /// Those of `rows`, which start a chunk and lie within it, that pass `tests`.
    #[inline]
    pub(super) fn of(table: &Table, rows: Range<usize>, tests: &[RowTest]) -> Self {
        let disabled = |column: ColumnIndex| -> [u64; CHUNK_WORDS] {
            array::from_fn(|at| table.column_at(column).disabled.word(rows.start / 64 + at))
        };
        let both = |a: [u64; CHUNK_WORDS], b: [u64; CHUNK_WORDS]| array::from_fn(|at| a[at] & b[at]);
        let passing = tests.iter().map(|test| match test {
            RowTest::Disabled(column) => disabled(*column),
            RowTest::AnyEnabled(columns) => {
                columns.iter().copied().map(disabled).fold([u64::MAX; CHUNK_WORDS], both).map(|word| !word)
            }
        });
        let all = array::from_fn(|at| low_bits(rows.len().saturating_sub(at * 64)));
        Self { words: passing.fold(all, both), base: rows.start }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.words.iter().fold(0, |any, word| any | word) == 0
    }

    /// Whether its runs are so short that going row by row is faster.
    #[inline]
    pub(super) fn is_scattered(&self) -> bool {
        const SHORTEST_WORTHWHILE_RUN: usize = 48;
        let starts = Self { words: self.words.map(|word| word & !(word << 1)), ..*self };
        starts.len() * SHORTEST_WORTHWHILE_RUN > self.len()
    }

    /// Makes the first word one that has rows, if any does.
    #[inline(always)]
    fn seek(&mut self) -> Option<u32> {
        while self.words[0] == 0 {
            if self.is_empty() {
                return None;
            }
            let [_, second, third, fourth] = self.words;
            (self.words, self.base) = ([second, third, fourth, 0], self.base + 64);
        }
        Some(self.words[0].trailing_zeros())
    }

    /// Takes the first run of consecutive rows.
    #[inline]
    pub(super) fn pop_run(&mut self) -> Option<Range<usize>> {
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

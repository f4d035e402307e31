//! Finding the rows of a span that pass a test, while quickly skipping the 64-row words in which none does.

use std::ops::Range;

use crate::query::planning::row_test::{Passing, RowTest, Tested};
use crate::storage::low_bits;

/// Rows are surveyed 64 words at a time, so that one `u64` can say which of the words have passing rows.
const SURVEYED_ROWS: usize = 64 * 64;

/// A set of the 64 rows from `first_row` on. It iterates over them.
#[derive(Clone, Copy, Default)]
pub(in crate::query) struct WordMask {
    pub(in crate::query) first_row: usize,
    bits: u64,
}

impl WordMask {
    #[inline(always)]
    pub(in crate::query) fn is_empty(self) -> bool {
        self.bits == 0
    }
}

impl Iterator for WordMask {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.bits == 0 {
            return None;
        }
        let row = self.first_row + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(row)
    }
}

/// A non-empty group of rows that pass.
pub(in crate::query) enum PassedRows {
    Scattered(WordMask),
    Solid(Range<usize>),
}

/// The results of a test in one table, a word at a time.
#[derive(Clone, Copy)]
struct Results<'w> {
    table: Tested<'w>,
    test: &'w RowTest,
    /// The fast form of the test, if it tests one bit, as most do.
    plain: Option<Passing<'w>>,
}

impl Results<'_> {
    #[inline(always)]
    fn word(&self, index: usize) -> u64 {
        #[inline(never)]
        fn compound_word(test: &RowTest, table: Tested<'_>, index: usize) -> u64 {
            test.word(table, index)
        }

        match self.plain {
            Some(passing) => passing.word(index),
            None => compound_word(self.test, self.table, index),
        }
    }

    /// A bit for each of `words`, set if it is not zero. It has no branches, since such words come at random.
    #[inline(never)]
    fn survey(self, words: Range<usize>) -> u64 {
        let note = |in_use: u64, word: u64| in_use * 2 + u64::from(word != 0);
        match self.plain {
            Some(passing) => passing.words(words).rev().fold(0, note),
            None => words.map(|index| self.test.word(self.table, index)).rev().fold(0, note),
        }
    }

    /// How many leading `words` have every bit set.
    #[inline(never)]
    fn count_full(self, words: Range<usize>) -> usize {
        let is_full = |word: &u64| *word == u64::MAX;
        match self.plain {
            Some(passing) => passing.words(words).take_while(is_full).count(),
            None => words.map(|index| self.test.word(self.table, index)).take_while(is_full).count(),
        }
    }
}

/// Yields the rows that pass, in order. No reference to it escapes, so it can stay in a loop's registers.
#[derive(Clone, Copy)]
pub(in crate::query) struct RowFilter<'w> {
    results: Results<'w>,
    /// A bit for each surveyed word that has rows and is not yet returned. Bit 0 is the word at `surveyed_row`.
    in_use: u64,
    surveyed_row: usize,
    unsurveyed_row: usize,
    end: usize,
}

impl<'w> RowFilter<'w> {
    /// `rows` must start at a multiple of 64.
    #[inline(always)]
    pub(in crate::query) fn new(table: Tested<'w>, test: &'w RowTest, rows: Range<usize>) -> Self {
        let results = Results { table, test, plain: test.plain_on(table) };
        Self { results, in_use: 0, surveyed_row: rows.start, unsurveyed_row: rows.start, end: rows.end }
    }

    #[inline(always)]
    pub(in crate::query) fn next(&mut self) -> Option<PassedRows> {
        loop {
            while self.in_use == 0 {
                self.survey()?;
            }
            let first_row = self.surveyed_row + 64 * self.in_use.trailing_zeros() as usize;
            self.in_use &= self.in_use - 1;
            let mut bits = self.results.word(first_row / 64);
            if bits == u64::MAX {
                return Some(PassedRows::Solid(self.take_solid(first_row)));
            }
            if self.end - first_row < 64 {
                bits &= low_bits(self.end - first_row);
            }
            if bits != 0 {
                return Some(PassedRows::Scattered(WordMask { first_row, bits }));
            }
        }
    }

    #[inline(always)]
    fn survey(&mut self) -> Option<()> {
        if self.unsurveyed_row >= self.end {
            return None;
        }
        self.surveyed_row = self.unsurveyed_row;
        self.unsurveyed_row = self.end.min(self.surveyed_row + SURVEYED_ROWS);
        self.in_use = self.results.survey(self.surveyed_row / 64..self.unsurveyed_row.div_ceil(64));
        Some(())
    }

    /// Takes the full words from `first_row` on, which may go past the survey.
    #[inline(always)]
    fn take_solid(&mut self, first_row: usize) -> Range<usize> {
        let full_words = 1 + self.results.count_full(first_row / 64 + 1..self.end.div_ceil(64));
        let end = self.end.min(first_row + 64 * full_words);
        self.in_use &= !low_bits((end - self.surveyed_row).div_ceil(64));
        self.unsurveyed_row = self.unsurveyed_row.max(end);
        first_row..end
    }
}

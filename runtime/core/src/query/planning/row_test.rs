//! The conditions that differ between the rows of a table.

use std::ops::Range;

use crate::query::tracking::watcher::Watcher;
use crate::storage::{Bits, CHUNK_WORDS, ColumnIndex, RawTable, Version, low_bits};

/// A condition on a row's bits, which is evaluated for 64 rows at once.
#[derive(Clone, PartialEq)]
pub(in crate::query) enum RowTest {
    Bit(BitTest),
    /// The chunk has been stamped in this column, or with `None` has gained or lost rows.
    Changed(Option<ColumnIndex>),
    Not(Box<RowTest>),
    AnyOf(Box<[RowTest]>),
    AllOf(Box<[RowTest]>),
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::query) enum BitTest {
    Enabled(ColumnIndex),
    Disabled(ColumnIndex),
    /// The row of this attached column holds a value, enabled or not.
    Held(ColumnIndex),
    Vacant(ColumnIndex),
    /// The row is marked by the query's exact change filter with this index.
    Marked(usize),
}

/// A table, and the watchers of the query that tests it.
#[derive(Clone, Copy)]
pub(in crate::query) struct Tested<'w> {
    pub(in crate::query) table: &'w RawTable,
    pub(in crate::query) watchers: &'w [Watcher],
    /// The version that chunk filters compare with.
    pub(in crate::query) since: Version,
}

/// The rows of a table that pass a [`BitTest`].
#[derive(Clone, Copy)]
pub(in crate::query) struct Passing<'w> {
    bits: &'w Bits,
    /// All ones if the test wants clear bits, else zero.
    flip: u64,
}

impl BitTest {
    #[inline(always)]
    fn on(self, Tested { table, watchers, .. }: Tested<'_>) -> Passing<'_> {
        match self {
            Self::Enabled(column) => {
                Passing { bits: &table.column_at(column).sides.disabled, flip: u64::MAX }
            }
            Self::Disabled(column) => Passing { bits: &table.column_at(column).sides.disabled, flip: 0 },
            Self::Held(column) => Passing { bits: table.column_at(column).held(), flip: 0 },
            Self::Vacant(column) => Passing { bits: table.column_at(column).held(), flip: u64::MAX },
            Self::Marked(watcher) => Passing { bits: watchers[watcher].marks.of(table), flip: 0 },
        }
    }
}

impl<'w> Passing<'w> {
    /// Whether there is a bit for each row. An exact filter has none for a table in which nothing changed.
    #[inline(always)]
    fn has_words(self) -> bool {
        self.bits.is_kept()
    }

    #[inline(always)]
    pub(in crate::query) fn word(self, index: usize) -> u64 {
        self.bits.word(index) ^ self.flip
    }

    /// The raw bits of these words. Panics if they are out of range.
    #[inline(always)]
    pub(in crate::query) fn words(
        self,
        indexes: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = u64> + use<'w> {
        self.bits.words(indexes).map(move |word| word ^ self.flip)
    }
}

impl RowTest {
    /// A bit for each of the 64 rows from `index * 64` on, set if it passes. Those past the table's end mean nothing.
    #[inline(always)]
    pub(in crate::query) fn word(&self, table: Tested<'_>, index: usize) -> u64 {
        match self {
            Self::Bit(test) => test.on(table).word(index),
            Self::Changed(column) => changed_word(table, *column, index),
            Self::Not(test) => !combine(std::slice::from_ref(test), table, index, 0, |_, word| word),
            Self::AnyOf(tests) => combine(tests, table, index, 0, |any, word| any | word),
            Self::AllOf(tests) => combine(tests, table, index, u64::MAX, |all, word| all & word),
        }
    }

    /// The fast form of the test, if it is a test of one bit that each row of the table has.
    #[inline]
    pub(in crate::query) fn plain_on<'w>(&self, table: Tested<'w>) -> Option<Passing<'w>> {
        let Self::Bit(test) = self else { return None };
        Some(test.on(table)).filter(|passing| passing.has_words())
    }

    /// Whether no row can pass, as far as that is known without looking at rows.
    pub(in crate::query) fn rules_out(&self, table: Tested<'_>) -> bool {
        match self {
            Self::Bit(test) => !test.on(table).has_words() && test.on(table).flip == 0,
            Self::Changed(_) | Self::Not(_) => false,
            Self::AnyOf(tests) => tests.iter().all(|test| test.rules_out(table)),
            Self::AllOf(tests) => tests.iter().any(|test| test.rules_out(table)),
        }
    }

    /// How many of `rows` pass. They start at a multiple of 64.
    pub(in crate::query) fn count(&self, table: Tested<'_>, rows: Range<usize>) -> usize {
        let whole = rows.start / 64..rows.end / 64;
        let ones = |word: u64| word.count_ones() as usize;
        let of_whole: usize = match self.plain_on(table) {
            Some(passing) => passing.words(whole.clone()).map(ones).sum(),
            None => whole.clone().map(|index| ones(self.word(table, index))).sum(),
        };
        let rest = rows.end % 64;
        of_whole + if rest > 0 { ones(self.word(table, whole.end) & low_bits(rest)) } else { 0 }
    }

    /// Whether any row of the table passes. Only for tests that read no versions.
    pub(in crate::query) fn passes_any(&self, table: &RawTable) -> bool {
        let tested = Tested { table, watchers: &[], since: Version::START };
        (0..table.len().div_ceil(64))
            .any(|index| self.word(tested, index) & low_bits(table.len() - index * 64) != 0)
    }

    #[inline]
    pub(in crate::query) fn passes(&self, table: Tested<'_>, row: usize) -> bool {
        self.word(table, row / 64) >> (row % 64) & 1 != 0
    }
}

#[inline(never)]
fn combine(
    tests: &[RowTest],
    table: Tested<'_>,
    index: usize,
    start: u64,
    join: impl Fn(u64, u64) -> u64,
) -> u64 {
    tests.iter().map(|test| test.word(table, index)).fold(start, join)
}

#[inline(never)]
fn changed_word(Tested { table, since, .. }: Tested<'_>, column: Option<ColumnIndex>, index: usize) -> u64 {
    let versions = column.map_or(&table.order, |column| &table.column_at(column).sides.versions);
    let chunk = index / CHUNK_WORDS;
    if chunk < table.chunk_count() && versions.get(chunk) > since { u64::MAX } else { 0 }
}

/// Which rows of an archetype's tables meet a condition.
#[derive(Clone, PartialEq)]
pub(in crate::query) enum Selected {
    None,
    All,
    Those(RowTest),
}

impl Selected {
    /// The rows that are in every one of `selections`.
    pub(in crate::query) fn by_all(selections: impl Iterator<Item = Self>) -> Self {
        Self::join(selections, Self::All, RowTest::AllOf)
    }

    /// The rows that are in at least one of `selections`.
    pub(in crate::query) fn by_any(selections: impl Iterator<Item = Self>) -> Self {
        Self::join(selections, Self::None, RowTest::AnyOf)
    }

    pub(in crate::query) fn inverted(self) -> Self {
        match self {
            Self::None => Self::All,
            Self::All => Self::None,
            Self::Those(test) => Self::Those(RowTest::Not(Box::new(test))),
        }
    }

    /// Combines selections by `and` or `or`. `neutral` is the operator's identity; its opposite decides the result at
    /// once.
    fn join(
        selections: impl Iterator<Item = Self>,
        neutral: Self,
        compound: fn(Box<[RowTest]>) -> RowTest,
    ) -> Self {
        let mut tests = Vec::new();
        for selection in selections {
            match selection {
                Self::Those(test) if tests.contains(&test) => {}
                Self::Those(test) => tests.push(test),
                constant if constant == neutral => {}
                deciding => return deciding,
            }
        }
        match tests.len() {
            0 => neutral,
            1 => Self::Those(tests.remove(0)),
            _ => Self::Those(compound(tests.into())),
        }
    }
}

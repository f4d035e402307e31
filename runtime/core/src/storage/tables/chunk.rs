//! Chunks of rows, with a version for each chunk and a bit for each row.
//!
//! Versions and bits are relaxed atomics. They cost the same as plain numbers, and let the threads of a parallel loop
//! write their own chunks through a shared reference.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::row_log::RowLog;
use crate::storage::history::shadow::LatestShadow;

/// The rows in a full chunk, whatever the processor or the number of threads.
pub const CHUNK_ROWS: usize = 256;

/// The words of a [`Bits`] that cover one chunk.
pub(crate) const CHUNK_WORDS: usize = CHUNK_ROWS / 64;

/// The chunks that `rows` touch.
#[inline(always)]
pub(crate) fn chunks_of(rows: Range<usize>) -> Range<usize> {
    rows.start / CHUNK_ROWS..rows.end.div_ceil(CHUNK_ROWS)
}

/// The rows of `chunk`, in a table of `len` rows.
#[inline(always)]
pub(crate) fn rows_of(chunk: usize, len: usize) -> Range<usize> {
    chunk * CHUNK_ROWS..len.min((chunk + 1) * CHUNK_ROWS)
}

/// A moment in a world's history of changes. It has 64 bits, so it does not wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub(crate) u64);

impl Version {
    /// Before every change.
    pub const START: Self = Self(0);

    #[inline]
    pub(crate) fn after(self, steps: u64) -> Self {
        Self(self.0 + steps)
    }

    pub(crate) fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

/// The version at which each chunk of a column was last written. To *stamp* a chunk is to set its version.
#[derive(Default)]
pub(crate) struct Versions {
    /// The newest version of any chunk, not counting `first` or writes in `log`. It lets a search skip the whole column.
    latest: AtomicU64,
    /// The first chunk's version. Storing it inline saves a cache miss per table in a loop over many small tables.
    first: AtomicU64,
    later: Vec<AtomicU64>,
    has_chunks: bool,
    /// Whether a thread is in [`Versions::stamp_lent`].
    is_logging: AtomicBool,
    /// The version of the query that last lent rows without stamping them.
    lent: AtomicU64,
    /// The rows that look-ups wrote. It exists once a reader has called [`Versions::rows_changed`].
    log: OnceLock<Box<RowLog>>,
    pub(in crate::storage) shadow: LatestShadow,
}

impl Versions {
    fn len(&self) -> usize {
        usize::from(self.has_chunks) + self.later.len()
    }

    #[inline(always)]
    fn cell(&self, chunk: usize) -> &AtomicU64 {
        debug_assert!(self.has_chunks);
        if chunk == 0 { &self.first } else { &self.later[chunk - 1] }
    }

    #[inline]
    pub(crate) fn latest(&self) -> Version {
        let logged = self.log.get().map_or(0, |log| log.latest());
        Version(self.latest.load(Relaxed).max(self.first.load(Relaxed)).max(logged))
    }

    #[inline]
    pub(crate) fn get(&self, chunk: usize) -> Version {
        Version(self.cell(chunk).load(Relaxed))
    }

    /// The first chunk of `chunks` that changed after `since`.
    #[inline]
    pub(crate) fn first_changed(&self, chunks: Range<usize>, since: Version) -> Option<usize> {
        if self.latest() <= since || chunks.is_empty() {
            return None;
        }
        if self.get(chunks.start) > since {
            return Some(chunks.start);
        }
        let rest = &self.later[chunks.start..chunks.end - 1];
        rest.iter().position(|version| version.load(Relaxed) > since.0).map(|at| chunks.start + 1 + at)
    }

    /// The chunks, among the first `len`, that changed after `since`.
    pub(crate) fn changed(&self, len: usize, since: Version) -> impl Iterator<Item = usize> {
        let first = self.first_changed(0..len, since);
        std::iter::successors(first, move |&found| self.first_changed(found + 1..len, since))
    }

    /// The rows that changed after `since`, unordered and perhaps repeated. `None` unless all were written by look-ups
    /// and the log still holds them. The first call starts the log, sized for a column of `len` rows. The answer holds only
    /// if no row has come or gone since.
    pub(crate) fn rows_changed(&self, len: usize, since: Version) -> Option<impl Iterator<Item = usize>> {
        if len <= CHUNK_ROWS {
            return None;
        }
        let log = self.log.get_or_init(|| Box::new(RowLog::for_rows(len)));
        if self.latest.load(Relaxed) > since.0 { None } else { log.rows_after(since.0) }
    }

    /// Records a write to the chunks that `rows` touch.
    #[inline(always)]
    pub(crate) fn stamp(&self, rows: Range<usize>, now: Version) {
        self.note(now);
        chunks_of(rows).for_each(|chunk| self.cell(chunk).store(now.0, Relaxed));
    }

    /// As [`Versions::stamp`].
    ///
    /// # Safety
    /// `rows` is not empty, and there is room for them.
    #[inline(always)]
    pub(crate) unsafe fn stamp_unchecked(&self, rows: Range<usize>, now: Version) {
        self.note(now);
        let mut chunk = rows.start / CHUNK_ROWS;
        let last = (rows.end - 1) / CHUNK_ROWS;
        if chunk == 0 {
            self.first.store(now.0, Relaxed);
            chunk = 1;
        }
        while chunk <= last {
            // SAFETY: each chunk that there is room in has a version.
            unsafe { self.later.get_unchecked(chunk - 1) }.store(now.0, Relaxed);
            chunk += 1;
        }
    }

    /// As [`Versions::stamp`], for a column whose rows fit in one chunk, and so are not read from the log.
    #[inline(always)]
    pub(crate) fn stamp_only_chunk(&self, now: Version) {
        self.first.store(now.0, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn stamp_row(&self, row: usize, now: Version) {
        self.note(now);
        self.cell(row / CHUNK_ROWS).store(now.0, Relaxed);
    }

    /// As [`Versions::stamp_row`], for a look-up by the only query that can write the column. It logs the row.
    ///
    /// # Safety
    /// There is room for `row`.
    #[inline(always)]
    pub(crate) unsafe fn stamp_looked_up(&self, row: usize, now: Version) {
        // Once a write of this version is missing from the log, readers compare chunks anyway.
        if self.latest.load(Relaxed) < now.0 {
            match self.log.get() {
                Some(log) => log.push(row, now.0),
                None => self.latest.store(now.0, Relaxed),
            }
        }
        // SAFETY: each chunk that there is room in has a version.
        unsafe { &*self.address(row / CHUNK_ROWS) }.store(now.0, Relaxed);
    }

    /// Whether a write at `now` to any of the first `len` rows needs no stamp. It counts the chunks that it looks at.
    pub(crate) fn is_stamped(&self, len: usize, now: Version, chunks_seen: &mut usize) -> bool {
        self.latest.load(Relaxed) == now.0
            && self.of_rows(len).inspect(|_| *chunks_seen += 1).all(|version| version == now)
    }

    /// Where the version of `chunk` lies, if there is one. It has no branch, since rows are looked up at random.
    #[inline(always)]
    fn address(&self, chunk: usize) -> *const AtomicU64 {
        select_unpredictable(
            chunk == 0,
            &raw const self.first,
            self.later.as_ptr().wrapping_add(chunk).wrapping_sub(1),
        )
    }

    /// Notes that rows are lent at `now`, and will be stamped only if they are written.
    #[inline(always)]
    pub(crate) fn lend(&self, now: Version) {
        if self.lent() != now {
            self.lent.store(now.0, Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn lent(&self) -> Version {
        Version(self.lent.load(Relaxed))
    }

    /// Stamps a row that was [lent](Self::lend), on any thread. One thread at a time can log its row; the others stamp their
    /// chunks, which only makes readers compare more.
    pub(crate) fn stamp_lent(&self, row: usize) {
        let now = self.lent();
        match self.log.get().filter(|_| !self.is_logging.swap(true, Acquire)) {
            Some(log) => {
                log.push(row, now.0);
                self.is_logging.store(false, Release);
            }
            None => self.note(now),
        }
        self.cell(row / CHUNK_ROWS).store(now.0, Relaxed);
    }

    /// As [`Versions::stamp_row`], for threads whose rows share chunks.
    #[inline(always)]
    pub(crate) fn stamp_row_if_older(&self, row: usize, now: Version) {
        // A look-up may have stamped the chunk without updating `latest`.
        self.note(now);
        if self.get(row / CHUNK_ROWS) < now {
            self.cell(row / CHUNK_ROWS).store(now.0, Relaxed);
        }
    }

    /// Updates `latest`. It reads first, so that the threads of one loop do not contend for the cache line.
    #[inline(always)]
    fn note(&self, now: Version) {
        if self.latest.load(Relaxed) < now.0 {
            self.latest.store(now.0, Relaxed);
        }
    }

    /// The version of `row`'s chunk.
    ///
    /// # Safety
    /// There is room for `row`.
    #[inline(always)]
    pub(in crate::storage) unsafe fn of_row(&mut self, row: usize) -> &mut u64 {
        match row / CHUNK_ROWS {
            0 => self.first.get_mut(),
            // SAFETY: each chunk that there is room in has a version.
            chunk => unsafe { self.later.get_unchecked_mut(chunk - 1) }.get_mut(),
        }
    }

    /// As [`Versions::stamp_row`], without atomics. `now` is the store's current version.
    ///
    /// # Safety
    /// There is room for `row`.
    #[inline(always)]
    pub(in crate::storage) unsafe fn touch(&mut self, row: usize, now: Version) {
        // SAFETY: the caller vouches for the row.
        *unsafe { self.of_row(row) } = now.0;
        *self.latest.get_mut() = now.0;
    }

    /// Merges the version of a row that has moved here into its chunk's, keeping the newer.
    ///
    /// # Safety
    /// There is room for `row`.
    #[inline(always)]
    pub(in crate::storage) unsafe fn receive(&mut self, row: usize, brought: u64, starts_chunk: bool) {
        // SAFETY: the caller vouches for the row.
        let version = unsafe { self.of_row(row) };
        if starts_chunk || brought > *version {
            let newest = std::mem::replace(version, brought).max(brought);
            *self.latest.get_mut() = newest.max(*self.latest.get_mut());
        }
    }

    /// As [`Versions::receive`], for a row that moves within the column.
    ///
    /// # Safety
    /// There is room for both rows.
    #[inline(always)]
    pub(in crate::storage) unsafe fn merge(&mut self, from_row: usize, to_row: usize) {
        // SAFETY: the caller vouches for both rows.
        unsafe {
            let brought = *self.of_row(from_row);
            self.receive(to_row, brought, false);
        }
    }

    pub(in crate::storage) fn resize(&mut self, rows: usize) {
        // The next reader starts a log of the new size.
        self.note(self.latest());
        self.log.take();
        self.has_chunks = rows > 0;
        if !self.has_chunks {
            self.first = AtomicU64::default();
        }
        resize(&mut self.later, rows.saturating_sub(1) / CHUNK_ROWS);
    }

    /// Appends the versions of `count` rows after the first `len`. Rows that come without versions count as changed
    /// `now`.
    pub(in crate::storage) fn append(&mut self, len: usize, count: usize, brought: &Self, now: Version) {
        if len == 0 {
            // The arriving rows may have versions older than the latest shadow.
            self.shadow = LatestShadow::default();
        }
        if !brought.has_chunks {
            return self.stamp(len..len + count, now);
        }
        // When a chunk loses its last row, only `latest` remembers its version.
        self.note(brought.latest());
        for chunk in chunks_of(0..count) {
            let version = if chunk < brought.len() { brought.get(chunk) } else { now };
            // Unless `len` is a multiple of the chunk size, each arriving chunk overlaps two chunks here.
            let first = len + chunk * CHUNK_ROWS;
            let last = len + count.min((chunk + 1) * CHUNK_ROWS) - 1;
            assert!(last / CHUNK_ROWS < self.len(), "the caller made room");
            // SAFETY: there is room for the later of the two rows.
            unsafe {
                self.receive(first, version.0, first.is_multiple_of(CHUNK_ROWS));
                self.receive(last, version.0, first / CHUNK_ROWS != last / CHUNK_ROWS);
            }
        }
    }

    pub(in crate::storage) fn clone_rows(&self, rows: usize) -> Self {
        self.of_rows(rows.min(self.len() * CHUNK_ROWS)).collect()
    }

    /// The versions of the chunks of the first `rows` rows.
    pub(crate) fn of_rows(&self, rows: usize) -> impl Iterator<Item = Version> {
        chunks_of(0..rows).map(|chunk| self.get(chunk))
    }
}

impl FromIterator<Version> for Versions {
    fn from_iter<I: IntoIterator<Item = Version>>(versions: I) -> Self {
        let mut versions = versions.into_iter().map(|version| version.0);
        let first = versions.next();
        let later: Vec<_> = versions.map(AtomicU64::new).collect();
        let latest = later.iter().map(|version| version.load(Relaxed)).chain(first).max().unwrap_or(0);
        let has_chunks = first.is_some();
        Self { latest: latest.into(), first: first.unwrap_or(0).into(), later, has_chunks, ..Self::default() }
    }
}

/// A bit for each row, lowest first. Those past the end read as clear.
#[derive(Default)]
pub(crate) struct Bits(Vec<AtomicU64>);

impl Bits {
    pub(crate) const EMPTY: Self = Self(Vec::new());

    /// Resizes to `rows` clear bits, reusing the memory.
    pub(crate) fn reset(&mut self, rows: usize) {
        self.0.clear();
        self.0.resize_with(rows.div_ceil(64), AtomicU64::default);
    }

    #[inline(always)]
    pub(crate) fn word(&self, index: usize) -> u64 {
        self.0.get(index).map_or(0, |word| word.load(Relaxed))
    }

    /// Panics unless there is room for these words.
    #[inline(always)]
    pub(crate) fn words(&self, indexes: Range<usize>) -> impl DoubleEndedIterator<Item = u64> {
        self.0[indexes].iter().map(|word| word.load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> bool {
        self.word(row / 64) >> (row % 64) & 1 != 0
    }

    /// Not one atomic step: only one thread at a time may set the bits of a word.
    #[inline(always)]
    pub(crate) fn set(&self, row: usize, value: bool) {
        let word = &self.0[row / 64];
        word.store(word.load(Relaxed) & !(1 << (row % 64)) | u64::from(value) << (row % 64), Relaxed);
    }

    /// As [`Bits::set`].
    ///
    /// # Safety
    /// There is room for `row`.
    #[inline(always)]
    pub(in crate::storage) unsafe fn set_unchecked(&mut self, row: usize, value: bool) {
        // SAFETY: each row that there is room for has a bit.
        let word = unsafe { self.0.get_unchecked_mut(row / 64) }.get_mut();
        *word = *word & !(1 << (row % 64)) | u64::from(value) << (row % 64);
    }

    /// Gives the first `rows` bits `value`, and clears the rest.
    pub(crate) fn fill(&self, rows: usize, value: bool) {
        for (index, word) in self.0.iter().enumerate() {
            word.store(if value { low_bits(rows.saturating_sub(index * 64)) } else { 0 }, Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn is_kept(&self) -> bool {
        !self.0.is_empty()
    }

    pub(in crate::storage) fn resize(&mut self, rows: usize) {
        resize(&mut self.0, rows.div_ceil(64));
    }

    /// Copies as many of `other`'s bits as fit.
    pub(in crate::storage) fn copy_from(&mut self, other: &Self) {
        self.0.iter_mut().enumerate().for_each(|(index, word)| *word.get_mut() = other.word(index));
    }

    /// Copies the first `count` bits of `brought` to the positions from `len` on.
    pub(in crate::storage) fn append(&mut self, len: usize, count: usize, brought: &Self) {
        for (index, word) in brought.of_rows(count).enumerate() {
            set_bits(word).for_each(|bit| self.set(len + index * 64 + bit, true));
        }
    }

    /// The words of the first `rows` rows.
    pub(crate) fn of_rows(&self, rows: usize) -> impl Iterator<Item = u64> {
        (0..rows.div_ceil(64)).map(move |index| self.word(index) & low_bits(rows - index * 64))
    }
}

impl FromIterator<u64> for Bits {
    fn from_iter<I: IntoIterator<Item = u64>>(words: I) -> Self {
        Self(words.into_iter().map(AtomicU64::new).collect())
    }
}

/// A word with its lowest `count` bits set, or all of them.
#[inline(always)]
pub(crate) fn low_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The indices of the set bits, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then_some(word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

fn resize(words: &mut Vec<AtomicU64>, len: usize) {
    words.reserve_exact(len.saturating_sub(words.len()));
    words.resize_with(len, AtomicU64::default);
    words.shrink_to_fit();
}

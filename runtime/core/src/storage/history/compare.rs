//! Finding the few values that differ among many that do not.

use crate::simd::SimdLevel;
use crate::storage::{CHUNK_ROWS, CHUNK_WORDS};

/// A set of rows within one chunk, numbered from the chunk's start. It iterates over them in order.
#[derive(Clone, Copy, Default)]
pub(in crate::storage) struct RowSet {
    words: [u64; CHUNK_WORDS],
    /// A bit for each word that is not zero. Differences come at random, so a branch on each word would be mispredicted.
    words_in_use: u32,
}

impl RowSet {
    /// Groups the ascending rows of a table by their chunks.
    pub(in crate::storage) fn by_chunk(rows: &[u32]) -> impl Iterator<Item = (usize, Self)> {
        rows.chunk_by(|left, right| (left ^ right) < CHUNK_ROWS as u32).map(|rows| {
            let mut set = Self::default();
            for row in rows.iter().map(|&row| row as usize) {
                let word = row % CHUNK_ROWS / 64;
                set.words[word] |= 1 << (row % 64);
                set.words_in_use |= 1 << word;
            }
            (rows[0] as usize / CHUNK_ROWS, set)
        })
    }

    pub(in crate::storage) fn is_empty(&self) -> bool {
        self.words_in_use == 0
    }
}

impl Iterator for RowSet {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let place = self.words_in_use.trailing_zeros() as usize;
        let word = self.words.get_mut(place)?;
        let row = place * 64 + word.trailing_zeros() as usize;
        *word &= *word - 1;
        self.words_in_use &= self.words_in_use - u32::from(*word == 0);
        Some(row)
    }
}

/// Each of `rows` once, in order.
pub(crate) fn ascending(rows: impl Iterator<Item = usize>) -> Vec<u32> {
    let mut rows: Vec<_> = rows.map(|row| row as u32).collect();
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// The indices at which `old` and `new` differ, up to the shorter one's length. Neither is longer than a chunk.
#[inline]
pub(in crate::storage) fn differing_rows<V>(
    simd: SimdLevel,
    old: &[V],
    new: &[V],
    differs: impl Fn(&V, &V) -> bool,
) -> RowSet {
    // A pass without branches, which the compiler can vectorise.
    let mut flags = [0_u8; CHUNK_ROWS];
    let has_differences = simd.dispatch(
        #[inline(always)]
        || {
            let pairs = flags.iter_mut().zip(old.iter().zip(new));
            pairs.fold(0, |any, (flag, (old, new))| {
                *flag = u8::from(differs(old, new));
                any | *flag
            })
        },
    );
    if has_differences == 0 { RowSet::default() } else { flagged_rows(&flags) }
}

fn flagged_rows(flags: &[u8; CHUNK_ROWS]) -> RowSet {
    let mut rows = RowSet::default();
    for (place, flags) in flags.as_chunks::<64>().0.iter().enumerate() {
        rows.words[place] = packed(flags);
        rows.words_in_use |= u32::from(rows.words[place] != 0) << place;
    }
    rows
}

/// A bit for each of `flags`, which are zero or one.
#[cfg(target_arch = "x86_64")]
#[inline]
fn packed(flags: &[u8; 64]) -> u64 {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8, _mm_slli_epi16};
    flags.as_chunks::<16>().0.iter().rev().fold(0, |word, sixteen| {
        // SAFETY: every x86-64 has SSE2, and these are sixteen bytes.
        let bits =
            unsafe { _mm_movemask_epi8(_mm_slli_epi16::<7>(_mm_loadu_si128(sixteen.as_ptr().cast()))) };
        word << 16 | bits as u64
    })
}

/// A bit for each of `flags`, which are zero or one.
#[cfg(not(target_arch = "x86_64"))]
#[inline]
fn packed(flags: &[u8; 64]) -> u64 {
    /// Multiplying by this gathers the lowest bit of each byte in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let bytes =
        flags.as_chunks::<8>().0.iter().map(|&eight| u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56);
    bytes.rev().fold(0, |word, byte| word << 8 | byte)
}

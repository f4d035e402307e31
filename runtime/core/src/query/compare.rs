//! Finding the few values that differ among many that do not.

use crate::simd::SimdLevel;
use crate::storage::{CHUNK_ROWS, CHUNK_WORDS, set_bits};

/// Calls `found` with the place and both values of each pair that `differs`. There is at most a chunk of them.
#[inline]
pub(crate) fn each_differing<V>(
    simd: SimdLevel,
    (old, new): (&mut [V], &[V]),
    differs: impl Fn(&V, &V) -> bool,
    mut found: impl FnMut(usize, &mut V, &V),
) {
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
    if has_differences == 0 {
        return;
    }
    let mut words = [0; CHUNK_WORDS];
    let mut words_in_use = 0;
    for (place, flags) in flags.as_chunks::<64>().0.iter().enumerate() {
        words[place] = packed(flags);
        words_in_use |= u64::from(words[place] != 0) << place;
    }
    // Differences come at random, so a branch on each word would be mispredicted.
    for place in set_bits(words_in_use) {
        for at in set_bits(words[place]).map(|bit| place * 64 + bit) {
            found(at, &mut old[at], &new[at]);
        }
    }
}

/// A bit for each of `flags`, which are zero or one.
#[cfg(target_arch = "x86_64")]
#[inline]
#[allow(unsafe_code)]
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

//! Finding the few values that differ among many that do not.

use crate::simd::SimdLevel;
use crate::storage::{CHUNK_ROWS, set_bits};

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
    for (first, flags) in (0..).step_by(64).zip(flags.as_chunks::<64>().0) {
        for at in set_bits(packed(flags)).map(|bit| first + bit) {
            found(at, &mut old[at], &new[at]);
        }
    }
}

/// A bit for each of `flags`, which are zero or one.
#[inline]
fn packed(flags: &[u8; 64]) -> u64 {
    /// Multiplying by this gathers the lowest bit of each byte in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let bytes =
        flags.as_chunks::<8>().0.iter().map(|&eight| u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56);
    bytes.rev().fold(0, |word, byte| word << 8 | byte)
}

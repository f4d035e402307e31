//! Finding the few values that differ among many that do not.

use crate::data::Data;

/// So many values are compared without a branch, which lets the compiler use vectors.
const BLOCK: usize = 32;

/// Calls `found` with the place and both values of each pair that differs.
#[inline]
pub(crate) fn each_differing<V: Data>(old: &mut [V], new: &[V], mut found: impl FnMut(usize, &mut V, &V)) {
    let mut look_closely = |first: usize, old: &mut [V], new: &[V]| {
        for (at, (old, new)) in old.iter_mut().zip(new).enumerate() {
            if !old.same(new) {
                found(first + at, old, new);
            }
        }
    };
    let len = old.len().min(new.len());
    let (old_blocks, old_rest) = old[..len].as_chunks_mut::<BLOCK>();
    let (new_blocks, new_rest) = new[..len].as_chunks::<BLOCK>();
    for (at, (old, new)) in old_blocks.iter_mut().zip(new_blocks).enumerate() {
        // Where everything changes, the first value spares the block a pass.
        let is_same =
            old[0].same(&new[0]) && old.iter().zip(new).fold(true, |all, (old, new)| all & old.same(new));
        if !is_same {
            look_closely(at * BLOCK, old, new);
        }
    }
    look_closely(len - new_rest.len(), old_rest, new_rest);
}

//! Sorting that is compiled once.
//!
//! The standard sorts are thousands of lines of generic code for each type and each closure, which made a tenth of
//! Kiln's build. These sort indices, so all callers share one copy. Plain lists of ids keep `sort_unstable`.

use std::cmp::Ordering;

/// Stable sorts. A list that is in order already costs one pass, and no allocation.
pub trait StableSort<T> {
    /// As `sort_by`.
    fn stable_sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    /// As `sort_by_key`.
    fn stable_sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.stable_sort_by(|left, right| key(left).cmp(&key(right)));
    }

    /// As `sort`.
    fn stable_sort(&mut self)
    where
        T: Ord,
    {
        self.stable_sort_by(T::cmp);
    }
}

impl<T> StableSort<T> for [T] {
    fn stable_sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let sources = sorted_indices(self.len(), &mut |left, right| compare(&self[left], &self[right]));
        permute(sources, &mut |left, right| self.swap(left, right));
    }
}

/// For each place, the index of the item that belongs there. It is empty if nothing has to move.
fn sorted_indices(len: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    if (1..len).all(|at| compare(at - 1, at).is_le()) {
        return Vec::new();
    }
    let mut indices: Vec<_> = (0..len).collect();
    indices.sort_by(|&left, &right| compare(left, right));
    indices
}

/// Brings the item at `sources[place]` to each `place`, one cycle at a time.
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        while sources[place] != start {
            let source = std::mem::replace(&mut sources[place], place);
            swap(place, source);
            place = source;
        }
        sources[place] = place;
    }
}

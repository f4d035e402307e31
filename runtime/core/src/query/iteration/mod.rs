//! Step 4, for all matching entities: iterators, vectorised loops and parallel loops.

pub(super) mod for_loop;
pub(super) mod iter;
pub(super) mod loops;
pub(super) mod output;
pub(super) mod parallel;

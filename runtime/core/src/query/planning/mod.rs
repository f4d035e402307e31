//! Step 2: which archetypes match, and what is left to test in their rows.

pub(super) mod matching;
pub(super) mod plan;
pub(super) mod plan_cache;
pub(super) mod row_test;

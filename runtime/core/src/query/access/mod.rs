//! Step 1: what a query or parameter uses, and which uses conflict.

pub(super) mod conflict;
pub(super) mod flatten;
pub(super) mod term;
pub(super) mod uses;

//! Raw memory, and how much of it tables keep.

pub(super) mod allocation;
pub(super) mod bytes;
pub(super) mod capacity;
pub(super) mod mapping;

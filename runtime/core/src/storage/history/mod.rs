//! The past of a store: shadows of columns, and the copies that snapshots restore.

pub(super) mod compare;
pub(super) mod copy;
pub(super) mod lineage;
pub(super) mod rewind;
pub(super) mod shadow;

//! Structural changes: spawning, moving entities between tables, and opening and closing tables.

pub(super) mod attaching;
pub(super) mod bundle;
pub(super) mod dormant;
pub(super) mod edge;
pub(super) mod instances;
pub(super) mod moves;
pub(super) mod recipe;
pub(super) mod runs;
pub(super) mod sparse;
pub(super) mod spawn;
pub(super) mod table_lifecycle;
pub(super) mod whole_tables;

//! Exact change detection, by comparing columns with their shadows.

pub(super) mod changes;
pub(super) mod exact;
mod following;
pub(super) mod index;
pub(super) mod marks;
pub(super) mod near;
mod point_tree;
pub(super) mod seen;
pub(super) mod sorted;
pub(super) mod tracker;
pub(super) mod watcher;

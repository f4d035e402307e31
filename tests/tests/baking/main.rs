//! Baking, from the first pass to a live reload.

mod as_is;
mod counting;
mod dependencies;
mod derived;
mod edit_sequences;
mod failures;
mod filters;
mod hierarchy;
mod keys;
mod kit;
mod lints;
mod live;
mod live_costs;
mod memory;
mod output;
mod owners;
mod placing;
mod rig;
mod small_edits;
mod systems;
mod templates;
mod transforms;

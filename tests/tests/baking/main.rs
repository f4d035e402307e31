//! Baking, from the first pass to a live reload.

mod dependencies;
mod edit_sequences;
mod failures;
mod filters;
mod hierarchy;
mod kit;
mod live;
mod output;
mod rig;
mod systems;
mod templates;
mod transforms;

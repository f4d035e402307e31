//! Entities, queries, commands, systems and transforms, as a user sees them.

mod bulk;
mod changes;
mod commands;
mod components;
mod determinism;
mod events;
mod exact;
mod faults;
mod gaps;
mod groups;
mod memory;
mod model;
mod observers;
mod order;
mod parallel;
mod queries;
mod reactions_model;
mod relations;
mod snapshots;
mod support;
mod systems;
mod time;
mod transforms;
mod transient;
mod trees;

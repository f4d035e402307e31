//! Entity scene files and saved worlds, and looking into a world.

mod damage;
mod golden;
mod inspecting;
mod limits;
mod migration;
mod retired;
mod saved_worlds;
mod sections;
mod serde_fields;
mod support;
mod type_changes;
mod unordered;
mod writing;

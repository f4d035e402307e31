//! Entity scene files and saved worlds, and looking into a world.

mod damage;
mod golden;
mod inspecting;
mod migration;
mod saved_worlds;
mod sections;
mod support;
mod writing;

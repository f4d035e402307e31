//! Scenes as part of the world's state: catching up, saved games, requests from systems, and streaming.

mod catching_up;
mod every_way;
mod exploring;
mod golden;
mod identity;
mod kit;
mod model;
mod one_state;
mod programs;
mod reflecting;
mod remembering;
mod requests;
mod resources;
mod scene_trees;
mod sequences;
mod streamed_trees;
mod streaming;
mod support;
mod updates;

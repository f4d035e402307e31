//! The sample: its kernel, its scenes and its command line.

mod command_line;
mod edits;
mod kernel;
mod matches;
mod pictures;
mod rule;
mod scenes;
mod support;
mod tools;

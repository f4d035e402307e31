//! The sample: its kernel, its scenes and its command line.

mod kernel;
mod rule;

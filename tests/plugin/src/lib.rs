//! A second crate.

//! Change sets: finding them, applying them, printing and sending them.

mod components;
mod identity;
mod instances;
mod random_edits;
mod references;
mod sending;
mod support;

//! The state and its view, matches, replays, and playing over a network.

mod arena;
mod arrivals;
mod desyncs;
mod events;
mod guards;
mod lobby;
mod network;
mod replays;
mod support;
mod sync_test;
mod view;

//! The state and its view, matches, replays, and playing over a network.

mod arena;
mod arrivals;
mod attached;
mod desyncs;
mod events;
mod guards;
mod joining;
mod lobby;
mod namesakes;
mod network;
mod realm;
mod replays;
mod support;
mod sync_test;
mod view;
mod view_in_scenes;
mod view_observers;

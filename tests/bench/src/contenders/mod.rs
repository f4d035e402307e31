//! Each library's way of doing each workload.

#[cfg(feature = "peers")]
pub mod bevy;
#[cfg(feature = "peers")]
pub mod flecs;
#[cfg(feature = "peers")]
mod hecs;
pub mod kiln;
#[cfg(feature = "peers")]
mod legion;
mod limit;
#[cfg(feature = "peers")]
mod shipyard;
#[cfg(feature = "peers")]
mod sky;

use crate::measure::Entry;
use crate::{everyday, games, places, reactions, rollback, spellings};

/// Kiln's come first, since the others' results are held to them.
pub fn entries() -> Vec<Entry> {
    let lists: &[fn() -> Vec<Entry>] = &[
        kiln::entries,
        everyday::kiln::entries,
        games::kiln::entries,
        reactions::kiln::entries,
        spellings::kiln::entries,
        places::kiln::entries,
        rollback::entries,
    ];
    #[cfg(feature = "peers")]
    let peers: &[fn() -> Vec<Entry>] = &[
        bevy::entries,
        everyday::bevy::entries,
        games::bevy::entries,
        reactions::bevy::entries,
        hecs::entries,
        everyday::hecs::entries,
        games::hecs::entries,
        spellings::bevy::entries,
        spellings::hecs::entries,
        sky::entries,
        places::trees::entries,
        rollback::ggrs::entries,
        legion::entries,
        shipyard::entries,
        flecs::entries,
        reactions::flecs::entries,
    ];
    #[cfg(not(feature = "peers"))]
    let peers = &[];
    lists.iter().chain(peers).flat_map(|list| list()).chain(limit::entries()).collect()
}

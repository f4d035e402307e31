//! Each library's way of doing each workload.

#[cfg(feature = "peers")]
mod bevy;
#[cfg(feature = "peers")]
mod flecs;
#[cfg(feature = "peers")]
mod hecs;
mod kiln;
#[cfg(feature = "peers")]
mod legion;
mod limit;
#[cfg(feature = "peers")]
mod shipyard;

use crate::measure::Entry;

/// Kiln's come first, since the others' results are held to them.
pub fn entries() -> Vec<Entry> {
    let mut entries = kiln::entries();
    #[cfg(feature = "peers")]
    entries.extend(
        [bevy::entries, hecs::entries, legion::entries, shipyard::entries, flecs::entries]
            .iter()
            .flat_map(|list| list()),
    );
    entries.extend(limit::entries());
    entries
}

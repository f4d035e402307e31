//! Whether a world's versions can be compared with ones that were seen before.

use crate::world::{World, WorldId};

/// One world, from one restored snapshot to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Timeline(WorldId, u64);

impl Timeline {
    pub fn of(world: &World) -> Self {
        Self(world.id(), world.store.replacements)
    }
}

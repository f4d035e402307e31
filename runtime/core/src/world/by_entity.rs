//! A hash map in which entities of neighbouring slots lie side by side, since they tend to be used in turn.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use kiln_ecs_base::entity::Entity;

/// So many low bits of a slot say where it lies among its neighbours.
const NEIGHBOUR_BITS: u32 = 3;
const NEIGHBOURS: u64 = 1 << NEIGHBOUR_BITS;

pub(super) type ByEntity<V> = HashMap<Entity, V, Neighbourly>;

#[derive(Clone, Default)]
pub(super) struct Neighbourly(RandomState);

impl BuildHasher for Neighbourly {
    type Hasher = NeighbourlyHasher;

    #[inline]
    fn build_hasher(&self) -> NeighbourlyHasher {
        NeighbourlyHasher { scrambler: self.0.clone(), handle: 0 }
    }
}

pub(super) struct NeighbourlyHasher {
    scrambler: RandomState,
    /// The slot in the low half, once both halves are written.
    handle: u64,
}

impl Hasher for NeighbourlyHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.handle = self.handle.rotate_right(8) ^ u64::from(byte) << 56);
    }

    #[inline]
    fn write_u32(&mut self, half: u32) {
        self.handle = self.handle >> 32 | u64::from(half) << 32;
    }

    /// The map takes the place from the low bits, and tells keys there apart by the high ones.
    #[inline]
    fn finish(&self) -> u64 {
        let neighbourhood = self.scrambler.hash_one(self.handle / NEIGHBOURS);
        let place = self.handle % NEIGHBOURS;
        neighbourhood.wrapping_add(place | place << (u64::BITS - NEIGHBOUR_BITS))
    }
}

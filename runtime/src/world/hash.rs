//! One number for the whole state of a world.

use std::fmt;

use xxhash_rust::xxh3::Xxh3Default;

use super::World;
use crate::data::{Data, Encoder, Identity};
use crate::storage::{CHUNK_ROWS, ComponentSlice};

/// A digest of a world's state, shown as 16 hex digits. It may differ between releases of Kiln.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StateHash(u64);

impl StateHash {
    /// The digest as a number, to send to a peer.
    pub fn to_bits(self) -> u64 {
        self.0
    }
}

impl fmt::Display for StateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Debug for StateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StateHash({self})")
    }
}

#[derive(Default)]
struct Digest {
    hasher: Xxh3Default,
    bytes: Vec<u8>,
}

impl Digest {
    fn add(&mut self, write: impl FnOnce(&mut Encoder<'_>)) {
        self.bytes.clear();
        write(&mut Encoder::for_hashing(&mut self.bytes, &mut Identity::default()));
        self.hasher.update(&self.bytes);
    }

    fn add_values(&mut self, name: &str, values: ComponentSlice<'_>) {
        self.add(|encoder| encoder.put_counted(name.as_bytes()));
        for start in (0..values.len()).step_by(CHUNK_ROWS) {
            self.add(|encoder| values.range(start..values.len().min(start + CHUNK_ROWS)).encode(encoder));
        }
    }
}

impl World {
    /// Digests the entities, their order, components and enabled states, the handles to come, and the resources.
    ///
    /// All NaNs count as one. Of an opaque component only its presence counts; opaque resources do not count.
    pub fn state_hash(&self) -> StateHash {
        let mut digest = Digest::default();
        let slots = self.store.slot_state();
        digest.add(|encoder| (slots.generations, slots.free).encode(encoder));
        for (_, table) in self.store.tables_in_order() {
            digest.add(|encoder| {
                (table.len(), table.columns().len()).encode(encoder);
                table.entities().iter().for_each(|entity| entity.encode(encoder));
            });
            for column in table.columns() {
                digest
                    .add_values(column.ty().name(), table.values(column.ty()).expect("it is a column here"));
                if column.ty().is_enableable() {
                    digest.add(|encoder| {
                        column.sides.disabled.of_rows(table.len()).for_each(|word| word.encode(encoder))
                    });
                }
            }
        }
        for resource in self.resources().filter(|resource| !resource.ty().is_opaque()) {
            digest.add_values(resource.ty().name(), resource.as_slice());
        }
        StateHash(digest.hasher.digest())
    }
}

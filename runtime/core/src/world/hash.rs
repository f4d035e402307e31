//! One number for the whole state of a world.

use std::fmt;

use kiln_ecs_base::data::{Data, Encoder, Identity};
use xxhash_rust::xxh3::Xxh3Default;

use super::World;
use crate::storage::{CHUNK_ROWS, ComponentSlice, Table, lasting_columns};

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

    fn add_name(&mut self, name: &str) {
        self.add(|encoder| encoder.put_counted(name.as_bytes()));
    }

    fn add_values(&mut self, values: ComponentSlice<'_>) {
        for start in (0..values.len()).step_by(CHUNK_ROWS) {
            self.add(|encoder| values.range(start..values.len().min(start + CHUNK_ROWS)).encode(encoder));
        }
    }

    /// Digests `tables` as the one table that they would be without their transient components.
    fn add_tables(&mut self, tables: &[&Table]) {
        let entities = || tables.iter().flat_map(|table| table.entities());
        self.add(|encoder| {
            (entities().count(), lasting_columns(tables[0]).count()).encode(encoder);
            entities().for_each(|entity| entity.encode(encoder));
        });
        for ty in lasting_columns(tables[0]).map(|column| column.ty()) {
            self.add_name(ty.name());
            for table in if ty.is_shared() { &tables[..1] } else { tables } {
                self.add_values(table.values(ty).expect("it is a column here"));
            }
            for table in tables.iter().filter(|_| ty.has_row_bits()) {
                let disabled = &table.column_of(ty).expect("it is a column here").sides.disabled;
                self.add(|encoder| (0..table.len()).for_each(|row| disabled.get(row).encode(encoder)));
            }
        }
    }
}

impl World {
    /// Digests the entities, their order, components and enabled states, the handles to come, and the resources.
    ///
    /// All NaNs count as one. Of an opaque component only its presence counts; opaque resources and
    /// transient types do not count.
    pub fn state_hash(&self) -> StateHash {
        let mut digest = Digest::default();
        let slots = self.store.slot_state();
        digest.add(|encoder| (slots.generations, slots.free).encode(encoder));
        for tables in
            self.store.tables_in_order_of_state().chunk_by(|left, right| left.is_one_state_with(right))
        {
            digest.add_tables(tables);
        }
        for resource in self.resources().filter(|resource| !resource.ty().is_opaque()) {
            digest.add_name(resource.ty().name());
            digest.add_values(resource.as_slice());
        }
        StateHash(digest.hasher.digest())
    }
}

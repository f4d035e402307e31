//! One number for the whole state of a world.

use std::fmt;

use kiln_ecs_base::entity::Entity;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Relations, World};
use crate::component::ComponentType;
use crate::storage::{
    CHUNK_ROWS, ChunkHasher, ComponentRef, ComponentSlice, LiveColumn, Table, lasting_columns,
};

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
    chunks: ChunkHasher,
    /// Working memory.
    words: Vec<u64>,
}

impl Digest {
    fn add_words(&mut self) {
        self.hasher.update(&(self.words.len() as u64).to_le_bytes());
        self.words.drain(..).for_each(|word| self.hasher.update(&word.to_le_bytes()));
    }

    fn add_name(&mut self, ty: ComponentType) {
        self.hasher.update(ty.name().as_bytes());
        self.hasher.update(&[0]);
    }

    fn add_value(&mut self, value: ComponentSlice<'_>) {
        self.words.push(self.chunks.hash(&[value]));
        self.add_words();
    }

    /// Digests the chunks of the one column that `columns` would make.
    fn add_column(&mut self, columns: &[LiveColumn<'_>]) {
        if let [only] = columns {
            only.hash_chunks(&mut self.chunks, &mut self.words);
            return self.add_words();
        }
        let mut pieces = Vec::new();
        let mut room = CHUNK_ROWS;
        for mut rest in columns.iter().map(|column| column.values()) {
            while rest.len() >= room {
                pieces.push(rest.range(0..room));
                self.words.push(self.chunks.hash(&pieces));
                pieces.clear();
                rest = rest.range(room..rest.len());
                room = CHUNK_ROWS;
            }
            pieces.push(rest);
            room -= rest.len();
        }
        self.words.extend((room < CHUNK_ROWS).then(|| self.chunks.hash(&pieces)));
        self.add_words();
    }

    /// Digests which rows of `tables` have `ty` disabled or absent.
    fn add_row_bits(&mut self, tables: &[&Table], ty: ComponentType) {
        let mut first_row = 0;
        for table in tables {
            let disabled = &table.column_of(ty).expect("it is a column here").sides.disabled;
            for (index, word) in disabled.of_rows(table.len()).enumerate() {
                let row = first_row + index * 64;
                self.words.resize(row / 64 + 2, 0);
                let shifted = u128::from(word) << (row % 64);
                self.words[row / 64] |= shifted as u64;
                self.words[row / 64 + 1] |= (shifted >> 64) as u64;
            }
            first_row += table.len();
        }
        self.words.truncate(first_row.div_ceil(64));
        self.add_words();
    }

    /// Digests `tables` as the one table that they would be without their transient components.
    fn add_tables(&mut self, tables: &[&Table]) {
        let mut columns: Vec<_> = tables.iter().map(|table| table.live_entities()).collect();
        self.add_column(&columns);
        for ty in lasting_columns(tables[0]).map(|column| column.ty()) {
            self.add_name(ty);
            columns.clear();
            columns.extend(tables.iter().filter_map(|table| table.live_column(ty)));
            if ty.is_shared() {
                self.add_value(tables[0].values(ty).expect("it is a column here"));
            } else if !ty.is_opaque() {
                self.add_column(&columns);
            }
            if ty.has_row_bits() {
                self.add_row_bits(tables, ty);
            }
        }
    }
}

/// An empty relation index is not hashed: whether the world has one depends on its history, not on its state.
fn is_empty_index(resource: ComponentRef<'_>) -> bool {
    resource.downcast().is_some_and(Relations::stores_nothing)
}

impl World {
    /// Digests the entities, their order, components and enabled states, the handles to come, and the resources.
    /// Between frames it covers the `Local`s and switches of systems too, except those of presentation.
    ///
    /// Chunks that a snapshot holds are hashed only once, so in a game that rolls back the cost follows the change.
    ///
    /// All NaNs hash alike. For an opaque component only its presence counts. Opaque resources and transient types do
    /// not count.
    pub fn state_hash(&self) -> StateHash {
        let mut digest = Digest::default();
        let handles = self.store.future_handles();
        digest.words.extend(handles.free().map(Entity::to_bits).chain([handles.fresh().into()]));
        digest.add_words();
        for tables in
            self.store.tables_in_order_of_state().chunk_by(|left, right| left.is_one_state_with(right))
        {
            digest.add_tables(tables);
        }
        for resource in
            self.resources().filter(|resource| !resource.ty().is_opaque() && !is_empty_index(*resource))
        {
            digest.add_name(resource.ty());
            digest.add_value(resource.as_slice());
        }
        let mut add = |system: &str, local: Option<ComponentRef<'_>>| {
            digest.hasher.update(system.as_bytes());
            digest.hasher.update(&[0]);
            if let Some(local) = local {
                digest.add_name(local.ty());
                digest.add_value(local.as_slice());
            }
        };
        self.resources.systems.each(&mut |systems| systems.each_difference(&mut add));
        StateHash(digest.hasher.digest())
    }
}

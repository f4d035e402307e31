//! One number for the whole state of a world.

use std::fmt;

use xxhash_rust::xxh3::xxh3_64;

use super::{Relations, World};
use crate::storage::{ChunkHasher, ComponentRef, ComponentSlice, LiveColumn, Table};

/// A digest of a world's state, shown as 16 hex digits. It may differ between releases of Kiln.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let hash: StateHash = world.state_hash();
/// assert_eq!(StateHash::from_bits(hash.to_bits()), hash);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StateHash(u64);

impl StateHash {
    /// The digest as a number, to send to a peer.
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Changes whenever a release hashes the same state differently. Replays store it with their hashes.
    #[doc(hidden)]
    pub const SCHEME: u32 = 1;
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
    chunks: ChunkHasher,
    /// What the hash is made from.
    words: Vec<u64>,
}

impl Digest {
    fn add_name(&mut self, name: &str) {
        self.words.push(xxh3_64(name.as_bytes()));
    }

    fn add_value(&mut self, value: ComponentSlice<'_>) {
        self.words.push(self.chunks.hash(value));
    }

    fn add_column(&mut self, column: LiveColumn<'_>) {
        column.hash_chunks(&mut self.chunks, &mut self.words);
    }

    fn add_table(&mut self, table: &Table) {
        self.words.extend([table.len() as u64, table.columns().len() as u64]);
        self.add_column(table.live_entities());
        for column in table.columns() {
            let ty = column.ty();
            self.add_name(ty.name());
            match table.live_column(ty) {
                None => self.add_value(table.values(ty).expect("it is a column here")),
                Some(_) if ty.is_opaque() || ty.size() == 0 => {}
                Some(values) => self.add_column(values),
            }
            if ty.has_row_bits() {
                self.words.extend(column.sides.disabled.of_rows(table.len()));
            }
        }
    }

    fn add_resource(&mut self, resource: ComponentRef<'_>, world: &World) {
        let ty = resource.ty();
        if let Some(relations) = resource.downcast::<Relations>() {
            for (relation, digest) in relations.digests() {
                self.add_name(relation.name());
                self.words.push(digest);
            }
        } else if let Some(digest) = ty.digest() {
            self.words.extend(digest(resource.as_any()));
        } else if let Some(ops) = ty.event_ops().filter(|_| !ty.is_opaque()) {
            // A queue exists, and keeps what has been read, for the sake of frames and presentation too.
            let held = (ops.held)(resource.as_any());
            let systems = &world.resources.systems;
            let first = if systems.is_empty() {
                held.start
            } else {
                systems.first_unread_by_state(ty).clamp(held.start, held.end)
            };
            if held.end > 0 {
                self.add_name(ty.name());
                self.words.push(held.end);
            }
            if first < held.end {
                let mut unread = resource.to_value().expect("data can be cloned");
                (ops.forget_before)(unread.as_any_mut(), first);
                self.add_value(unread.as_ref().as_slice());
            }
        } else if !ty.is_opaque() {
            self.add_name(ty.name());
            self.add_value(resource.as_slice());
        }
    }
}

impl World {
    /// Digests the game's state: the entities, their order, components and enabled states, the handles to come, the
    /// resources, the events that are still to be read, and what unloaded sections remember. Between frames it covers the
    /// `Local`s and switches of systems too, except those of presentation.
    ///
    /// The view does not count, nor do the number and length of frames. All NaNs hash alike. Of an opaque component only its
    /// presence counts, and an opaque resource not at all.
    ///
    /// Chunks that a snapshot holds are hashed only once, so in a game that rolls back the cost follows the change.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let before = world.state_hash();
    /// world.spawn(Name::new("Intruder"));
    /// assert_ne!(world.state_hash(), before);
    /// ```
    pub fn state_hash(&self) -> StateHash {
        let mut digest = Digest::default();
        self.store.digest_handles(&mut digest.words);
        self.store.state_tables().into_iter().for_each(|table| digest.add_table(table));
        self.resources().for_each(|resource| digest.add_resource(resource, self));
        let mut add = |system: &str, local: Option<ComponentRef<'_>>| {
            digest.add_name(system);
            if let Some(local) = local {
                digest.add_name(local.ty().name());
                digest.add_value(local.as_slice());
            }
        };
        self.resources.systems.each(&mut |systems| systems.each_difference(&mut add));
        let bytes: Vec<_> = digest.words.into_iter().map(u64::to_le_bytes).collect();
        StateHash(xxh3_64(bytes.as_flattened()))
    }
}

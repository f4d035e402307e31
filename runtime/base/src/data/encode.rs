//! Writing values as canonical bytes.

use std::cell::Cell;

use super::{AnyBlob, BlobKind, Data, DecodeTokens, Malformed, Unreadable};
use crate::entity::Entity;
use crate::sorting::StableSort;

/// Says what is written in place of references, which mean nothing outside their world.
pub trait EncodeTokens {
    /// The token for `entity`.
    fn entity(&mut self, entity: Entity) -> u64;
    /// The token for `blob`.
    fn blob(&mut self, blob: &AnyBlob) -> u64;
}

/// Entities as their bits and blobs as their content hash: enough to hash or compare within one world.
#[derive(Default)]
pub struct Identity {
    pub(crate) saw_entity: bool,
}

impl EncodeTokens for Identity {
    fn entity(&mut self, entity: Entity) -> u64 {
        self.saw_entity = true;
        entity.to_bits()
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        self.saw_entity |= blob.holds_entities();
        blob.content_hash() as u64
    }
}

/// Tokens that decode to the very handles and blobs that were encoded. An entity's token is its bits.
#[derive(Default)]
pub struct InMemoryTokens(Vec<AnyBlob>);

impl InMemoryTokens {
    /// The blob that was given `token`.
    pub fn blob_of(&self, token: u64) -> Result<AnyBlob, Malformed> {
        self.0.get(token as usize).cloned().ok_or(Malformed::Reference)
    }
}

impl EncodeTokens for InMemoryTokens {
    fn entity(&mut self, entity: Entity) -> u64 {
        entity.to_bits()
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        self.0.push(blob.clone());
        self.0.len() as u64 - 1
    }
}

impl DecodeTokens for InMemoryTokens {
    fn entity(&mut self, token: u64) -> Result<Entity, Malformed> {
        Entity::from_bits(token).ok_or(Malformed::Reference)
    }

    fn blob(&mut self, token: u64, _: BlobKind) -> Result<AnyBlob, Unreadable> {
        Ok(self.blob_of(token)?)
    }
}

/// Appends values to a byte vector.
pub struct Encoder<'a> {
    bytes: &'a mut Vec<u8>,
    tokens: &'a mut dyn EncodeTokens,
    /// Set for hashing, where every NaN counts as the same.
    pub(super) is_hashing: bool,
    entities_put: usize,
}

#[doc(hidden)]
impl<'a> Encoder<'a> {
    /// An encoder that appends to `bytes`.
    pub fn new(bytes: &'a mut Vec<u8>, tokens: &'a mut dyn EncodeTokens) -> Self {
        Self { bytes, tokens, is_hashing: false, entities_put: 0 }
    }

    /// An encoder whose output is only hashed.
    pub fn for_hashing(bytes: &'a mut Vec<u8>, tokens: &'a mut Identity) -> Self {
        Self { bytes, tokens, is_hashing: true, entities_put: 0 }
    }

    /// Appends raw bytes.
    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends a count: an unsigned LEB128 number in its shortest form.
    #[inline]
    pub fn put_count(&mut self, count: usize) {
        let mut rest = count;
        while rest >= 0x80 {
            self.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.bytes.push(rest as u8);
    }

    /// A count of bytes, then the bytes.
    #[inline]
    pub fn put_counted(&mut self, bytes: &[u8]) {
        self.put_count(bytes.len());
        self.put(bytes);
    }

    #[inline]
    pub(crate) fn put_entity(&mut self, entity: Entity) {
        let token = self.tokens.entity(entity);
        self.entities_put += 1;
        self.put(&token.to_le_bytes());
    }

    /// Appends the entries of a map or set. An order that comes from entity handles differs between worlds, so from
    /// the first key that holds an entity, entries are sorted by their bytes.
    pub(super) fn put_entries<'e, K: Data, V: Data>(
        &mut self,
        entries: impl ExactSizeIterator<Item = (&'e K, &'e V)>,
    ) {
        self.put_count(entries.len());
        let mut unordered = Vec::new();
        for (key, value) in entries {
            let start = self.bytes.len();
            let entities_before = self.entities_put;
            key.encode(self);
            let is_unordered = !unordered.is_empty() || self.entities_put != entities_before;
            value.encode(self);
            if is_unordered {
                unordered.push(self.bytes.split_off(start));
            }
        }
        unordered.stable_sort();
        unordered.iter().for_each(|entry| self.put(entry));
    }

    /// The entries of a map or set that has no order of its own, in the order of their bytes.
    pub(super) fn put_unordered<'e, K: Data, V: Data>(
        &mut self,
        entries: impl Iterator<Item = (&'e K, &'e V)>,
    ) {
        // Tokens may be numbered in the order they are requested, so entries are sorted before they are encoded.
        let mut entries: Vec<_> = entries.collect();
        sort_by_bytes(&mut entries, |(key, _)| *key);
        self.put_entries(entries.into_iter());
    }

    pub(crate) fn put_blob(&mut self, blob: &AnyBlob) {
        let token = self.tokens.blob(blob);
        self.put(&token.to_le_bytes());
    }
}

/// The xxh3 hash of what `write` encodes.
pub fn content_hash(tokens: &mut Identity, write: impl FnOnce(&mut Encoder<'_>)) -> u128 {
    hash_of_bytes(|bytes| write(&mut Encoder::for_hashing(bytes, tokens)))
}

/// As [`content_hash`], but it includes what the state hash leaves out, such as a scene's tag and the bits of a NaN.
#[doc(hidden)]
pub fn exact_hash(write: impl FnOnce(&mut Encoder<'_>)) -> u128 {
    hash_of_bytes(|bytes| write(&mut Encoder::new(bytes, &mut Identity::default())))
}

fn hash_of_bytes(write: impl FnOnce(&mut Vec<u8>)) -> u128 {
    const MAX_KEPT_CAPACITY: usize = 4096;
    thread_local!(static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

    let mut bytes = SCRATCH.take();
    bytes.clear();
    write(&mut bytes);
    let hash = xxhash_rust::xxh3::xxh3_128(&bytes);
    if bytes.capacity() <= MAX_KEPT_CAPACITY {
        SCRATCH.set(bytes);
    }
    hash
}

/// Sorts by the encoding of each item's key, which gives any `Data` an order that is the same in every run.
pub fn sort_by_bytes<T, K: Data>(items: &mut [T], key: impl Fn(&T) -> &K) {
    items.sort_by_cached_key(|item| {
        let mut bytes = Vec::new();
        key(item).encode(&mut Encoder::new(&mut bytes, &mut Identity::default()));
        bytes
    });
}

//! An ordered map from ids to sets of ids.
//!
//! A B-tree is thousands of lines of generic code for each type of key. Ids are stored as integers here, so that every
//! index in Kiln shares one copy of that code.

use std::collections::BTreeSet;
use std::collections::btree_set::Range;
use std::marker::PhantomData;

/// A handle that fits in 64 bits. A [`MultiMap`] orders ids by their bits.
pub trait Id: Copy {
    /// The id as an integer.
    fn to_bits(self) -> u64;
    /// The id that gave `bits`.
    fn from_bits(bits: u64) -> Self;
}

impl Id for u64 {
    fn to_bits(self) -> u64 {
        self
    }

    fn from_bits(bits: u64) -> Self {
        bits
    }
}

impl Id for (u32, u32) {
    fn to_bits(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.1)
    }

    fn from_bits(bits: u64) -> Self {
        ((bits >> 32) as u32, bits as u32)
    }
}

/// A set of (key, value) pairs, which finds the values of a key in order.
#[derive(Clone, Debug)]
pub struct MultiMap<K, V>(Pairs, PhantomData<(K, V)>);

impl<K, V> Default for MultiMap<K, V> {
    fn default() -> Self {
        Self(Pairs(BTreeSet::new()), PhantomData)
    }
}

impl<K: Id, V: Id> MultiMap<K, V> {
    /// Whether there are no pairs.
    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }

    /// Adds a pair, unless it is there.
    pub fn insert(&mut self, key: K, value: V) {
        self.0.insert((key.to_bits(), value.to_bits()));
    }

    /// Adds many pairs. An empty map is built in one pass, which is much faster than inserting each.
    pub fn extend(&mut self, pairs: impl IntoIterator<Item = (K, V)>) {
        self.0.extend(pairs.into_iter().map(|(key, value)| (key.to_bits(), value.to_bits())).collect());
    }

    /// Removes a pair, if it is there.
    pub fn remove(&mut self, key: K, value: V) {
        self.0.remove((key.to_bits(), value.to_bits()));
    }

    /// The values of `key`, in order.
    pub fn get(&self, key: K) -> Values<'_, V> {
        Values(self.0.get(key.to_bits()), PhantomData)
    }

    /// Whether `key` has any value.
    pub fn contains_key(&self, key: K) -> bool {
        self.get(key).next().is_some()
    }
}

/// The values of one key of a [`MultiMap`].
#[derive(Clone)]
pub struct Values<'a, V>(Range<'a, (u64, u64)>, PhantomData<V>);

impl<V: Id> Iterator for Values<'_, V> {
    type Item = V;

    fn next(&mut self) -> Option<V> {
        self.0.next().map(|pair| V::from_bits(pair.1))
    }
}

/// The part that is not generic, and so is compiled once.
#[derive(Clone, Debug)]
struct Pairs(BTreeSet<(u64, u64)>);

impl Pairs {
    fn insert(&mut self, pair: (u64, u64)) {
        self.0.insert(pair);
    }

    fn extend(&mut self, pairs: Vec<(u64, u64)>) {
        if self.0.is_empty() { self.0 = pairs.into_iter().collect() } else { self.0.extend(pairs) }
    }

    fn remove(&mut self, pair: (u64, u64)) {
        self.0.remove(&pair);
    }

    fn get(&self, key: u64) -> Range<'_, (u64, u64)> {
        self.0.range((key, 0)..=(key, u64::MAX))
    }
}

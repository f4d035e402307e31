//! Baked entities by key, in a map whose copies share what they have in common.
//!
//! The map is a tree of two levels above small hash tables, and a key's bits choose its table. A clone copies one
//! pointer; a write copies the nodes on its way that another map shares. So a snapshot holds a baked scene for
//! nothing, and two maps are compared by passing over every node that they share.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use kiln_ecs_base::sorting::StableSort;

use super::{BakedRecord, Key, SceneSection};

const FAN_OUT: usize = 64;

type Leaf = HashMap<Key, BakedRecord>;

#[derive(Clone)]
struct RecordBranch<T>([Option<Arc<T>>; FAN_OUT]);

impl<T> Default for RecordBranch<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| None))
    }
}

impl<T: Clone + Default> RecordBranch<T> {
    fn child(&self, at: usize) -> Option<&T> {
        self.0[at].as_deref()
    }

    fn child_mut(&mut self, at: usize) -> &mut T {
        Arc::make_mut(self.0[at].get_or_insert_default())
    }

    fn children(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten().map(|child| &**child)
    }

    /// The children at the same place in both that are not shared.
    fn unshared(branches: [Option<&Self>; 2]) -> impl Iterator<Item = [Option<&T>; 2]> {
        let pairs = (0..FAN_OUT).map(move |at| branches.map(|branch| branch?.child(at)));
        pairs.filter(|[old, new]| old.map(std::ptr::from_ref) != new.map(std::ptr::from_ref))
    }
}

/// A persistent map from key to record.
#[derive(Clone, Default)]
pub struct Records {
    root: Arc<RecordBranch<RecordBranch<Leaf>>>,
    len: usize,
    /// Each key with its section, sorted. It is worked out when first needed, and clones share it.
    by_section: Arc<OnceLock<Vec<(SceneSection, Key)>>>,
}

/// The index of a key's child at each level of the tree. Hand-made guids are small numbers, so the key is mixed
/// first.
fn path_of(key: Key) -> [usize; 2] {
    let mixed = key.0.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    [mixed >> 58, mixed >> 52].map(|bits| bits as usize % FAN_OUT)
}

impl Records {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether the two maps are clones, with no change since.
    pub(crate) fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.root, &other.root)
    }

    /// The record with `key`.
    #[inline]
    pub fn get(&self, key: Key) -> Option<&BakedRecord> {
        let [branch, leaf] = path_of(key);
        self.root.child(branch)?.child(leaf)?.get(&key)
    }

    fn leaf_mut(&mut self, key: Key) -> &mut Leaf {
        let [branch, leaf] = path_of(key);
        match Arc::get_mut(&mut self.by_section) {
            Some(index) => drop(index.take()),
            None => self.by_section = Arc::default(),
        }
        Arc::make_mut(&mut self.root).child_mut(branch).child_mut(leaf)
    }

    pub(crate) fn insert(&mut self, record: BakedRecord) {
        let key = Key::of(record.guid());
        self.len += usize::from(self.leaf_mut(key).insert(key, record).is_none());
    }

    pub(crate) fn remove(&mut self, key: Key) {
        self.len -= usize::from(self.leaf_mut(key).remove(&key).is_some());
    }

    /// The records, in no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &BakedRecord> {
        self.root.children().flat_map(RecordBranch::children).flat_map(Leaf::values)
    }

    /// Each section that has records, with their keys.
    pub(crate) fn sections(&self) -> impl Iterator<Item = &[(SceneSection, Key)]> {
        let mut rest = self.by_section().as_slice();
        std::iter::from_fn(move || {
            let section = rest.first()?.0;
            rest.split_off(..rest.partition_point(|entry| entry.0 == section))
        })
    }

    fn by_section(&self) -> &Vec<(SceneSection, Key)> {
        self.by_section.get_or_init(|| {
            let mut index = Vec::with_capacity(self.len);
            self.iter().for_each(|record| index.push((record.section(), Key::of(record.guid()))));
            index.stable_sort_by_key(|entry| entry.0);
            index
        })
    }

    /// The old and the new record of each key where they differ, in no order.
    pub(crate) fn differences<'a>(
        &'a self,
        new: &'a Self,
    ) -> impl Iterator<Item = [Option<&'a BakedRecord>; 2]> {
        let leaves =
            RecordBranch::unshared([Some(&*self.root), Some(&*new.root)]).flat_map(RecordBranch::unshared);
        leaves.flat_map(|[old, new]| {
            let find = |leaf: Option<&'a Leaf>, key| leaf?.get(key);
            let kept = old.into_iter().flatten().map(move |(key, record)| [Some(record), find(new, key)]);
            let added = new.into_iter().flatten().filter(move |(key, _)| find(old, key).is_none());
            let pairs = kept.chain(added.map(|(_, record)| [None, Some(record)]));
            pairs.filter(|pair| !matches!(pair, [Some(old), Some(new)] if old.is_same(new)))
        })
    }
}

impl Extend<BakedRecord> for Records {
    fn extend<I: IntoIterator<Item = BakedRecord>>(&mut self, records: I) {
        let mut records: Vec<_> =
            records.into_iter().map(|record| (path_of(Key::of(record.guid())), record)).collect();
        // Filling one leaf after another keeps each in the cache, and sizes it once.
        records.stable_sort_by_key(|(path, _)| *path);
        let mut rest = records.into_iter();
        while let Some(run) = rest.as_slice().chunk_by(|a, b| a.0 == b.0).next() {
            let count = run.len();
            let leaf = self.leaf_mut(Key::of(run[0].1.guid()));
            let before = leaf.len();
            leaf.extend(rest.by_ref().take(count).map(|(_, record)| (Key::of(record.guid()), record)));
            let added = leaf.len() - before;
            self.len += added;
        }
    }
}

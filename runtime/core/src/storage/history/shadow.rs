//! A column as it was: the one record of past values, which exact readers, the transform system and snapshots share.
//!
//! A shadow is a reference-counted list of reference-counted chunks. Both are copied on write, so a lone reader updates
//! its shadow in place, and a snapshot costs only the chunks that changed.
//!
//! Each column keeps a weak reference to its *latest* shadow. Whoever needs the column next takes from there every
//! chunk that has not been written since. A column that nobody shadows pays nothing.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use kiln_ecs_base::data::{Encoder, Identity};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::compare::{RowSet, ascending, differing_rows};
use crate::component::ComponentType;
use crate::simd::SimdLevel;
use crate::storage::tables::chunk::rows_of;
use crate::storage::{CHUNK_ROWS, Column, ComponentSlice, ComponentVec, RawTable, Table, Version, Versions};

/// A copy of a column, or of a table's list of entities.
#[derive(Clone, Default)]
pub(crate) struct Shadow(Option<Arc<Vec<Entry>>>);

#[derive(Clone)]
struct Entry {
    chunk: triomphe::Arc<Chunk>,
    /// False if some values were only found to compare equal. Skipped fields may differ then, so snapshots cannot use it.
    is_clone: bool,
}

struct Chunk {
    values: ComponentVec,
    hash: OnceLock<u64>,
}

impl Entry {
    fn clone_of(values: ComponentSlice<'_>) -> Result<Self> {
        Ok(Self {
            chunk: triomphe::Arc::new(Chunk { values: values.to_vec()?, hash: OnceLock::new() }),
            is_clone: true,
        })
    }

    fn values(&self) -> ComponentSlice<'_> {
        self.chunk.values.as_slice()
    }

    fn shares_chunk_with(&self, other: &Self) -> bool {
        triomphe::Arc::ptr_eq(&self.chunk, &other.chunk)
    }
}

/// A column's link to its latest shadow, and the version up to which that has every write.
#[derive(Default)]
pub(in crate::storage) struct LatestShadow(Mutex<(Weak<Vec<Entry>>, Version)>);

impl LatestShadow {
    fn lock(&self) -> MutexGuard<'_, (Weak<Vec<Entry>>, Version)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The writes that a reader catches up with.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    /// The reader's shadow has every write up to this. [`Version::START`] if that is not known.
    pub(crate) since: Version,
    /// Every write from now on will be later than this.
    pub(crate) until: Version,
}

/// A column, or a table's list of entities, as it is now.
#[derive(Clone, Copy)]
pub(crate) struct LiveColumn<'t> {
    values: ComponentSlice<'t>,
    versions: &'t Versions,
    /// Rows that arrive bring their old versions along, so the table's order counts too.
    order: &'t Versions,
}

impl RawTable {
    pub(crate) fn live_entities(&self) -> LiveColumn<'_> {
        LiveColumn {
            values: ComponentSlice::of_entities(self.entities()),
            versions: &self.order,
            order: &self.order,
        }
    }

    /// `None` if the table lacks the type, or the type is shared.
    ///
    /// # Safety
    /// Nothing writes the column while the result is in use.
    pub(crate) unsafe fn live_column_unchecked(&self, ty: ComponentType) -> Option<LiveColumn<'_>> {
        let column: &Column = self.column_of(ty).filter(|_| !ty.is_shared())?;
        // SAFETY: a column that is not shared has a value for each row, and the caller lends them.
        let values = unsafe { ComponentSlice::from_raw(ty, column.start(), self.len()) };
        Some(LiveColumn { values, versions: &column.sides.versions, order: &self.order })
    }
}

impl Table {
    /// `None` if the table lacks the type, or the type is shared.
    pub(crate) fn live_column(&self, ty: ComponentType) -> Option<LiveColumn<'_>> {
        // SAFETY: a `Table` is reached only through a borrow of the whole world.
        unsafe { self.live_column_unchecked(ty) }
    }
}

impl<'t> LiveColumn<'t> {
    pub(crate) fn values(self) -> ComponentSlice<'t> {
        self.values
    }

    fn chunk_count(self) -> usize {
        self.values.len().div_ceil(CHUNK_ROWS)
    }

    /// Empty past the end.
    fn chunk(self, chunk: usize) -> ComponentSlice<'t> {
        let len = self.values.len();
        self.values.range(if chunk < self.chunk_count() { rows_of(chunk, len) } else { len..len })
    }

    /// Whether `shadow`, which had every write up to `version`, still equals this column.
    fn equals(self, shadow: &Shadow, version: Version) -> bool {
        self.versions.latest().max(self.order.latest()) <= version && shadow.len() == self.values.len()
    }

    /// The entry for `chunk`, if that still equals this column. `entries` had every write up to `version`.
    fn unwritten(self, entries: &[Entry], version: Version, chunk: usize) -> Option<&Entry> {
        entries.get(chunk).filter(|entry| {
            entry.values().len() == self.chunk(chunk).len()
                && self.versions.get(chunk).max(self.order.get(chunk)) <= version
        })
    }

    fn latest_shadow(self) -> (Shadow, Version) {
        let latest = self.versions.shadow.lock();
        (Shadow(latest.0.upgrade()), latest.1)
    }

    /// Makes `shadow`, which has every write up to `version`, the latest.
    pub(in crate::storage) fn publish(self, shadow: &Shadow, version: Version) {
        // An opaque value can change through a shared reference, which stamps nothing.
        if !self.values.ty().is_opaque() {
            *self.versions.shadow.lock() = (shadow.downgrade(), version);
        }
    }

    /// A shadow of clones, for a snapshot. Every later write will be after `now`. Fails if the type cannot be cloned.
    pub(in crate::storage) fn snapshot(self, now: Version) -> Result<Shadow> {
        let (latest, version) = self.latest_shadow();
        if self.equals(&latest, version) && latest.entries().iter().all(|entry| entry.is_clone) {
            return Ok(latest);
        }
        let mut entries = Vec::with_capacity(self.chunk_count());
        for chunk in 0..self.chunk_count() {
            entries.push(match self.unwritten(latest.entries(), version, chunk) {
                Some(entry) if entry.is_clone => entry.clone(),
                _ => Entry::clone_of(self.chunk(chunk))?,
            });
        }
        let shadow = Shadow(Some(Arc::new(entries)));
        self.publish(&shadow, now);
        Ok(shadow)
    }

    /// The chunks that have to be rewritten for this column to become `wanted`.
    pub(in crate::storage) fn chunks_unlike(self, wanted: &Shadow) -> Vec<usize> {
        let (latest, version) = self.latest_shadow();
        if latest.is(wanted) && self.equals(wanted, version) {
            return Vec::new();
        }
        let is_right = |chunk: usize| {
            self.unwritten(latest.entries(), version, chunk)
                .is_some_and(|entry| entry.is_clone && entry.shares_chunk_with(&wanted.entries()[chunk]))
        };
        (0..wanted.entries().len()).filter(|&chunk| !is_right(chunk)).collect()
    }

    /// Appends the hash of each chunk. A chunk that a shadow holds is hashed only once.
    pub(crate) fn hash_chunks(self, hasher: &mut ChunkHasher, hashes: &mut Vec<u64>) {
        let (latest, version) = self.latest_shadow();
        for chunk in 0..self.chunk_count() {
            let mut hash = || hasher.hash(self.chunk(chunk));
            hashes.push(match self.unwritten(latest.entries(), version, chunk) {
                Some(entry) => *entry.chunk.hash.get_or_init(hash),
                None => hash(),
            });
        }
    }
}

/// Hashes the encoding of values. It keeps its buffer from one chunk to the next.
#[derive(Default)]
pub(crate) struct ChunkHasher(Vec<u8>);

impl ChunkHasher {
    pub(crate) fn hash(&mut self, values: ComponentSlice<'_>) -> u64 {
        xxhash_rust::xxh3::xxh3_64(values.plain_bytes().unwrap_or_else(|| self.encode(values)))
    }

    /// What the hash is made from.
    pub(crate) fn encode(&mut self, values: ComponentSlice<'_>) -> &[u8] {
        self.0.clear();
        values.encode(&mut Encoder::for_hashing(&mut self.0, &mut Identity::default()));
        &self.0
    }
}

/// One chunk of a shadow beside the same chunk of its column. Either may be shorter, or empty.
struct ChunkPair<'a> {
    first_row: usize,
    old: ComponentSlice<'a>,
    new: ComponentSlice<'a>,
}

/// The typed half of [`Shadow::catch_up`].
trait Comparer {
    /// Reports the rows that differ, and gives those that have to be cloned into the shadow.
    fn compare(&mut self, pair: ChunkPair<'_>) -> RowSet;

    /// Reports those of `rows` that differ.
    fn compare_rows(&mut self, entries: &[Entry], new: ComponentSlice<'_>, rows: &[u32]);

    fn assign(&self, old: &mut ComponentVec, new: ComponentSlice<'_>, rows: RowSet);

    /// Compares and assigns `rows`, which ascend, in chunks that no other shadow shares.
    fn take_in(&mut self, entries: &mut [Entry], new: ComponentSlice<'_>, rows: &[u32]);
}

struct Typed<V, D, F> {
    simd: SimdLevel,
    differs: D,
    found: F,
    values: PhantomData<V>,
}

impl<V: Clone + 'static, D: Fn(&V, &V) -> bool, F: FnMut(usize, Option<&V>)> Comparer for Typed<V, D, F> {
    fn compare(&mut self, ChunkPair { first_row, old, new }: ChunkPair<'_>) -> RowSet {
        let old: &[V] = old.downcast().expect(WRONG_TYPE);
        let new: &[V] = new.downcast().expect(WRONG_TYPE);
        let rows = differing_rows(self.simd, old, new, &self.differs);
        for at in rows {
            (self.found)(first_row + at, Some(&old[at]));
        }
        for at in old.len().min(new.len())..old.len().max(new.len()) {
            (self.found)(first_row + at, old.get(at));
        }
        rows
    }

    fn compare_rows(&mut self, entries: &[Entry], new: ComponentSlice<'_>, rows: &[u32]) {
        let new: &[V] = new.downcast().expect(WRONG_TYPE);
        for row in rows.iter().map(|&row| row as usize) {
            let old =
                &entries[row / CHUNK_ROWS].values().downcast::<V>().expect(WRONG_TYPE)[row % CHUNK_ROWS];
            if (self.differs)(old, &new[row]) {
                (self.found)(row, Some(old));
            }
        }
    }

    fn assign(&self, old: &mut ComponentVec, new: ComponentSlice<'_>, rows: RowSet) {
        let old: &mut [V] = old.downcast_mut().expect(WRONG_TYPE);
        let new: &[V] = new.downcast().expect(WRONG_TYPE);
        for at in rows {
            old[at].clone_from(&new[at]);
        }
    }

    fn take_in(&mut self, entries: &mut [Entry], new: ComponentSlice<'_>, rows: &[u32]) {
        let new: &[V] = new.downcast().expect(WRONG_TYPE);
        for row in rows.iter().map(|&row| row as usize) {
            let chunk =
                triomphe::Arc::get_mut(&mut entries[row / CHUNK_ROWS].chunk).expect("it is not shared");
            chunk.hash = OnceLock::new();
            let old = &mut chunk.values.downcast_mut::<V>().expect(WRONG_TYPE)[row % CHUNK_ROWS];
            if (self.differs)(old, &new[row]) {
                (self.found)(row, Some(old));
            }
            old.clone_from(&new[row]);
        }
    }
}

const WRONG_TYPE: &str = "a shadow has the type of its column";
const CLONEABLE: &str = "a type that can be compared can be cloned";

impl Shadow {
    /// A shadow of values that are in no table yet. Fails if the type cannot be cloned.
    pub(crate) fn of(values: ComponentSlice<'_>) -> Result<Self> {
        let chunks = 0..values.len().div_ceil(CHUNK_ROWS);
        let entries = chunks.map(|chunk| Entry::clone_of(values.range(rows_of(chunk, values.len()))));
        Ok(Self(Some(Arc::new(entries.collect::<Result<_>>()?))))
    }

    #[inline]
    fn entries(&self) -> &[Entry] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn entries_mut(&mut self) -> &mut Vec<Entry> {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    fn is(&self, other: &Self) -> bool {
        matches!((&self.0, &other.0), (Some(own), Some(other)) if Arc::ptr_eq(own, other))
    }

    fn downgrade(&self) -> Weak<Vec<Entry>> {
        self.0.as_ref().map_or_else(Weak::new, Arc::downgrade)
    }

    /// The number of rows.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries().split_last().map_or(0, |(last, full)| full.len() * CHUNK_ROWS + last.values().len())
    }

    pub(crate) fn chunk(&self, chunk: usize) -> ComponentSlice<'_> {
        self.entries()[chunk].values()
    }

    /// Whether both are known to hold the same values in this chunk, without comparing them.
    pub(crate) fn shares_chunk(&self, other: &Self, chunk: usize) -> bool {
        self.entries()[chunk].shares_chunk_with(&other.entries()[chunk])
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = ComponentSlice<'_>> {
        self.entries().iter().map(Entry::values)
    }

    /// Panics if there is no such row, or the values are of another type.
    #[inline]
    pub(crate) fn get<V: 'static>(&self, row: usize) -> &V {
        &self.entries()[row / CHUNK_ROWS].values().downcast().expect(WRONG_TYPE)[row % CHUNK_ROWS]
    }

    /// The rows of a shadow of entities.
    pub(crate) fn entities(&self) -> impl Iterator<Item = Entity> {
        self.chunks().flat_map(|chunk| chunk.downcast().expect(WRONG_TYPE)).copied()
    }

    /// Becomes equal to `live`. Calls `found` in order with each row that `differs`, is new or has gone, and with the
    /// value that the row had.
    #[inline]
    pub(crate) fn catch_up<V: Clone + 'static>(
        &mut self,
        live: LiveColumn<'_>,
        window: Window,
        simd: SimdLevel,
        differs: impl Fn(&V, &V) -> bool,
        found: impl FnMut(usize, Option<&V>),
    ) {
        if window.since > Version::START && live.equals(self, window.since) {
            return;
        }
        self.update(live, window, &mut Typed { simd, differs, found, values: PhantomData });
    }

    fn update(
        &mut self,
        live: LiveColumn<'_>,
        Window { mut since, until }: Window,
        comparer: &mut dyn Comparer,
    ) {
        // Held throughout, so that a reader on another thread waits for this result and shares it.
        let mut link = live.versions.shadow.lock();
        let (weak, latest_version) = std::mem::take(&mut *link);
        let mut latest = Shadow(weak.upgrade());
        drop(weak);
        if latest.is(self) {
            since = since.max(latest_version);
            latest = Shadow::default();
        }
        let is_dated = since > Version::START;
        let is_latest_current = latest.0.is_some() && live.equals(&latest, latest_version);
        if !(is_dated && live.equals(self, since)) {
            let has_same_rows = is_dated && live.order.latest() <= since && self.len() == live.values.len();
            let logged = has_same_rows.then(|| live.versions.rows_changed(self.len(), since)).flatten();
            match logged.map(ascending) {
                // Another reader has made the copy.
                Some(rows) if is_latest_current => comparer.compare_rows(self.entries(), live.values, &rows),
                Some(rows) => {
                    comparer.refresh_rows(self.entries_mut(), live, &rows, (&latest, latest_version))
                }
                None => comparer.refresh_chunks(self.entries_mut(), live, since, (&latest, latest_version)),
            }
        }
        let mut version = until.max(since);
        if is_latest_current {
            *self = latest;
            version = version.max(latest_version);
        }
        *link = (self.downgrade(), version);
    }
}

impl dyn Comparer + '_ {
    /// Compares `rows`, which are all that were written, and brings their entries up to date.
    fn refresh_rows(
        &mut self,
        entries: &mut Vec<Entry>,
        live: LiveColumn<'_>,
        rows: &[u32],
        (latest, latest_version): (&Shadow, Version),
    ) {
        let is_own = |&row: &u32| entries[row as usize / CHUNK_ROWS].chunk.is_unique();
        if latest.0.is_none() && rows.iter().all(is_own) {
            return self.take_in(entries, live.values, rows);
        }
        self.compare_rows(entries, live.values, rows);
        for (chunk, rows) in RowSet::by_chunk(rows) {
            self.renew(entries, live, (chunk, rows), live.unwritten(latest.entries(), latest_version, chunk));
        }
    }

    /// Refreshes each chunk that may have been written after `since`.
    fn refresh_chunks(
        &mut self,
        entries: &mut Vec<Entry>,
        live: LiveColumn<'_>,
        since: Version,
        (latest, latest_version): (&Shadow, Version),
    ) {
        for chunk in 0..live.chunk_count().max(entries.len()) {
            let current = live.unwritten(latest.entries(), latest_version, chunk);
            if let Some((current, own)) = current.zip(entries.get_mut(chunk))
                && current.shares_chunk_with(own)
            {
                own.is_clone = current.is_clone;
            } else if since == Version::START || live.unwritten(entries, since, chunk).is_none() {
                self.refresh(entries, live, chunk, current);
            }
        }
        entries.truncate(live.chunk_count());
        entries.shrink_to(4 * entries.len());
    }

    /// Compares one chunk, and brings its entry up to date.
    fn refresh(
        &mut self,
        entries: &mut Vec<Entry>,
        live: LiveColumn<'_>,
        chunk: usize,
        current: Option<&Entry>,
    ) {
        let new = live.chunk(chunk);
        let old = entries.get(chunk).map_or(new.range(0..0), Entry::values);
        let rows = self.compare(ChunkPair { first_row: chunk * CHUNK_ROWS, old, new });
        if new.len() > 0 {
            entries.get_mut(chunk).into_iter().for_each(|entry| entry.is_clone = false);
            self.renew(entries, live, (chunk, rows), current);
        }
    }

    /// Takes in `rows` of a chunk: by sharing `current`, in place, or by a new copy.
    fn renew(
        &self,
        entries: &mut Vec<Entry>,
        live: LiveColumn<'_>,
        (chunk, rows): (usize, RowSet),
        current: Option<&Entry>,
    ) {
        let new = live.chunk(chunk);
        if let Some(entry) =
            entries.get_mut(chunk).filter(|entry| current.is_none() && entry.values().len() == new.len())
        {
            if rows.is_empty() {
                return;
            }
            if let Some(own) = triomphe::Arc::get_mut(&mut entry.chunk) {
                own.hash.take();
                return self.assign(&mut own.values, new, rows);
            }
        }
        let entry = current.cloned().unwrap_or_else(|| Entry::clone_of(new).expect(CLONEABLE));
        match entries.get_mut(chunk) {
            Some(place) => *place = entry,
            None => entries.push(entry),
        }
    }
}

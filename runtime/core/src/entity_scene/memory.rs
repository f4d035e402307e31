//! What the game did to a section that is not loaded.
//!
//! A *memory* holds the entities that differ from the baseline, and the baked records that they came from. All else
//! comes from the baseline again when the section is loaded, so a memory is as large as the game's changes.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::{Error, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_macros::Data;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Baseline, SceneId, SceneSection, Sections};
use crate::component::{ComponentType, Name, Registry, Remnant};
use crate::diff::{Fingerprints, Precedence};
use crate::packing::{BakedRecord, Key};
use crate::storage::ComponentValue;

/// The memories of a scene. A clone shares them.
#[derive(Clone, Default)]
pub struct Memories(pub(crate) Arc<BTreeMap<SceneSection, StoredMemory>>);

type Pending = Box<dyn FnOnce() -> Result<Memory> + Send>;

/// A memory, which may still have to be worked out from the section's values. Whoever needs it first does that.
#[derive(Clone)]
pub(crate) struct StoredMemory {
    memory: Arc<LazyLock<Result<Memory>, Pending>>,
    digest: Arc<OnceLock<u64>>,
    /// The entities outside the section that it refers to, each with its [token](Key::of_handle). They are apart from
    /// the rest because they are redirected like any other reference.
    pub(crate) outward: Vec<(Key, Entity)>,
}

impl StoredMemory {
    pub(crate) fn pending(work: Pending, outward: Vec<(Key, Entity)>) -> Self {
        Self { memory: Arc::new(LazyLock::new(work)), digest: Arc::default(), outward }
    }

    pub(crate) fn new(memory: Memory, outward: Vec<(Key, Entity)>) -> Self {
        Self::pending(Box::new(|| Ok(memory)), outward)
    }

    pub(crate) fn get(&self) -> Result<&Memory> {
        (**self.memory).as_ref().map_err(Error::clone)
    }

    /// A hash of what the game changed, spawned and despawned. It is zero if the game did nothing.
    pub(super) fn digest(&self) -> u64 {
        let of_entity = |(key, record): &(Key, BakedRecord)| {
            record.cells().fold(key.0, |hash, cell| {
                xxh3_64_with_seed(
                    cell.value,
                    xxh3_64_with_seed(cell.ty.name().as_bytes(), hash) ^ u64::from(cell.is_enabled),
                )
            })
        };
        let of_memory = |memory: &Memory| {
            let replaced =
                memory.sources.iter().filter(|source| source.is_replaced).map(|source| source.key().0);
            memory.entities.iter().map(of_entity).chain(replaced).fold(0, u64::wrapping_add)
        };
        *self.digest.get_or_init(|| self.get().map_or(0, of_memory))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory)
    }
}

#[derive(Clone)]
pub(crate) struct Memory {
    pub(crate) sources: Vec<Source>,
    /// The entities that the game changed or spawned, each with the key that references use for it.
    pub(crate) entities: Vec<(Key, BakedRecord)>,
    /// Their opaque components. A save cannot hold these.
    pub(crate) opaque: Vec<(Key, Arc<ComponentValue>)>,
    /// The components of the view that its entities had, whether the game changed those or not. They are kept apart so that
    /// they affect neither the hash nor the order in which the entities come back.
    pub(crate) view: Vec<(Key, ComponentType)>,
    pub(crate) notes: Notes,
}

impl Memory {
    /// The names of its sources, encoded.
    pub(crate) fn names(&self) -> HashSet<Option<&[u8]>> {
        self.sources.iter().filter_map(Source::latest).map(BakedRecord::encoded::<Name>).collect()
    }

    pub(crate) fn has_entity(&self, key: Key) -> bool {
        self.entities.binary_search_by_key(&key, |entity| entity.0).is_ok()
    }

    /// What it knows of its section, in the form that stays right without the `baseline`.
    pub(crate) fn known_without(
        &self,
        baseline: &Baseline,
        section: SceneSection,
        registry: &Registry,
    ) -> Result<Known> {
        let known = &self.notes.known;
        if matches!(known, Known::Only { .. }) {
            return Ok(known.clone());
        }
        let sections = Sections::only(section);
        let mut listed = Vec::new();
        baseline.each_key(&sections, registry, &mut |key, _| listed.extend(known.has(key).then_some(key)))?;
        let mut namesakes = Vec::new();
        if !self.sources.is_empty() {
            let (records, names) = (baseline.records(&sections, registry)?, self.names());
            for &key in
                listed.iter().filter(|key| self.sources.binary_search_by_key(*key, Source::key).is_err())
            {
                if let Some(record) =
                    records.get(key).filter(|record| names.contains(&record.encoded::<Name>()))
                {
                    let own = Fingerprints::of(record)?;
                    namesakes.extend([own.content, own.pose]);
                }
            }
        }
        let mut keys: Vec<_> = listed.into_iter().map(Key::fingerprint).collect();
        keys.sort_unstable();
        namesakes.sort_unstable();
        Ok(Known::Only { keys, namesakes })
    }

    /// Puts it in the one order that does not depend on how it was made, or whether it was saved.
    pub(crate) fn sort(&mut self) {
        self.sources.stable_sort_by_key(Source::key);
        self.sources.dedup_by_key(|source| source.key());
        self.entities.stable_sort_by_key(|entity| entity.0);
        self.view.sort_unstable();
        self.view.dedup();
    }
}

impl ComponentType {
    /// Whether a memory holds it. Cleanup components stay with the remnant, and the rest follow from other things.
    pub(crate) fn is_remembered(self) -> bool {
        !self.is_transient() && !self.is_bound_to_entity() && !self.is::<SceneId>() && !self.is::<Remnant>()
    }
}

/// A baked record that a memory depends on.
#[derive(Clone)]
pub(crate) struct Source {
    /// As it was when the section was unloaded.
    pub(crate) then: BakedRecord,
    pub(crate) now: Edition,
    /// Who wins where the latest update of it has changed what the game changed.
    pub(crate) precedence: Precedence,
    /// Whether the game changed or despawned its entity, so that the baseline must not supply it. If not, it is only
    /// referred to, or is the template of a remembered instance.
    pub(crate) is_replaced: bool,
}

/// What updates have made of a [`Source`] since.
#[derive(Clone)]
pub(crate) enum Edition {
    Same,
    Changed(Box<BakedRecord>),
    Gone,
}

impl Source {
    pub(crate) fn key(&self) -> Key {
        Key::of(self.then.guid())
    }

    /// Whether an update has given it another parent or owner.
    pub(crate) fn is_relinked(&self) -> bool {
        self.latest().is_some_and(|latest| latest.above() != self.then.above())
    }

    pub(crate) fn latest(&self) -> Option<&BakedRecord> {
        match &self.now {
            Edition::Same => Some(&self.then),
            Edition::Changed(record) => Some(record),
            Edition::Gone => None,
        }
    }
}

/// What a memory holds beside records.
#[derive(Data, Clone, Default)]
pub(crate) struct Notes {
    /// The entities that are referred to from outside, each with the bits of the handle that it had.
    pub(crate) handles: Vec<(Key, u64)>,
    /// The children that are not in the order of their file, each with its index among its siblings.
    pub(crate) places: Vec<(Key, u32)>,
    /// The required components that the game had removed, by stored name.
    pub(crate) removed: Vec<(Key, String)>,
    /// The entities that the game had attached, and that belong to no scene.
    pub(crate) sceneless: Vec<Key>,
    /// The bits of each handle that the entities refer to outside the section. Unless it is among the
    /// [outward](StoredMemory::outward) ones, it has left the section, and will not change.
    pub(crate) strangers: Vec<u64>,
    /// The tokens of the outward entities that an update has deleted, unlike those that the game has despawned.
    pub(crate) deleted: Vec<Key>,
    pub(crate) known: Known,
    /// Whether a frame ended while the section was loaded.
    pub(crate) was_seen: bool,
}

/// Which baked objects the section had when it was unloaded. The others are new, and are set up when they arrive.
#[derive(Data, Clone)]
pub(crate) enum Known {
    /// All that the scene's baseline has, but for these, which are sorted.
    AllBut(Vec<Key>),
    /// The form that needs no baseline. Both lists are sorted.
    Only {
        /// The [fingerprint](Key::fingerprint) of each object's key.
        keys: Vec<u32>,
        /// The [`Fingerprints`] of the content and pose of each untouched namesake of a source. Without them, one that
        /// takes over the source's guid would look like an edit of the source.
        namesakes: Vec<u32>,
    },
}

impl Default for Known {
    fn default() -> Self {
        Self::AllBut(Vec::new())
    }
}

impl Known {
    pub(crate) fn has(&self, key: Key) -> bool {
        match self {
            Self::AllBut(fresh) => fresh.binary_search(&key).is_err(),
            Self::Only { keys, .. } => keys.binary_search(&key.fingerprint()).is_ok(),
        }
    }
}

impl Key {
    /// Stands for an entity that has no guid of its own.
    pub(crate) fn of_handle(entity: Entity) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(&entity.to_bits().to_le_bytes()) >> 1)
    }

    /// Half a key, which is enough to tell a new object from a section's old ones.
    pub(crate) fn fingerprint(self) -> u32 {
        (self.0 ^ self.0 >> 32) as u32
    }
}

impl Memories {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn edit(&mut self) -> &mut BTreeMap<SceneSection, StoredMemory> {
        Arc::make_mut(&mut self.0)
    }

    /// Those of `sections`.
    pub(crate) fn of(&self, sections: &Sections) -> Self {
        let mut chosen = self.clone();
        match sections {
            Sections::AllBut(_) => chosen.edit().retain(|&section, _| sections.contains(section)),
            Sections::Only(listed) => {
                chosen = Self::default();
                chosen.edit().extend(
                    listed.iter().filter_map(|&section| Some((section, self.0.get(&section)?.clone()))),
                );
            }
        }
        chosen
    }

    /// A section's memory and its outward references, to change. One that was never loaded gets an empty memory.
    pub(crate) fn copy_of(&self, section: SceneSection) -> Result<(Memory, Vec<(Key, Entity)>)> {
        if let Some(stored) = self.0.get(&section) {
            return Ok((stored.get()?.clone(), stored.outward.clone()));
        }
        let known = Known::Only { keys: Vec::new(), namesakes: Vec::new() };
        let notes = Notes { known, was_seen: true, ..Notes::default() };
        Ok((
            Memory { sources: Vec::new(), entities: Vec::new(), opaque: Vec::new(), view: Vec::new(), notes },
            Vec::new(),
        ))
    }

    /// The entities that they refer to outside their sections.
    pub(crate) fn outward(&self) -> impl Iterator<Item = Entity> {
        self.0.values().flat_map(|memory| &memory.outward).map(|outward| outward.1)
    }

    /// Notes that an update has deleted these [outward](Self::outward) entities.
    pub(crate) fn note_deleted(&mut self, deleted: &HashSet<Entity>) -> Result<()> {
        let is_deleted = |outward: &&(Key, Entity)| deleted.contains(&outward.1);
        if deleted.is_empty() {
            return Ok(());
        }
        for stored in self.edit().values_mut().filter(|own| own.outward.iter().any(|own| is_deleted(&own))) {
            let mut memory = stored.get()?.clone();
            memory.notes.deleted.extend(stored.outward.iter().filter(is_deleted).map(|outward| outward.0));
            *stored = StoredMemory::new(memory, stored.outward.clone());
        }
        Ok(())
    }

    /// Works out those that are pending, which frees the values that they came from.
    pub fn finish(&self) {
        self.0.values().for_each(|memory| _ = memory.get());
    }
}

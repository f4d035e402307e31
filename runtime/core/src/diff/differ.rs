//! Finding what changed, at a cost that follows the change.
//!
//! The *shadow* holds a record for each entity of the last output, and [`Layout`] says where each entity was in its
//! world. A diff finds the *candidates*: the entities in chunks that were written or reordered, and the entities that
//! refer to a spawned or despawned one. It encodes them again, and compares the new records with the shadow's.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::multimap::MultiMap;
use kiln_ecs_base::sorting::StableSort;

use super::ChangeSet;
use super::change_set::StateDigest;
use super::pairing::paired_changes;
use crate::component::EntityGuid;
use crate::packing::{
    BakedRecord, Blobs, Key, NULL_TOKEN, Output, OutputFilter, Packer, Recorder, Records, duplicate_guid,
};
use crate::storage::{CHUNK_ROWS, Table, TableId, Version};
use crate::world::{World, WorldId};

/// Remembers the last state of a world, and says what has changed since.
///
/// It reads only the chunks that were written. Given another world than last time, it compares all of it.
///
/// ```
/// use kiln_ecs::diff::Differ;
/// use kiln_ecs::guid::Guid;
/// use kiln_ecs::{EntityGuid, Name, World};
///
/// let mut world = World::new();
/// let door = world.spawn((EntityGuid(Guid::from_bits(1)), Name::new("Door")));
/// let mut differ = Differ::new();
/// assert_eq!(differ.diff(&world)?.created().count(), 1);
/// assert!(differ.diff(&world)?.is_empty());
/// world.despawn(door);
/// assert_eq!(differ.diff(&world)?.destroyed().count(), 1);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
///
/// # What a differ sees
///
/// Entities are matched by `EntityGuid` alone, including templates and disabled entities. An entity without a guid is
/// invisible, and a reference to an invisible entity is null. Baking, temporary and cleanup types are never sent, and
/// an `OutputFilter` hides more entities or components.
///
/// Floats are compared by their bits, references by their target's guid, blobs by content, and linked groups as sets.
/// So an entity that was despawned and made again with equal values is no change.
///
/// These are errors, after which the differ still holds its last good state: two entities with one guid, a group member
/// without a guid, an opaque component, and a shared component that holds a reference.
#[derive(Default)]
pub struct Differ {
    filter: OutputFilter,
    /// The last output.
    shadow: Records,
    digest: StateDigest,
    layout: Option<Layout>,
    blobs: Blobs,
    /// Whether it pairs the objects whose guids have changed.
    is_pairing: bool,
}

/// Where the shadow's entities were in the world that they came from.
struct Layout {
    timeline: Timeline,
    since: Version,
    /// The entities of each table that the filter lets through.
    tables: Vec<Vec<Entity>>,
    keys: HashMap<Entity, Key>,
    entities: HashMap<Key, Entity>,
    /// The entities that each entity refers to. A reference changes when its target is spawned or despawned, though
    /// its own chunk is not written.
    targets: HashMap<Entity, Vec<Entity>>,
    /// `targets` the other way round: the bits of the entities that refer to each entity.
    referrers: MultiMap<u64, u64>,
}

/// The entities that may have changed.
#[derive(Default)]
struct Candidates {
    entities: Vec<Entity>,
    /// Rows that may hold other entities than before.
    reordered: Vec<(TableId, Range<usize>)>,
}

/// An entity's current record, and the entities that it refers to.
struct Encoded {
    entity: Entity,
    record: BakedRecord,
    targets: Vec<Entity>,
}

impl Differ {
    /// A differ that has seen nothing, so that its first change set creates every entity.
    pub fn new() -> Self {
        Self::default()
    }

    /// A differ that sees only what `filter` lets through.
    pub fn with_filter(filter: OutputFilter) -> Self {
        Self { filter, ..Self::default() }
    }

    /// A differ for baked objects, whose change sets keep the entity of an object that is renamed or moved.
    #[doc(hidden)]
    pub fn for_objects(filter: OutputFilter) -> Self {
        Self { is_pairing: true, ..Self::with_filter(filter) }
    }

    /// The changes since the last call that succeeded.
    ///
    /// # Errors
    /// If two entities have one guid, a member of a linked group has none, or a component cannot be output.
    pub fn diff(&mut self, world: &World) -> Result<ChangeSet> {
        let now = world.checkpoint();
        let known = self.layout.take().filter(|layout| layout.timeline == Timeline::of(world));
        let is_known = known.is_some();
        let mut layout = known.unwrap_or_else(|| Layout::new(Timeline::of(world)));
        let candidates = self.candidates(&layout, world);
        let mut encoded = match self.record(&layout, world, &candidates.entities) {
            Ok(encoded) => encoded,
            Err(error) => {
                self.layout = is_known.then_some(layout);
                self.blobs.clear();
                return Err(error);
            }
        };

        let mut gone = layout.update(world, &self.filter, candidates, &encoded, now);
        if !is_known {
            gone = self.shadow.iter().map(|record| Key::of(record.guid())).collect();
        }
        gone.retain(|key| !layout.entities.contains_key(key));
        self.layout = Some(layout);

        if !self.blobs.is_empty() {
            let blobs = Arc::new(self.blobs.clone());
            encoded.iter_mut().for_each(|encoded| encoded.record.keep_blobs(&blobs));
            self.blobs.clear();
        }
        let shadow = &self.shadow;
        encoded.retain(|encoded| {
            !shadow.get(Key::of(encoded.record.guid())).is_some_and(|old| old.is_same(&encoded.record))
        });
        let mut pairs: Vec<_> = gone.iter().map(|&key| [shadow.get(key), None]).collect();
        pairs.extend(encoded.iter().map(|new| [shadow.get(Key::of(new.record.guid())), Some(&new.record)]));
        let before = self.digest;
        pairs.iter().for_each(|&pair| self.digest.replace(pair));
        let mut changes = ChangeSet::of_pairs(shadow, &mut pairs.into_iter());
        changes.states = Some([before, self.digest]);
        let old = (self.is_pairing && !shadow.is_empty()).then(|| shadow.clone());
        gone.into_iter().for_each(|key| self.shadow.remove(key));
        self.shadow.extend(encoded.into_iter().map(|encoded| encoded.record));
        if let Some(old) = old {
            changes.paired = paired_changes(old, &self.shadow)?.map(Box::new);
        }
        Ok(changes)
    }

    /// The records of the last output.
    #[doc(hidden)]
    pub fn output(&self) -> Records {
        self.shadow.clone()
    }

    fn candidates(&mut self, layout: &Layout, world: &World) -> Candidates {
        let mut candidates = Candidates::default();
        for (id, table) in world.store.all_tables() {
            let before = layout.tables.get(id.index()).map_or(&[][..], Vec::as_slice);
            let now = visible_entities(&self.filter, table);
            let common = before.len().min(now.len());
            candidates.entities.extend(before[common..].iter().chain(&now[common..]));
            if before.len() != now.len() {
                candidates.reordered.push((id, common..now.len()));
            }
            let rows_of = |chunk: usize| chunk * CHUNK_ROWS..common.min((chunk + 1) * CHUNK_ROWS);
            for rows in table.order.changed(common.div_ceil(CHUNK_ROWS), layout.since).map(rows_of) {
                let moved = rows.clone().filter(|&row| before[row] != now[row]);
                candidates.entities.extend(moved.flat_map(|row| [before[row], now[row]]));
                candidates.reordered.push((id, rows));
            }
            self.find_rewritten(layout, table, common, &mut candidates.entities);
        }

        let key_now = |entity| self.filter.guid_of(world, entity).map(Key::of);
        let retargeted = candidates.entities.iter().filter(|&&entity| {
            !layout.referrers.is_empty() && layout.keys.get(&entity).copied() != key_now(entity)
        });
        let referrers: Vec<_> = retargeted.flat_map(|&target| layout.referrers_of(target)).collect();
        candidates.entities.extend(referrers);
        candidates.entities.sort_unstable();
        candidates.entities.dedup();
        candidates
    }

    /// Most rows of a chunk that was written are as they were, so only the written column is compared.
    fn find_rewritten(&mut self, layout: &Layout, table: &Table, len: usize, found: &mut Vec<Entity>) {
        let Some(guids) = self.filter.guids_in(table) else { return };
        let mut recorder = Recorder::default();
        let mut packer = Packer::without_entities(&mut self.blobs);
        for column in table.columns().iter().filter(|column| column.sides.versions.latest() > layout.since) {
            let ty = column.ty();
            if !self.filter.shows_type(ty) {
                continue;
            }
            let chunks = column.sides.versions.changed(len.div_ceil(CHUNK_ROWS), layout.since);
            for rows in chunks.map(|chunk| chunk * CHUNK_ROWS..len.min((chunk + 1) * CHUNK_ROWS)) {
                // In a loop of their own, the look-ups wait for memory together.
                let records = guids[rows.clone()].iter().map(|guid| self.shadow.get(Key::of(guid.0)));
                let records: Vec<_> = records.collect();
                records.iter().flatten().for_each(|record| record.prefetch());
                for (row, record) in rows.zip(records) {
                    if column.is_vacant(row) && record.is_some_and(|record| record.cell(ty).is_none()) {
                        continue;
                    }
                    let entity = table.entities()[row];
                    let key = Key::of(guids[row].0);
                    let is_same = !ty.has_entities()
                        && !column.is_vacant(row)
                        && (!ty.is::<EntityGuid>() || layout.keys.get(&entity) == Some(&key))
                        && record.and_then(|record| record.cell(ty))
                            == Some(recorder.cell(ty, (table, row), &mut packer));
                    if !is_same {
                        found.push(entity);
                    }
                }
            }
        }
    }

    /// Encodes the `entities` that pass the filter, in order of guid.
    fn record(&mut self, layout: &Layout, world: &World, entities: &[Entity]) -> Result<Vec<Encoded>> {
        let filter = &self.filter;
        let mut recorder = Recorder::default();
        let mut output = Output::new(world, filter);
        let mut encoded = Vec::with_capacity(entities.len());
        let key_of = |entity| filter.guid_of(world, entity).map(Key::of);
        for &entity in entities {
            let Some((guid, place)) = filter.guid_of(world, entity).zip(world.store.row_of(entity)) else {
                continue;
            };
            let other = layout.entities.get(&Key::of(guid)).copied();
            if let Some(other) =
                other.filter(|&other| other != entity && key_of(other) == Some(Key::of(guid)))
            {
                return Err(duplicate_guid(world, guid, [other, entity]));
            }
            let mut targets = Vec::new();
            let token = |target| {
                targets.extend(Some(target).filter(|&target| target != entity));
                key_of(target).map_or(NULL_TOKEN, |key| key.0)
            };
            let packer = &mut Packer { entity: token, blobs: &mut self.blobs };
            let record = recorder.record(guid, output.types_of(entity, place.0)?, place, packer);
            encoded.push(Encoded { entity, record, targets });
        }
        encoded.stable_sort_by_key(|encoded| (encoded.record.guid(), encoded.entity));
        match encoded.windows(2).find(|pair| pair[0].record.guid() == pair[1].record.guid()) {
            Some(pair) => Err(duplicate_guid(world, pair[0].record.guid(), [pair[0].entity, pair[1].entity])),
            None => Ok(encoded),
        }
    }
}

fn visible_entities<'a>(filter: &OutputFilter, table: &'a Table) -> &'a [Entity] {
    if filter.guids_in(table).is_some() { table.entities() } else { &[] }
}

impl Layout {
    fn new(timeline: Timeline) -> Self {
        Self {
            timeline,
            since: Version::START,
            tables: Vec::new(),
            keys: HashMap::default(),
            entities: HashMap::default(),
            targets: HashMap::default(),
            referrers: MultiMap::default(),
        }
    }

    fn referrers_of(&self, target: Entity) -> impl Iterator<Item = Entity> {
        self.referrers.get(target.to_bits()).filter_map(Entity::from_bits)
    }

    /// Brings the layout up to version `now`, and returns the keys that the candidates had before.
    fn update(
        &mut self,
        world: &World,
        filter: &OutputFilter,
        candidates: Candidates,
        encoded: &[Encoded],
        now: Version,
    ) -> Vec<Key> {
        self.since = now;
        self.tables.resize_with(world.store.all_tables().count(), Vec::new);
        for (id, rows) in candidates.reordered {
            let entities = visible_entities(filter, world.store.table(id));
            let kept = &mut self.tables[id.index()];
            kept.resize(entities.len(), Entity::NULL);
            kept[rows.clone()].copy_from_slice(&entities[rows]);
        }
        let mut old_keys = Vec::new();
        for entity in candidates.entities {
            let Some(key) = self.keys.remove(&entity) else { continue };
            self.entities.remove(&key);
            old_keys.push(key);
            for target in self.targets.remove(&entity).unwrap_or_default() {
                self.referrers.remove(target.to_bits(), entity.to_bits());
            }
        }
        self.keys.extend(encoded.iter().map(|encoded| (encoded.entity, Key::of(encoded.record.guid()))));
        self.entities.extend(encoded.iter().map(|encoded| (Key::of(encoded.record.guid()), encoded.entity)));
        for Encoded { entity, targets, .. } in encoded.iter().filter(|encoded| !encoded.targets.is_empty()) {
            targets.iter().for_each(|target| self.referrers.insert(target.to_bits(), entity.to_bits()));
            self.targets.insert(*entity, targets.clone());
        }
        old_keys
    }
}

impl fmt::Debug for Differ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Differ").field("entities", &self.shadow.len()).finish_non_exhaustive()
    }
}

/// A world between two restores. Change versions can be compared only within one timeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Timeline(WorldId, u64);

impl Timeline {
    /// The timeline that `world` is on now.
    pub fn of(world: &World) -> Self {
        Self(world.id(), world.store.replacements)
    }
}

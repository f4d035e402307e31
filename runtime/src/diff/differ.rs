//! Finding what changed, at a cost that follows the change.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use foldhash::HashMap;

use super::ChangeSet;
use super::compare::Comparison;
use super::timeline::Timeline;
use crate::component::EntityGuid;
use crate::diagnostic::Result;
use crate::entity::Entity;
use crate::packing::{
    Blobs, Key, NULL_TOKEN, Output, OutputFilter, Packer, Record, Recorder, duplicate_guid,
};
use crate::storage::{CHUNK_ROWS, Table, TableId, Version};
use crate::world::World;

/// Remembers the last state of a world, and says what has changed since.
///
/// It reads only the chunks that were written. Given another world than last time, it compares all of it.
#[derive(Default)]
pub struct Differ {
    filter: OutputFilter,
    /// The last output.
    shadow: HashMap<Key, Record>,
    source: Option<Source>,
    blobs: Blobs,
}

/// Where the shadow's entities were in the world that they came from.
struct Source {
    timeline: Timeline,
    since: Version,
    /// The entities of each table that is seen.
    tables: Vec<Vec<Entity>>,
    keys: HashMap<Entity, Key>,
    entities: HashMap<Key, Entity>,
    /// A reference changes when its target comes or goes, though its own chunk does not.
    targets: HashMap<Entity, Vec<Entity>>,
    /// `targets` the other way round, as (target, referrer).
    referrers: BTreeSet<(Entity, Entity)>,
}

/// What has to be looked at.
#[derive(Default)]
struct Suspects {
    entities: Vec<Entity>,
    /// Rows that may hold other entities than before.
    reordered: Vec<(TableId, Range<usize>)>,
}

/// An entity as it is now.
struct Fresh {
    entity: Entity,
    record: Record,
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

    /// The changes since the last call that succeeded.
    ///
    /// # Errors
    /// If two entities have one guid, a member of a linked group has none, or a component cannot be output.
    pub fn diff(&mut self, world: &World) -> Result<ChangeSet> {
        let now = world.checkpoint();
        let known = self.source.take().filter(|source| source.timeline == Timeline::of(world));
        let is_known = known.is_some();
        let mut source = known.unwrap_or_else(|| Source::new(Timeline::of(world)));
        let suspects = self.suspects(&source, world);
        let fresh = self.record(&source, world, &suspects.entities);
        let fresh = match fresh {
            Ok(fresh) => fresh,
            Err(error) => {
                self.source = is_known.then_some(source);
                self.blobs.clear();
                return Err(error);
            }
        };

        let mut gone = source.catch_up(world, &self.filter, suspects, &fresh, now);
        if !is_known {
            gone = self.shadow.keys().copied().collect();
        }
        gone.retain(|key| !source.entities.contains_key(key));
        self.source = Some(source);

        let changes =
            Comparison::new(&self.shadow, &self.blobs).run(fresh.iter().map(|fresh| &fresh.record), &gone);
        self.blobs.clear();
        gone.iter().for_each(|key| drop(self.shadow.remove(key)));
        self.shadow.extend(fresh.into_iter().map(|fresh| (Key::of(fresh.record.guid), fresh.record)));
        Ok(changes)
    }

    fn suspects(&mut self, source: &Source, world: &World) -> Suspects {
        let mut suspects = Suspects::default();
        for (id, table) in world.store.all_tables() {
            let before = source.tables.get(id.index()).map_or(&[][..], Vec::as_slice);
            let now = seen_entities(&self.filter, table);
            let common = before.len().min(now.len());
            suspects.entities.extend(before[common..].iter().chain(&now[common..]));
            if before.len() != now.len() {
                suspects.reordered.push((id, common..now.len()));
            }
            let rows_of = |chunk: usize| chunk * CHUNK_ROWS..common.min((chunk + 1) * CHUNK_ROWS);
            for rows in table.order.changed(common.div_ceil(CHUNK_ROWS), source.since).map(rows_of) {
                let moved = rows.clone().filter(|&row| before[row] != now[row]);
                suspects.entities.extend(moved.flat_map(|row| [before[row], now[row]]));
                suspects.reordered.push((id, rows));
            }
            self.find_rewritten(source, table, common, &mut suspects.entities);
        }

        let key_now = |entity| self.filter.guid_of(world, entity).map(Key::of);
        let retargeted = suspects.entities.iter().filter(|&&entity| {
            !source.referrers.is_empty() && source.keys.get(&entity).copied() != key_now(entity)
        });
        let referrers: Vec<_> = retargeted.flat_map(|&target| source.referrers_of(target)).collect();
        suspects.entities.extend(referrers);
        suspects.entities.sort_unstable();
        suspects.entities.dedup();
        suspects
    }

    /// Most rows of a chunk that was written are as they were, so only the written column is compared.
    fn find_rewritten(&mut self, source: &Source, table: &Table, len: usize, found: &mut Vec<Entity>) {
        let Some(guids) = self.filter.guids_in(table) else { return };
        let (mut recorder, mut packer) = (Recorder::default(), Packer::without_entities(&mut self.blobs));
        for column in table.columns().iter().filter(|column| column.versions.latest() > source.since) {
            let ty = column.ty();
            let chunks = column
                .versions
                .changed(len.div_ceil(CHUNK_ROWS), source.since)
                .take_while(|_| self.filter.shows_type(ty));
            for rows in chunks.map(|chunk| chunk * CHUNK_ROWS..len.min((chunk + 1) * CHUNK_ROWS)) {
                // In a loop of their own, the look-ups wait for memory together.
                let records = guids[rows.clone()].iter().map(|guid| self.shadow.get(&Key::of(guid.0)));
                let records: Vec<_> = records.collect();
                records.iter().flatten().for_each(|record| record.prefetch());
                for (row, record) in rows.zip(records) {
                    let (entity, key) = (table.entities()[row], Key::of(guids[row].0));
                    let is_same = !ty.has_entities()
                        && (!ty.is::<EntityGuid>() || source.keys.get(&entity) == Some(&key))
                        && record.and_then(|record| record.cell(ty))
                            == Some(recorder.cell(ty, (table, row), &mut packer));
                    if !is_same {
                        found.push(entity);
                    }
                }
            }
        }
    }

    /// Encodes those of `entities` that are seen, in order of guid.
    fn record(&mut self, source: &Source, world: &World, entities: &[Entity]) -> Result<Vec<Fresh>> {
        let (filter, mut recorder) = (&self.filter, Recorder::default());
        let (mut output, mut fresh) = (Output::new(world, filter), Vec::with_capacity(entities.len()));
        let key_of = |entity| filter.guid_of(world, entity).map(Key::of);
        for &entity in entities {
            let Some((guid, place)) = filter.guid_of(world, entity).zip(world.store.row_of(entity)) else {
                continue;
            };
            let rival = source.entities.get(&Key::of(guid)).copied();
            if let Some(rival) =
                rival.filter(|&rival| rival != entity && key_of(rival) == Some(Key::of(guid)))
            {
                return Err(duplicate_guid(world, guid, [rival, entity]));
            }
            let mut targets = Vec::new();
            let token = |target| {
                targets.extend(Some(target).filter(|&target| target != entity));
                key_of(target).map_or(NULL_TOKEN, |key| key.0)
            };
            let packer = &mut Packer { entity: token, blobs: &mut self.blobs };
            let record = recorder.record(guid, output.types_of(entity, place.0)?, place, packer);
            fresh.push(Fresh { entity, record, targets });
        }
        fresh.sort_unstable_by_key(|fresh| (fresh.record.guid, fresh.entity));
        match fresh.windows(2).find(|pair| pair[0].record.guid == pair[1].record.guid) {
            Some(pair) => Err(duplicate_guid(world, pair[0].record.guid, [pair[0].entity, pair[1].entity])),
            None => Ok(fresh),
        }
    }
}

fn seen_entities<'a>(filter: &OutputFilter, table: &'a Table) -> &'a [Entity] {
    if filter.guids_in(table).is_some() { table.entities() } else { &[] }
}

impl Source {
    fn new(timeline: Timeline) -> Self {
        let (tables, keys, entities, targets, referrers) = Default::default();
        Self { timeline, since: Version::START, tables, keys, entities, targets, referrers }
    }

    fn referrers_of(&self, target: Entity) -> impl Iterator<Item = Entity> {
        let first = Entity::new(0, std::num::NonZeroU32::MIN);
        self.referrers.range((target, first)..).take_while(move |pair| pair.0 == target).map(|pair| pair.1)
    }

    /// Takes in the world as it is `now`, and gives the keys that the suspects had.
    fn catch_up(
        &mut self,
        world: &World,
        filter: &OutputFilter,
        suspects: Suspects,
        fresh: &[Fresh],
        now: Version,
    ) -> Vec<Key> {
        self.since = now;
        self.tables.resize_with(world.store.all_tables().count(), Vec::new);
        for (id, rows) in suspects.reordered {
            let (entities, kept) =
                (seen_entities(filter, world.store.table(id)), &mut self.tables[id.index()]);
            kept.resize(entities.len(), Entity::NULL);
            kept[rows.clone()].copy_from_slice(&entities[rows]);
        }
        let mut old_keys = Vec::new();
        for entity in suspects.entities {
            let Some(key) = self.keys.remove(&entity) else { continue };
            self.entities.remove(&key);
            old_keys.push(key);
            for target in self.targets.remove(&entity).unwrap_or_default() {
                self.referrers.remove(&(target, entity));
            }
        }
        self.keys.extend(fresh.iter().map(|fresh| (fresh.entity, Key::of(fresh.record.guid))));
        self.entities.extend(fresh.iter().map(|fresh| (Key::of(fresh.record.guid), fresh.entity)));
        for Fresh { entity, targets, .. } in fresh.iter().filter(|fresh| !fresh.targets.is_empty()) {
            self.referrers.extend(targets.iter().map(|&target| (target, *entity)));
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

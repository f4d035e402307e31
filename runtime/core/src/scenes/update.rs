//! The difference between a scene's baseline and a newer bake, and what it makes of the scene's memories. This needs no
//! world.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::sorting::StableSort;

use crate::component::{Name, Prefab, Registry};
use crate::diff::{ChangeSet, Fingerprints, Moves, Pair, Precedence, Unplaced, candidates, pair, retired};
use crate::entity_scene::{
    Baseline, Edition, Known, Memories, Memory, Notes, OpenScene, SceneSection, Sections, Source,
    StoredMemory,
};
use crate::packing::{BakedRecord, CarriedOut, Key, Records};

pub(super) struct Update {
    /// At least the records that differ. The old ones have their new guids already.
    pub(super) old: Records,
    pub(super) new: Records,
    pub(super) moves: Moves,
    pub(super) pairs: Vec<Pair>,
    /// The guid that each moved key had.
    moved_from: HashMap<Key, Guid>,
    /// Whether the old baseline has the sections that are not loaded. If not, only their memories' sources are known.
    is_complete: bool,
    pub(super) has_new_objects: bool,
    /// The keys of the objects that are new to each section that has a memory.
    fresh: HashMap<SceneSection, Vec<Key>>,
}

impl Update {
    pub(super) fn new(scene: &OpenScene, target: &Baseline, registry: &Registry) -> Result<Self> {
        let mut scope = scene.sections.clone();
        scene.memories.0.keys().for_each(|&section| scope.set(section, true));
        let is_complete = !matches!(scene.baseline, Baseline::Resumed(_));
        let mut records = scene.baseline.records_against(target, &scope, registry)?;
        let mut wants_all = false;
        let mut untouched = HashSet::default();
        let mut clues = HashMap::default();
        for (&section, memory) in scene.memories.0.iter().filter(|_| !is_complete) {
            clues.insert(section, Clues::of(memory.get()?)?);
        }
        let (moves, left) = loop {
            let [old, new] = &mut records;
            for memory in scene.memories.0.values().filter(|_| !is_complete) {
                let sources = memory.get()?.sources.iter().filter_map(Source::latest);
                old.extend(
                    sources
                        .filter(|record| !scene.sections.contains(record.section()))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
            }
            let [mut left, mut came] = candidates(old, new, wants_all);
            let real = left.len();
            if !is_complete {
                untouched = guess_untouched(&clues, old, &mut left, &mut came)?;
            }
            let mut moves = pair(&left, &came)?.list().to_vec();
            left.truncate(real);
            moves.retain(|&(from, _)| old.get(Key::of(from)).is_some());
            let moves = Moves::new(moves);
            // What seems to be gone may have moved to a section that was never loaded.
            let is_gone = |record: &BakedRecord| new.get(moves.key(Key::of(record.guid()))).is_none();
            if scope != Sections::ALL && !matches!(target, Baseline::Baked(_)) && left.iter().any(is_gone) {
                scope = Sections::ALL;
                records = scene.baseline.records_against(target, &scope, registry)?;
                continue;
            }
            if wants_all || !moves.have_shifted(new) {
                break (moves, left);
            }
            wants_all = true;
            records = [scene.baseline.records(&scope, registry)?, target.records(&scope, registry)?];
        };
        let [mut old, new] = records;
        let mut pairs = Vec::new();
        for &(from, to) in moves.list() {
            let names = |before: &BakedRecord, after: &BakedRecord| Pair {
                guids: [from, to],
                names: [before.get(), after.get()],
            };
            pairs.extend(
                old.get(Key::of(from)).zip(new.get(Key::of(to))).map(|(before, after)| names(before, after)),
            );
        }
        if !moves.is_empty() {
            moves.apply(&mut old, &left)?;
        }
        let moved_from: HashMap<_, _> = moves.list().iter().map(|&(from, to)| (Key::of(to), from)).collect();
        let mut has_new_objects = false;
        let mut fresh = HashMap::<_, Vec<_>>::default();
        for [before, after] in
            old.differences(&new).take_while(|_| !old.is_empty() || !scene.memories.is_empty())
        {
            let Some(after) =
                after.filter(|after| before.is_none_or(|before| before.section() != after.section()))
            else {
                continue;
            };
            let key = Key::of(after.guid());
            let memory = scene.memories.0.get(&after.section()).map(StoredMemory::get).transpose()?;
            // Its guid may be one that the section knows, but has passed on to it.
            let is_known = |memory: &Memory| {
                !is_complete
                    && (untouched.contains(&key) || memory.notes.known.has(key) && moves.key(key) == key)
            };
            if !memory.is_some_and(is_known)
                && (memory.is_some() || is_complete || scene.sections.contains(after.section()))
            {
                has_new_objects |= before.is_none();
                memory.into_iter().for_each(|_| fresh.entry(after.section()).or_default().push(key));
            }
        }
        Ok(Self { old, new, moves, pairs, moved_from, is_complete, has_new_objects, fresh })
    }

    /// An entity that moves into an unloaded section goes, and one that comes out of it is new. The objects that are
    /// `astray` count as loaded, wherever they are baked.
    pub(super) fn changes_within(&self, sections: &Sections, astray: &HashSet<Key>) -> ChangeSet {
        let is_loaded = |record: &&BakedRecord| {
            *sections == Sections::ALL
                || sections.contains(record.section())
                || astray.contains(&Key::of(record.guid()))
        };
        let mut pairs =
            self.old.differences(&self.new).map(|pair| pair.map(|record| record.filter(is_loaded)));
        ChangeSet::of_pairs(&self.old, &mut pairs)
    }

    /// The changed objects that were missing when their section was unloaded, by their new keys. The game has despawned
    /// them, or moved them to another section.
    pub(super) fn missing_from(&self, memories: &Memories) -> Result<Vec<Key>> {
        let mut missing = Vec::new();
        for memory in memories.0.values() {
            let memory = memory.get()?;
            let keys = memory.sources.iter().filter(|source| source.is_replaced).map(Source::key);
            missing.extend(keys.filter(|&key| !memory.has_entity(key)).map(|key| self.moves.key(key)));
        }
        missing.retain(|&key| self.has_changed(key));
        Ok(missing)
    }

    /// Whether a section that has a memory has gained an object, or one of the memory's sources has changed.
    pub(super) fn has_changed_unloaded(&self, scene: &OpenScene) -> bool {
        let is_remembered = |record: &BakedRecord| scene.memories.0.contains_key(&record.section());
        !self.fresh.is_empty()
            || self.old.differences(&self.new).any(|[old, _]| old.is_some_and(is_remembered))
    }

    pub(super) fn key_before(&self, key: Key) -> Key {
        self.moved_from.get(&key).map_or(key, |&from| Key::of(from))
    }

    /// The report on one of the old records.
    pub(super) fn unplaced(&self, record: &BakedRecord) -> Unplaced {
        let guid = self.moved_from.get(&Key::of(record.guid())).copied().unwrap_or(record.guid());
        Unplaced { guid, name: record.get() }
    }

    /// The memories as they are after the update, if any has changed. Adds the progress that has no object to `unplaced`.
    pub(super) fn follow(
        &self,
        memories: &Memories,
        loaded: &Sections,
        precedence: Precedence,
        unplaced: &mut Vec<Unplaced>,
    ) -> Result<Option<Memories>> {
        let mut deleted = HashSet::default();
        for memory in memories.0.values() {
            let handles =
                memory.get()?.notes.handles.iter().filter(|handle| self.deletes(self.moves.key(handle.0)));
            deleted.extend(handles.filter_map(|handle| Entity::from_bits(handle.1)));
        }
        let mut changed = Vec::new();
        let mut travellers = Vec::new();
        for (&section, stored) in memories.0.iter() {
            let memory = stored.get()?;
            let is_touched = |source: &Source| self.has_changed(self.moves.key(source.key()));
            if self.is_complete
                && self.moves.is_empty()
                && !self.fresh.contains_key(&section)
                && !memory.sources.iter().any(is_touched)
            {
                continue;
            }
            let mut memory = memory.moved(&self.moves)?;
            self.add_fresh(&mut memory.notes, section);
            let present = memory.entities.iter().filter(|entity| !entity.1.has::<CarriedOut>());
            let present: HashSet<_> = present.map(|entity| entity.1.guid()).collect();
            let mut gone = Vec::new();
            for source in memory.sources.iter_mut().filter(|source| self.has_changed(source.key())) {
                let new = self.new.get(source.key());
                let has_left =
                    new.is_none_or(|new| new.section() != section && loaded.contains(new.section()));
                source.precedence = precedence;
                source.now = match new {
                    Some(new) if !has_left || !source.is_replaced => Edition::Changed(Box::new(new.clone())),
                    _ => Edition::Gone,
                };
                if let Edition::Gone = source.now {
                    gone.push((source.then.guid(), retired(source.then.guid())));
                    let has_entity = present.contains(&source.then.guid());
                    let has_progress = match source.is_replaced {
                        true => has_entity || self.has_new_objects || new.is_some(),
                        false => has_entity && !source.then.has::<Prefab>(),
                    };
                    unplaced.extend(has_progress.then(|| self.unplaced(&source.then)));
                }
            }
            let mut memory = memory.moved(&Moves::new(gone))?;
            travellers.extend(
                memory.take_travellers(section).into_iter().map(|traveller| (traveller, &stored.outward)),
            );
            changed.push((section, StoredMemory::new(memory, stored.outward.clone())));
        }
        // An object that the game has moved is known to two sections.
        let mut listed = HashSet::default();
        unplaced.retain(|unplaced| listed.insert(unplaced.guid));
        if changed.is_empty() {
            return Ok(None);
        }
        let mut memories = memories.clone();
        memories.edit().extend(changed);
        for ((section, traveller), outward) in travellers {
            let (mut memory, mut all_outward) = memories.copy_of(section)?;
            all_outward.extend_from_slice(outward);
            memory.merge(traveller);
            memories.edit().insert(section, StoredMemory::new(memory, all_outward));
        }
        memories.note_deleted(&deleted)?;
        Ok(Some(memories))
    }

    /// Whether the record with this key, which is its new one, has changed or gone.
    fn has_changed(&self, key: Key) -> bool {
        self.old.get(key).is_some_and(|old| self.new.get(key).is_none_or(|new| !old.is_same(new)))
    }

    /// Whether the record with this key, which is its new one, has gone.
    fn deletes(&self, key: Key) -> bool {
        self.old.get(key).is_some() && self.new.get(key).is_none()
    }

    fn add_fresh(&self, notes: &mut Notes, section: SceneSection) {
        let mut fresh = self.fresh.get(&section).cloned().unwrap_or_default();
        match &notes.known {
            Known::AllBut(earlier) => fresh.extend(earlier),
            // It was never loaded, and holds only what has moved there.
            Known::Only { .. } if self.is_complete => return,
            Known::Only { .. } => {}
        }
        fresh.stable_sort();
        notes.known = Known::AllBut(fresh);
    }
}

/// What a memory says about the objects that its section had.
struct Clues<'m> {
    known: &'m Known,
    /// The encoded names of its sources, and the fingerprints of their poses and values.
    names: HashSet<Option<&'m [u8]>>,
    fingerprints: HashSet<u32>,
}

impl<'m> Clues<'m> {
    fn of(memory: &'m Memory) -> Result<Self> {
        let mut fingerprints = HashSet::default();
        for record in memory.sources.iter().filter_map(Source::latest) {
            let own = Fingerprints::of(record)?;
            fingerprints.extend([own.pose, own.values]);
        }
        Ok(Self { known: &memory.notes.known, names: memory.names(), fingerprints })
    }
}

/// Without the old baseline, a section's memory says only roughly which of the records that `came` were there before.
/// Those that may be mistaken for a source get a made-up record among those that `left`, and the others are dropped.
/// Returns the keys of those that were recognised.
fn guess_untouched(
    clues: &HashMap<SceneSection, Clues>,
    old: &Records,
    left: &mut Vec<BakedRecord>,
    came: &mut Vec<BakedRecord>,
) -> Result<HashSet<Key>> {
    let mut untouched = HashSet::default();
    for record in std::mem::take(came) {
        let key = Key::of(record.guid());
        if let Some(Clues { known: known @ Known::Only { namesakes, .. }, names, fingerprints: of_sources }) =
            clues.get(&record.section())
        {
            let is_namesake = names.contains(&record.encoded::<Name>());
            if !is_namesake && known.has(key) && old.get(key).is_none() {
                continue;
            }
            // An edited one is known by its pose, unless it has something of a source's.
            let is_recognised = |own: Fingerprints| {
                let is_unlike_sources = !of_sources.contains(&own.pose) && !of_sources.contains(&own.values);
                namesakes.binary_search(&own.content).is_ok()
                    || is_unlike_sources && namesakes.binary_search(&own.pose).is_ok()
            };
            if is_namesake && is_recognised(Fingerprints::of(&record)?) {
                untouched.insert(key);
                let has_shifted = old.get(key).is_some() || !known.has(key);
                let guid = if has_shifted { record.guid().derive("shifted", 0) } else { record.guid() };
                left.push(record.renamed(guid, &|key| key)?);
            }
        }
        came.push(record);
    }
    Ok(untouched)
}

impl Memory {
    /// A copy in which every guid and key has followed `moves`.
    fn moved(&self, moves: &Moves) -> Result<Self> {
        let mut memory = self.clone();
        if moves.is_empty() {
            return Ok(memory);
        }
        for source in &mut memory.sources {
            source.then = moves.record(&source.then)?;
            if let Edition::Changed(record) = &mut source.now {
                **record = moves.record(record)?;
            }
        }
        for (key, record) in &mut memory.entities {
            (*key, *record) = (moves.key(*key), moves.record(record)?);
        }
        let Notes { handles, places, removed, sceneless, known, .. } = &mut memory.notes;
        let mut keys: Vec<_> = memory.opaque.iter_mut().map(|entry| &mut entry.0).collect();
        keys.extend(memory.view.iter_mut().map(|entry| &mut entry.0));
        keys.extend(handles.iter_mut().map(|entry| &mut entry.0));
        keys.extend(places.iter_mut().map(|entry| &mut entry.0));
        keys.extend(removed.iter_mut().map(|entry| &mut entry.0));
        keys.extend(sceneless);
        keys.into_iter().for_each(|key| *key = moves.key(*key));
        if let Known::AllBut(fresh) = known {
            fresh.iter_mut().for_each(|key| *key = moves.key(*key));
            fresh.stable_sort();
        }
        memory.sort();
        Ok(memory)
    }

    /// Takes out the replaced objects that now belong to another section, each as a memory of its own with all that the
    /// game has attached to it.
    fn take_travellers(&mut self, section: SceneSection) -> Vec<(SceneSection, Self)> {
        let mut travellers: Vec<(SceneSection, Self)> = Vec::new();
        let mut destinations = HashMap::default();
        for source in self.sources.iter().filter(|source| source.is_replaced) {
            let destination = source.latest().map(BakedRecord::section).filter(|&own| own != section);
            destinations.extend(destination.map(|destination| (source.key(), destination)));
        }
        let is_baked: HashSet<_> = self.sources.iter().map(Source::key).collect();
        let mut has_grown = !destinations.is_empty();
        while std::mem::take(&mut has_grown) {
            for (key, record) in self.entities.iter().filter(|entity| !is_baked.contains(&entity.0)) {
                if let Some(&destination) = record.above().and_then(|above| destinations.get(&above)) {
                    has_grown |= destinations.insert(*key, destination).is_none();
                }
            }
        }
        let mut sections: Vec<_> = destinations.values().copied().collect();
        sections.stable_sort();
        sections.dedup();
        for destination in sections {
            let goes = |key: Key| destinations.get(&key) == Some(&destination);
            // Notes about entities that a memory lacks do no harm, so both keep them all.
            let mut traveller = self.clone();
            traveller.entities.retain(|entity| goes(entity.0));
            traveller.sources.iter_mut().for_each(|source| source.is_replaced &= goes(source.key()));
            self.entities.retain(|entity| !goes(entity.0));
            self.sources.iter_mut().for_each(|source| source.is_replaced &= !goes(source.key()));
            travellers.push((destination, traveller));
        }
        travellers
    }

    fn merge(&mut self, other: Self) {
        self.sources.extend(other.sources);
        self.sources.stable_sort_by_key(|source| !source.is_replaced);
        self.entities.extend(other.entities);
        self.opaque.extend(other.opaque);
        self.view.extend(other.view);
        self.notes.handles.extend(other.notes.handles);
        self.notes.places.extend(other.notes.places);
        self.notes.removed.extend(other.notes.removed);
        self.notes.strangers.extend(other.notes.strangers);
        self.notes.deleted.extend(other.notes.deleted);
        self.notes.sceneless.extend(other.notes.sceneless);
        self.sort();
    }
}

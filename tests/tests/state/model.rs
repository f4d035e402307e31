//! What catching up should come to, in plain maps. It shares no code with Kiln.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Every object has one, in a blob.
    Sign,
    Chest,
    Lamp,
    /// It is shared.
    Team,
    /// Its field is the number of a watched object.
    Watch,
}

impl Part {
    pub fn fields(self) -> usize {
        if matches!(self, Self::Chest | Self::Team) { 2 } else { 1 }
    }
}

/// The fields of each component.
pub type Parts = BTreeMap<Part, Vec<u32>>;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub section: usize,
    pub parts: Parts,
    /// Its name ends in this.
    pub renames: u32,
    /// How many objects of the same name stand before it.
    pub namesakes: u32,
}

/// Objects below this have an `id` and stay in their section, so that others can watch them.
pub const WATCHED: u32 = 2;

/// Whether an update has kept an object. One without an `id` cannot be recognised under a new name and new values.
fn is_same_object(number: u32, old: &Object, new: &Object) -> bool {
    fn values(parts: &Parts) -> Vec<(Part, Option<&Vec<u32>>)> {
        parts.iter().map(|(&part, fields)| (part, Some(fields).filter(|_| part != Part::Watch))).collect()
    }
    number < WATCHED || old.renames == new.renames || values(&old.parts) == values(&new.parts)
}

/// An object of a section that was unloaded.
#[derive(Clone, Debug)]
struct Away {
    baked: Parts,
    /// `None` if the game had despawned it.
    game: Option<Parts>,
    winner: Winner,
}

pub const SECTIONS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Level {
    /// Counts the saves of its file.
    pub revision: u32,
    pub objects: BTreeMap<u32, Object>,
    pub prefab: Parts,
    pub prefab_has_child: bool,
    /// Counts the moves of the prefab's file.
    pub prefab_place: u32,
    /// Counts the names that were given.
    pub names: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Winner {
    File,
    Game,
}

/// A level as it stands in a world.
#[derive(Clone, Debug)]
pub struct Stage {
    pub baseline: Level,
    /// A save holds the baseline of its loaded sections alone.
    pub has_whole_baseline: bool,
    pub loaded: [bool; SECTIONS],
    pub things: BTreeMap<u32, Parts>,
    pub instances: BTreeMap<u32, Parts>,
    /// The objects that the game has done something to.
    pub touched: BTreeSet<u32>,
    /// The objects that were away while the object that they watched was removed. They may not watch its successor.
    pub unsure: BTreeSet<u32>,
    has_memory: [bool; SECTIONS],
    away: BTreeMap<u32, Away>,
}

impl Stage {
    pub fn open(level: &Level, loaded: [bool; SECTIONS]) -> Self {
        let mut stage = Self {
            baseline: Level::default(),
            has_whole_baseline: true,
            loaded,
            things: BTreeMap::new(),
            instances: BTreeMap::new(),
            touched: BTreeSet::new(),
            unsure: BTreeSet::new(),
            has_memory: [false; SECTIONS],
            away: BTreeMap::new(),
        };
        stage.catch_up(level, Winner::File);
        stage
    }

    /// Gives the conflicts of objects, other than instances.
    pub fn catch_up(&mut self, level: &Level, winner: Winner) -> Vec<(u32, Part)> {
        let mut conflicts = Vec::new();
        let numbers: BTreeSet<_> = self.baseline.objects.keys().chain(level.objects.keys()).collect();
        for &number in numbers {
            let [mut old, new] = [&self.baseline, level].map(|level| level.objects.get(&number));
            if old.zip(new).is_some_and(|(old, new)| !is_same_object(number, old, new)) {
                self.things.remove(&number);
                self.touched.remove(&number);
                old = None;
            }
            if new.is_none() {
                let watchers =
                    self.away.iter().filter(|(_, away)| away.baked.get(&Part::Watch) == Some(&vec![number]));
                self.unsure.extend(watchers.map(|(&watcher, _)| watcher));
            }
            match (old.zip(new.filter(|new| !self.loaded[new.section])), self.away.get_mut(&number)) {
                (Some((old, new)), Some(away)) => {
                    if (old.section, &old.parts, old.renames) != (new.section, &new.parts, new.renames) {
                        away.winner = winner;
                    }
                    self.has_memory[new.section] |= away.game.as_ref() != Some(&away.baked);
                }
                // Progress does not follow an object between a section that is loaded and one that is not.
                _ => drop(self.away.remove(&number)),
            }
            let [old, new] = [old, new].map(|object| object.filter(|object| self.loaded[object.section]));
            match (old, new, self.things.get_mut(&number)) {
                (Some(old), Some(new), Some(thing)) => {
                    conflicts.extend(
                        merge(thing, &old.parts, &new.parts, winner).into_iter().map(|part| (number, part)),
                    );
                }
                (Some(_), Some(_), None) => {}
                (None, Some(new), _) => drop(self.things.insert(number, new.parts.clone())),
                (_, None, _) => {
                    self.things.remove(&number);
                    self.touched.remove(&number);
                }
            }
        }
        for instance in self.instances.values_mut() {
            merge(instance, &self.baseline.prefab, &level.prefab, winner);
        }
        self.baseline = level.clone();
        self.has_whole_baseline = true;
        conflicts
    }

    /// Says whether it can, if the model knows.
    pub fn load(&mut self, section: usize) -> Option<bool> {
        if !self.has_whole_baseline {
            return Some(self.loaded[section]);
        }
        let has_objects = self.baseline.objects.values().any(|object| object.section == section);
        if has_objects || self.has_memory[section] {
            self.arrive(section);
            return Some(true);
        }
        // An object that watches a despawned one counts as changed, and may have left a memory here.
        None
    }

    pub fn arrive(&mut self, section: usize) {
        if std::mem::replace(&mut self.loaded[section], true) {
            return;
        }
        self.has_memory[section] = false;
        for (&number, object) in self.baseline.objects.iter().filter(|(_, object)| object.section == section)
        {
            let Some(Away { baked, game, winner }) = self.away.remove(&number) else {
                self.things.insert(number, object.parts.clone());
                continue;
            };
            self.touched.extend((game.as_ref() != Some(&baked)).then_some(number));
            if let Some(mut thing) = game {
                merge(&mut thing, &baked, &object.parts, winner);
                self.things.insert(number, thing);
            }
        }
    }

    pub fn unload(&mut self, section: usize) {
        if !std::mem::take(&mut self.loaded[section]) {
            return;
        }
        self.has_memory[section] = true;
        for (&number, object) in self.baseline.objects.iter().filter(|(_, object)| object.section == section)
        {
            let game = self.things.remove(&number);
            self.away.insert(number, Away { baked: object.parts.clone(), game, winner: Winner::Game });
            self.touched.remove(&number);
        }
    }

    /// Opens a level that was put away, with the sections that it had or with section 0 alone.
    pub fn reopen(&mut self, level: &Level, winner: Winner, is_whole: bool) {
        let loaded = self.loaded;
        for section in 0..SECTIONS {
            let had_memory = self.has_memory[section];
            self.unload(section);
            self.has_memory[section] &=
                had_memory || self.baseline.objects.values().any(|own| own.section == section);
        }
        self.catch_up(level, winner);
        (0..SECTIONS).filter(|&at| at == 0 || is_whole && loaded[at]).for_each(|at| self.arrive(at));
    }
}

/// Gives a part for each conflict.
fn merge(thing: &mut Parts, old: &Parts, new: &Parts, winner: Winner) -> Vec<Part> {
    let mut conflicts = Vec::new();
    thing.retain(|part, _| new.contains_key(part) || !old.contains_key(part));
    for (&part, after) in new {
        match (old.get(&part), thing.get_mut(&part)) {
            (Some(_), None) => {}
            (None, Some(own)) if winner == Winner::Game => conflicts.extend((own != after).then_some(part)),
            (None, _) => drop(thing.insert(part, after.clone())),
            (Some(before), Some(own)) => {
                for field in (0..part.fields()).filter(|&field| before[field] != after[field]) {
                    let is_conflict = own[field] != before[field] && own[field] != after[field];
                    conflicts.extend(is_conflict.then_some(part));
                    if !is_conflict || winner == Winner::File {
                        own[field] = after[field];
                    }
                }
            }
        }
    }
    conflicts
}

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
    /// Its field is the number of an object of section 0.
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
        };
        stage.catch_up(level, Winner::File);
        stage
    }

    /// Gives the conflicts of objects, other than instances.
    pub fn catch_up(&mut self, level: &Level, winner: Winner) -> Vec<(u32, Part)> {
        let mut conflicts = Vec::new();
        let numbers: BTreeSet<_> = self.baseline.objects.keys().chain(level.objects.keys()).collect();
        for &number in numbers {
            let [old, new] = [&self.baseline, level]
                .map(|level| level.objects.get(&number).filter(|object| self.loaded[object.section]));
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

    /// Says whether it can.
    pub fn load(&mut self, section: usize) -> bool {
        if !self.has_whole_baseline {
            return self.loaded[section];
        }
        let objects: Vec<_> =
            self.baseline.objects.iter().filter(|(_, object)| object.section == section).collect();
        if !objects.is_empty() && !std::mem::replace(&mut self.loaded[section], true) {
            self.things.extend(objects.iter().map(|&(&number, object)| (number, object.parts.clone())));
        }
        !objects.is_empty()
    }

    pub fn unload(&mut self, section: usize) {
        self.loaded[section] = false;
        self.things.retain(|number, _| self.baseline.objects[number].section != section);
        self.touched.retain(|number| self.baseline.objects[number].section != section);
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

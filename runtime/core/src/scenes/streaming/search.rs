//! Finding the entities that arriving ones refer to, a few chunks a frame.
//!
//! A *round* goes through the scene's tables. The game moves entities between frames, so a round that was
//! interrupted is followed by another, through the chunks that rows have entered since it began.

use std::task::Poll;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::Deadline;
use crate::component::Prefab;
use crate::entity_scene::{SceneId, SceneSection, Sections};
use crate::packing::Key;
use crate::storage::{CHUNK_ROWS, Table, TableId, Version};
use crate::world::World;

/// A game that reorders more chunks in a frame than a frame can search would hold the search up for ever.
const MOST_INTERRUPTED_ROUNDS: u32 = 8;

pub(super) struct GuidSearch {
    scene: SceneId,
    sections: Sections,
    wanted: HashSet<Key>,
    found: HashMap<Key, Entity>,
    round: Round,
    interrupted_rounds: u32,
}

struct Round {
    /// Those that are left, the next one last.
    tables: Vec<TableId>,
    next_chunk: usize,
    /// When the round before it began.
    since: Version,
    began: Version,
    was_interrupted: bool,
}

impl Round {
    fn new(world: &World, scene: SceneId, sections: &Sections, since: Version) -> Self {
        let mut tables = Vec::new();
        if let Sections::Only(listed) = sections {
            listed.iter().for_each(|&section| tables.extend(scene.tables(world, Some(section))));
        }
        // Instances share a guid with their template, which is the one that is meant.
        tables.reverse();
        tables.stable_sort_by_key(|table| table.column::<Prefab>().is_some());
        let tables = tables.into_iter().map(|table| table.id()).collect();
        Self { tables, next_chunk: 0, since, began: world.checkpoint(), was_interrupted: false }
    }
}

impl GuidSearch {
    pub(super) fn new(world: &World, scene: SceneId, sections: Sections, wanted: HashSet<Key>) -> Self {
        let round = Round::new(world, scene, &sections, Version::START);
        Self { scene, sections, wanted, found: HashMap::default(), round, interrupted_rounds: 0 }
    }

    /// Gives the entities of those keys that have one.
    pub(super) fn advance(&mut self, world: &World, deadline: Deadline) -> Poll<HashMap<Key, Entity>> {
        while !self.wanted.is_empty() {
            if let Some(&table) = self.round.tables.last() {
                std::task::ready!(self.search(world.store.table(table), deadline));
                self.round.tables.pop();
                self.round.next_chunk = 0;
            } else if self.round.was_interrupted {
                self.interrupted_rounds += 1;
                self.round = Round::new(world, self.scene, &self.sections, self.round.began);
            } else {
                break;
            }
        }
        Poll::Ready(std::mem::take(&mut self.found))
    }

    fn search(&mut self, table: &Table, deadline: Deadline) -> Poll<()> {
        // The table may have been emptied since the round began, and given to another scene.
        let Some(guids) = self.scene.guids_in(table) else { return Poll::Ready(()) };
        let first = self.round.next_chunk;
        for chunk in
            table.order.changed(table.chunk_count(), self.round.since).filter(|&chunk| chunk >= first)
        {
            if self.interrupted_rounds < MOST_INTERRUPTED_ROUNDS && deadline.has_passed() {
                self.round.next_chunk = chunk;
                self.round.was_interrupted = true;
                return Poll::Pending;
            }
            let rows = chunk * CHUNK_ROWS..table.len().min((chunk + 1) * CHUNK_ROWS);
            for (guid, &entity) in guids[rows.clone()].iter().zip(&table.entities()[rows]) {
                if let Some(key) = self.wanted.take(&Key::of(guid.0)) {
                    self.found.insert(key, entity);
                }
            }
            if self.wanted.is_empty() {
                break;
            }
        }
        Poll::Ready(())
    }
}

/// The entities of those of `keys` that have one in `section`.
pub(in crate::scenes) fn find_keys(
    world: &World,
    scene: SceneId,
    section: SceneSection,
    keys: HashSet<Key>,
) -> HashMap<Key, Entity> {
    match GuidSearch::new(world, scene, Sections::only(section), keys).advance(world, Deadline::Never) {
        Poll::Ready(found) => found,
        Poll::Pending => unreachable!("there is no deadline"),
    }
}

//! Finding entities by guid, in a world that the game keeps changing.
//!
//! The index lists the chunks that hold each key. A refresh reads again only those whose order or guids have changed,
//! and everything after a restore, when versions may have gone back.

use std::collections::BTreeSet;

use kiln_ecs_base::entity::Entity;

use super::timeline::Timeline;
use crate::component::EntityGuid;
use crate::packing::{Key, SceneId};
use crate::storage::{CHUNK_ROWS, Table, TableId, Version};
use crate::world::World;

/// Knows the chunks that hold each key, so that a million instances of one template take little room.
#[derive(Default)]
pub(super) struct GuidIndex {
    timeline: Option<Timeline>,
    since: Version,
    tables: Vec<IndexedTable>,
    /// (key, table, chunk)
    places: BTreeSet<(Key, u32, u32)>,
}

struct IndexedTable {
    id: TableId,
    /// The distinct keys of each chunk, sorted.
    chunks: Vec<Vec<Key>>,
}

impl GuidIndex {
    /// Reads the chunks of `scene` that entities have entered or left.
    pub(super) fn refresh(&mut self, world: &World, scene: Option<SceneId>) {
        if self.timeline != Some(Timeline::of(world)) {
            *self = Self { timeline: Some(Timeline::of(world)), ..Self::default() };
        }
        let since = std::mem::replace(&mut self.since, world.checkpoint());
        let mut added = Vec::new();
        for (id, table) in world.store.all_tables() {
            if self.tables.len() == id.index() {
                self.tables.push(IndexedTable { id, chunks: Vec::new() });
            }
            let chunks = &mut self.tables[id.index()].chunks;
            let guids =
                table.slice::<EntityGuid>().filter(|_| SceneId::of_table(table) == scene).unwrap_or(&[]);
            let len = guids.len().div_ceil(CHUNK_ROWS);
            let common = chunks.len().min(len);
            let longest = chunks.len().max(len);
            chunks.resize_with(longest, Vec::new);
            for chunk in changed_chunks(table, common, since).chain(common..longest) {
                let mut keys: Vec<_> = rows_of(guids, chunk).iter().map(|guid| Key::of(guid.0)).collect();
                keys.sort_unstable();
                keys.dedup();
                keys.shrink_to_fit();
                let old = &chunks[chunk];
                let place = |&key: &Key| (key, id.index() as u32, chunk as u32);
                for key in old.iter().filter(|key| keys.binary_search(key).is_err()) {
                    self.places.remove(&place(key));
                }
                added.extend(keys.iter().filter(|key| old.binary_search(key).is_err()).map(place));
                chunks[chunk] = keys;
            }
            chunks.truncate(len);
        }
        // Building a tree is much faster than filling one.
        if self.places.is_empty() {
            self.places = added.into_iter().collect()
        } else {
            self.places.extend(added)
        }
    }

    /// The entities that have `key`, by handle. The world must be as it was at the last refresh.
    pub(super) fn find(&self, world: &World, key: Key) -> Vec<Entity> {
        let mut found = Vec::new();
        for &(_, table, chunk) in self.places.range((key, 0, 0)..).take_while(|place| place.0 == key) {
            let table = world.store.table(self.tables[table as usize].id);
            let chunk = chunk as usize;
            let guids = rows_of(table.slice::<EntityGuid>().unwrap_or(&[]), chunk);
            let rows = guids.iter().zip(rows_of(table.entities(), chunk));
            found.extend(rows.filter(|(guid, _)| Key::of(guid.0) == key).map(|(_, &entity)| entity));
        }
        found.sort_unstable();
        found
    }
}

fn changed_chunks(table: &Table, len: usize, since: Version) -> impl Iterator<Item = usize> {
    let rewritten = table
        .column::<EntityGuid>()
        .into_iter()
        .flat_map(move |column| column.sides.versions.changed(len, since));
    table.order.changed(len, since).chain(rewritten)
}

fn rows_of<T>(column: &[T], chunk: usize) -> &[T] {
    column.chunks(CHUNK_ROWS).nth(chunk).unwrap_or(&[])
}

//! Finding the *recipients* of a change: the entities with its guid, which are an original and its instances.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::multimap::MultiMap;
use kiln_ecs_base::sorting::StableSort;

use crate::component::{Buffer, EntityGuid, Linked, Prefab};
use crate::diff::Timeline;
use crate::packing::{Key, SceneId};
use crate::storage::{CHUNK_ROWS, Table, TableId, Version};
use crate::world::World;

pub(super) fn key_of(world: &World, entity: Entity) -> Option<Key> {
    world.get::<EntityGuid>(entity).map(|guid| Key::of(guid.0))
}

/// Several entities have the guid, and none of them is a template.
pub(super) struct Ambiguous;

/// The recipients of each key that a patch mentions.
pub(super) struct Recipients {
    scene: Option<SceneId>,
    /// In each list the template, if any, comes first.
    by_key: HashMap<Key, Vec<Entity>>,
    stand_ins: HashMap<Key, Entity>,
    groups: OnceCell<Groups>,
    inner_templates: OnceCell<HashSet<Entity>>,
}

/// The linked groups of instances.
#[derive(Default)]
struct Groups {
    roots: HashMap<Entity, Vec<Entity>>,
    members: HashMap<(Entity, Key), Entity>,
}

impl Recipients {
    pub(super) fn new(scene: Option<SceneId>, stand_ins: HashMap<Key, Entity>) -> Self {
        Self {
            scene,
            stand_ins,
            by_key: HashMap::default(),
            groups: OnceCell::new(),
            inner_templates: OnceCell::new(),
        }
    }

    /// Finds the entities that have each of `keys`.
    pub(super) fn look_up(&mut self, world: &World, index: &GuidIndex, keys: &[Key]) {
        for &key in keys {
            self.by_key.entry(key).or_insert_with(|| {
                let mut found = index.find(world, key);
                if let Some(template) = found.iter().position(|&entity| world.has::<Prefab>(entity)) {
                    found[..=template].rotate_right(1);
                }
                found
            });
        }
    }

    pub(super) fn of(&self, key: Key) -> &[Entity] {
        self.by_key.get(&key).map_or(&[], Vec::as_slice)
    }

    pub(super) fn take(&mut self, key: Key) -> Vec<Entity> {
        self.by_key.get_mut(&key).map(std::mem::take).unwrap_or_default()
    }

    /// Adds a newly spawned entity, if the patch mentions its key.
    pub(super) fn add(&mut self, key: Key, entity: Entity) {
        if let Some(recipients) = self.by_key.get_mut(&key) {
            recipients.push(entity);
        }
    }

    /// The template, or the only entity with `key`. A reference leads here when it is not inside an instance.
    pub(super) fn original(&self, world: &World, key: Key) -> Result<Entity, Ambiguous> {
        match *self.of(key) {
            [] => Ok(self.stand_ins.get(&key).copied().unwrap_or(Entity::NULL)),
            [only] => Ok(only),
            [first, ..] => {
                if world.has::<Prefab>(first) {
                    Ok(first)
                } else {
                    Err(Ambiguous)
                }
            }
        }
    }

    /// The entity that a reference from `referrer` leads to: the member of its own instance, or else the original.
    /// This caches the linked groups.
    pub(super) fn resolve(&self, world: &World, referrer: Entity, key: Key) -> Result<Entity, Ambiguous> {
        if key_of(world, referrer) == Some(key) {
            return Ok(referrer);
        }
        if self.of(key).len() < 2 || world.has::<Prefab>(referrer) {
            return self.original(world, key);
        }
        let groups = self.groups.get_or_init(|| self.instance_groups(world));
        let mut roots = groups.roots.get(&referrer).into_iter().flatten();
        roots
            .find_map(|&root| groups.members.get(&(root, key)))
            .map_or_else(|| self.original(world, key), |&member| Ok(member))
    }

    /// Whether `template` is the root of a prefab, rather than a member of another template's group.
    pub(super) fn is_template_root(&self, world: &World, template: Entity) -> bool {
        let inner = self.inner_templates.get_or_init(|| {
            let groups = self.groups_in(world, true);
            groups
                .flat_map(|(root, group)| {
                    group.iter().map(|member| member.0).filter(move |&member| member != root)
                })
                .collect()
        });
        !inner.contains(&template)
    }

    /// Drops the cached linked groups. Call it before changing them.
    pub(super) fn forget_groups(&mut self) {
        self.groups.take();
        self.inner_templates.take();
    }

    fn instance_groups(&self, world: &World) -> Groups {
        let mut groups = Groups::default();
        for (root, group) in self.groups_in(world, false) {
            for &Linked(member) in group {
                groups.roots.entry(member).or_default().push(root);
                groups.members.extend(key_of(world, member).map(|key| ((root, key), member)));
            }
        }
        groups
    }

    /// The scene's groups that hold more than their root.
    fn groups_in<'a>(
        &self,
        world: &'a World,
        are_templates: bool,
    ) -> impl Iterator<Item = (Entity, &'a Buffer<Linked>)> + use<'a> {
        let scene = self.scene;
        let is_wanted = move |table: &&Table| {
            SceneId::of_table(table) == scene
                && !table.is_view()
                && table.column::<Prefab>().is_some() == are_templates
        };
        let tables = world.store.tables_in_order().map(|(_, table)| table).filter(is_wanted);
        let groups = tables.flat_map(|table| {
            table.entities().iter().copied().zip(table.slice::<Buffer<Linked>>().unwrap_or(&[]))
        });
        groups.filter(|(_, group)| group.len() > 1)
    }
}

/// Finds entities by guid, in a world that the game keeps changing. It lists chunks rather than entities, so that a
/// million instances of one template take little room.
#[derive(Default)]
pub(super) struct GuidIndex {
    timeline: Option<Timeline>,
    since: Version,
    tables: Vec<IndexedTable>,
    /// The table and chunk of each place that has a key.
    places: MultiMap<u64, (u32, u32)>,
}

struct IndexedTable {
    id: TableId,
    /// The distinct keys of each chunk, sorted.
    chunks: Vec<Vec<Key>>,
}

impl GuidIndex {
    /// Reads the chunks of `scene` whose entities or guids have changed; after a restore, reads every chunk.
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
            let guids = match scene {
                Some(scene) => scene.guids_in(table),
                None => table.slice().filter(|_| SceneId::of_table(table).is_none() && !table.is_view()),
            };
            let guids = guids.unwrap_or(&[]);
            let len = guids.len().div_ceil(CHUNK_ROWS);
            let common = chunks.len().min(len);
            let longest = chunks.len().max(len);
            chunks.resize_with(longest, Vec::new);
            for chunk in changed_chunks(table, common, since).chain(common..longest) {
                let mut keys: Vec<_> = rows_of(guids, chunk).iter().map(|guid| Key::of(guid.0)).collect();
                keys.stable_sort();
                keys.dedup();
                keys.shrink_to_fit();
                let old = &chunks[chunk];
                let place = |&key: &Key| (key.0, (id.index() as u32, chunk as u32));
                for key in old.iter().filter(|key| keys.binary_search(key).is_err()) {
                    let (key, chunk) = place(key);
                    self.places.remove(key, chunk);
                }
                added.extend(keys.iter().filter(|key| old.binary_search(key).is_err()).map(place));
                chunks[chunk] = keys;
            }
            chunks.truncate(len);
        }
        self.places.extend(added);
    }

    /// The entities that have `key`, by handle. The world must be as it was at the last refresh.
    pub(super) fn find(&self, world: &World, key: Key) -> Vec<Entity> {
        let mut found = Vec::new();
        for (table, chunk) in self.places.get(key.0) {
            let table = world.store.table(self.tables[table as usize].id);
            let chunk = chunk as usize;
            let guids = rows_of(table.slice::<EntityGuid>().unwrap_or(&[]), chunk);
            let rows = guids.iter().zip(rows_of(table.entities(), chunk));
            found.extend(rows.filter(|(guid, _)| Key::of(guid.0) == key).map(|(_, &entity)| entity));
        }
        found.stable_sort();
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

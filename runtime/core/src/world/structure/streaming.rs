//! Bringing whole tables in and taking them out, as streaming does.

use std::sync::Arc;

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use crate::component::{Buffer, Child, ComponentType, Parent, PartOf, SiblingRank};
use crate::storage::{ColumnRows, Rows, SleepingRows, TableId, Version};
use crate::world::World;
use crate::world::journal::Arrival;

/// The tree links among the entities of dormant tables, which are indexed a few at a time.
#[derive(Default)]
pub(crate) struct ArrivingLinks {
    /// Each child, its parent and its place in the parent's list.
    children: Vec<(Entity, Entity, u32)>,
    /// Likewise each part and its owner. The place is not used.
    parts: Vec<(Entity, Entity, u32)>,
    /// The links that lead out of the tables, which are made when those wake.
    outward: Vec<(Entity, ComponentType)>,
    /// How many have been indexed, children first.
    indexed: usize,
    /// The journal's count of resets when indexing began. A restore since then has dropped the indexed links.
    resets: u64,
}

impl ArrivingLinks {
    /// Adds the children in the lists of `parents`.
    pub(crate) fn add_children(&mut self, parents: &[Entity], lists: &[Buffer<Child>]) {
        for (&parent, children) in parents.iter().zip(lists) {
            self.children.extend(children.iter().zip(0..).map(|(child, place)| (child.0, parent, place)));
        }
    }

    pub(crate) fn add_part(&mut self, part: Entity, owner: Entity) {
        self.parts.push((part, owner, 0));
    }

    pub(crate) fn add_outward(&mut self, source: Entity, ty: ComponentType) {
        self.outward.push((source, ty));
    }
}

/// Tables that have just been woken. All that was written to them since is later than `version`.
pub(crate) struct Woken {
    pub(crate) version: Version,
    /// For each, its id, unless its rows have joined those of another.
    pub(crate) tables: Vec<Option<TableId>>,
}

impl World {
    /// Indexes at most `most` more of the links. Returns true if none is left.
    pub(crate) fn index_arriving_links(&mut self, links: &mut ArrivingLinks, most: usize) -> bool {
        if std::mem::replace(&mut links.resets, self.journal.resets) != self.journal.resets {
            links.indexed = 0;
        }
        let (ty, rest) = match links.indexed.checked_sub(links.children.len()) {
            None => (ComponentType::of::<Parent>(), &links.children[links.indexed..]),
            Some(first) => (ComponentType::of::<PartOf>(), &links.parts[first..]),
        };
        if !rest.is_empty() {
            self.note_arriving_links(ty, &rest[..rest.len().min(most)]);
            links.indexed += rest.len().min(most);
        }
        links.indexed == links.children.len() + links.parts.len()
    }

    /// See [`Store::expect_entities`].
    pub(crate) fn expect_entities(&mut self, count: usize) {
        self.store.0.expect_entities(count);
    }

    /// See [`Store::open_dormant_table`]. Nothing shows until the table is woken.
    pub(crate) fn open_dormant_table(
        &mut self,
        types: Vec<ComponentType>,
        rows: usize,
    ) -> Result<(TableId, Option<Rows>)> {
        self.store.0.open_dormant_table(types, rows)
    }

    pub(crate) fn reserve_dormant_rows(&mut self, table: TableId, count: usize) -> &[Entity] {
        self.store.0.reserve_dormant_rows(table, count)
    }

    /// Spawns the entities of dormant tables from whole columns, all before anything can look at one. They bring their
    /// child lists, in order.
    pub(crate) fn wake_tables(
        &mut self,
        tables: impl Iterator<Item = (TableId, Vec<ColumnRows>)>,
        links: &mut ArrivingLinks,
    ) -> Woken {
        while !self.index_arriving_links(links, usize::MAX) {}
        self.scene_batch(|world| {
            let mut woken = Vec::new();
            for (table, columns) in tables {
                let is_present = |ty| columns.iter().any(|column| column.ty() == ty);
                let is_followed = |&ty: &ComponentType| match ty.is_tree_link() || ty.is::<SiblingRank>() {
                    true => world.journal.observed.watches(ty),
                    false => {
                        world.journal.follows_more_than_requirements_of(ty)
                            || ty.required().iter().any(|required| !is_present(required.ty()))
                    }
                };
                for ty in columns.iter().map(ColumnRows::ty).filter(is_followed).collect::<Vec<_>>() {
                    let entities = world.store.arriving_entities(table);
                    entities
                        .iter()
                        .for_each(|&entity| world.journal.note_arrival(entity, ty, Arrival::Spawned));
                }
                world.store.0.wake_table(table, columns);
                woken.push((world.store.table(table).len() > 0).then_some(table));
            }
            let version = world.store.checkpoint();
            if woken.iter().all(Option::is_some) {
                // A table without links gets a version of its own, so that it can leave without the others.
                for &table in woken.iter().flatten() {
                    let archetype = world.store.archetype(world.store.table(table).archetype());
                    let has_links =
                        archetype.has_relations || archetype.has_children || !links.parts.is_empty();
                    let birth = if has_links { version } else { world.store.checkpoint() };
                    world.journal.streamed_together.insert(table, birth);
                }
            }
            for &(source, ty) in &links.outward {
                // Stamping its chunk makes the link count as a later one.
                let (column, row) = world.store.column_of_type(source, ty).expect("it has just woken");
                column.sides.versions.stamp_row(row, world.store.now());
                world.journal.note_arrival(source, ty, Arrival::Replacing(None));
            }
            Woken { version, tables: woken }
        })
    }

    pub(crate) fn abandon_dormant_table(&mut self, table: TableId) {
        self.store.0.abandon_dormant_table(table);
    }

    /// As [`despawn_table`](Self::despawn_table) for each table, but it returns the values to drop, and leaves the
    /// handles to be released later. Each table has rows and shared values. It is called within a batch.
    pub(crate) fn put_tables_to_sleep(&mut self, tables: &[TableId]) -> Result<Vec<SleepingRows>> {
        let leaves_remnants =
            |&table: &TableId| self.store.archetype(self.store.table(table).archetype()).has_cleanup;
        let (lingering, mut vanishing): (Vec<_>, Vec<_>) = tables.iter().copied().partition(leaves_remnants);
        // Tree links among the leaving entities go with them, and leave the index as their handles are released.
        let inside: HashSet<_> = vanishing.iter().copied().collect();
        let is_inside =
            |&entity: &Entity| self.store.locate(entity).is_some_and(|at| inside.contains(&at.table));
        let ends = self.crossing_links(&inside).into_iter().flat_map(<[Entity; 2]>::from);
        let mut ends: Vec<_> = ends.filter(is_inside).collect();
        ends.sort_unstable();
        ends.dedup();
        self.despawn_each(&ends);
        vanishing.iter().for_each(|table| _ = self.journal.streamed_together.remove(table));
        vanishing.iter().for_each(|table| _ = self.journal.streamed_references.remove(table));
        vanishing.retain(|&table| self.store.table(table).len() > 0);
        // Of a table without other relations or observers of its own, only the targets of relations matter.
        let mut without_links = HashSet::default();
        for &id in &vanishing {
            let table = self.store.table(id);
            let is_followed = |ty: ComponentType| {
                self.journal.observed.watches(ty) || ty.is_relation() && !ty.is_tree_link()
            };
            if table.columns().iter().any(|column| is_followed(column.ty())) {
                let entities = table.entities().to_vec();
                self.announce_despawns(&entities);
                self.unlink_despawned(&entities, |ty| !ty.is_tree_link());
            } else {
                without_links.insert(id);
            }
        }
        let targets = self.possible_targets_in(&without_links);
        self.unlink_despawned(&targets, |ty| !ty.is_tree_link());
        lingering.into_iter().try_for_each(|table| self.despawn_table(table))?;
        Ok(self.store.0.put_tables_to_sleep(&vanishing))
    }

    pub(crate) fn shrink_slots(&mut self) {
        self.store.0.shrink_slots();
    }

    pub(crate) fn release_dormant_handles(&mut self, most: usize) -> Option<Arc<Vec<Entity>>> {
        if let Some(relations) = self.resources.get_mut::<crate::world::Relations>() {
            relations.forget(self.store.next_to_release(most));
        }
        self.store.0.release_dormant_handles(most)
    }
}

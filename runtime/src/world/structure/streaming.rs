//! Bringing whole tables in and taking them out, as streaming does.

use foldhash::HashSet;

use crate::component::ComponentType;
use crate::diagnostic::Result;
use crate::entity::Entity;
use crate::storage::{ColumnRows, Rows, TableId};
use crate::world::World;

impl World {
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

    /// Spawns the entities of dormant tables from whole columns, all before anything can look at one.
    pub(crate) fn wake_tables(&mut self, tables: impl Iterator<Item = (TableId, Vec<ColumnRows>)>) {
        self.baked_batch(|world| {
            for (table, columns) in tables {
                let is_watched = columns.iter().any(|column| world.reactions.follow_arrivals(column.ty()));
                let watched =
                    if is_watched { world.store.arriving_entities(table).to_vec() } else { Vec::new() };
                world.store.0.wake_table(table, columns);
                world.note_spawned(&watched);
            }
        });
    }

    pub(crate) fn abandon_dormant_table(&mut self, table: TableId) {
        self.store.0.abandon_dormant_table(table);
    }

    /// As [`despawn_table`](Self::despawn_table) for each, but gives the values to drop, and leaves the handles to
    /// be released. Each table has rows and shared values.
    pub(crate) fn put_tables_to_sleep(&mut self, tables: &[TableId]) -> Result<Vec<ColumnRows>> {
        let leaves_remnants =
            |&table: &TableId| self.store.archetype(self.store.table(table).archetype()).has_cleanup;
        let (lingering, vanishing): (Vec<_>, Vec<_>) = tables.iter().copied().partition(leaves_remnants);
        self.batch(|world| {
            // Of a table without links or observers of its own, only the targets of relations matter.
            let mut without_links = HashSet::default();
            for &id in &vanishing {
                let table = world.store.table(id);
                let archetype = world.store.archetype(table.archetype());
                let is_observed = archetype.types().iter().any(|&ty| world.reactions.observed.watches(ty));
                if archetype.has_relations || archetype.has_children || is_observed {
                    let entities = table.entities().to_vec();
                    world.prepare_despawns(&entities);
                } else {
                    without_links.insert(id);
                }
            }
            let targets = world.possible_targets_in(&without_links);
            world.unlink_despawned(&targets);
            lingering.into_iter().try_for_each(|table| world.despawn_table(table))?;
            Ok(world.store.0.put_tables_to_sleep(&vanishing))
        })
    }

    pub(crate) fn release_dormant_handles(&mut self, most: usize) -> Option<Vec<Entity>> {
        self.store.0.release_dormant_handles(most)
    }
}

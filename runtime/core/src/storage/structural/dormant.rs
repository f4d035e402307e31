//! Tables whose entities have handles but count as dead, while a scene streams in or out.
//!
//! Allocating or freeing handles takes time for each entity, and a *dormant* table lets that be spread over frames. Its
//! entities' slots point to their rows, but the table itself has no rows, and is neither in the directory nor in its
//! archetype's lists. So no look-up finds the entities, and nothing else can use the table. Waking it, or putting it to
//! sleep, moves whole columns and touches no slot.
//!
//! Only a table with shared values can be dormant, since any other is the one table of its archetype.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use crate::component::ComponentType;
use crate::storage::{ColumnRows, Location, Rows, Store, TableId};

/// The entities of each dormant table.
#[derive(Default)]
pub(in crate::storage) struct Dormant {
    arriving: HashMap<TableId, Vec<Entity>>,
    leaving: Vec<Leaving>,
    /// The number of dormant entities in all tables.
    count: usize,
}

/// A table whose handles are being freed, from the last to the first.
struct Leaving {
    id: TableId,
    entities: Arc<Vec<Entity>>,
    unreleased: usize,
}

impl Leaving {
    fn new(id: TableId, entities: Arc<Vec<Entity>>) -> Self {
        Self { id, unreleased: entities.len(), entities }
    }
}

/// The contents of a table that was put to sleep. The list of entities is shared, since copying it could take
/// milliseconds.
pub(crate) struct SleepingRows {
    pub(crate) entities: Arc<Vec<Entity>>,
    pub(crate) columns: Vec<ColumnRows>,
}

impl Dormant {
    pub(in crate::storage) fn is_empty(&self) -> bool {
        self.arriving.is_empty() && self.leaving.is_empty()
    }

    #[inline(always)]
    pub(in crate::storage) fn count(&self) -> usize {
        self.count
    }
}

const NOT_ARRIVING: &str = "the table was opened as dormant, and the store has not been replaced since";

impl Store {
    /// Makes room for the slots of `count` more entities, so that their list grows at most once.
    pub(crate) fn expect_entities(&mut self, count: usize) {
        self.slots.expect_allocations(count);
    }

    /// Opens a dormant table for `rows` entities of `types`. Also returns its old memory, for the caller to free.
    pub(crate) fn open_dormant_table(
        &mut self,
        mut types: Vec<ComponentType>,
        rows: usize,
    ) -> Result<(TableId, Option<Rows>)> {
        types.retain(|&ty| !self.attaches(ty));
        types.sort_unstable();
        let archetype = self.archetype_of(&types)?;
        assert!(self.archetype(archetype).has_shared && !self.archetype(archetype).is_view);
        let entities = Vec::with_capacity(rows);
        let id = self.unlisted_table(archetype);
        self.directory.leave(id, &self.tables[id.index()].columns);
        self.dormant.arriving.insert(id, entities);
        // With no capacity of its own, the table will adopt the arriving columns instead of copying them.
        let memory = (self.table(id).capacity() > 0).then(|| self.take_rows(id));
        Ok((id, memory))
    }

    /// Gives handles to the next `count` rows of an arriving table.
    pub(crate) fn reserve_dormant_rows(&mut self, id: TableId, count: usize) -> &[Entity] {
        self.slots.check_room(count);
        let entities = self.dormant.arriving.get_mut(&id).expect(NOT_ARRIVING);
        let first_row = entities.len();
        self.slots.allocate(count, Location::new(id, first_row), entities);
        self.dormant.count += count;
        &entities[first_row..]
    }

    pub(crate) fn arriving_entities(&self, id: TableId) -> &[Entity] {
        self.dormant.arriving.get(&id).expect(NOT_ARRIVING)
    }

    /// Fills an arriving table with its values, which brings its entities to life. Panics if the columns do not fit.
    pub(crate) fn wake_table(&mut self, id: TableId, mut columns: Vec<ColumnRows>) {
        let count = self.dormant.arriving.get(&id).expect(NOT_ARRIVING).len();
        assert!(columns.iter().all(|column| column.fits(count)), "each column has a row for each entity");
        let attached = self.split_off_attached(&mut columns);
        columns.stable_sort_by_key(ColumnRows::ty);
        let archetype = self.table(id).archetype();
        assert!(columns.iter().map(ColumnRows::ty).eq(self.archetype(archetype).types().iter().copied()));
        if count == 0 {
            return self.abandon_dormant_table(id);
        }
        let shared: Vec<_> = columns.iter().filter_map(ColumnRows::shared).cloned().collect();
        let twin = self.find_table(archetype, shared.iter());
        if let Some(twin) = twin {
            self.reserve_to_append(twin, count);
        }

        // No user code runs from here until the entities are in place.
        let entities = self.dormant.arriving.remove(&id).expect(NOT_ARRIVING);
        self.dormant.count -= count;
        let rows = Rows { attached, ..Rows::new(entities, columns) };
        let _spare = match twin {
            // There is one table for each set of shared values, so these rows have to be copied.
            Some(twin) => {
                let spare = self.place_rows(twin, rows);
                self.recycle(id);
                spare
            }
            None => {
                self.directory.enter(id, &self.tables[id.index()].columns);
                self.list_table(id, shared);
                self.append_rows(id, rows)
            }
        };
    }

    /// Turns an arriving table into a leaving one.
    pub(crate) fn abandon_dormant_table(&mut self, id: TableId) {
        let entities = self.dormant.arriving.remove(&id).expect(NOT_ARRIVING);
        self.dormant.leaving.push(Leaving::new(id, Arc::new(entities)));
    }

    /// Empties these tables at once and returns their values; the handles are freed later. Each has rows and shared
    /// values.
    pub(crate) fn put_tables_to_sleep(&mut self, ids: &[TableId]) -> Vec<SleepingRows> {
        let sleeping: HashSet<_> = ids.iter().copied().collect();
        let can_sleep = |&id: &TableId| {
            !self.table(id).is_view()
                && self.table(id).len() > 0
                && self.table(id).shared_values().next().is_some()
        };
        assert!(sleeping.len() == ids.len() && ids.iter().all(can_sleep));
        let mut values = Vec::new();
        // Dropped last, and on this thread.
        let mut transient = Vec::new();
        for &id in ids {
            let Rows { entities, mut columns, attached, .. } = self.take_rows(id);
            for values in attached {
                match values.into_column(entities.len()) {
                    Ok(column) => columns.push(column),
                    Err(values) => transient.push(values),
                }
            }
            columns.stable_sort_by_key(ColumnRows::ty);
            // The columns hold on to the shared values, so none is dropped here.
            let entities = Arc::new(entities);
            values.push(SleepingRows { entities: entities.clone(), columns });
            drop(self.close_if_empty(id));
            self.directory.leave(id, &self.tables[id.index()].columns);
            self.dormant.count += entities.len();
            self.dormant.leaving.push(Leaving::new(id, entities));
        }
        let archetypes: HashSet<_> = ids.iter().map(|&id| self.table(id).archetype().index()).collect();
        for archetype in archetypes {
            let is_closed = |table: TableId| self.tables[table.index()].shared_values().next().is_none();
            self.archetypes[archetype].tables.withdraw(is_closed, |table| sleeping.contains(&table));
        }
        values
    }

    /// The handles that [`Store::release_dormant_handles`] would free.
    pub(crate) fn next_to_release(&self, most: usize) -> &[Entity] {
        let entities =
            self.dormant.leaving.last().map_or(&[][..], |table| &table.entities[..table.unreleased]);
        &entities[entities.len().saturating_sub(most)..]
    }

    pub fn has_handles_to_release(&self) -> bool {
        !self.dormant.leaving.is_empty()
    }

    /// Frees at most `most` handles of a leaving table. After the last, it returns their list for the caller to free.
    pub(crate) fn release_dormant_handles(&mut self, most: usize) -> Option<Arc<Vec<Entity>>> {
        let Leaving { entities, unreleased, .. } = self.dormant.leaving.last_mut()?;
        let released = &entities[unreleased.saturating_sub(most)..*unreleased];
        *unreleased -= released.len();
        self.dormant.count -= released.len();
        // Backwards, so that the slots are used again in their present order.
        released.iter().rev().for_each(|&entity| self.slots.free(entity));
        let Leaving { id, entities, .. } = self.dormant.leaving.pop_if(|table| table.unreleased == 0)?;
        self.recycle(id);
        Some(entities)
    }

    /// Gives back the memory of the slots that were released, if they are many.
    pub(crate) fn shrink_slots(&mut self) {
        self.slots.shrink();
    }

    /// Drops the record of dormant tables, after all slots have been replaced.
    pub(in crate::storage) fn forget_dormant_tables(&mut self) {
        let Dormant { arriving, leaving, .. } = std::mem::take(&mut self.dormant);
        arriving.into_keys().chain(leaving.into_iter().map(|table| table.id)).for_each(|id| self.recycle(id));
    }

    /// Makes a dormant table available for reuse. No slot may still point to it.
    fn recycle(&mut self, id: TableId) {
        let table = &self.tables[id.index()];
        self.directory.enter(id, &table.columns);
        self.archetypes[table.archetype().index()].tables.put_spare(id);
    }
}

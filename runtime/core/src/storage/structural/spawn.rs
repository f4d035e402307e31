//! Making new rows.

use std::any::TypeId;
use std::mem;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::edge::{Change, EdgeId};
use crate::storage::{ArchetypeId, ColumnRows, Location, Parts, Rows, Store, TableId, Versions};

/// An iterator's size hint may be wrong, so at most this much is reserved on its word.
const MOST_RESERVED_BYTES: usize = 256 << 20;

impl Store {
    #[inline(always)]
    fn spawn_edge<P: Parts>(&mut self) -> Result<EdgeId> {
        self.edge(ArchetypeId::EMPTY, Change::Add(TypeId::of::<P>()), P::types)
    }

    /// Whether an entity with only the components `P` may lack one that they require.
    #[inline]
    pub(crate) fn lacks_required<P: Parts>(&mut self) -> bool {
        self.spawn_edge::<P>().is_ok_and(|edge| self.archetype(self.edges[edge].to).lacks_required)
    }

    /// Where an entity of table `from` goes when it takes `edge` and gains `parts`.
    #[inline(always)]
    pub(in crate::storage) fn destination<P: Parts>(
        &mut self,
        edge: EdgeId,
        from: Option<TableId>,
        parts: &P,
    ) -> Result<TableId> {
        if let Some(table) = self.edges[edge].table {
            return Ok(table);
        }
        let mut values = Vec::new();
        parts.shared_values(&mut values)?;
        Ok(self.table_for(self.edges[edge].to, &values, from))
    }

    /// The columns of `table` that `edge` adds.
    #[inline(always)]
    pub(in crate::storage) fn targets<P: Parts>(&self, edge: EdgeId, table: TableId) -> P::Targets {
        let mut added = self.edges[edge].added.iter();
        let table = self.table(table);
        P::targets(&mut || {
            let &(column, is_occupied) = added.next().expect("the edge has a column for each part");
            (table.column_at(column).start(), is_occupied)
        })
    }

    /// Turns `count` written rows past the end of `table` into entities.
    ///
    /// # Safety
    /// Every column has those rows initialised, and there are handles for them.
    #[inline]
    pub(in crate::storage) unsafe fn commit(&mut self, id: TableId, count: usize) {
        let now = self.now();
        let table = &mut self.tables[id.index()];
        let len = table.len();
        self.slots.allocate(count, Location::new(id, len), &mut table.entities);
        if count > 0 {
            table.stamp_all(len..len + count, now);
            if len == 0 {
                self.note_occupied(id);
            }
        }
    }

    #[inline]
    pub(crate) fn spawn<P: Parts>(&mut self, parts: P) -> Result<Entity> {
        self.slots.check_room(1);
        let edge = self.spawn_edge::<P>()?;
        let id = self.destination(edge, None, &parts)?;
        self.reserve(id, 1);
        let row = self.table(id).len();
        // SAFETY: the table has exactly the columns of `parts` and room for a row, which is then whole.
        let _displaced = unsafe {
            let displaced = parts.place(self.targets::<P>(edge, id), row);
            self.commit(id, 1);
            displaced
        };
        Ok(self.table(id).entities[row])
    }

    /// Spawns an entity for each item. If the iterator panics, the items that it gave so far are spawned.
    pub(crate) fn spawn_batch<P: Parts>(&mut self, mut batch: impl Iterator<Item = P>) -> Result<&[Entity]> {
        struct Written<'a>(&'a mut Store, TableId, usize);

        impl Drop for Written<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: only whole rows are counted, and `check_room` covered them.
                unsafe { self.0.commit(self.1, self.2) }
            }
        }

        let edge = self.spawn_edge::<P>()?;
        let Some(id) = self.edges[edge].table else {
            let mut spawned = mem::take(&mut self.spawned);
            spawned.clear();
            for parts in batch {
                spawned.push(self.spawn(parts)?);
            }
            self.spawned = spawned;
            return Ok(&self.spawned);
        };
        let first_row = self.table(id).len();
        // Each round fills the room that the table has, starting with the item that showed the need for it.
        while let Some(first) = batch.next() {
            let expected =
                batch.size_hint().0.min(MOST_RESERVED_BYTES / (size_of::<P>() + size_of::<Entity>()));
            self.reserve(id, expected + 1);
            let len = self.table(id).len();
            let room = self.table(id).room();
            self.slots.check_room(room);
            let targets = self.targets::<P>(edge, id);
            let mut written = Written(self, id, 0);
            let mut write = |parts: P| {
                // SAFETY: the table has exactly the columns of `parts`, and this row is within `room` and vacant.
                // Nothing is displaced, since no part is shared.
                mem::forget(unsafe { parts.place(targets, len + written.2) });
                written.2 += 1;
            };
            write(first);
            let mut left = room - 1;
            while left > 0 {
                let Some(parts) = batch.next() else { break };
                write(parts);
                left -= 1;
            }
            if left > 0 {
                break;
            }
        }
        Ok(&self.table(id).entities[first_row..])
    }

    /// Stores the handles of a batch whose entities have moved since, so that they can be returned as a slice.
    pub(crate) fn hold_spawned(&mut self, entities: Vec<Entity>) -> &[Entity] {
        self.spawned = entities;
        &self.spawned
    }

    /// Spawns `count` entities from whole columns, which get the handles of [`Store::upcoming_entities`].
    /// Panics if a column has another number of rows.
    pub(crate) fn spawn_rows(&mut self, mut columns: Vec<ColumnRows>, count: usize) -> Result<&[Entity]> {
        assert!(columns.iter().all(|column| column.fits(count)), "each column has a row for each entity");
        self.slots.check_room(count);
        let id = self.table_of_columns(&mut columns)?;
        if count == 0 {
            drop(self.close_if_empty(id));
            return Ok(&[]);
        }
        let first_row = self.table(id).len();
        let mut entities = Vec::with_capacity(count);
        self.reserve_to_append(id, count);
        self.slots.allocate(count, Location::new(id, first_row), &mut entities);
        let _spare = self.append_rows(id, Rows { entities, order: Versions::default(), columns });
        Ok(&self.table(id).entities[first_row..])
    }

    /// Sorts `columns`, and finds the table that they belong in.
    pub(in crate::storage) fn table_of_columns(&mut self, columns: &mut [ColumnRows]) -> Result<TableId> {
        columns.stable_sort_by_key(ColumnRows::ty);
        let archetype = self.archetype_of(&columns.iter().map(ColumnRows::ty).collect::<Vec<_>>())?;
        let shared: Vec<_> = columns.iter().filter_map(ColumnRows::shared).cloned().collect();
        Ok(self.table_for(archetype, &shared, None))
    }
}

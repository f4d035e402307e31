//! Making new rows.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::edge::{Change, EdgeId};
use crate::storage::view::tag_added_late;
use crate::storage::{ArchetypeId, ColumnRows, Location, Parts, Rows, Store, TableId};

/// An iterator's size hint may be wrong, so at most this much is reserved on its word.
const MOST_RESERVED_BYTES: usize = 256 << 20;

impl Store {
    #[inline(always)]
    fn spawn_edge<P: Parts>(&mut self) -> Result<EdgeId> {
        if P::IS_TRANSIENT {
            self.check_view_is_shown()?;
        }
        self.edge(ArchetypeId::EMPTY, Change::Add(TypeId::of::<P>()), P::types)
    }

    /// Whether an entity with only the components `P` may lack one that they require.
    #[inline]
    pub(crate) fn lacks_required<P: Parts>(&mut self) -> bool {
        P::HAS_ATTACHED
            || self.spawn_edge::<P>().is_ok_and(|edge| self.archetype(self.edges[edge].to).lacks_required)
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
        let now = self.present();
        let table = &mut self.tables[id.index()];
        let len = table.len();
        if count == 1 && len > 0 && !table.is_view() {
            // SAFETY: the caller's promise is passed on.
            return unsafe {
                table.columns.iter_mut().for_each(|column| column.sides.versions.touch(len, now));
                self.push_new_entity(id);
            };
        }
        if table.is_view() {
            self.slots.allocate_in_view(count, Location::new(id, len), &mut table.entities);
        } else {
            self.slots.allocate(count, Location::new(id, len), &mut table.entities);
        }
        if count > 0 {
            table.stamp_all(len..len + count, now);
            if len == 0 {
                self.note_occupied(id);
            }
        }
    }

    /// As [`Store::commit`], for rows that were written with the parts `P` that `edge` adds.
    ///
    /// # Safety
    /// As for `commit`; and the attached columns of `P` have those rows initialised too.
    #[inline(always)]
    unsafe fn commit_parts<P: Parts>(&mut self, edge: EdgeId, id: TableId, count: usize) {
        let first = self.table(id).len();
        // SAFETY: the caller's promise is passed on.
        unsafe {
            self.commit(id, count);
            if P::HAS_ATTACHED {
                let now = self.now();
                for &(column, _) in &self.edges[edge].added {
                    self.tables[id.index()].column_at_mut(column).hold(first..first + count, now);
                }
            }
        }
    }

    /// Panics unless `count` more entities of `P` can have handles.
    #[inline(always)]
    fn check_room<P: Parts>(&mut self, count: usize) {
        if P::IS_TRANSIENT { self.slots.make_room_in_view(count) } else { self.slots.check_room(count) }
    }

    #[inline]
    pub(crate) fn spawn<P: Parts>(&mut self, parts: P) -> Result<Entity> {
        self.check_room::<P>(1);
        let edge = self.spawn_edge::<P>()?;
        let id = self.destination(edge, None, &parts)?;
        self.reserve(id, 1);
        let row = self.table(id).len();
        if P::HAS_ATTACHED || P::IS_TRANSIENT || row == 0 {
            // SAFETY: the table has exactly the columns of `parts` and room for a row, which is then whole.
            let _displaced = unsafe {
                let displaced = parts.place(self.targets::<P>(edge, id), row);
                self.commit_parts::<P>(edge, id, 1);
                displaced
            };
            return Ok(self.table(id).entities[row]);
        }
        // SAFETY: as above. The edge adds every column, so each is stamped.
        unsafe {
            let _displaced = parts.place(self.written_targets::<P>(edge, id, row), row);
            Ok(self.push_new_entity(id))
        }
    }

    /// Turns the row past the end of a table of the state into an entity.
    ///
    /// # Safety
    /// The table is of this store, every column has that row initialised and stamped, and there is a handle for it.
    #[inline(always)]
    unsafe fn push_new_entity(&mut self, id: TableId) -> Entity {
        let now = self.present();
        // SAFETY: the caller vouches for the table and its room.
        unsafe {
            let table = self.tables.get_unchecked_mut(id.index());
            let entity = self.slots.allocate_one(Location::new(id, table.len()));
            table.push_entity(entity, now);
            entity
        }
    }

    /// Spawns an entity for each item. If the iterator panics, the items that it gave so far are spawned.
    pub(crate) fn spawn_batch<P: Parts>(&mut self, mut batch: impl Iterator<Item = P>) -> Result<&[Entity]> {
        struct Written<'a, P: Parts>(&'a mut Store, TableId, usize, EdgeId, PhantomData<P>);
        impl<P: Parts> Drop for Written<'_, P> {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: only whole rows are counted, and `check_room` covered them.
                unsafe { self.0.commit_parts::<P>(self.3, self.1, self.2) }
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
            self.check_room::<P>(room);
            let targets = self.targets::<P>(edge, id);
            let mut written = Written::<P>(self, id, 0, edge, PhantomData);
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
        let attached = self.split_off_attached(&mut columns);
        let id = self.table_of_columns(&mut columns)?;
        if count == 0 {
            drop(self.close_if_empty(id));
            return Ok(&[]);
        }
        let first_row = self.table(id).len();
        let mut entities = Vec::with_capacity(count);
        self.reserve_to_append(id, count);
        self.slots.allocate(count, Location::new(id, first_row), &mut entities);
        let _spare = self.append_rows(id, Rows { attached, ..Rows::new(entities, columns) });
        Ok(&self.table(id).entities[first_row..])
    }

    /// Sorts `columns`, and finds the table that they belong in.
    pub(in crate::storage) fn table_of_columns(&mut self, columns: &mut [ColumnRows]) -> Result<TableId> {
        columns.stable_sort_by_key(ColumnRows::ty);
        let archetype = self.archetype_of(&columns.iter().map(ColumnRows::ty).collect::<Vec<_>>())?;
        if self.archetype(archetype).is_view {
            return Err(tag_added_late());
        }
        let shared: Vec<_> = columns.iter().filter_map(ColumnRows::shared).cloned().collect();
        Ok(self.table_for(archetype, &shared, None))
    }
}

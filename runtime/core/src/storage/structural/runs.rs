//! Moving many entities along one edge, column by column.
//!
//! The result is the same as moving them one by one. First the entity lists and the slots go through all the moves,
//! which gives each entity's row. Then each column repeats the moves in a loop of its own.

use std::any::TypeId;
use std::collections::VecDeque;

use kiln_ecs_base::entity::Entity;

use super::edge::{Change, EdgeId};
use crate::storage::{Location, Parts, Store, TableId};

/// This many rows of every column stay in the cache.
const LONGEST_RUN: usize = 128;

/// A queued command that adds components to an entity.
pub(crate) struct Addition<P> {
    pub(crate) entity: Entity,
    pub(crate) parts: P,
}

impl Store {
    /// Applies a run of at most `most` additions from the front of the queue: those that move entities from one table
    /// to one other, and replace no value. Removes them from the queue, and returns their number, which may be zero.
    pub(crate) fn add_run<P: Parts>(&mut self, queue: &mut VecDeque<Addition<P>>, most: usize) -> usize {
        let Some((first, archetype)) = queue.front().and_then(|first| self.origin(first.entity)) else {
            return 0;
        };
        let Ok(edge) = self.edge(archetype, Change::Add(TypeId::of::<P>()), P::types) else { return 0 };
        if P::HAS_SHARED
            || P::HAS_ATTACHED
            || P::IS_TRANSIENT
            || self.edges[edge].added.iter().any(|&(_, is_occupied)| is_occupied)
        {
            return 0;
        }
        let Some(to) = self.run_destination(edge, first.table) else { return 0 };
        let first_row = self.table(to).len();
        let mut entities = [Entity::NULL; LONGEST_RUN];
        let count = self.gather(&mut entities, first.table, queue.iter().take(most).map(|next| next.entity));
        // SAFETY: the edge leads from the one table to the other. Nothing can panic before the new columns are filled,
        // which held no value; so nothing is displaced.
        let moved = unsafe {
            let moved = self.move_run(&entities[..count], first.table, edge, to);
            for (row, addition) in (first_row..).zip(queue.drain(..moved)) {
                std::mem::forget(addition.parts.place(self.written_targets::<P>(edge, to, row), row));
            }
            moved
        };
        self.note_run_departed(first.table);
        moved
    }

    /// As [`Store::add_run`], for removing components that need no dropping from the first of `wanted`.
    pub(crate) fn remove_run<P: Parts>(&mut self, wanted: impl Iterator<Item = Entity> + Clone) -> usize {
        let Some((first, archetype)) = wanted.clone().next().and_then(|first| self.origin(first)) else {
            return 0;
        };
        let Ok(edge) = self.edge(archetype, Change::Remove(TypeId::of::<P>()), P::types) else { return 0 };
        if P::HAS_ATTACHED || self.edges[edge].drops || self.edges[edge].ends_remnant {
            return 0;
        }
        let Some(to) = self.run_destination(edge, first.table) else { return 0 };
        let mut entities = [Entity::NULL; LONGEST_RUN];
        let count = self.gather(&mut entities, first.table, wanted);
        // SAFETY: the edge leads from the one table to the other, has no new column, and leaves nothing to drop.
        let moved = unsafe { self.move_run(&entities[..count], first.table, edge, to) };
        self.note_run_departed(first.table);
        moved
    }

    /// The table that an edge without shared values leads to, or `None` if that is the table that it starts from, or
    /// if that has attached columns.
    fn run_destination(&mut self, edge: EdgeId, from: TableId) -> Option<TableId> {
        let to =
            self.edges[edge].table.unwrap_or_else(|| self.table_for(self.edges[edge].to, &[], Some(from)));
        (to != from && self.table(from).attached.is_empty()).then_some(to)
    }

    /// Copies the leading entities of `wanted` that are in `table`, as many as fit, and returns their number.
    #[inline]
    fn gather(&self, run: &mut [Entity], table: TableId, wanted: impl Iterator<Item = Entity>) -> usize {
        let is_in_table = |entity: &Entity| self.locate(*entity).is_some_and(|at| at.table == table);
        run.iter_mut().zip(wanted.take_while(is_in_table)).map(|(place, entity)| *place = entity).count()
    }

    /// Moves entities until one is repeated, and returns how many it moved.
    ///
    /// # Safety
    /// As for [`Store::move_entity`] of each. They are at least one, at most [`LONGEST_RUN`], and `from`, which has no attached columns,
    /// is not `to`.
    unsafe fn move_run(&mut self, entities: &[Entity], from: TableId, edge: EdgeId, to: TableId) -> usize {
        self.reserve(to, entities.len());
        if self.table(to).len() == 0 {
            self.note_occupied(to);
        }
        let now = self.present();
        let mut rows = [0; LONGEST_RUN];
        let mut count = 0;
        // SAFETY: these are two tables of this store, and the target has room. Each row is one of the source's when its
        // turn comes, in the columns as in the list of entities. The edge pairs columns of one type.
        unsafe {
            let [source, target] = self.tables.get_disjoint_unchecked_mut([from.index(), to.index()]);
            let first_last = source.len() - 1;
            let first_row = target.len();
            for (&entity, row) in entities.iter().zip(&mut rows) {
                let Some(location) = self.slots.location_or_nowhere(entity).filter(|at| at.table == from)
                else {
                    break;
                };
                *row = location.row();
                target.push_entity(entity, now);
                self.slots.relocate(source.remove_entity(*row, now), location);
                self.slots.relocate(entity, Location::new(to, first_row + count));
                count += 1;
            }
            for (column, carried) in source.columns.iter_mut().zip(&self.edges[edge].carried) {
                match target.columns.get_mut(carried.get()) {
                    Some(to) => column.move_rows(&rows[..count], first_last, to, first_row),
                    None => (0..count).for_each(|turn| column.evict_row(rows[turn], first_last - turn)),
                }
            }
        }
        count
    }

    fn note_run_departed(&mut self, from: TableId) {
        if let Some(_released) = self.note_departure(from) {
            self.release_spare_memory();
        }
    }
}

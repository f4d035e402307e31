//! Structural changes that move whole columns.

use std::mem;

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::sorting::StableSort;

use super::attaching::Salvage;
use super::sparse::stale_vacancies;
use crate::component::{ComponentType, Remnant, Transient};
use crate::storage::view::tag_added_late;
use crate::storage::{
    ColumnRows, ColumnValues, ComponentRef, ComponentVec, Detached, RawTable, Rows, SharedValue, SlotState,
    Store, Strangers, Survival, TableId, Versions,
};

impl Store {
    /// Gives every entity of table `from` the components in `added`, and removes those that `is_removed` picks. A
    /// replaced component keeps its enabled state.
    pub(crate) fn reshape_table(
        &mut self,
        from: TableId,
        mut added: Vec<ColumnRows>,
        is_removed: impl Fn(ComponentType) -> bool,
    ) -> Result<()> {
        let count = self.table(from).len();
        assert!(added.iter().all(|column| column.fits(count)), "each column has a row for each entity");
        if !self.table(from).is_view() && added.iter().any(|column| column.ty().is::<Transient>()) {
            return Err(tag_added_late());
        }
        let mut attached = self.split_off_attached(&mut added);
        let is_removed = |ty: ComponentType| is_removed(ty) && !ty.is::<Transient>();
        let old = self.archetype(self.table(from).archetype());
        let changes_attached = !attached.is_empty() || old.attached().iter().any(|&ty| is_removed(ty));
        let is_kept = |ty: &ComponentType| !is_removed(*ty) && added.iter().all(|column| column.ty() != *ty);
        let kept: Vec<_> = old.types().iter().copied().filter(is_kept).collect();
        if count == 0 || (added.is_empty() && kept.len() == old.types().len() && !changes_attached) {
            return Ok(());
        }
        let mut types: Vec<_> = kept.iter().copied().chain(added.iter().map(ColumnRows::ty)).collect();
        types.sort_unstable();
        let archetype = self.archetype_of(&types)?;
        if self.archetype(archetype).is_remnant && !self.archetype(archetype).has_cleanup {
            self.destroy_table(from);
            return Ok(());
        }
        let shared: Vec<_> = added.iter().filter_map(ColumnRows::shared).cloned().collect();
        let to = self.table_for(archetype, &shared, Some(from));
        if to != from {
            self.reserve_to_append(to, count);
        }

        // No user code runs from here until the entities are in place again.
        let mut rows = self.take_rows(from);
        let mut leaving: Vec<_> =
            rows.columns.extract_if(.., |column| !kept.contains(&column.ty())).collect();
        for new in &mut added {
            if let Some(old) = leaving.iter_mut().find(|old| old.ty() == new.ty() && old.ty().is_enableable())
            {
                new.sides.disabled = mem::take(&mut old.sides.disabled);
            }
        }
        let is_detached =
            |old: &mut Detached| is_removed(old.ty()) || attached.iter().any(|new| new.ty() == old.ty());
        let mut detached: Vec<_> = rows.attached.extract_if(.., is_detached).collect();
        for new in &mut attached {
            if let Some(old) = detached.iter_mut().find(|old| old.ty() == new.ty()) {
                new.disabled = mem::take(&mut old.disabled);
            }
        }
        rows.attached.append(&mut attached);
        rows.columns.append(&mut added);
        rows.columns.stable_sort_by_key(ColumnRows::ty);
        if to != from {
            rows.order = Versions::default();
        }
        let _spare = self.place_rows(to, rows);
        drop(self.close_if_empty(from));
        Ok(())
    }

    #[must_use]
    pub(in crate::storage) fn place_rows(&mut self, to: TableId, rows: Rows) -> Vec<SharedValue> {
        self.slots.relocate_all(&rows.entities, to, self.table(to).len());
        self.append_rows(to, rows)
    }

    /// An empty table needs no room, since it takes over the memory of the rows that come.
    pub(in crate::storage) fn reserve_to_append(&mut self, id: TableId, count: usize) {
        if self.table(id).len() > 0 {
            self.reserve(id, count);
        }
    }

    /// Appends at least one row, whose slots already point here. Returns values for the caller to drop.
    #[must_use]
    pub(in crate::storage) fn append_rows(&mut self, to: TableId, mut rows: Rows) -> Vec<SharedValue> {
        self.reserve_to_append(to, rows.entities.len());
        if self.table(to).len() == 0 {
            self.note_occupied(to);
        }
        let now = self.now();
        let (first_row, attached) = (self.table(to).len(), mem::take(&mut rows.attached));
        let spare = self.resizing(to, |table| table.append(rows, now));
        attached.into_iter().for_each(|values| self.attach_rows(to, first_row, values));
        spare
    }

    /// Empties a table, which keeps its shared values. The caller updates the entities' locations.
    pub(in crate::storage) fn take_rows(&mut self, id: TableId) -> Rows {
        if self.table(id).len() > 0 {
            self.note_vacated(id);
        }
        self.resizing(id, RawTable::take_rows)
    }

    /// Destroys every entity of a table, or reduces them to their cleanup components if they have any.
    pub(crate) fn despawn_table(&mut self, id: TableId) -> Result<()> {
        let table = self.table(id);
        if !self.archetype(table.archetype()).has_cleanup {
            self.destroy_table(id);
            return Ok(());
        }
        let tags = ComponentVec::repeat(ComponentRef::of(&Remnant), table.len())?;
        self.reshape_table(id, vec![ColumnRows::new(ColumnValues::Each(tags))], |ty| !ty.is_cleanup())
    }

    /// Removes every entity of a table outright.
    pub(crate) fn destroy_table(&mut self, id: TableId) {
        let rows = self.take_rows(id);
        // Backwards, so that the slots are used again in their present order.
        rows.entities.iter().rev().for_each(|&entity| self.slots.free(entity));
        let _released = self.close_if_empty(id);
        self.release_spare_memory();
    }

    /// Replaces all entities of the state by `tables`, given in the order of [`Store::tables_in_order`].
    /// Changes nothing if they contradict `state` or themselves. Returns the old values, for the caller to drop when the
    /// world is whole again. The view is hidden meanwhile.
    pub(crate) fn replace_all(
        &mut self,
        state: SlotState,
        mut tables: Vec<Rows>,
        survival: Survival,
    ) -> Result<(impl Sized + use<>, Strangers)> {
        assert!(self.is_view_hidden());
        let contradiction = || Error::new(ErrorKind::Format, "the stored entities contradict one another");
        tables.retain(|rows| !rows.entities.is_empty());
        for rows in &mut tables {
            rows.columns.stable_sort_by_key(ColumnRows::ty);
            if !rows
                .columns
                .iter()
                .all(|column| column.fits(rows.entities.len()) && !column.ty().is_resource())
            {
                return Err(contradiction());
            }
            rows.attached = self.split_off_attached(&mut rows.columns);
            let archetype =
                self.archetype_of(&rows.columns.iter().map(ColumnRows::ty).collect::<Vec<_>>())?;
            if self.archetype(archetype).is_view {
                return Err(contradiction());
            }
        }
        let arriving = tables.iter().flat_map(|rows| &rows.entities).filter(|_| survival != Survival::None);
        let mut strangers: HashSet<_> =
            arriving.copied().filter(|&entity| self.locate(entity).is_none()).collect();

        let vacancies: Vec<_> = tables.iter().flat_map(stale_vacancies).collect();

        if !self.slots.replace(state, tables.iter().flat_map(|rows| rows.entities.iter().copied())) {
            return Err(contradiction());
        }

        // A new entity counts as dead until its table is placed.
        self.forget_dormant_tables();
        self.note_replaced();
        let mut old = Vec::new();

        let in_use: Vec<_> = self.tables_in_order().map(|(id, _)| id).collect();
        for id in in_use.into_iter().rev() {
            let Rows { entities, columns, attached, .. } = self.take_rows(id);
            old.push((Salvage { entities, values: attached }, columns, self.close_if_empty(id)));
        }
        let mut spare = Vec::new();
        let mut spent_remnants = Vec::new();
        for mut rows in tables {
            let id = self.table_of_columns(&mut rows.columns)?;
            let archetype = self.archetype(self.table(id).archetype());
            if archetype.is_remnant && !archetype.has_cleanup && self.table(id).len() == 0 {
                spent_remnants.push(id);
            }
            spare.extend(self.place_rows(id, rows));
        }
        vacancies.into_iter().for_each(|(entity, ty)| self.remove_type(entity, ty));
        // Remnants with no cleanup component left. A save has them if their cleanup types have been retired since.
        spent_remnants.into_iter().for_each(|id| self.destroy_table(id));
        self.release_spare_memory();
        if survival == Survival::None {
            return Ok(((old, spare), Strangers::All));
        }
        old.iter_mut().for_each(|(salvage, ..)| self.give_back(salvage, survival, &mut strangers));
        Ok(((old, spare), Strangers::These(strangers)))
    }
}

//! Structural changes to one entity.

use std::any::TypeId;
use std::ptr;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::bundle::One;
use super::edge::{Change, EdgeId};
use super::table_lifecycle::Released;
use crate::component::{Component, ComponentType, Remnant, Storage, Transient};
use crate::storage::view::tag_added_late;
use crate::storage::{
    Archetype, ArchetypeId, ColumnIndex, ComponentValue, ComponentVec, Detached, Location, Parts,
    SharedValue, Store, TableId, dead_entity,
};

impl Store {
    #[inline(always)]
    pub(in crate::storage) fn origin(&self, entity: Entity) -> Option<(Location, ArchetypeId)> {
        Some((self.locate(entity)?, self.row_of(entity)?.0.archetype()))
    }

    /// Moves an entity along `edge` to table `to`, and gives its new row.
    ///
    /// # Safety
    /// `entity` lies at `from`, and `edge` leads from that archetype to the one of `to`. Before anything can
    /// panic, the caller initialises the columns that are new. Values left behind that need dropping lie just
    /// past the end of the old table, and are the caller's.
    unsafe fn move_entity(&mut self, entity: Entity, from: Location, edge: EdgeId, to: TableId) -> usize {
        if from.table == to {
            return from.row();
        }
        self.reserve(to, 1);
        if !self.table(from.table).attached.is_empty() {
            self.carry_attached(from, to);
        }
        let now = self.present();
        // SAFETY: these are two tables of this store. The edge pairs columns of one type, `row` is a row of the
        // source, and the target has room.
        let to_row = unsafe {
            let [source, target] = self.tables.get_disjoint_unchecked_mut([from.table.index(), to.index()]);
            let row = from.row();
            let last = source.len() - 1;
            let to_row = target.len();
            for (column, carried) in source.columns.iter_mut().zip(&self.edges[edge].carried) {
                match target.columns.get_mut(carried.get()) {
                    Some(to) => column.move_row(row, last, to, to_row),
                    None => column.evict_row(row, last),
                }
            }
            target.push_entity(entity, now);
            self.slots.relocate(source.remove_entity(row, now), from);
            self.slots.relocate(entity, Location::new(to, to_row));
            to_row
        };
        if to_row == 0 {
            self.note_occupied(to);
        }
        to_row
    }

    /// As [`Store::note_departure`], for a move that may have stayed in its table.
    #[inline(always)]
    fn note_move(&mut self, from: TableId, to: TableId) -> Option<Released> {
        if from == to { None } else { self.note_departure(from) }
    }

    /// Records a write to `row` of the columns that `edge` adds, and gives them.
    ///
    /// # Safety
    /// `edge` adds `P`, and leads to the archetype of `table`, which has `row`. The caller places the parts at once.
    #[inline(always)]
    pub(in crate::storage) unsafe fn written_targets<P: Parts>(
        &mut self,
        edge: EdgeId,
        table: TableId,
        row: usize,
    ) -> P::Targets {
        let now = self.present();
        let mut added = self.edges[edge].added.as_ptr();
        // SAFETY: the edge has a column of this table for each part.
        unsafe {
            let table = self.tables.get_unchecked_mut(table.index());
            P::targets(&mut || {
                let (column, mut is_occupied) = added.read();
                let column = if P::HAS_ATTACHED {
                    table.column_at_mut(column)
                } else {
                    table.columns.get_unchecked_mut(column.get())
                };
                if P::HAS_ATTACHED && column.is_attached() {
                    is_occupied = column.holds(row);
                    column.hold(row..row + 1, now);
                }
                column.sides.versions.touch(row, now);
                if P::HAS_SPARSE {
                    column.note_filled(row);
                }
                added = added.add(1);
                (column.start(), is_occupied)
            })
        }
    }

    /// Adds components, or replaces their values.
    #[inline(always)]
    pub(crate) fn add<P: Parts>(&mut self, entity: Entity, parts: P) -> Result<()> {
        parts.fill(self, entity).or_else(|parts| self.add_by_moving(entity, parts))
    }

    #[inline]
    fn add_by_moving<P: Parts>(&mut self, entity: Entity, parts: P) -> Result<()> {
        let Some((from, archetype)) = self.origin(entity) else { return Err(dead_entity(entity)) };
        if P::IS_TRANSIENT && !entity.is_transient() {
            return Err(tag_added_late());
        }
        let edge = self.edge(archetype, Change::Add(TypeId::of::<P>()), P::types)?;
        let to = self.destination(edge, Some(from.table), &parts)?;
        // SAFETY: the edge starts at the entity's archetype and leaves nothing behind. `parts` fills the new
        // columns, and the edge knows which of them already hold a value.
        let _displaced = unsafe {
            let row = self.move_entity(entity, from, edge, to);
            parts.place(self.written_targets::<P>(edge, to, row), row)
        };
        if let Some(_released) = self.note_move(from.table, to) {
            self.release_spare_memory();
        }
        Ok(())
    }

    /// The archetype that [`Store::add`] would give the entity. Fails if that would.
    #[inline]
    pub(crate) fn archetype_after_adding<P: Parts>(&mut self, entity: Entity) -> Result<&Archetype> {
        let (_, archetype) = self.origin(entity).ok_or_else(|| dead_entity(entity))?;
        let edge = self.edge(archetype, Change::Add(TypeId::of::<P>()), P::types)?;
        Ok(self.archetype(self.edges[edge].to))
    }

    /// As [`Store::add`], for a value whose type is known only at run time.
    pub(crate) fn add_value(&mut self, entity: Entity, value: ComponentValue) -> Result<()> {
        let Some((from, archetype)) = self.origin(entity) else { return Err(dead_entity(entity)) };
        let ty = value.ty();
        assert!(!ty.is_resource(), "entities hold components");
        if ty.is::<Transient>() && !entity.is_transient() {
            return Err(tag_added_late());
        }
        let edge = self.edge(archetype, Change::Add(ty.rust_type_id()), |types| types.push(ty))?;
        let (shared, own) =
            if ty.is_shared() { (Some(SharedValue::new(value)), None) } else { (None, Some(value)) };
        let to = self.table_for(self.edges[edge].to, shared.as_slice(), Some(from.table));
        let (column, mut is_occupied) = self.edges[edge].added[0];
        // SAFETY: as in `add`. The value trades places with what lies in its row: an old value, which is then
        // dropped as the vector's, or nothing, and then the vector is left empty.
        let (row, _displaced) = unsafe {
            let row = self.move_entity(entity, from, edge, to);
            if self.attaches(ty) {
                let now = self.now();
                let column = self.tables[to.index()].column_at_mut(column);
                is_occupied = column.holds(row);
                column.hold(row..row + 1, now);
            }
            let displaced = own.map(|value| {
                let memory = ComponentVec::from(value).into_raw();
                ptr::swap_nonoverlapping(memory.start(), self.table(to).column_at(column).at(row), ty.size());
                ComponentVec::from_raw(memory, usize::from(is_occupied))
            });
            (row, displaced)
        };
        self.table(to).column_at(column).sides.versions.stamp_row(row, self.now());
        self.table(to).column_at(column).note_filled(row);
        if let Some(_released) = self.note_move(from.table, to) {
            self.release_spare_memory();
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn remove<P: Parts>(&mut self, entity: Entity) {
        if !P::vacate(self, entity) {
            self.remove_by_moving::<P>(entity);
        }
    }

    /// As [`Store::remove`], but a sparse component's column is removed too, not just vacated.
    #[inline]
    pub(crate) fn remove_by_moving<P: Parts>(&mut self, entity: Entity) {
        // They are dropped last.
        let mut detached = Vec::new();
        if P::HAS_ATTACHED {
            P::each_type(&mut |ty| {
                if self.attaches(ty) {
                    detached.extend(self.detach(entity, ty));
                }
            });
        }
        self.remove_listed(entity, TypeId::of::<P>(), P::types);
    }

    pub(crate) fn remove_type(&mut self, entity: Entity, ty: ComponentType) {
        if self.attaches(ty) {
            self.detach(entity, ty);
        } else if !ty.is_resource() {
            self.remove_listed(entity, ty.rust_type_id(), |types| types.push(ty));
        }
    }

    #[inline(always)]
    fn remove_listed(&mut self, entity: Entity, key: TypeId, list: impl Fn(&mut Vec<ComponentType>)) {
        let Some((from, archetype)) = self.origin(entity) else { return };
        let edge = self.edge(archetype, Change::Remove(key), list).expect("removing repeats no type");
        self.leave_behind(entity, from, edge, true);
    }

    /// Takes an edge that only removes. `drops` is false when the caller has read the values out.
    #[inline(always)]
    fn leave_behind(&mut self, entity: Entity, from: Location, edge: EdgeId, drops: bool) {
        let to = match self.edges[edge].table {
            Some(table) => table,
            None => self.table_for(self.edges[edge].to, &[], Some(from.table)),
        };
        // SAFETY: callers pass an edge from the entity's archetype, and it has no new columns.
        let row = unsafe { self.move_entity(entity, from, edge, to) };
        let released = self.note_move(from.table, to);
        let ends_remnant = self.edges[edge].ends_remnant;
        // Only the tag is left of such a remnant, so no user code runs, and the old table is not touched.
        let remnant_released = if ends_remnant { self.evict(entity, Location::new(to, row)) } else { None };
        if drops && self.edges[edge].drops {
            let source = self.table(from.table);
            let carried = &self.edges[edge].carried;
            // SAFETY: the move left these values just past the end.
            unsafe { source.drop_rows(source.len()..source.len() + 1, |at| carried[at] == ColumnIndex::NONE) }
        }
        if released.is_some() || remnant_released.is_some() {
            self.release_spare_memory();
        }
    }

    /// Removes a component and returns its value. For a shared component it returns a clone.
    pub(crate) fn take<T: Component>(&mut self, entity: Entity) -> Option<T> {
        if T::KEY.is_attached && self.attaches {
            return self.detach(entity, ComponentType::of::<T>())?.downcast();
        }
        let value = self.get::<T>(entity)?;
        if T::Storage::IS_SHARED {
            let value = crate::storage::values::clone_of(value).ok();
            self.remove::<One<T>>(entity);
            return value;
        }
        let (from, archetype) = self.origin(entity)?;
        let edge = self.edge(archetype, Change::Remove(TypeId::of::<One<T>>()), One::<T>::types).ok()?;
        // SAFETY: the value is read once, and stays undropped until its row is gone without dropping it.
        let value = std::mem::ManuallyDrop::new(unsafe { ptr::read(self.get::<T>(entity)?) });
        self.leave_behind(entity, from, edge, false);
        Some(std::mem::ManuallyDrop::into_inner(value))
    }

    /// Frees an entity, which lies at `from` and has no attached values. Those that need dropping are left just past the end of the table.
    #[inline(always)]
    fn evict(&mut self, entity: Entity, from: Location) -> Option<Released> {
        let now = self.present();
        let table = &mut self.tables[from.table.index()];
        // SAFETY: an entity's row is a row of its table, whose entities are of this store.
        unsafe {
            table.evict_values(from.row());
            self.slots.relocate(table.remove_entity(from.row(), now), from);
        }
        self.slots.free(entity);
        self.note_departure(from.table)
    }

    #[inline(always)]
    fn detach_row(&mut self, at: Location) -> Vec<Detached> {
        let now = self.present();
        self.tables[at.table.index()].detach(at.row()..at.row() + 1, now)
    }

    /// Removes an entity outright, cleanup components and all.
    #[inline(always)]
    fn destroy(&mut self, entity: Entity, from: Location) {
        let _attached = (!self.table(from.table).attached.is_empty()).then(|| self.detach_row(from));
        let released = self.evict(entity, from);
        let table = self.table(from.table);
        if table.drops {
            // SAFETY: evicting left the values that need dropping just past the end.
            unsafe { table.drop_rows(table.len()..table.len() + 1, |_| true) };
        }
        if released.is_some() {
            self.release_spare_memory();
        }
    }

    /// Destroys an entity, or reduces it to its cleanup components if it has any.
    #[inline(always)]
    pub(crate) fn despawn(&mut self, entity: Entity) {
        let Some((from, archetype)) = self.origin(entity) else { return };
        match self.archetype(archetype) {
            archetype if archetype.is_remnant => {}
            archetype if archetype.has_cleanup => self.reduce_to_remnant(entity),
            _ => self.destroy(entity, from),
        }
    }

    #[inline(never)]
    fn reduce_to_remnant(&mut self, entity: Entity) {
        /// Names the edges that remove all but cleanup components.
        struct AllButCleanup;

        let _attached = self.locate(entity).map(|at| self.detach_row(at));
        self.add(entity, One(Remnant)).expect("the entity lives");
        let (from, archetype) = self.origin(entity).expect("the entity lives");
        let is_leaving = |ty: ComponentType| !ty.is_cleanup() && !ty.is::<Remnant>();
        let edge = self.edge_without(archetype, TypeId::of::<AllButCleanup>(), is_leaving);
        self.leave_behind(entity, from, edge, true);
    }
}

//! Giving entities their [attached](crate::storage::tables::attached) components, and taking those along when they move.

use foldhash::HashSet;
use kiln_ecs_base::entity::Entity;

use crate::component::ComponentType;
use crate::storage::{
    ArchetypeId, Column, ColumnIndex, ColumnRows, ComponentValue, Detached, Location, Store, Survival,
    TableId,
};

/// Attached values that are out of their table, and the entities of its rows.
pub(in crate::storage) struct Salvage {
    pub(in crate::storage) entities: Vec<Entity>,
    pub(in crate::storage) values: Vec<Detached>,
}

impl Store {
    /// Whether `ty` lies in attached columns here.
    #[inline]
    pub(crate) fn attaches(&self, ty: ComponentType) -> bool {
        ty.is_attached() && self.attaches
    }

    /// The place of an archetype's column for the attached type `ty`. Each of its tables gains one if need be.
    pub(in crate::storage) fn attached_column(&mut self, id: ArchetypeId, ty: ComponentType) -> ColumnIndex {
        self.archetype(id).column_of(ty).unwrap_or_else(|| self.add_attached_column(id, ty))
    }

    #[cold]
    fn add_attached_column(&mut self, archetype: ArchetypeId, ty: ComponentType) -> ColumnIndex {
        let now = self.now();
        // Spare and dormant tables are in no list of their archetype.
        let ids = self.tables.iter().filter(|table| table.archetype() == archetype).map(|table| table.id());
        // Allocating can panic, so it comes before any table changes.
        let columns: Vec<_> = ids.map(|id| (id, Column::attached(ty, self.table(id).capacity()))).collect();
        self.archetypes[archetype.index()].attach(ty);
        for (id, column) in columns {
            // Readers have to learn that the rows are vacant.
            column.sides.versions.stamp(0..self.table(id).capacity(), now);
            let columns = [column].into_iter().collect();
            self.directory.enter(id, &columns);
            self.resizing(id, |table| table.attached.push(columns));
        }
        self.attachments += 1;
        self.occupancy.0 += 1;
        self.archetype(archetype).column_of(ty).expect("it was just attached")
    }

    /// Moves an entity's attached values to the first row past the end of table `to`, where there is room.
    #[inline(never)]
    pub(super) fn carry_attached(&mut self, from: Location, to: TableId) {
        let now = self.now();
        for place in 0..self.table(from.table).attached.len() {
            let column = &self.table(from.table).attached[place][0];
            if column.holds(from.row()) {
                let index = self.attached_column(self.table(to).archetype(), column.ty());
                let [source, target] = self
                    .tables
                    .get_disjoint_mut([from.table.index(), to.index()])
                    .expect("they are two tables");
                let to_row = target.len();
                source.attached[place][0].hand_over(from.row(), target.column_at_mut(index), to_row, now);
            }
        }
    }

    /// Takes an attached component from an entity.
    pub(super) fn detach(&mut self, entity: Entity, ty: ComponentType) -> Option<ComponentValue> {
        let (location, archetype) = self.origin(entity)?;
        let index = self.archetype(archetype).column_of(ty)?;
        let now = self.now();
        let column = self.tables[location.table.index()].column_at_mut(index);
        column.detach(location.row()..location.row() + 1, now)?.into_value()
    }

    /// Takes the columns of attached types out of `columns`.
    pub(in crate::storage) fn split_off_attached(&self, columns: &mut Vec<ColumnRows>) -> Vec<Detached> {
        let attached = columns.extract_if(.., |column| self.attaches(column.ty()));
        attached.map(|column| Detached::from_column(column, self.now())).collect()
    }

    /// Attaches values to the rows of a table from `first_row` on, which are vacant.
    pub(in crate::storage) fn attach_rows(&mut self, id: TableId, first_row: usize, mut values: Detached) {
        let now = self.now();
        let index = self.attached_column(self.table(id).archetype(), values.ty());
        let table = &mut self.tables[id.index()];
        for (row, _) in values.rows() {
            assert!(first_row + row < table.len());
            table.column_at_mut(index).attach(first_row + row, &mut values, row, now);
        }
    }

    /// Gives salvaged values back to their entities after a restore. Adds to `strangers` the entities that have gone, and
    /// those whose values stay in the salvage.
    pub(in crate::storage) fn give_back(
        &mut self,
        Salvage { entities, values }: &mut Salvage,
        survival: Survival,
        strangers: &mut HashSet<Entity>,
    ) {
        strangers.extend(entities.iter().filter(|&&entity| self.locate(entity).is_none()));
        let now = self.now();
        for values in values {
            for (row, since) in values.rows() {
                let Some((location, archetype)) = self.origin(entities[row]) else { continue };
                if !survival.keeps(since) || self.archetype(archetype).is_remnant {
                    strangers.insert(entities[row]);
                    continue;
                }
                let index = self.attached_column(archetype, values.ty());
                let column = self.tables[location.table.index()].column_at_mut(index);
                if !column.holds(location.row()) {
                    column.attach(location.row(), values, row, now);
                }
            }
        }
    }
}

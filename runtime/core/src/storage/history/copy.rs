//! A snapshot's copy of a store: a [`Shadow`] of each column, and the handles to come.

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use crate::component::ComponentType;
use crate::storage::{
    ColumnRows, ColumnValues, ComponentVec, Handles, Rows, Shadow, SharedValue, SideArrays, SlotState, Store,
    Table, TableId, Version, Versions, lasting_columns,
};

pub(crate) struct StoreCopy {
    pub(in crate::storage) handles: Handles,
    /// The handles of entities that pending commands will spawn.
    pub(in crate::storage) reserved: Vec<Entity>,
    /// In the order that queries visit them.
    pub(in crate::storage) tables: Vec<TableCopy>,
    places: HashMap<TableId, usize>,
}

/// A table without its transient columns.
pub(in crate::storage) struct TableCopy {
    pub(in crate::storage) id: TableId,
    pub(in crate::storage) entities: Shadow,
    pub(in crate::storage) order: Versions,
    pub(in crate::storage) columns: Vec<ColumnCopy>,
}

pub(in crate::storage) struct ColumnCopy {
    pub(in crate::storage) ty: ComponentType,
    pub(in crate::storage) values: CopiedValues,
    pub(in crate::storage) sides: SideArrays,
}

pub(in crate::storage) enum CopiedValues {
    Each(Shadow),
    Shared(SharedValue),
}

impl Store {
    /// Copies the store, without transient components. Fails if another type cannot be cloned.
    pub(crate) fn copy(&self) -> Result<StoreCopy> {
        let now = self.checkpoint();
        let mut tables = Vec::new();
        for (_, table) in self.tables_in_order() {
            tables.push(TableCopy::new(table, now)?);
        }
        let places = tables.iter().map(|table| table.id).zip(0..).collect();
        Ok(StoreCopy { handles: self.future_handles(), reserved: self.slots.reserved(), tables, places })
    }

    /// Reserves the handles that were reserved in `copy`, after its rows have [replaced](Self::replace_all) this
    /// store's.
    pub(crate) fn reserve_as_in(&mut self, copy: &StoreCopy) {
        self.slots.reserve_again(&copy.reserved);
    }
}

impl StoreCopy {
    pub(in crate::storage) fn table(&self, id: TableId) -> Option<&TableCopy> {
        Some(&self.tables[*self.places.get(&id)?])
    }

    pub(crate) fn len(&self) -> usize {
        self.tables.iter().map(TableCopy::len).sum()
    }

    /// The arguments for [`Store::replace_all`]. Unless `keeps_versions`, the rows count as changed when they arrive.
    pub(crate) fn to_rows(&self, keeps_versions: bool) -> Result<(SlotState, Vec<Rows>)> {
        let mut tables = Vec::new();
        for table in &self.tables {
            let mut rows = table.to_rows()?;
            if !keeps_versions {
                rows.forget_versions();
            }
            tables.push(rows);
        }
        let mut taken = tables.iter().flat_map(|rows| &rows.entities).chain(&self.reserved).copied();
        Ok((SlotState::new(&self.handles, &mut taken), tables))
    }
}

impl TableCopy {
    fn new(table: &Table, now: Version) -> Result<Self> {
        let mut columns = Vec::new();
        for column in lasting_columns(table) {
            let ty = column.ty();
            let values = match table.live_column(ty) {
                Some(live) => CopiedValues::Each(live.snapshot(now)?),
                None => {
                    CopiedValues::Shared(column.shared().expect("a table with rows has its values").clone())
                }
            };
            columns.push(ColumnCopy { ty, values, sides: column.sides.clone_rows(table.len()) });
        }
        let entities = table.live_entities().snapshot(now)?;
        Ok(Self { id: table.id(), entities, order: table.order.clone_rows(table.len()), columns })
    }

    pub(in crate::storage) fn len(&self) -> usize {
        self.entities.len()
    }

    fn to_rows(&self) -> Result<Rows> {
        let mut columns = Vec::new();
        for column in &self.columns {
            let values = match &column.values {
                CopiedValues::Shared(value) => ColumnValues::Shared(value.clone()),
                CopiedValues::Each(shadow) => {
                    let mut values = ComponentVec::with_capacity(column.ty, self.len());
                    shadow.chunks().try_for_each(|chunk| values.extend_cloned(chunk))?;
                    ColumnValues::Each(values)
                }
            };
            columns.push(ColumnRows { values, sides: column.sides.clone_rows(self.len()) });
        }
        Ok(Rows {
            columns,
            entities: self.entities.entities().collect(),
            order: self.order.clone_rows(self.len()),
        })
    }
}

impl ColumnCopy {
    pub(in crate::storage) fn shadow(&self) -> Option<&Shadow> {
        if let CopiedValues::Each(shadow) = &self.values { Some(shadow) } else { None }
    }
}

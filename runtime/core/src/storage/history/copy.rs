//! A snapshot's copy of a store: a [`Shadow`] of each column, and the handles to come.

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use crate::component::ComponentType;
use crate::storage::{
    Bits, CHUNK_ROWS, ColumnRows, ColumnValues, ComponentRef, ComponentValue, ComponentVec, Handles, Rows,
    Shadow, SharedValue, SideArrays, SlotState, Store, Table, TableId, Version, Versions, set_bits,
};

pub(crate) struct StoreCopy {
    pub(crate) handles: Handles,
    /// The handles of entities that pending commands will spawn.
    pub(in crate::storage) reserved: Vec<Entity>,
    /// In the order that queries visit them.
    pub(crate) tables: Vec<TableCopy>,
    places: HashMap<TableId, usize>,
}

/// A table without its attached columns.
pub(crate) struct TableCopy {
    pub(in crate::storage) id: TableId,
    pub(crate) entities: Shadow,
    pub(in crate::storage) order: Versions,
    pub(crate) columns: Vec<ColumnCopy>,
    /// Which rows have each attached type that is not transient.
    held: Vec<(ComponentType, Bits)>,
}

pub(crate) struct ColumnCopy {
    pub(crate) ty: ComponentType,
    pub(crate) values: CopiedValues,
    pub(crate) sides: SideArrays,
}

pub(crate) enum CopiedValues {
    Each(Shadow),
    Shared(SharedValue),
}

impl Store {
    /// Copies the store, without the view. Fails if a type cannot be cloned.
    pub(crate) fn copy(&self) -> Result<StoreCopy> {
        let now = self.checkpoint();
        let mut tables = Vec::new();
        for table in self.state_tables() {
            tables.push(TableCopy::new(table, now)?);
        }
        let places = tables.iter().map(|table| table.id).zip(0..).collect();
        Ok(StoreCopy { handles: self.future_handles(), reserved: self.slots.reserved(), tables, places })
    }

    /// Gives a default value to each entity that lacks an attached component which it had in `copy`. The store's
    /// entities are those of the copy.
    pub(crate) fn attach_as_in(&mut self, copy: &StoreCopy) {
        for copied in &copy.tables {
            for (ty, held) in &copied.held {
                let entity_at = |row| *copied.entities.get::<Entity>(row);
                let Some((table, _)) = self.row_of(entity_at(0)) else { continue };
                let column = table.attached_columns().find(|column| column.ty() == *ty);
                let mut lacking = Vec::new();
                for (index, word) in held.of_rows(copied.len()).enumerate() {
                    let word = word & !column.map_or(0, |column| column.held().word(index));
                    lacking.extend(set_bits(word).map(|bit| entity_at(index * 64 + bit)));
                }
                for entity in lacking {
                    let value =
                        ComponentValue::vacant(*ty).expect("an attached type that is stored has a default");
                    self.add_value(entity, value).expect("the entity lives");
                }
            }
        }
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
        for column in table.columns() {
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
        let kept = table.attached_columns().filter(|column| !column.ty().is_transient());
        let held = kept.map(|column| (column.ty(), column.held().of_rows(table.len()).collect())).collect();
        Ok(Self { id: table.id(), held, entities, order: table.order.clone_rows(table.len()), columns })
    }

    pub(crate) fn len(&self) -> usize {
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
            attached: Vec::new(),
            columns,
            entities: self.entities.entities().collect(),
            order: self.order.clone_rows(self.len()),
        })
    }
}

impl ColumnCopy {
    pub(crate) fn value(&self, row: usize) -> ComponentRef<'_> {
        match &self.values {
            CopiedValues::Each(shadow) => shadow.chunk(row / CHUNK_ROWS).get(row % CHUNK_ROWS),
            CopiedValues::Shared(value) => value.as_ref(),
        }
    }

    pub(crate) fn shadow(&self) -> Option<&Shadow> {
        if let CopiedValues::Each(shadow) = &self.values { Some(shadow) } else { None }
    }
}

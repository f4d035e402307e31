//! The contents of a table, owned and outside any world: for snapshots, loading and moving whole tables.

use super::{Bits, ComponentSlice, ComponentValue, ComponentVec, SharedValue, SideArrays, Versions};
use crate::component::ComponentType;
use crate::diagnostic::Result;
use crate::entity::Entity;

pub(crate) struct Rows {
    pub(crate) entities: Vec<Entity>,
    /// When rows last entered or left each chunk; empty for "now".
    pub(crate) order: Versions,
    pub(crate) columns: Vec<ColumnRows>,
}

pub(crate) struct ColumnRows {
    pub(crate) values: ColumnValues,
    pub(crate) sides: SideArrays,
}

pub(crate) enum ColumnValues {
    /// A value for each row.
    Each(ComponentVec),
    /// The one value of a shared component.
    Shared(SharedValue),
}

/// The values of a column, in a table or outside.
pub(super) enum BorrowedValues<'a> {
    Each(ComponentSlice<'a>),
    Shared(&'a SharedValue),
}

impl ColumnRows {
    /// New, enabled rows.
    pub(crate) fn new(values: ColumnValues) -> Self {
        Self { values, sides: SideArrays::default() }
    }

    pub(crate) fn with_disabled(mut self, disabled: Bits) -> Self {
        self.sides.disabled = disabled;
        self
    }

    /// One new row, or any number if the type is shared.
    pub(crate) fn of_value(value: ComponentValue) -> Self {
        Self::new(match value.ty().is_shared() {
            true => ColumnValues::Shared(SharedValue::new(value)),
            false => ColumnValues::Each(value.into()),
        })
    }

    pub(crate) fn ty(&self) -> ComponentType {
        match &self.values {
            ColumnValues::Each(values) => values.ty(),
            ColumnValues::Shared(value) => value.ty(),
        }
    }

    pub(super) fn shared(&self) -> Option<&SharedValue> {
        if let ColumnValues::Shared(value) = &self.values { Some(value) } else { None }
    }

    /// Whether this can be a column of a table with `count` rows.
    pub(super) fn fits(&self, count: usize) -> bool {
        match &self.values {
            ColumnValues::Each(values) => !values.ty().is_shared() && values.len() == count,
            ColumnValues::Shared(value) => value.ty().is_shared(),
        }
    }
}

impl Rows {
    /// Fails if a type cannot be cloned.
    pub(super) fn cloned<'a>(
        entities: &[Entity],
        order: &Versions,
        columns: impl Iterator<Item = (BorrowedValues<'a>, &'a SideArrays)>,
    ) -> Result<Self> {
        let columns = columns.map(|(values, sides)| {
            let values = match values {
                BorrowedValues::Each(values) => ColumnValues::Each(values.to_vec()?),
                BorrowedValues::Shared(value) => ColumnValues::Shared(value.clone()),
            };
            Ok(ColumnRows { values, sides: sides.clone_rows(entities.len()) })
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(Self { entities: entities.to_vec(), order: order.clone_rows(entities.len()), columns })
    }

    /// Fails if a type cannot be cloned.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        let columns = self.columns.iter().map(|column| match &column.values {
            ColumnValues::Each(values) => (BorrowedValues::Each(values.as_slice()), &column.sides),
            ColumnValues::Shared(value) => (BorrowedValues::Shared(value), &column.sides),
        });
        Self::cloned(&self.entities, &self.order, columns)
    }

    /// Makes the rows count as changed when they arrive in a table.
    pub(crate) fn forget_versions(&mut self) {
        self.order = Versions::default();
        self.columns.iter_mut().for_each(|column| column.sides.versions = Versions::default());
    }
}

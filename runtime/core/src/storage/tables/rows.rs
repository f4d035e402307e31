//! The contents of a table, owned and outside any world: for snapshots, loading and moving whole tables.

use kiln_ecs_base::entity::Entity;

use crate::component::{Component, ComponentType};
use crate::storage::{Bits, ComponentValue, ComponentVec, Detached, SharedValue, SideArrays, Versions};

pub(crate) struct Rows {
    pub(crate) entities: Vec<Entity>,
    /// When rows last entered or left each chunk. If it is empty, that counts as now.
    pub(crate) order: Versions,
    pub(crate) columns: Vec<ColumnRows>,
    /// The attached values, by the same rows.
    pub(crate) attached: Vec<Detached>,
}

pub struct ColumnRows {
    pub(crate) values: ColumnValues,
    pub(crate) sides: SideArrays,
}

pub(crate) enum ColumnValues {
    /// A value for each row.
    Each(ComponentVec),
    /// The one value of a shared component.
    Shared(SharedValue),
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

    /// New, enabled rows of a type that is not shared.
    pub(crate) fn of_each<T: Component>(values: impl ExactSizeIterator<Item = T>) -> Self {
        let mut column = ComponentVec::with_capacity(ComponentType::of::<T>(), values.len());
        values.for_each(|value| column.push(value));
        Self::new(ColumnValues::Each(column))
    }

    /// The values of `T`, if one of `columns` has one for each row.
    pub(crate) fn find<T: Component>(columns: &[Self]) -> Option<&[T]> {
        columns.iter().find_map(|column| match &column.values {
            ColumnValues::Each(values) => values.as_slice().downcast(),
            ColumnValues::Shared(_) => None,
        })
    }

    pub(in crate::storage) fn shared(&self) -> Option<&SharedValue> {
        if let ColumnValues::Shared(value) = &self.values { Some(value) } else { None }
    }

    /// Whether this can be a column of a table with `count` rows.
    pub(in crate::storage) fn fits(&self, count: usize) -> bool {
        match &self.values {
            ColumnValues::Each(values) => !values.ty().is_shared() && values.len() == count,
            ColumnValues::Shared(value) => value.ty().is_shared(),
        }
    }
}

impl Rows {
    /// Rows that count as changed when they arrive in a table.
    pub(crate) fn new(entities: Vec<Entity>, columns: Vec<ColumnRows>) -> Self {
        Self { entities, order: Versions::default(), columns, attached: Vec::new() }
    }

    /// Makes the rows count as changed when they arrive in a table.
    pub(crate) fn forget_versions(&mut self) {
        self.order = Versions::default();
        self.columns.iter_mut().for_each(|column| column.sides.versions = Versions::default());
    }
}

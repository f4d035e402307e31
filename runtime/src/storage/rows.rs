//! The contents of a table, owned and outside any world: for snapshots, loading and moving whole tables.

use super::{Bits, ComponentValue, ComponentVec, SharedValue, Versions};
use crate::component::ComponentType;
use crate::diagnostic::Result;
use crate::entity::Entity;

pub(crate) struct Rows {
    pub(crate) entities: Vec<Entity>,
    /// When rows last entered or left each chunk; `None` for "now".
    pub(crate) order: Option<Versions>,
    pub(crate) columns: Vec<ColumnRows>,
}

pub(crate) struct ColumnRows {
    pub(crate) values: ColumnValues,
    /// `None` for "changed now".
    pub(crate) versions: Option<Versions>,
    pub(crate) disabled: Bits,
}

pub(crate) enum ColumnValues {
    /// A value for each row.
    Each(ComponentVec),
    /// The one value of a shared component.
    Shared(SharedValue),
}

impl ColumnValues {
    fn try_clone(&self) -> Result<Self> {
        Ok(match self {
            Self::Each(values) => Self::Each(values.as_slice().to_vec()?),
            Self::Shared(value) => Self::Shared(value.clone()),
        })
    }
}

impl ColumnRows {
    /// New, enabled rows.
    pub(crate) fn new(values: ColumnValues) -> Self {
        Self { values, versions: None, disabled: Bits::default() }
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
    pub(crate) fn try_clone(&self, keeps_versions: bool) -> Result<Self> {
        let len = self.entities.len();
        let versions = |versions: &Option<Versions>| {
            versions.as_ref().filter(|_| keeps_versions).map(|versions| versions.of_rows(len).collect())
        };
        let columns = self.columns.iter().map(|column| {
            let disabled = column.disabled.of_rows(len).take_while(|_| column.disabled.is_kept()).collect();
            Ok(ColumnRows {
                values: column.values.try_clone()?,
                versions: versions(&column.versions),
                disabled,
            })
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(Self { entities: self.entities.clone(), order: versions(&self.order), columns })
    }
}

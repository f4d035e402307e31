//! Reading the values of a table that nothing is writing.

use std::ops::{Deref, DerefMut};

use crate::component::{Component, ComponentType};
use crate::storage::{ComponentRef, ComponentSlice, RawTable};

/// A table that gives access to its values. It can be reached only through a borrow of the whole world.
pub struct Table(pub(in crate::storage) RawTable);

impl Table {
    /// A value for each row, or the one value of a shared type.
    #[inline]
    pub fn values(&self, ty: ComponentType) -> Option<ComponentSlice<'_>> {
        let column = self.column_of(ty)?;
        let len = if ty.is_shared() { usize::from(column.shared().is_some()) } else { self.len() };
        // SAFETY: so many values are initialised, and they are borrowed with `self`.
        Some(unsafe { ComponentSlice::from_raw(ty, column.start(), len) })
    }

    /// As [`Table::values`].
    #[inline]
    pub fn slice<T: Component>(&self) -> Option<&[T]> {
        self.values(ComponentType::of::<T>())?.downcast()
    }

    #[inline]
    pub fn value(&self, ty: ComponentType, row: usize) -> Option<ComponentRef<'_>> {
        if let Some(column) = self.attached_columns().find(|column| column.ty() == ty) {
            // SAFETY: a row that is held is initialised, and is borrowed with `self`.
            return column
                .holds(row)
                .then(|| unsafe { ComponentSlice::from_raw(ty, column.at(row), 1) }.get(0));
        }
        Some(self.values(ty)?.get(if ty.is_shared() { 0 } else { row }))
    }
}

impl Deref for Table {
    type Target = RawTable;

    #[inline(always)]
    fn deref(&self) -> &RawTable {
        &self.0
    }
}

impl DerefMut for Table {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut RawTable {
        &mut self.0
    }
}

//! Components that come and go without their entity moving.
//!
//! The first time, a sparse component is added like any other. Removing it leaves its row *vacant*: the row holds the
//! type's default, and has its disabled bit set. Adding it again fills the row. Only these two fast paths are here;
//! moving the entity to a table without the column removes the component too.

use std::mem::{self, MaybeUninit};

use kiln_ecs_base::entity::Entity;

use crate::component::{Component, ComponentType, Storage};
use crate::storage::{Rows, Store};

impl Store {
    /// Puts `value` in the entity's row, or gives it back if the entity has no row for it.
    #[inline(always)]
    pub(in crate::storage) fn fill<T: Component>(&mut self, entity: Entity, value: T) -> Result<(), T> {
        assert!(T::KEY.is_sparse && !T::Storage::IS_SHARED);
        let now = self.present();
        let Some((mut column, row)) = self.any_cell::<T>(entity) else { return Err(value) };
        // SAFETY: the store is exclusively borrowed. A living entity's row exists, and holds a `T` even if it is vacant.
        unsafe {
            let column = column.as_mut();
            column.sides.versions.touch(row, now);
            column.sides.disabled.set_unchecked(row, false);
            drop(mem::replace(&mut *column.start().cast::<T>().add(row), value));
        }
        Ok(())
    }

    /// Takes the entity's `T`, and leaves its row vacant.
    #[inline(always)]
    pub(in crate::storage) fn vacate<T: Component>(&mut self, entity: Entity) -> Option<T> {
        assert!(T::KEY.is_sparse && !T::Storage::IS_SHARED);
        let (column, row) = self.written_cell::<T>(entity)?;
        let write_default = ComponentType::of::<T>().vacancy_writer().expect("a sparse type has a default");
        let mut default = MaybeUninit::<T>::uninit();
        // SAFETY: the writer is that of `T`. The row exists, holds a `T` and has a bit.
        unsafe {
            write_default(default.as_mut_ptr().cast());
            column.sides.disabled.set_unchecked(row, true);
            Some(column.start().cast::<T>().add(row).replace(default.assume_init()))
        }
    }
}

/// The rows that were saved as vacant, of types that are no longer sparse. The caller removes those components.
pub(in crate::storage) fn stale_vacancies(rows: &Rows) -> impl Iterator<Item = (Entity, ComponentType)> {
    let columns =
        rows.columns.iter().filter(|column| !column.ty().has_row_bits() && column.sides.disabled.is_kept());
    columns.flat_map(|column| {
        let vacant = rows.entities.iter().enumerate().filter(|&(row, _)| column.sides.disabled.get(row));
        vacant.map(|(_, &entity)| (entity, column.ty()))
    })
}

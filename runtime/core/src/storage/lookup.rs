//! Reaching one entity's component.

use std::ptr::NonNull;

use kiln_ecs_base::diagnostic::{Error, ErrorKind};
use kiln_ecs_base::entity::Entity;

use super::directory::Listed;
use super::{Column, ColumnsOfType, ComponentRef, ComponentSlice, Store};
use crate::component::{Component, ComponentType, EnableableComponent, MutableComponent, Storage, TypeIndex};

impl Store {
    #[inline(always)]
    pub(crate) fn columns_of<T: Component>(&self) -> ColumnsOfType {
        self.directory.of(TypeIndex::if_known::<T>())
    }

    /// The entity's row in a column of `T`, even if that is vacant.
    #[inline(always)]
    pub(super) fn any_cell<T: Component>(&self, entity: Entity) -> Option<(NonNull<Column>, usize)> {
        self.listed_cell::<T>(entity).map(|(listed, row)| (listed.column, row))
    }

    #[inline(always)]
    fn listed_cell<T: Component>(&self, entity: Entity) -> Option<(Listed, usize)> {
        let location = self.slots.location_or_nowhere(entity)?;
        // SAFETY: the list was just taken. The table id of a free slot is out of its bounds.
        Some((unsafe { self.columns_of::<T>().get(location.table) }?, location.row()))
    }

    #[inline(always)]
    fn cell<T: Component>(&self, entity: Entity) -> Option<(Listed, usize)> {
        let (listed, row) = self.listed_cell::<T>(entity)?;
        // SAFETY: the column is the store's.
        let column = || unsafe { listed.column.as_ref() };
        let is_vacant = T::KEY.is_sparse && column().sides.disabled.get(row)
            || T::KEY.is_attached && !column().holds(row);
        (!is_vacant).then_some((listed, row))
    }

    #[inline(always)]
    pub(crate) fn column_of<T: Component>(&self, entity: Entity) -> Option<(&Column, usize)> {
        // SAFETY: the column is the store's, and is borrowed with it.
        self.cell::<T>(entity).map(|(listed, row)| (unsafe { listed.column.as_ref() }, row))
    }

    /// As [`Store::column_of`], for a type that is known only at run time.
    #[inline]
    pub(crate) fn column_of_type(&self, entity: Entity, ty: ComponentType) -> Option<(&Column, usize)> {
        let location = self.locate(entity)?;
        // SAFETY: the list was just taken, and its columns are borrowed with the store.
        let column = unsafe { self.directory.of(ty.index()).get(location.table)?.column.as_ref() };
        // Resources are numbered separately from components, so the index alone does not identify the type.
        (column.ty() == ty && !column.is_vacant(location.row())).then_some((column, location.row()))
    }

    #[inline]
    pub(crate) fn value(&self, entity: Entity, ty: ComponentType) -> Option<ComponentRef<'_>> {
        let (column, row) = self.column_of_type(entity, ty)?;
        // SAFETY: an entity's row or its table's shared value is initialised, and is borrowed with the store.
        Some(unsafe { ComponentSlice::from_raw(ty, column.at(row), 1) }.get(0))
    }

    #[inline(always)]
    pub(crate) fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        let (listed, row) = self.cell::<T>(entity)?;
        // SAFETY: the column holds `T`s, and an entity's row or its table's shared value is initialised.
        Some(unsafe { &*listed.start.cast::<T>().add(if T::Storage::IS_SHARED { 0 } else { row }) })
    }

    #[inline(always)]
    pub(crate) fn get_mut<T: MutableComponent>(&mut self, entity: Entity) -> Option<&mut T> {
        const { assert!(!T::Storage::IS_SHARED) };
        let (column, row) = self.written_cell::<T>(entity)?;
        // SAFETY: the column holds a `T` for each row, and the whole store is exclusively borrowed.
        Some(unsafe { &mut *column.start().cast::<T>().add(row) })
    }

    /// Returns false if the entity has no `T`.
    #[inline(always)]
    pub(crate) fn set_enabled<T: EnableableComponent>(&mut self, entity: Entity, enabled: bool) -> bool {
        const { assert!(T::KEY.is_enableable) };
        // SAFETY: a column of an enableable type has a bit for each row.
        self.written_cell::<T>(entity)
            .map(|(column, row)| unsafe { column.sides.disabled.set_unchecked(row, !enabled) })
            .is_some()
    }

    #[inline(always)]
    pub(super) fn written_cell<T: Component>(&mut self, entity: Entity) -> Option<(&mut Column, usize)> {
        let now = self.present();
        let (Listed { mut column, .. }, row) = self.cell::<T>(entity)?;
        // SAFETY: the column is the store's, which is exclusively borrowed, and a living entity's row exists.
        unsafe {
            let column = column.as_mut();
            column.sides.versions.stamp_looked_up(row, now);
            Some((column, row))
        }
    }
}

#[cold]
pub fn dead_entity(entity: Entity) -> Error {
    let (message, help) = if entity.is_null() {
        ("the entity is null".to_owned(), "check `entity.is_null()` first")
    } else if entity.is_placeholder() {
        (
            format!("{entity} is not an entity yet"),
            "a list from `Commands::new` has no world yet, so its handles serve only its own later commands",
        )
    } else {
        (format!("entity {entity} does not exist"), "it was despawned, or belongs to another world")
    };
    Error::new(ErrorKind::DeadEntity, message).with_help(help)
}

#[cold]
pub fn missing_component(store: &Store, entity: Entity, ty: ComponentType) -> Error {
    match store.locate(entity) {
        Some(_) => Error::new(ErrorKind::MissingComponent, format!("entity {entity} has no `{ty}`")),
        None => dead_entity(entity),
    }
}

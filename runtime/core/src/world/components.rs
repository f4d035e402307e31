//! The components of one entity.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::World;
use crate::component::{
    Buffer, BufferElement, Component, ComponentType, EnableableComponent, MutableComponent,
};
use crate::storage::{Bundle, ComponentRef, missing_component};

impl World {
    /// The entity's `T`, enabled or not.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let hero = world.spawn(Name::new("Ada"));
    /// assert_eq!(world.get::<Name>(hero).unwrap().as_str(), "Ada");
    /// ```
    #[inline(always)]
    pub fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        self.store.get(entity)
    }

    /// The entity's `T`, which from now on counts as changed.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let hero = world.spawn(LocalTransform::IDENTITY);
    /// world.get_mut::<LocalTransform>(hero).unwrap().position.x += 1.0;
    /// ```
    #[inline(always)]
    pub fn get_mut<T: MutableComponent>(&mut self, entity: Entity) -> Option<&mut T> {
        if T::KEY.is_relation {
            self.note_borrowed_relation(entity, ComponentType::of::<T>());
        }
        self.store.get_mut(entity)
    }

    /// Appends to the entity's buffer. Returns false if it has none.
    pub(crate) fn append<T: BufferElement>(&mut self, entity: Entity, element: T) -> bool {
        let has_buffer = self.store.get_mut::<Buffer<T>>(entity).map(|buffer| buffer.push(element)).is_some();
        if T::KEY.is_relation && has_buffer && !self.journal.is_off {
            self.batch(|world| world.link_appended(entity, ComponentType::of::<Buffer<T>>()));
        }
        has_buffer
    }

    /// Whether the entity has a `T`, enabled or not.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let wall = world.spawn(Static);
    /// assert!(world.has::<Static>(wall) && !world.has::<Name>(wall));
    /// ```
    #[inline]
    pub fn has<T: Component>(&self, entity: Entity) -> bool {
        self.store.column_of::<T>(entity).is_some()
    }

    /// All the entity's components, sorted by name. Empty if it does not exist.
    pub fn components(&self, entity: Entity) -> impl Iterator<Item = ComponentRef<'_>> {
        let types = self.store.archetype_of_entity(entity).map_or(&[][..], |archetype| archetype.all_types());
        types.iter().filter_map(move |&ty| self.store.value(entity, ty))
    }

    #[inline]
    #[doc(hidden)]
    pub fn get_value(&self, entity: Entity, ty: ComponentType) -> Option<ComponentRef<'_>> {
        self.store.value(entity, ty)
    }

    /// Gives the entity a component or a bundle of them. A value that it already has is replaced, and keeps its
    /// enabled state.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let wall = world.spawn(());
    /// world.add(wall, (Name::new("Wall"), Static))?;
    /// assert!(world.has::<Static>(wall));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the entity was despawned, or the bundle holds one type twice.
    #[inline]
    pub fn add(&mut self, entity: Entity, bundle: impl Bundle) -> Result<()> {
        self.add_parts(entity, bundle.into_parts())
    }

    /// Gives the entity a default `T`, unless it has a `T` already.
    ///
    /// # Errors
    /// If the entity was despawned.
    pub fn add_default<T: Component + Default>(&mut self, entity: Entity) -> Result<()> {
        if self.has::<T>(entity) { Ok(()) } else { self.add(entity, T::default()) }
    }

    /// Removes a component, or those of a bundle. A missing component or entity is ignored.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let wall = world.spawn(Static);
    /// world.remove::<Static>(wall);
    /// assert!(!world.has::<Static>(wall));
    /// ```
    #[inline]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        self.remove_parts::<B::Parts>(entity);
    }

    /// Removes a component and returns its value.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let hero = world.spawn(Name::new("Ada"));
    /// assert_eq!(world.take::<Name>(hero).unwrap().as_str(), "Ada");
    /// ```
    pub fn take<T: Component>(&mut self, entity: Entity) -> Option<T> {
        self.take_component(entity)
    }

    /// Whether the entity has a `T` that is not disabled.
    #[inline]
    pub fn is_enabled<T: Component>(&self, entity: Entity) -> bool {
        self.store.column_of::<T>(entity).is_some_and(|(column, row)| !column.sides.disabled.get(row))
    }

    /// Enables or disables the entity's `T`, which keeps its value and its place.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(enableable)] struct Stunned;
    /// # let mut world = World::new();
    /// let guard = world.spawn(Stunned);
    /// world.set_enabled::<Stunned>(guard, false)?;
    /// assert!(world.has::<Stunned>(guard) && !world.is_enabled::<Stunned>(guard));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the entity has no `T`.
    #[inline]
    pub fn set_enabled<T: EnableableComponent>(&mut self, entity: Entity, enabled: bool) -> Result<()> {
        match self.store.set_enabled::<T>(entity, enabled) {
            true => Ok(()),
            false => Err(missing_component(&self.store, entity, ComponentType::of::<T>())),
        }
    }

    /// As [`is_enabled`](Self::is_enabled), for a type that is known only at run time.
    pub fn is_type_enabled(&self, entity: Entity, ty: ComponentType) -> bool {
        self.store.column_of_type(entity, ty).is_some_and(|(column, row)| !column.sides.disabled.get(row))
    }

    #[doc(hidden)]
    pub fn set_type_enabled(&mut self, entity: Entity, ty: ComponentType, enabled: bool) -> Result<()> {
        let (column, row) = self
            .store
            .column_of_type(entity, ty)
            .ok_or_else(|| missing_component(&self.store, entity, ty))?;
        if ty.is_enableable() {
            column.set_enabled(row, enabled, self.store.now());
        } else if !enabled {
            return Err(Error::new(ErrorKind::InvalidOperation, format!("`{ty}` is not enableable")));
        }
        Ok(())
    }
}

//! The commands that can be recorded.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Mutex;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::Commands;
use super::kinds::{
    Append, Custom, Despawn, EditIfAlive, EditWorld, InBulk, InsertResource, Instantiate, Remove, Spawn,
};
use crate::component::{BufferElement, EnableableComponent, Resource, SharedComponent};
use crate::query::{Bulk, QueryFilter};
use crate::storage::{Addition, Bundle, ComponentValue, Parts};
use crate::world::World;

impl Commands {
    /// Spawns an entity, and gives its handle at once. The entity exists from playback on.
    ///
    /// Handles do not depend on threads, so this waits for the earlier systems that take `Commands` to end, and in a
    /// parallel loop for the earlier entities. [`spawn_batch`](Self::spawn_batch) never waits.
    #[inline]
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        let parts = bundle.into_parts();
        let handle = self.handles.next_for(&parts);
        self.current.push(Spawn { handle, parts });
        handle
    }

    /// Spawns an entity from each bundle.
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) {
        for bundle in bundles {
            self.current.push(Spawn { handle: Entity::NULL, parts: bundle.into_parts() });
        }
    }

    /// Copies an entity as [`World::instantiate`] does, and gives the copy's handle as [`spawn`](Self::spawn) does.
    pub fn instantiate(&mut self, original: Entity) -> Entity {
        self.instantiate_one(original, original.is_transient())
    }

    /// As [`World::instantiate_transient`].
    pub fn instantiate_transient(&mut self, original: Entity) -> Entity {
        self.instantiate_one(original, true)
    }

    #[inline]
    fn instantiate_one(&mut self, original: Entity, are_transient: bool) -> Entity {
        let handle = self.handles.next(are_transient);
        self.current.push(Instantiate { original, handles: [handle].into(), are_transient });
        handle
    }

    /// Makes `count` copies of an entity, and gives their handles.
    ///
    /// # Panics
    /// If that is more than a world has room for.
    pub fn instantiate_batch(
        &mut self,
        original: Entity,
        count: usize,
    ) -> impl ExactSizeIterator<Item = Entity> + use<> {
        assert!(count < u32::MAX as usize, "commands cannot spawn more entities than a world has room for");
        let handles: Vec<_> = (0..count).map(|_| self.handles.next(original.is_transient())).collect();
        self.current.push(Instantiate {
            original,
            handles: handles.as_slice().into(),
            are_transient: original.is_transient(),
        });
        handles.into_iter()
    }

    /// Despawns an entity with its [tree](World::despawn).
    #[inline]
    pub fn despawn(&mut self, entity: Entity) {
        self.current.push(Despawn(entity));
    }

    /// Gives an entity components, or replaces their values.
    #[inline]
    pub fn add(&mut self, entity: Entity, bundle: impl Bundle) {
        self.current.push(Addition { entity, parts: bundle.into_parts() });
    }

    /// Removes a component, or those of a bundle. What is not there is passed over.
    #[inline]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        self.current.push(Remove::<B::Parts>(entity, PhantomData));
    }

    /// Enables or disables an entity's `T`. It is an error if it has none by then, unless it is gone.
    pub fn set_enabled<T: EnableableComponent>(&mut self, entity: Entity, enabled: bool) {
        self.edit_if_alive(entity, enabled, World::set_enabled::<T>);
    }

    /// Switches an entity and its tree on or off, as [`World::set_active`] does.
    pub fn set_active(&mut self, entity: Entity, active: bool) {
        self.edit_if_alive(entity, active, World::set_active);
    }

    /// Records a change that is passed over if the entity is gone by then. Placeholders in `value` are resolved.
    pub(crate) fn edit_if_alive<V: Data>(
        &mut self,
        entity: Entity,
        value: V,
        edit: fn(&mut World, Entity, V) -> Result<()>,
    ) {
        self.current.push(EditIfAlive { entity, value, edit });
    }

    /// Records a change to the world. Placeholders in `value` are resolved.
    pub(crate) fn edit_world<V: Data>(&mut self, value: V, edit: fn(&mut World, V)) {
        self.current.push(EditWorld(value, edit));
    }

    /// As [`World::set_parent`]. If either is gone by then, nothing happens.
    pub fn set_parent(&mut self, child: Entity, parent: Option<Entity>) {
        self.edit_if_alive(child, parent, |world, child, parent| {
            if parent.is_none_or(|parent| world.is_alive(parent)) {
                world.set_parent(child, parent)
            } else {
                Ok(())
            }
        });
    }

    /// As [`World::set_child_index`]. A child that is gone by then is passed over.
    pub fn set_child_index(&mut self, child: Entity, index: usize) {
        self.edit_if_alive(child, index, World::set_child_index);
    }

    /// Appends to an entity's buffer. It is an error if it has none by then, unless it is gone.
    pub fn append<T: BufferElement>(&mut self, entity: Entity, element: T) {
        self.current.push(Append(entity, element));
    }

    /// Gives the world a resource, or replaces it.
    pub fn insert_resource(&mut self, value: impl Resource) {
        self.current.push(InsertResource(ComponentValue::resource(value)));
    }

    /// Takes a resource out of the world.
    pub fn remove_resource<T: Resource>(&mut self) {
        self.edit_world((), |world, ()| drop(world.remove_resource::<T>()));
    }

    /// Does anything to the world.
    pub fn run(&mut self, work: impl FnOnce(&mut World) -> Result<()> + Send + 'static) {
        self.current.push(Custom(Mutex::new(work)));
    }

    /// Starts a change to every entity that `F` matches at playback, as [`World::bulk`] does. `ChunkChanged` passes
    /// everything then.
    pub fn bulk<F: QueryFilter>(&mut self) -> BulkCommand<'_, F> {
        BulkCommand { commands: self, shared: Vec::new(), filter: PhantomData }
    }
}

/// Records a [`Bulk`] change. See [`Commands::bulk`].
#[must_use = "it records nothing until `add`, `remove`, `despawn` or `set_enabled` is called"]
pub struct BulkCommand<'c, F> {
    commands: &'c mut Commands,
    shared: Vec<ComponentValue>,
    filter: PhantomData<fn() -> F>,
}

impl<F: QueryFilter> BulkCommand<'_, F> {
    /// Only the entities that have this shared value.
    pub fn with_shared(mut self, value: impl SharedComponent) -> Self {
        self.shared.push(ComponentValue::new(value));
        self
    }

    fn record<P: Parts>(self, parts: P, change: fn(Bulk<'_, F>, P) -> Result<()>) {
        self.commands.current.push(InBulk { shared: self.shared, parts, change, filter: PhantomData });
    }

    /// As [`Bulk::add`].
    pub fn add(self, bundle: impl Bundle) {
        self.record(bundle.into_parts(), |bulk, parts| bulk.add_parts(parts));
    }

    /// As [`Bulk::remove`].
    pub fn remove<B: Bundle>(self) {
        self.record((), |bulk, ()| {
            bulk.remove::<B>();
            Ok(())
        });
    }

    /// As [`Bulk::despawn`].
    pub fn despawn(self) {
        self.record((), |bulk, ()| bulk.despawn());
    }

    /// As [`Bulk::set_enabled`].
    pub fn set_enabled<T: EnableableComponent>(self, enabled: bool) {
        fn set<F: QueryFilter, T: EnableableComponent, const ENABLED: bool>(
            bulk: Bulk<'_, F>,
            (): (),
        ) -> Result<()> {
            bulk.set_enabled::<T>(ENABLED);
            Ok(())
        }
        self.record((), if enabled { set::<F, T, true> } else { set::<F, T, false> });
    }
}

impl<F> fmt::Debug for BulkCommand<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BulkCommand").finish_non_exhaustive()
    }
}

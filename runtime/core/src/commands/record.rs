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
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(startup)]
    /// fn build_ship(commands: &mut Commands) {
    ///     let ship = commands.spawn((Name::new("Ship"), LocalTransform::IDENTITY));
    ///     commands.spawn((LocalTransform::from_position(Vec3::Y), Parent(ship)));
    /// }
    /// ```
    #[inline]
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        let parts = bundle.into_parts();
        let handle = self.handles.next_for(&parts);
        self.current.push(Spawn { handle, parts });
        handle
    }

    /// Spawns an entity from each bundle.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(startup)]
    /// fn plant_trees(commands: &mut Commands) {
    ///     commands.spawn_batch((0..100).map(|x| LocalTransform::from_position(Vec3::X * x as f32)));
    /// }
    /// ```
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) {
        for bundle in bundles {
            self.current.push(Spawn { handle: Entity::NULL, parts: bundle.into_parts() });
        }
    }

    /// Copies an entity as [`World::instantiate`] does, and gives the copy's handle as [`spawn`](Self::spawn) does.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Component, Clone)]
    /// struct Hive { bee: Entity } // a template, from `Baker::template`
    ///
    /// #[system]
    /// fn hatch(hives: Query<(Entity, &Hive)>, commands: &mut Commands) {
    ///     for (entity, hive) in &hives {
    ///         let bee = commands.instantiate(hive.bee);
    ///         commands.set_parent(bee, Some(entity));
    ///     }
    /// }
    /// ```
    ///
    /// To place the copy too, use [`instantiate_at`](Self::instantiate_at).
    pub fn instantiate(&mut self, original: Entity) -> Entity {
        self.instantiate_one(original, original.is_transient())
    }

    /// As [`World::instantiate_transient`].
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Event, Clone)] struct Hit(Vec3);
    /// # #[derive(Resource, Clone)] struct Effects { spark: Entity }
    /// #[system(update_in_group = PresentationGroup)]
    /// fn throw_sparks(mut hits: EventReader<Hit>, effects: Res<Effects>, commands: &mut Commands) {
    ///     for hit in hits.read() {
    ///         let spark = commands.instantiate_transient(effects.spark);
    ///         commands.add(spark, LocalTransform::from_position(hit.0));
    ///     }
    /// }
    /// ```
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
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// #[system]
    /// fn bury(fighters: Query<(Entity, &Health)>, commands: &mut Commands) {
    ///     for (fighter, health) in &fighters {
    ///         if health.0 == 0 {
    ///             commands.despawn(fighter);
    ///         }
    ///     }
    /// }
    /// ```
    #[inline]
    pub fn despawn(&mut self, entity: Entity) {
        self.current.push(Despawn(entity));
    }

    /// Gives an entity components, or replaces their values.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system]
    /// fn name_strangers(strangers: Query<Entity, Without<Name>>, commands: &mut Commands) {
    ///     strangers.iter().for_each(|stranger| commands.add(stranger, Name::new("Stranger")));
    /// }
    /// ```
    #[inline]
    pub fn add(&mut self, entity: Entity, bundle: impl Bundle) {
        self.current.push(Addition { entity, parts: bundle.into_parts() });
    }

    /// Removes a component, or the components of a bundle. A component that the entity lacks is ignored.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// #[system]
    /// fn make_peace(enemies: Query<Entity, With<Enemy>>, commands: &mut Commands) {
    ///     enemies.iter().for_each(|enemy| commands.remove::<Enemy>(enemy));
    /// }
    /// ```
    #[inline]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        self.current.push(Remove::<B::Parts>(entity, PhantomData));
    }

    /// Enables or disables an entity's `T`. It is an error if the entity is alive at playback and has no `T`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(enableable)] struct Stunned;
    /// fn wake(sleeper: Entity, commands: &mut Commands) {
    ///     commands.set_enabled::<Stunned>(sleeper, false);
    /// }
    /// ```
    pub fn set_enabled<T: EnableableComponent>(&mut self, entity: Entity, enabled: bool) {
        self.edit_if_alive(entity, enabled, World::set_enabled::<T>);
    }

    /// Switches an entity and its tree on or off, as [`World::set_active`] does.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn hide(chest: Entity, commands: &mut Commands) {
    ///     commands.set_active(chest, false);
    /// }
    /// ```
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

    /// As [`World::set_child_index`]. A child that is gone by then is passed over.
    pub fn set_child_index(&mut self, child: Entity, index: usize) {
        self.edit_if_alive(child, index, World::set_child_index);
    }

    /// Appends to an entity's buffer. It is an error if the entity is alive at playback and has no such buffer.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(buffer)] struct Waypoint(Vec3);
    /// fn send_to(goal: Vec3, guard: Entity, commands: &mut Commands) {
    ///     commands.append(guard, Waypoint(goal));
    /// }
    /// ```
    pub fn append<T: BufferElement>(&mut self, entity: Entity, element: T) {
        self.current.push(Append(entity, element));
    }

    /// Gives the world a resource, or replaces it.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Resource, Clone, Default)] struct Score(u32);
    /// #[system(startup)]
    /// fn start_scoring(commands: &mut Commands) {
    ///     commands.insert_resource(Score(0));
    /// }
    /// ```
    pub fn insert_resource(&mut self, value: impl Resource) {
        self.current.push(InsertResource(ComponentValue::resource(value)));
    }

    /// Takes a resource out of the world.
    pub fn remove_resource<T: Resource>(&mut self) {
        self.edit_world((), |world, ()| drop(world.remove_resource::<T>()));
    }

    /// Queues a function that gets the whole world at playback.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system]
    /// fn open_gate(commands: &mut Commands) {
    ///     commands.run(|world| match world.find_by_name("Gate") {
    ///         Some(gate) => world.set_active(gate, false),
    ///         None => Ok(()),
    ///     });
    /// }
    /// ```
    pub fn run(&mut self, work: impl FnOnce(&mut World) -> Result<()> + Send + 'static) {
        self.current.push(Custom(Mutex::new(work)));
    }

    /// Starts a change to every entity that `F` matches at playback, as [`World::bulk`] does. `ChunkChanged` passes
    /// everything then.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// #[system]
    /// fn smart_bomb(commands: &mut Commands) {
    ///     commands.bulk::<With<Enemy>>().despawn();
    /// }
    /// ```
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

//! Spawning and despawning.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::World;
use crate::storage::{Archetype, Bundle};

impl World {
    /// How many entities there are: templates, disabled ones and remnants too.
    pub fn len(&self) -> usize {
        self.store.len()
    }

    /// Whether there are no entities.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the entity exists. A [remnant](Self::is_remnant) does.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.store.locate(entity).is_some()
    }

    /// Whether the entity exists and has not been despawned.
    #[inline]
    pub fn is_alive(&self, entity: Entity) -> bool {
        self.store.archetype_of_entity(entity).is_some_and(|archetype| !archetype.is_remnant)
    }

    /// Whether the entity was despawned, and lingers with only its cleanup components until they are removed.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// #[derive(Component, Clone)]
    /// #[component(cleanup)]
    /// struct Voice(u32);
    ///
    /// let guard = world.spawn(Voice(7));
    /// world.despawn(guard);
    /// assert!(world.is_remnant(guard) && !world.is_alive(guard));
    /// world.remove::<Voice>(guard);
    /// assert!(!world.contains(guard));
    /// ```
    pub fn is_remnant(&self, entity: Entity) -> bool {
        self.contains(entity) && !self.is_alive(entity)
    }

    /// Every entity, in query order, including templates, disabled entities and remnants.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.store.tables_in_order().flat_map(|(_, table)| table.entities().iter().copied())
    }

    /// Makes an entity from a component or a bundle of them.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let hero = world.spawn((Name::new("Ada"), LocalTransform::IDENTITY));
    /// assert!(world.is_alive(hero));
    /// ```
    ///
    /// # Panics
    /// If the bundle holds one type twice; [`try_spawn`](Self::try_spawn) gives an error instead.
    #[inline]
    #[track_caller]
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        match self.try_spawn(bundle) {
            Ok(entity) => entity,
            Err(error) => panic!("{error}"),
        }
    }

    /// Makes an entity from a component or a bundle of them.
    ///
    /// # Errors
    /// If the bundle holds one type twice.
    #[inline]
    pub fn try_spawn(&mut self, bundle: impl Bundle) -> Result<Entity> {
        self.spawn_parts(bundle.into_parts())
    }

    /// Makes an entity from each bundle, much faster than one by one.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let trees = world.spawn_batch((0..100).map(|x| LocalTransform::from_position(Vec3::X * x as f32)));
    /// assert_eq!(trees.len(), 100);
    /// ```
    ///
    /// # Panics
    /// If the bundle holds one type twice.
    #[track_caller]
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) -> &[Entity] {
        match self.spawn_each(bundles.into_iter().map(B::into_parts)) {
            Ok(entities) => entities,
            Err(error) => panic!("{error}"),
        }
    }

    /// Despawns an entity with its *tree*: its children, the members of its linked group, and theirs in turn. Baked
    /// objects that were written inside it count as its children. Says whether it was alive.
    ///
    /// An entity with cleanup components stays as a [remnant](Self::is_remnant) until they are removed.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let ship = world.spawn(());
    /// let wings = [(); 2].map(|()| world.spawn(Parent(ship)));
    /// world.detach(wings[0])?;
    /// world.despawn(ship);
    /// assert!(world.entities().eq([wings[0]]));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    #[inline]
    pub fn despawn(&mut self, entity: Entity) -> bool {
        let needs_no_more = |archetype: &Archetype| {
            !(archetype.is_remnant | archetype.has_group | archetype.has_children | archetype.has_relations)
        };
        let is_quiet = !(self.journal.links.has_borrowed() | self.journal.links.has_hidden_targets)
            && self.journal.observed.is_empty();
        if is_quiet && self.store.archetype_of_entity(entity).is_some_and(needs_no_more) {
            self.store.despawn_unwatched(entity);
            return true;
        }
        self.despawn_linked(entity)
    }

    #[inline(never)]
    fn despawn_linked(&mut self, entity: Entity) -> bool {
        self.relink_borrowed();
        let Some(archetype) = self.store.archetype_of_entity(entity) else { return false };
        let was_alive = !archetype.is_remnant;
        if archetype.has_group | archetype.has_children || self.is_hidden_target(entity) {
            self.despawn_each(&self.settled_tree_of(entity));
        } else if self.watches_despawn(archetype) {
            self.despawn_each(&[entity]);
        } else {
            self.store.despawn_unwatched(entity);
        }
        was_alive
    }
}

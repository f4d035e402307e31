//! Making a copy at a place.

use glam::{Quat, Vec3};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::LocalTransform;
use crate::commands::Commands;
use crate::world::World;

impl World {
    /// Copies an entity as [`instantiate`](Self::instantiate) does, and then puts the copy at `position`. The copy keeps
    /// the original's scale, and its rotation unless another is given. Both are relative to its parent, if it has one.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let giant = world.spawn((Prefab, LocalTransform { scale: 3.0, ..LocalTransform::IDENTITY }));
    /// let copy = world.instantiate_at(giant, Vec3::X, None)?;
    /// assert_eq!(world.get::<LocalTransform>(copy).map(|own| (own.position, own.scale)), Some((Vec3::X, 3.0)));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `instantiate`.
    pub fn instantiate_at(
        &mut self,
        original: Entity,
        position: Vec3,
        rotation: Option<Quat>,
    ) -> Result<Entity> {
        let copy = self.instantiate(original)?;
        // An observer may have despawned it.
        if self.is_alive(copy) {
            self.put_at(copy, (position, rotation))?;
        }
        Ok(copy)
    }

    fn put_at(&mut self, entity: Entity, (position, rotation): (Vec3, Option<Quat>)) -> Result<()> {
        if self.stands_still(entity) {
            self.make_movable(entity, None)?;
        }
        let old = self.get::<LocalTransform>(entity).copied().unwrap_or_default();
        self.add(entity, LocalTransform { position, rotation: rotation.unwrap_or(old.rotation), ..old })
    }
}

impl Commands {
    /// Copies an entity to a place as [`World::instantiate_at`] does, and gives the copy's handle as
    /// [`spawn`](Self::spawn) does.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn fire(shell: Entity, muzzle: &LocalTransform, commands: &mut Commands) {
    ///     commands.instantiate_at(shell, muzzle.position, Some(muzzle.rotation));
    /// }
    /// ```
    pub fn instantiate_at(&mut self, original: Entity, position: Vec3, rotation: Option<Quat>) -> Entity {
        let copy = self.instantiate(original);
        self.edit_if_alive(copy, (position, rotation), World::put_at);
        copy
    }
}

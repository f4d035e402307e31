//! Linked groups: entities that are copied, despawned and switched off together.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::World;
use crate::component::{Buffer, Linked};
use crate::storage::{Copies, OrderedSet, dead_entity};

impl World {
    /// `root`, then the living members of its group, each once.
    #[inline]
    pub(crate) fn group_of(&self, root: Entity) -> OrderedSet<Entity> {
        let mut members = OrderedSet::new();
        members.insert(root);
        for &Linked(member) in self.get::<Buffer<Linked>>(root).into_iter().flatten() {
            if self.is_alive(member) {
                members.insert(member);
            }
        }
        members
    }

    #[inline(always)]
    pub(super) fn living_group_of(&self, root: Entity) -> Result<OrderedSet<Entity>> {
        if self.is_alive(root) { Ok(self.group_of(root)) } else { Err(dead_entity(root)) }
    }

    /// Copies an entity with its linked group, and gives the copy of the entity.
    ///
    /// Copies have neither the [`Prefab`](crate::Prefab) tag nor cleanup components. References among the originals become
    /// references among the copies.
    ///
    /// # Errors
    /// If the entity was despawned, or a component is opaque and cannot be cloned. Nothing is made then.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let template = world.spawn((Prefab, Name::new("Rat")));
    /// let rat = world.instantiate(template)?;
    /// assert_eq!(world.read::<Entity, With<Name>>().single()?, rat);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn instantiate(&mut self, original: Entity) -> Result<Entity> {
        Ok(self.make_copies(original, 1)?[0])
    }

    /// Makes `count` copies as [`instantiate`](Self::instantiate) does, column by column.
    ///
    /// # Errors
    /// As for `instantiate`, and if a world cannot hold so many entities.
    pub fn instantiate_batch(&mut self, original: Entity, count: usize) -> Result<Vec<Entity>> {
        self.make_copies(original, count).map(Copies::into_vec)
    }

    pub(crate) fn make_copies(&mut self, original: Entity, count: usize) -> Result<Copies> {
        self.catch_up_lent();
        let members = self.living_group_of(original)?;
        let total = members.len().saturating_mul(count);
        if total > u32::MAX as usize - self.len() {
            let message = format!("cannot make {count} copies: a world has room for {} entities", u32::MAX);
            return Err(Error::new(ErrorKind::InvalidOperation, message));
        }
        let mut copies = self.spawn_copies(&members, count)?;
        copies.truncate(count);
        Ok(copies)
    }
}

//! Switching groups and trees off, and on again as they were.
//!
//! An entity counts its *reasons* for being off. Switching a root off gives each member one more. Switching it on takes
//! from each as many as the root had, so a member that was off by itself stays off.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::World;
use crate::component::{AlsoDisabled, Disabled};
use crate::storage::dead_entity;

impl World {
    /// Switches an entity and its linked group on or off, by the [`Disabled`] tag. Off and on again leaves those members
    /// off that were so before. Switching on an entity that is on switches all its members on.
    ///
    /// # Errors
    /// If the entity was despawned.
    pub fn set_active(&mut self, entity: Entity, active: bool) -> Result<()> {
        let members = self.living_group_of(entity)?;
        if active && !self.has::<Disabled>(entity) {
            return self.recount(&members, |_| 0);
        }
        self.switch(&members, active)
    }

    /// Switches an entity and its [tree](Self::despawn_tree) on or off, by the [`Disabled`] tag. Switching it on leaves
    /// those off that are off by themselves.
    ///
    /// # Errors
    /// If the entity was despawned.
    pub fn set_tree_active(&mut self, root: Entity, active: bool) -> Result<()> {
        let members = self.tree_of(root);
        if members.is_empty() { Err(dead_entity(root)) } else { self.switch(&members, active) }
    }

    /// The root is the first member.
    fn switch(&mut self, members: &[Entity], active: bool) -> Result<()> {
        let of_root = self.reasons(members[0]);
        self.recount(members, |own| if active { own.saturating_sub(of_root) } else { own.saturating_add(1) })
    }

    fn reasons(&self, entity: Entity) -> u32 {
        let further = self.get::<AlsoDisabled>(entity).map_or(0, |also| also.0);
        if self.has::<Disabled>(entity) { further.saturating_add(1) } else { 0 }
    }

    fn recount(&mut self, members: &[Entity], reasons_from: impl Fn(u32) -> u32) -> Result<()> {
        self.batch(|world| {
            for &member in members {
                match reasons_from(world.reasons(member)) {
                    0 => world.remove::<(Disabled, AlsoDisabled)>(member),
                    1 => {
                        world.remove::<AlsoDisabled>(member);
                        world.add_default::<Disabled>(member)?;
                    }
                    reasons => world.add(member, AlsoDisabled(reasons - 1))?,
                }
            }
            Ok(())
        })
    }
}

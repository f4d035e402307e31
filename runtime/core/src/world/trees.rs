//! Parents, children, and changes to whole trees.

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::World;
use super::related::walk;
use crate::component::{Buffer, Linked, Parent};
use crate::storage::dead_entity;

pub(crate) fn cycle(child: Entity, parent: Entity) -> Error {
    Error::new(
        ErrorKind::InvalidOperation,
        format!("entity {child} cannot have {parent} as its parent, which would make a cycle"),
    )
    .with_help("a parent may be neither the entity itself nor one of its descendants; detach that one first")
}

impl World {
    /// The entity's children: baked ones in the order of their file, and others in the order that they were attached.
    pub fn children(&self, parent: Entity) -> impl Iterator<Item = Entity> {
        self.sources::<Parent>(parent)
    }

    /// Attaches an entity to a parent, as its last child, or with `None` to no parent. Its
    /// [`LocalTransform`](crate::LocalTransform) stays as it is; to keep its place in the world instead, use
    /// [`reparent`](Self::reparent).
    ///
    /// # Errors
    /// If either was despawned, or the link would make a cycle. Nothing changes then.
    pub fn set_parent(&mut self, child: Entity, parent: Option<Entity>) -> Result<()> {
        self.check_parent(child, parent)?;
        match parent {
            Some(parent) => self.add(child, Parent(parent))?,
            None => self.remove::<Parent>(child),
        }
        Ok(())
    }

    /// Fails if [`World::set_parent`] would.
    pub(crate) fn check_parent(&mut self, child: Entity, parent: Option<Entity>) -> Result<()> {
        self.catch_up_lent();
        if let Some(dead) = parent.into_iter().chain([child]).find(|&entity| !self.is_alive(entity)) {
            return Err(dead_entity(dead));
        }
        let Some(parent) = parent else { return Ok(()) };
        let is_above =
            || self.reactions.are_off && self.ancestors::<Parent>(parent).any(|above| above == child);
        if self.would_loop(child, parent) || is_above() { Err(cycle(child, parent)) } else { Ok(()) }
    }

    /// Moves a child to `index` among its siblings, or to the end if there are fewer.
    ///
    /// # Errors
    /// If it was despawned, or has no parent.
    pub fn set_child_index(&mut self, child: Entity, index: usize) -> Result<()> {
        self.check_parent(child, None)?;
        let Some(parent) = self.listed_parent(child) else {
            let error = Error::new(
                ErrorKind::MissingComponent,
                format!("entity {child} has no parent, and so no siblings"),
            );
            return Err(error.with_help("attach it first, with `set_parent`"));
        };
        self.move_in_list(child, parent, index);
        Ok(())
    }

    /// `root`, then its descendants and the members of their linked groups, each once. Nothing if it was despawned.
    pub(crate) fn tree_of(&mut self, root: Entity) -> Vec<Entity> {
        self.catch_up_lent();
        let attached = |entity| {
            let members = self.get::<Buffer<Linked>>(entity).into_iter().flatten().map(|member| member.0);
            self.children(entity).chain(members).filter(|&member| self.is_alive(member))
        };
        if self.is_alive(root) {
            std::iter::once(root).chain(walk(root, attached)).collect()
        } else {
            Vec::new()
        }
    }

    /// Despawns an entity with its *tree*: its children, the members of its linked group, and theirs in turn. Says
    /// whether it was alive.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let ship = world.spawn(());
    /// let wings = [(); 2].map(|()| world.spawn(Parent(ship)));
    /// world.detach(wings[0])?;
    /// world.despawn_tree(ship);
    /// assert!(world.entities().eq([wings[0]]));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn despawn_tree(&mut self, root: Entity) -> bool {
        self.catch_up_lent();
        let Some(archetype) = self.store.archetype_of_entity(root) else { return false };
        if !archetype.has_children && !archetype.has_group && !self.reactions.are_off {
            return self.despawn(root);
        }
        let tree = self.tree_of(root);
        self.despawn_each(&tree);
        !tree.is_empty()
    }

    /// Takes an entity's tree out of the linked groups of those ancestors that it will not have under `new_parent`.
    pub(crate) fn leave_groups(&mut self, child: Entity, new_parent: Option<Entity>) {
        let has_group = |ancestor: &Entity| self.has::<Buffer<Linked>>(*ancestor);
        let mut roots: Vec<_> = self.ancestors::<Parent>(child).filter(has_group).collect();
        if roots.is_empty() {
            return;
        }
        for kept in new_parent.into_iter().flat_map(|parent| self.ancestors::<Parent>(parent).chain([parent]))
        {
            roots.retain(|&root| root != kept);
        }
        let leaving: HashSet<_> = self.tree_of(child).into_iter().collect();
        for root in roots {
            let group = self.get_mut::<Buffer<Linked>>(root).expect("it was just seen");
            group.retain(|member| member.0 == root || !leaving.contains(&member.0));
        }
    }
}

//! Parents and children, and the changes that follow a whole tree.
//!
//! An entity's *tree* is itself, its children, its baked parts and the members of its linked group, and theirs in turn.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use smallvec::SmallVec;

use super::World;
use super::view::held_by_state;
use crate::component::{AlsoDisabled, Buffer, Child, ComponentType, Disabled, Linked, Parent, PartOf};
use crate::storage::{Copies, OrderedSet, dead_entity};

pub(crate) fn cycle(child: Entity, parent: Entity) -> Error {
    Error::new(
        ErrorKind::InvalidOperation,
        format!("entity {child} cannot have {parent} as its parent, which would make a cycle"),
    )
    .with_help("a parent may be neither the entity itself nor one of its descendants; detach that one first")
}

impl World {
    /// The entity's children: baked ones in the order of their file, and others in the order that they were attached.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let ship = world.spawn(());
    /// let mast = world.spawn(Parent(ship));
    /// assert!(world.children(ship).eq([mast]));
    /// ```
    pub fn children(&self, parent: Entity) -> impl Iterator<Item = Entity> {
        self.sources::<Parent>(parent)
    }

    /// As [`World::set_parent`], but it changes only the link.
    pub(crate) fn link_to_parent(&mut self, child: Entity, parent: Option<Entity>) -> Result<()> {
        self.check_parent(child, parent)?;
        match parent {
            Some(parent) => self.add(child, Parent(parent))?,
            None if self.has::<Parent>(child) => self.remove::<Parent>(child),
            None => self.leave_groups(child, None),
        }
        Ok(())
    }

    /// Fails if [`World::set_parent`] would.
    pub(crate) fn check_parent(&mut self, child: Entity, parent: Option<Entity>) -> Result<()> {
        self.relink_borrowed();
        if let Some(dead) = parent.into_iter().chain([child]).find(|&entity| !self.is_alive(entity)) {
            return Err(dead_entity(dead));
        }
        let Some(parent) = parent else { return Ok(()) };
        if parent.is_transient() && !child.is_transient() {
            return Err(held_by_state(&format!("entity {child}"), ComponentType::of::<Parent>(), parent));
        }
        let is_above = || self.journal.is_off && self.ancestors::<Parent>(parent).any(|above| above == child);
        if self.would_loop(child, parent) || is_above() { Err(cycle(child, parent)) } else { Ok(()) }
    }

    /// Moves a child to `index` among its siblings, or to the end if there are fewer.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let menu = world.spawn(());
    /// let [quit, play] = [(); 2].map(|()| world.spawn(Parent(menu)));
    /// world.set_child_index(play, 0)?;
    /// assert!(world.children(menu).eq([play, quit]));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it was despawned, or has no parent.
    pub fn set_child_index(&mut self, child: Entity, index: usize) -> Result<()> {
        self.check_parent(child, None)?;
        let Some(parent) = self.parent_of(child) else {
            let message = format!("entity {child} has no parent, and so no siblings");
            return Err(Error::new(ErrorKind::MissingComponent, message)
                .with_help("attach it first, with `set_parent`"));
        };
        self.move_among_siblings(child, parent, index);
        Ok(())
    }

    /// The entity's parent, or else the baked entity that it is a part of.
    pub(crate) fn entity_above(&self, entity: Entity) -> Option<Entity> {
        self.parent_of(entity)
            .or_else(|| self.index_for(entity, ComponentType::of::<PartOf>())?.target_of(entity))
    }

    /// The entity's children, then its parts by handle, and then what the view has hung under it.
    pub(crate) fn entities_below(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let mut parts = Vec::new();
        if self.journal.links.has_hidden_targets {
            let [owner, parent] = [ComponentType::of::<PartOf>(), ComponentType::of::<Parent>()];
            parts.extend(self.index_of(owner).into_iter().flat_map(|index| index.sources_of(entity)));
            parts.sort_unstable();
            let of_view = [parent, owner].into_iter().filter_map(|ty| self.view_index_of(ty));
            parts.extend(of_view.flat_map(|index| index.sources_of(entity)));
        }
        self.linked_children(entity).chain(parts)
    }

    /// `root`, then the living members of its linked group, each once.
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

    /// The tree of `root`, each member once and level by level. Fails if it was despawned.
    #[inline]
    pub(crate) fn tree_of(&mut self, root: Entity) -> Result<OrderedSet<Entity>> {
        self.relink_borrowed();
        if self.is_alive(root) { Ok(self.settled_tree_of(root)) } else { Err(dead_entity(root)) }
    }

    /// As [`World::tree_of`], ignoring `Parent` values that were written in place since they were last indexed.
    #[inline]
    pub(super) fn settled_tree_of(&self, root: Entity) -> OrderedSet<Entity> {
        let mut tree = OrderedSet::new();
        tree.insert(root);
        let has_hidden_targets = self.journal.links.has_hidden_targets;
        // The members that may have others below them.
        let mut branches = SmallVec::<[Entity; 8]>::new();
        let (mut entity, mut visited) = (root, 0);
        loop {
            let mut add = |member| {
                if let Some(archetype) = self.store.archetype_of_entity(member)
                    && !archetype.is_remnant
                    && tree.place_of(member).is_none()
                {
                    tree.push_new(member);
                    if archetype.has_group | archetype.has_children | has_hidden_targets {
                        branches.push(member);
                    }
                }
            };
            let group = self.get::<Buffer<Linked>>(entity).map_or(&[][..], |group| group);
            group.iter().for_each(|member| add(member.0));
            let children = self.get::<Buffer<Child>>(entity).map_or(&[][..], |children| children);
            if has_hidden_targets {
                self.entities_below(entity).for_each(add);
            } else {
                children.iter().for_each(|child| add(child.0));
            }
            let Some(&next) = branches.get(visited) else { return tree };
            (entity, visited) = (next, visited + 1);
        }
    }

    /// Copies an entity with its [tree](Self::despawn), and gives the copy of the entity.
    ///
    /// Copies have neither the [`Prefab`](crate::Prefab) tag nor cleanup components. References among the originals become
    /// references among the copies. What the view has hung under an entity of the state is not copied.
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
        Ok(self.make_copies(original, 1, &[], false)?[0])
    }

    /// As [`instantiate`](Self::instantiate), but the copies are [`Transient`](crate::Transient). This makes a particle
    /// from a prefab.
    ///
    /// # Errors
    /// As for `instantiate`.
    pub fn instantiate_transient(&mut self, original: Entity) -> Result<Entity> {
        Ok(self.make_copies(original, 1, &[], true)?[0])
    }

    /// Makes `count` copies as [`instantiate`](Self::instantiate) does, column by column.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let arrow = world.spawn((Prefab, Name::new("Arrow")));
    /// assert_eq!(world.instantiate_batch(arrow, 100)?.len(), 100);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `instantiate`, and if a world cannot hold so many entities.
    pub fn instantiate_batch(&mut self, original: Entity, count: usize) -> Result<Vec<Entity>> {
        self.make_copies(original, count, &[], false).map(Copies::into_vec)
    }

    /// The copies of `original` itself get the `reserved` handles, if there are any.
    pub(crate) fn make_copies(
        &mut self,
        original: Entity,
        count: usize,
        reserved: &[Entity],
        are_transient: bool,
    ) -> Result<Copies> {
        let members = self.tree_of(original);
        let unreserved = self.store.unreserve(reserved.iter().copied());
        let copies = members.and_then(|mut members| {
            if !original.is_transient() && members.iter().any(|member| member.is_transient()) {
                let all = std::mem::replace(&mut members, OrderedSet::new());
                all.iter()
                    .filter(|member| !member.is_transient())
                    .for_each(|&member| _ = members.insert(member));
            }
            if members.len().saturating_mul(count)
                > (Entity::FIRST_TRANSIENT_INDEX as usize).saturating_sub(self.len())
            {
                let message = format!(
                    "cannot make {count} copies: a world has room for {} entities",
                    Entity::FIRST_TRANSIENT_INDEX
                );
                return Err(Error::new(ErrorKind::InvalidOperation, message));
            }
            self.spawn_copies(&members, count, are_transient)
        });
        let mut copies = copies.inspect_err(|_| self.store.waste_handles(unreserved))?;
        copies.truncate(count);
        Ok(copies)
    }

    /// Switches an entity and its [tree](Self::despawn) on or off, by the [`Disabled`] tag. Members that were switched
    /// off individually stay off when the root is switched on again.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let house = world.spawn(Name::new("House"));
    /// world.spawn((Name::new("Door"), Parent(house)));
    /// world.set_active(house, false)?;
    /// assert!(world.read::<&Name, ()>().is_empty());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the entity was despawned.
    pub fn set_active(&mut self, entity: Entity, active: bool) -> Result<()> {
        // Each entity counts its reasons for being off. Switching off gives each member one more. Switching on takes
        // from each as many as the root had.
        let members = self.tree_of(entity)?;
        let of_root = self.reasons_to_be_off(entity);
        self.batch(|world| {
            for &member in members.iter() {
                let own = world.reasons_to_be_off(member);
                match if active { own.saturating_sub(of_root) } else { own.saturating_add(1) } {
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

    fn reasons_to_be_off(&self, entity: Entity) -> u32 {
        let further = self.get::<AlsoDisabled>(entity).map_or(0, |also| also.0);
        if self.has::<Disabled>(entity) { further.saturating_add(1) } else { 0 }
    }
}

//! Keeping child lists in step with parent links.

use foldhash::{HashMap, HashSet};
use kiln_ecs_macros::system;

use super::components::{Child, ListedUnder, Parent};
use super::{Everywhere, propagate::update_world_matrices};
use crate::component::{Buffer, Remnant};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::entity::Entity;
use crate::query::{Absent, AnyOf, Changed, With};
use crate::storage::dead_entity;
use crate::system::TransformGroup;
use crate::world::World;

#[system(
    update_in_group = TransformGroup,
    update_before = update_world_matrices,
    require_for_update = (AnyOf<(Parent, ListedUnder, Buffer<Child>)>, Everywhere),
)]
fn update_child_lists(world: &mut World) -> Result<()> {
    let mut stale: Vec<_> =
        world.read::<Entity, (With<ListedUnder>, Absent<Parent>, Everywhere)>().iter().collect();
    let links =
        world.read::<(Entity, &Parent, Option<&ListedUnder>), (Changed<Parent>, Everywhere)>().into_iter();
    stale.extend(
        links
            .filter(|(_, parent, listed)| listed.is_none_or(|listed| listed.0 != parent.0))
            .map(|link| link.0),
    );
    let gone: Vec<_> = world.read::<Entity, (With<(Remnant, Buffer<Child>)>, Everywhere)>().iter().collect();
    for &parent in &gone {
        stale.extend(world.children(parent));
    }
    world.relist(&stale);
    gone.into_iter().for_each(|parent| world.remove::<Buffer<Child>>(parent));
    world.break_cycles(&stale)
}

fn cycle(child: Entity, parent: Entity) -> Error {
    Error::new(
        ErrorKind::InvalidOperation,
        format!("entity {child} cannot have {parent} as its parent, which would make a cycle"),
    )
    .with_help("a parent may be neither the entity itself nor one of its descendants; detach that one first")
}

impl World {
    /// The entity's children, as of the last update of the child lists.
    pub fn children(&self, parent: Entity) -> impl Iterator<Item = Entity> {
        self.get::<Buffer<Child>>(parent).into_iter().flatten().map(|child| child.0)
    }

    /// Attaches an entity to a parent, or with `None` detaches it, and updates the child lists at once. Its
    /// [`LocalTransform`](super::LocalTransform) stays as it is.
    ///
    /// # Errors
    /// If either was despawned, or the link would make a cycle. Nothing changes then.
    pub fn set_parent(&mut self, child: Entity, parent: Option<Entity>) -> Result<()> {
        if let Some(dead) = parent.into_iter().chain([child]).find(|&entity| !self.is_alive(entity)) {
            return Err(dead_entity(dead));
        }
        match parent {
            Some(parent) if self.would_loop(child, parent) => return Err(cycle(child, parent)),
            Some(parent) => self.add(child, Parent(parent))?,
            None => self.remove::<Parent>(child),
        }
        self.relist(&[child]);
        Ok(())
    }

    fn parent_of(&self, entity: Entity) -> Option<Entity> {
        self.get::<Parent>(entity).map(|parent| parent.0)
    }

    fn would_loop(&self, child: Entity, parent: Entity) -> bool {
        // Links that are not listed yet may hide children. Their own check finds what they lead to.
        let is_listed = self.get::<ListedUnder>(parent).map(|listed| listed.0) == self.parent_of(parent);
        let steps = if is_listed && !self.has::<Buffer<Child>>(child) { 1 } else { self.len() };
        std::iter::successors(Some(parent), |&entity| self.parent_of(entity))
            .take(steps)
            .any(|above| above == child)
    }

    /// Moves each entity to the list that its link names. A link to a despawned entity is removed.
    fn relist(&mut self, entities: &[Entity]) {
        let mut leaving = Vec::new();
        let mut joining = Vec::new();
        for &child in entities {
            let listed = self.get::<ListedUnder>(child).map(|listed| listed.0);
            let wanted = self.parent_of(child).filter(|&parent| self.is_alive(parent));
            match wanted {
                Some(_) if wanted == listed => continue,
                Some(parent) => self.add(child, ListedUnder(parent)).expect("an entity with a link is alive"),
                None => self.remove::<(Parent, ListedUnder)>(child),
            }
            leaving.extend(listed.map(|parent| (parent, child)));
            joining.extend(wanted.map(|parent| (parent, child)));
        }
        for (parent, child) in joining {
            match self.get_mut::<Buffer<Child>>(parent) {
                Some(children) => children.push(Child(child)),
                None => self.add(parent, Buffer::from([Child(child)])).expect("the parent is alive"),
            }
        }
        leaving.sort_unstable();
        for leavers in leaving.chunk_by(|a, b| a.0 == b.0) {
            let parent = leavers[0].0;
            let Some(children) = self.get_mut::<Buffer<Child>>(parent) else { continue };
            children.retain(|child| leavers.binary_search(&(parent, child.0)).is_err());
            if children.is_empty() {
                self.remove::<Buffer<Child>>(parent);
            }
        }
    }

    /// Removes one of the `new` links from each cycle that they closed.
    fn break_cycles(&mut self, new: &[Entity]) -> Result<()> {
        let mut walks = HashMap::default();
        let mut outcome = Ok(());
        for (walk, &start) in new.iter().enumerate() {
            let mut above = Some(start).filter(|&start| self.has::<Buffer<Child>>(start));
            while let Some(entity) = above.filter(|entity| !walks.contains_key(entity)) {
                walks.insert(entity, walk);
                above = self.parent_of(entity);
            }
            let Some(entry) = above.filter(|entity| walks[entity] == walk) else { continue };
            let round =
                std::iter::successors(Some(entry), |&at| self.parent_of(at).filter(|&next| next != entry));
            let members: HashSet<_> = round.collect();
            let guilty = new.iter().rev().copied().find(|entity| members.contains(entity)).unwrap_or(entry);
            cycle(guilty, self.parent_of(guilty).unwrap_or(guilty)).add_to(&mut outcome);
            self.set_parent(guilty, None)?;
        }
        outcome
    }
}

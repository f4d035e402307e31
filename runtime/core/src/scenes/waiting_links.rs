//! The links of guests whose parent or owner is not loaded.
//!
//! A guest is detached where it stands, so that it stays usable, and keeps a note of its link. The note's reference is
//! redirected like any other when its target arrives, and then the link is made again.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_macros::Component;

use crate::component::{Component, ComponentType, Parent, PartOf};
use crate::transform::{LocalTransform, PostTransformMatrix};
use crate::world::World;

#[derive(Component, Clone, Copy)]
struct WaitingLink {
    above: Entity,
    /// Its index among its siblings, or `None` for a part.
    index: Option<u32>,
    /// Its pose while it was linked.
    local: Option<LocalTransform>,
    post: Option<PostTransformMatrix>,
    /// Its pose just after it was detached.
    left_at: Option<LocalTransform>,
}

/// Detaches `guests` from entities that are about to be unloaded.
pub(super) fn detach_for_now(world: &mut World, guests: &[Entity]) {
    let parents: HashSet<_> = guests.iter().filter_map(|&guest| world.parent_of(guest)).collect();
    let indexes: HashMap<_, _> =
        parents.into_iter().flat_map(|parent| world.children(parent).zip(0..)).collect();
    for &guest in guests {
        let (above, index) = (world.entity_above(guest), indexes.get(&guest).copied());
        let (local, post) = (world.get(guest).copied(), world.get(guest).copied());
        // Both fail only for an entity that an observer has despawned meanwhile.
        world.detach(guest).ok();
        if let Some(above) = above {
            let left_at = world.get(guest).copied();
            world.add(guest, WaitingLink { above, index, local, post, left_at }).ok();
        }
    }
}

/// Makes the links whose targets have arrived, and forgets those whose targets are gone for good.
pub(super) fn end_waiting_links(world: &mut World) {
    let mut due = Vec::new();
    for table in world.store.tables_in_order_with(ComponentType::of::<WaitingLink>()) {
        let links = table.entities().iter().zip(table.slice::<WaitingLink>().unwrap_or_default());
        due.extend(
            links
                .filter(|(_, link)| world.absence(link.above).is_none())
                .map(|(&guest, &link)| (guest, link)),
        );
    }
    due.stable_sort_by_key(|&(guest, link)| (link.index, guest));
    for (guest, link) in due {
        world.remove::<WaitingLink>(guest);
        // The guest stays as it is if the link would make a cycle by now.
        link.restore(world, guest).ok();
    }
}

impl WaitingLink {
    /// A guest that the game has since moved or attached elsewhere has left for good.
    fn restore(self, world: &mut World, guest: Entity) -> Result<()> {
        let now = world.get::<LocalTransform>(guest).copied();
        let has_moved = now.map(|now| now.position) != self.left_at.map(|then| then.position);
        if has_moved || world.has::<Parent>(guest) || !world.is_alive(self.above) {
            return Ok(());
        }
        let is_untouched = now == self.left_at;
        world.batch(|world| {
            match self.index {
                Some(_) if is_untouched => world.link_to_parent(guest, Some(self.above))?,
                Some(_) => world.reparent(guest, Some(self.above))?,
                None => world.add(guest, PartOf(self.above))?,
            }
            if is_untouched {
                set(world, guest, self.local).and(set(world, guest, self.post))
            } else {
                Ok(())
            }
        })?;
        self.index.map_or(Ok(()), |index| world.set_child_index(guest, index as usize))
    }
}

fn set<T: Component>(world: &mut World, entity: Entity, value: Option<T>) -> Result<()> {
    match value {
        Some(value) => world.add(entity, value)?,
        None => world.remove::<T>(entity),
    }
    Ok(())
}

//! The tree links that a patch cannot make as they were baked, because of what the game has done.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::recipients::Recipients;
use crate::component::{ComponentType, Parent, PartOf, Prefab};
use crate::diff::change_set::{ChangeSet, ComponentChange};
use crate::packing::{Key, NULL_TOKEN};
use crate::storage::ComponentValue;
use crate::world::World;

/// The entities whose parent or owner the patch changes.
pub(super) fn relinked(changes: &ChangeSet, recipients: &Recipients) -> Vec<Entity> {
    let edits = changes.edited.iter().filter(|edit| edit.changes.iter().any(|(ty, _)| ty.is_tree_link()));
    edits.flat_map(|edit| recipients.of(Key::of(edit.guid))).copied().collect()
}

/// The entities that are now baked with a null parent, since theirs is not output. That link is as it should be.
pub(super) fn baked_without_parent(changes: &ChangeSet, recipients: &Recipients) -> HashSet<Entity> {
    let is_null = |(ty, change): &(ComponentType, ComponentChange)| {
        ty.is::<Parent>() && change.values().last() == Some(&NULL_TOKEN.to_le_bytes())
    };
    let edits = changes.edited.iter().filter(|edit| edit.changes.iter().any(is_null));
    edits.flat_map(|edit| recipients.of(Key::of(edit.guid))).copied().collect()
}

/// Whether an instance is linked to its template, for lack of the member that was meant.
fn leads_into_template(world: &World, entity: Entity, target: Entity) -> bool {
    world.has::<Prefab>(target) && !world.has::<Prefab>(entity)
}

/// Removes the new links that lead nowhere, and the owner of what the game has attached elsewhere. An entity that is
/// left without a parent gets its `poses` from before the patch. `doomed` are the new entities that will not appear,
/// sorted.
pub(super) fn drop_stray_links(
    world: &mut World,
    relinked: &[Entity],
    mut poses: HashMap<Entity, Vec<ComponentValue>>,
    doomed: &[Entity],
) -> Result<()> {
    let is_relinked: HashSet<_> = if doomed.is_empty() { &[] } else { relinked }.iter().copied().collect();
    let is_lost = |world: &World, target: Entity| {
        // The count bounds a cycle, which only a made-up file can hold.
        let lineage =
            std::iter::successors(Some(target), |&entity| links(world, entity).next()).take(world.len());
        let is_doomed = |entity| doomed.binary_search(&entity).is_ok();
        !world.is_alive(target) && world.absence(target).is_none()
            || !doomed.is_empty() && lineage.take_while(|entity| !is_relinked.contains(entity)).any(is_doomed)
    };
    for &entity in relinked {
        let pose = poses.remove(&entity);
        let is_stray = |&Parent(parent)| {
            leads_into_template(world, entity, parent) || pose.is_some() && is_lost(world, parent)
        };
        if world.get(entity).is_some_and(is_stray) {
            world.remove::<Parent>(entity);
            pose.into_iter().flatten().try_for_each(|value| world.add_value(entity, value))?;
        }
        let has_parent = world.get::<Parent>(entity).is_some_and(|parent| world.is_alive(parent.0));
        let is_stray =
            |&PartOf(owner)| has_parent || is_lost(world, owner) || leads_into_template(world, entity, owner);
        if world.get(entity).is_some_and(is_stray) {
            world.remove::<PartOf>(entity);
        }
    }
    Ok(())
}

/// The entity's parent and its owner, as its components say. The index of links lags behind them during a patch.
pub(crate) fn links(world: &World, entity: Entity) -> impl Iterator<Item = Entity> + use<> {
    let parent = world.get::<Parent>(entity).map(|parent| parent.0);
    parent.into_iter().chain(world.get::<PartOf>(entity).map(|owner| owner.0))
}

/// Whether an instance's new member lies inside a member that the instance has lost.
pub(super) fn is_inside_lost_member(world: &World, member: Entity) -> bool {
    links(world, member).any(|above| leads_into_template(world, member, above))
}

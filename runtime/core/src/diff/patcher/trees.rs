//! The tree links that a patch cannot make as they were baked, because of what the game has done.

use kiln_ecs_base::entity::Entity;

use super::recipients::Recipients;
use crate::component::{Parent, PartOf, Prefab};
use crate::diff::ChangeSet;
use crate::packing::Key;
use crate::world::World;

/// The entities whose parent or owner the patch changes.
pub(super) fn relinked(changes: &ChangeSet, recipients: &Recipients) -> Vec<Entity> {
    let edits = changes.edited.iter().filter(|edit| edit.changes.iter().any(|(ty, _)| ty.is_tree_link()));
    edits.flat_map(|edit| recipients.of(Key::of(edit.guid))).copied().collect()
}

/// Whether an instance is linked to its template, for lack of the member that was meant.
fn leads_into_template(world: &World, entity: Entity, target: Entity) -> bool {
    world.has::<Prefab>(target) && !world.has::<Prefab>(entity)
}

/// Removes the new links that lead nowhere, and the owner of what the game has attached elsewhere.
pub(super) fn drop_stray_links(world: &mut World, relinked: &[Entity]) {
    for &entity in relinked {
        if world.get::<Parent>(entity).is_some_and(|parent| leads_into_template(world, entity, parent.0)) {
            world.remove::<Parent>(entity);
        }
        let has_parent = world.get::<Parent>(entity).is_some_and(|parent| world.is_alive(parent.0));
        let is_stray =
            |&PartOf(owner)| has_parent || owner.is_null() || leads_into_template(world, entity, owner);
        if world.get(entity).is_some_and(is_stray) {
            world.remove::<PartOf>(entity);
        }
    }
}

/// Whether an instance's new member lies inside a member that the instance has lost.
pub(super) fn is_inside_lost_member(world: &World, member: Entity) -> bool {
    let parent = world.get::<Parent>(member).map(|parent| parent.0);
    let owner = world.get::<PartOf>(member).map(|owner| owner.0);
    parent.into_iter().chain(owner).any(|above| leads_into_template(world, member, above))
}

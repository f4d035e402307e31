//! Taking sections out of a world: the entities vanish at once, and are cleared away afterwards.

use kiln_ecs_base::diagnostic::Result;

use super::{Background, Deadline, HANDLES_IN_A_STEP};
use crate::entity_scene::{SceneId, SceneSection};
use crate::world::World;

/// Unloads one section of `scene`, which is no alias, or with `None` all of it.
pub fn depart(
    world: &mut World,
    scene: SceneId,
    section: Option<SceneSection>,
    background: &mut Background,
) -> Result<()> {
    let values = scene.remove_entities(world, section, World::put_tables_to_sleep)?;
    // The copy keeps the baseline from being freed here.
    let state = scene.state(world).cloned();
    scene.note_unloaded(world, section);
    background.discard((values, state));
    Ok(())
}

/// Frees the handles of entities that have vanished, or were never woken.
pub fn release_handles(world: &mut World, background: &mut Background, deadline: Deadline) {
    let mut lists = Vec::new();
    while world.store.has_handles_to_release() && !deadline.has_passed() {
        lists.extend(world.release_dormant_handles(HANDLES_IN_A_STEP));
    }
    if !lists.is_empty() {
        background.discard(lists);
    }
}

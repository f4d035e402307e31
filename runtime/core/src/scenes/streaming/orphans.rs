//! Arriving entities whose parent or owner is gone.
//!
//! What lies in an object that the game has despawned goes too. But an object that an update has moved there, or whose
//! parent an update has deleted, stays where it stood, as it would have if its section had been loaded.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;

use super::decoded::DecodedSections;
use crate::component::{Parent, PartOf};
use crate::diff::links;
use crate::entity_scene::{Memory, SceneId};
use crate::packing::BakedRecord;
use crate::transform::{LocalToWorld, LocalTransform};
use crate::world::World;

/// Makes orphans of the entities that hang under a deleted entity of another section. With a dead handle for a link,
/// they would be despawned when the batch ends.
pub(super) fn cut_deleted_links(world: &mut World, decoded: &mut DecodedSections, memory: &Memory) {
    if memory.notes.deleted.is_empty() {
        return;
    }
    let deleted: HashSet<_> = memory.notes.deleted.iter().copied().collect();
    for (key, record) in &memory.entities {
        if let Some(entity) = decoded.entity(*key)
            && record.above().is_some_and(|above| deleted.contains(&above))
        {
            let cut = match record.has::<Parent>() {
                true => world.add(entity, Parent(Entity::NULL)),
                false => world.add(entity, PartOf::NONE),
            };
            decoded.orphans.extend(cut.ok().map(|()| entity));
        }
    }
}

/// The remembered orphans, each with its record. An update may yet give them a new place.
pub(super) struct Stranded<'m>(Vec<(Entity, &'m BakedRecord)>);

impl<'m> Stranded<'m> {
    /// Despawns the orphans that come from the baseline, but for the objects in them that a memory knows to have been
    /// elsewhere.
    pub(super) fn sort_out(world: &mut World, decoded: &DecodedSections, memories: &[&'m Memory]) -> Self {
        let mut stranded = Vec::new();
        if decoded.orphans.is_empty() {
            return Self(stranded);
        }
        let mut doomed: HashSet<_> = decoded.orphans.iter().copied().collect();
        let mut moved = Vec::new();
        for memory in memories {
            for (key, record) in &memory.entities {
                stranded
                    .extend(decoded.entity(*key).filter(|own| doomed.remove(own)).map(|own| (own, record)));
            }
            let sources = memory.sources.iter().filter(|source| !source.is_replaced && source.is_relinked());
            moved.extend(sources.filter_map(|source| Some((decoded.entity(source.key())?, &source.then))));
        }
        let was_moved: HashMap<_, _> = moved.iter().copied().collect();
        for (entity, record) in moved {
            let above =
                |&below: &Entity| links(world, below).next().filter(|above| !was_moved.contains_key(above));
            // The count bounds a cycle, which only a made-up file can hold.
            if std::iter::successors(Some(entity), above).take(world.len()).any(|own| doomed.contains(&own)) {
                detach_at(world, entity, record);
                doomed.remove(&entity);
            }
        }
        despawn_living(world, decoded.orphans.iter().copied().filter(|own| doomed.contains(own)).collect());
        Self(stranded)
    }

    /// After catching up: detaches the objects that still have no place, and despawns what the game had attached.
    pub(super) fn settle(mut self, world: &mut World, scene: SceneId) {
        self.0.retain(|&(entity, _)| links(world, entity).any(Entity::is_null));
        if self.0.is_empty() {
            return;
        }
        self.0.iter().for_each(|&(entity, record)| detach_at(world, entity, record));
        let is_object = scene.object_test(world);
        let attached: Vec<_> = self.0.iter().map(|own| own.0).filter(|&own| !is_object(world, own)).collect();
        scene.detach_guests_of(world, &attached, &[]);
        despawn_living(world, attached);
    }
}

/// Takes an entity's links away, and puts it where `record` says that it stood.
fn detach_at(world: &mut World, entity: Entity, record: &BakedRecord) {
    world.scene_batch(|world| {
        let has_local_pose = world.has::<Parent>(entity) && world.has::<LocalTransform>(entity);
        world.remove::<(Parent, PartOf)>(entity);
        if let Some(matrix) = record.get::<LocalToWorld>().filter(|_| has_local_pose) {
            // It fails only for an entity that an observer has despawned meanwhile.
            world.stand_at(entity, matrix).ok();
        }
    });
}

fn despawn_living(world: &mut World, mut entities: Vec<Entity>) {
    entities.retain(|&entity| world.is_alive(entity));
    world.scene_batch(|world| world.despawn_each(&entities));
}

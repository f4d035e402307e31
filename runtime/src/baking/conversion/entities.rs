//! The entity of each object.

use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::component::EntityGuid;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Object, Objects};

use super::generator::Generated;

#[derive(Default)]
pub(super) struct ObjectEntities {
    /// Indexed by object. The entity is null unless the object is being baked.
    by_object: Vec<(Entity, Generated)>,
    /// How many entities had a guid before the baking systems last ran.
    entity_count: usize,
}

impl ObjectEntities {
    pub(super) fn grow_to_fit(&mut self, objects: &Objects) {
        self.by_object.resize(objects.capacity(), Default::default());
    }

    /// Null unless the object is being baked.
    pub(super) fn of(&self, object: Object) -> Entity {
        self.by_object.get(object.index()).map_or(Entity::NULL, |&(entity, _)| entity)
    }

    pub(super) fn is_baking(&self, object: Object) -> bool {
        !self.of(object).is_null()
    }

    pub(super) fn generated(&self, object: Object) -> Generated {
        self.by_object[object.index()].1
    }

    pub(super) fn generated_mut(&mut self, object: Object) -> &mut Generated {
        &mut self.by_object[object.index()].1
    }

    pub(super) fn spawn(&mut self, objects: &Objects, new: &[Object], world: &mut World) {
        let guids = new.iter().map(|&object| EntityGuid(objects[object].guid));
        for (object, &entity) in new.iter().zip(world.spawn_batch(guids)) {
            self.by_object[object.index()] = (entity, Generated::empty());
        }
    }

    /// Leaves the members of the entity's linked group alive, since each belongs to its own object.
    pub(super) fn despawn(&mut self, object: Object, world: &mut World) {
        let (entity, _) = std::mem::take(&mut self.by_object[object.index()]);
        world.despawn_each(&[entity]);
    }

    pub(super) fn count_entities(&mut self, world: &World) {
        self.entity_count = count_guids(world);
    }

    /// The objects whose entities a baking system has despawned since [`Self::count_entities`], sorted.
    pub(super) fn lost(&self, objects: &Objects, world: &World) -> Vec<Object> {
        if count_guids(world) == self.entity_count {
            return Vec::new();
        }
        objects.all().filter(|&object| self.is_baking(object) && !world.is_alive(self.of(object))).collect()
    }
}

fn count_guids(world: &World) -> usize {
    world.store().all_tables().filter_map(|(_, table)| table.slice::<EntityGuid>()).map(<[_]>::len).sum()
}

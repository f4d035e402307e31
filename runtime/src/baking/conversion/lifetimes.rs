//! When objects and templates get their entities, and lose them.

use super::Conversion;
use crate::authoring::{FileId, Object, Report, Scene};
use crate::component::EntityGuid;
use crate::diagnostic::Diagnostic;
use crate::entity::Entity;

impl Conversion {
    /// Gives each object an entity, and makes its bakers due.
    pub(super) fn start_baking(&mut self, scene: &Scene, objects: Vec<Object>) {
        let guids = objects.iter().map(|&object| EntityGuid(scene.objects()[object].guid));
        for (object, &entity) in objects.iter().zip(self.world.spawn_batch(guids)) {
            self.slots[object.index()].entity = entity;
        }
        for object in objects {
            for component in &scene.objects()[object].components {
                self.due.extend(self.bakers.of_type(component.of_type).map(|baker| (object, baker)));
            }
            self.unsettle(object);
        }
    }

    pub(super) fn stop_baking(&mut self, scene: &Scene, object: Object) {
        for run in std::mem::take(&mut self.slot_mut(object).runs) {
            self.withdraw(scene, object, run);
        }
        self.stop_pulling(object);
        let slot = self.slot_mut(object);
        slot.generated = Default::default();
        let entity = std::mem::take(&mut slot.entity);
        // Not through the world, which would take the entity's linked group with it.
        self.world.despawn_alone(entity);
    }

    pub(super) fn is_realm_baked(&self, realm: FileId) -> bool {
        realm == FileId::SCENE || self.baked_templates.contains(&realm)
    }

    fn template_objects(scene: &Scene, prefab: FileId) -> Vec<Object> {
        scene.objects().template(prefab).into_iter().flat_map(|root| scene.objects().subtree(root)).collect()
    }

    pub(super) fn bake_template(&mut self, scene: &Scene, prefab: FileId) {
        if self.baked_templates.insert(prefab) {
            self.start_baking(scene, Self::template_objects(scene, prefab));
        }
    }

    pub(super) fn drop_unwanted_templates(&mut self, scene: &Scene) {
        for prefab in &self.baked_templates - &self.wanted_templates {
            Self::template_objects(scene, prefab)
                .into_iter()
                .for_each(|object| self.stop_baking(scene, object));
            self.baked_templates.remove(&prefab);
        }
    }

    pub(super) fn count_baked_entities(&self) -> usize {
        self.world
            .store
            .all_tables()
            .filter_map(|(_, table)| table.slice::<EntityGuid>())
            .map(<[_]>::len)
            .sum()
    }

    /// Bakes again the objects whose entities a baking system despawned, and those that refer to them.
    pub(super) fn restore_lost_entities(&mut self, scene: &Scene, report: &mut Report) {
        if self.count_baked_entities() == self.baked_entities {
            return;
        }
        let is_lost = |entity: Entity| !entity.is_null() && !self.world.is_alive(entity);
        let lost: Vec<_> =
            scene.objects().all().filter(|&object| is_lost(self.slot(object).entity)).collect();
        for (slot, index) in self.slots.iter().zip(0..) {
            let refers_to_lost = |run: &&super::runs::Run| {
                run.requests.iter().any(|(target, _)| lost.binary_search(target).is_ok())
            };
            self.due.extend(
                slot.runs.iter().filter(refers_to_lost).map(|run| (Object::from_index(index), run.baker)),
            );
        }
        for &object in &lost {
            report.add_warning(|| {
                let warning = Diagnostic::warning(
                    "a baking system despawned this object's entity, so it is baked again",
                );
                scene.blame(
                    warning.with_help("add `BakingOnly` to keep an entity out of the output"),
                    object,
                    None,
                )
            });
            self.stop_baking(scene, object);
            scene.objects()[object].children.iter().for_each(|&child| self.unsettle(child));
        }
        self.start_baking(scene, lost);
    }
}

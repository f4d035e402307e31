//! Writing the *generated* components of one entity: those that baking adds by itself, such as its name and transform.
//!
//! If a baker has added a component of the same type, the baker's value is kept.

use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::component::{ComponentType, DataComponent};
use kiln_ecs_core::transform::{LocalToWorld, LocalTransform};
use kiln_ecs_core::world::World;

bitflags::bitflags! {
    /// Which of an entity's components were generated, and so must be removed when they no longer apply. Each flag
    /// stands for one component type.
    #[derive(Clone, Copy, Default)]
    pub(super) struct Generated: u32 {
        const NAME = 1;
        const UNUSED = 1 << 1;
        const BAKING_ONLY = 1 << 2;
        const DISABLED = 1 << 3;
        const STATIC = 1 << 4;
        const PREFAB = 1 << 5;
        const SECTION = 1 << 6;
        const LOCAL_TO_WORLD = 1 << 7;
        const LOCAL_TRANSFORM = 1 << 8;
        const POST_MATRIX = 1 << 9;
        const PARENT = 1 << 10;
        const GROUP = 1 << 11;
        const TEMPLATE_ID = 1 << 12;
        const RANK = 1 << 13;
        const ALSO_DISABLED = 1 << 14;
        const OWNER = 1 << 15;
        const OBJECT_ID = 1 << 16;
    }
}

/// Writes the generated components of `entity`, and records them in `generated`.
pub(super) struct Generator<'g> {
    pub(super) world: &'g mut World,
    pub(super) entity: Entity,
    pub(super) generated: &'g mut Generated,
    pub(super) is_from_baker: &'g dyn Fn(ComponentType) -> bool,
}

impl Generator<'_> {
    /// Adds, updates or removes a component. An equal value is not rewritten, so change filters and the differ skip it.
    pub(super) fn set<T: DataComponent>(&mut self, flag: Generated, value: Option<T>) {
        if value.is_none() && !self.generated.contains(flag) {
            return;
        }
        if (self.is_from_baker)(ComponentType::of::<T>()) {
            return self.generated.remove(flag);
        }
        self.generated.set(flag, value.is_some());
        let Some(value) = value else { return self.world.remove::<T>(self.entity) };
        if !self.world.get::<T>(self.entity).is_some_and(|old| old.same(&value)) {
            // Fails only if a baking system has despawned the entity, which then needs no components.
            self.world.add(self.entity, value).ok();
        }
    }

    /// As [`Self::set`] for both components, but a new entity moves between tables only once.
    pub(super) fn set_transforms(&mut self, local: Option<LocalTransform>, matrix: Option<LocalToWorld>) {
        let both = Generated::LOCAL_TRANSFORM | Generated::LOCAL_TO_WORLD;
        if let Some(pair) = local.zip(matrix)
            && !self.generated.intersects(both)
            && !(self.is_from_baker)(ComponentType::of::<LocalTransform>())
            && !(self.is_from_baker)(ComponentType::of::<LocalToWorld>())
        {
            self.generated.insert(both);
            self.world.add(self.entity, pair).ok();
        } else {
            self.set(Generated::LOCAL_TRANSFORM, local);
            self.set(Generated::LOCAL_TO_WORLD, matrix);
        }
    }
}

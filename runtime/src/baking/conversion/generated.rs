//! The components that baking itself gives to entities. One that a baker added is left to that baker.

use super::Conversion;
use super::placement::Inherited;
use crate::authoring::{Object, Pose, Scene};
use crate::baking::markers::{BakingOnly, Unused};
use crate::baking::usage::TransformUsage;
use crate::baking::world_pose::WorldPose;
use crate::component::{ComponentType, DataComponent, Disabled, Name, Prefab};
use crate::entity::Entity;
use crate::entity_scene::SceneSection;
use crate::transform::{LocalToWorld, LocalTransform, Parent, Static};
use crate::world::World;

bitflags::bitflags! {
    /// Which of an entity's components were generated, and so are ours to remove.
    #[derive(Clone, Copy, Default)]
    pub(super) struct Generated: u16 {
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
    }
}

pub(super) struct Generator<'g> {
    pub(super) world: &'g mut World,
    pub(super) entity: Entity,
    pub(super) generated: &'g mut Generated,
    pub(super) is_from_baker: &'g dyn Fn(ComponentType) -> bool,
}

/// Where an entity stands, and what is needed of that.
struct Stance<'s> {
    usage: TransformUsage,
    world: &'s WorldPose,
    /// The entity that it follows, and its pose under that.
    link: Option<(Entity, &'s Pose)>,
    is_frozen: bool,
    always_has_matrix: bool,
}

impl Generator<'_> {
    /// Writes only what differs, so that neither change filters nor the differ see the rest.
    pub(super) fn set<T: DataComponent>(&mut self, flag: Generated, value: Option<T>) {
        let was_generated = self.generated.contains(flag);
        if value.is_none() && !was_generated {
            return;
        }
        let is_ours = !(self.is_from_baker)(ComponentType::of::<T>());
        self.generated.set(flag, is_ours && value.is_some());
        match value {
            Some(value)
                if is_ours && !self.world.get::<T>(self.entity).is_some_and(|old| old.same(&value)) =>
            {
                // It fails for an entity that a baking system has despawned, which needs nothing more.
                self.world.add(self.entity, value).ok();
            }
            None if is_ours => self.world.remove::<T>(self.entity),
            _ => {}
        }
    }

    fn set_tags(&mut self, inherited: Inherited, is_kept: bool) {
        self.set(Generated::UNUSED, (!is_kept).then_some(Unused));
        self.set(Generated::DISABLED, inherited.is_inactive.then_some(Disabled));
        self.set(Generated::STATIC, inherited.is_static.then_some(Static));
        self.set(Generated::PREFAB, inherited.is_template.then_some(Prefab));
        self.set(Generated::SECTION, (inherited.section > 0).then_some(SceneSection(inherited.section)));
    }

    fn set_transform(&mut self, Stance { usage, world, link, is_frozen, always_has_matrix }: Stance<'_>) {
        let is_automatic = !usage.contains(TransformUsage::MANUAL);
        let link = link.filter(|_| is_automatic);
        let has_matrix = always_has_matrix || link.is_some() || is_automatic && usage != TransformUsage::NONE;
        let moves_freely = usage.contains(TransformUsage::DYNAMIC) && !is_frozen;
        let local = link.map(|(_, pose)| WorldPose::new(None, pose)).or(moves_freely.then_some(*world));
        let (local, post_matrix) =
            local.map(|pose| pose.split(usage.contains(TransformUsage::NON_UNIFORM_SCALE))).unzip();
        self.set(Generated::PARENT, link.map(|(parent, _)| Parent(parent)));
        self.set(Generated::POST_MATRIX, post_matrix.flatten());
        let (matrix, both) = (
            has_matrix.then_some(LocalToWorld(world.matrix)),
            Generated::LOCAL_TRANSFORM | Generated::LOCAL_TO_WORLD,
        );
        let is_ours = |ty| !(self.is_from_baker)(ty);
        match local.zip(matrix) {
            // A new entity takes both in one move.
            Some(pair)
                if !self.generated.intersects(both)
                    && is_ours(ComponentType::of::<LocalTransform>())
                    && is_ours(ComponentType::of::<LocalToWorld>()) =>
            {
                self.generated.insert(both);
                self.world.add(self.entity, pair).ok();
            }
            _ => {
                self.set(Generated::LOCAL_TRANSFORM, local);
                self.set(Generated::LOCAL_TO_WORLD, matrix);
            }
        }
    }
}

impl Conversion {
    pub(super) fn generate(&mut self, scene: &Scene, object: Object, follows_parent: bool, is_pulled: bool) {
        let (record, keeps_all) = (&scene.objects()[object], self.keeps_all_objects);
        let link = follows_parent.then(|| (self.slot(record.parent).entity, &record.pose));
        let (slot, world) = (&mut self.slots[object.index()], &mut self.world);
        let (placement, entity) = (&slot.placement, slot.entity);
        let (inherited, is_frozen) = (placement.inherited, placement.inherited.is_frozen());
        let is_in_output = keeps_all || inherited.section >= 0;

        let runs = if slot.has_plain_runs { &mut [] } else { &mut slot.runs[..] };
        let is_from_baker = &|ty| runs.iter().any(|run| run.added.contains(&ty));
        let mut own = Generator { world, entity, generated: &mut slot.generated, is_from_baker };
        own.set(Generated::NAME, record.name.clone().map(Name::new));
        own.set(Generated::BAKING_ONLY, inherited.is_baking_only.then_some(BakingOnly));
        own.set_tags(inherited, is_in_output && (placement.usage.is_some() || is_pulled));
        let usage = placement.usage.unwrap_or_default();
        own.set_transform(Stance {
            usage,
            world: &placement.pose,
            link,
            is_frozen,
            always_has_matrix: keeps_all,
        });

        for additional in runs.iter_mut().flat_map(|run| &mut run.additional) {
            let is_from_baker = &|ty| additional.added.contains(&ty);
            let mut generator = Generator {
                world,
                entity: additional.entity,
                generated: &mut additional.generated,
                is_from_baker,
            };
            let (usage, link) = (
                additional.usage.effective(),
                inherited.holds(additional.usage).then_some((entity, &Pose::IDENTITY)),
            );
            generator.set_tags(inherited, is_in_output);
            generator.set_transform(Stance {
                usage,
                world: &placement.pose,
                link,
                is_frozen,
                always_has_matrix: false,
            });
        }
    }
}

//! The components that baking adds by itself: names, tags, transforms and linked groups.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::num::NonZeroU64;

use foldhash::quality::FixedState;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::component::{
    AlsoDisabled, Buffer, Disabled, Linked, Name, ObjectId, Parent, Prefab, SiblingRank, TemplateId,
};
use kiln_ecs_core::diff::OutputFilter;
use kiln_ecs_core::entity_scene::SceneSection;
use kiln_ecs_core::transform::{LocalToWorld, Static};
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Object, Objects, Pose};

use super::entities::ObjectEntities;
use super::generator::{Generated, Generator};
use super::hierarchy::{Hierarchy, Inherited};
use super::runs::Runs;
use crate::baking::derived::Overlays;
use crate::baking::markers::{BakingOnly, Unused};
use crate::baking::usage::TransformUsage;
use crate::baking::world_pose::WorldPose;

/// An object's additional entities come after its children.
const FIRST_ADDITIONAL_RANK: u32 = 1 << 31;

/// Brings the generated components of the object's entity, and of its additional entities, up to date.
pub(super) fn update(
    objects: &Objects,
    object: Object,
    hierarchy: &Hierarchy,
    entities: &mut ObjectEntities,
    runs: &mut Runs,
    world: &mut World,
) {
    let record = &objects[object];
    let node = &hierarchy[object];
    let inherited = node.inherited;
    let pose = hierarchy.world_pose(objects, object);
    let entity = entities.of(object);
    Overlays::suspend(world, entity);
    let is_in_output = hierarchy.keeps_all_objects() || inherited.section >= 0;

    let needs = TransformNeeds {
        usage: node.usage.unwrap_or_default(),
        parent: node.followed_parent.map(|parent| (entities.of(parent), &record.pose)),
        rank: SiblingRank(node.rank),
        always_has_matrix: hierarchy.keeps_all_objects(),
    };
    let is_from_baker = &|ty| runs.adds_built_in(object, ty);
    let mut generator = Generator { world, entity, generated: entities.generated_mut(object), is_from_baker };
    generator.set(Generated::NAME, record.name.clone().map(Name::new));
    generator.set(Generated::OBJECT_ID, record.extra.id.as_deref().map(ObjectId::new));
    let template_id = record.extra.id.as_deref().filter(|_| inherited.is_template && record.depth == 1);
    generator.set(Generated::TEMPLATE_ID, template_id.map(|id| TemplateId(Guid::default().derive(id, 0))));
    generator.set(Generated::BAKING_ONLY, inherited.is_baking_only.then_some(BakingOnly));
    set_tags(&mut generator, inherited, is_in_output && (node.usage.is_some() || node.is_followed));
    set_transform(&mut generator, inherited, &pose, needs);

    let mut surroundings = None;
    for (additional, rank) in runs.additional_mut(object).zip(FIRST_ADDITIONAL_RANK..) {
        let surroundings = *surroundings
            .get_or_insert_with(|| FixedState::default().hash_one((entity, inherited, is_in_output, pose)));
        let own_rank = inherited.is_followed_by_additional(additional.usage).then_some(rank);
        let made_from = NonZeroU64::new(FixedState::default().hash_one((surroundings, own_rank)));
        if made_from.is_some() && std::mem::replace(&mut additional.generated_for, made_from) == made_from {
            continue;
        }
        Overlays::suspend(world, additional.entity);
        let needs = TransformNeeds {
            usage: additional.usage.effective(),
            parent: inherited
                .is_followed_by_additional(additional.usage)
                .then_some((entity, &Pose::IDENTITY)),
            rank: SiblingRank(rank),
            always_has_matrix: false,
        };
        let is_from_baker = &|ty| additional.added.contains(&ty);
        let mut generator = Generator {
            world,
            entity: additional.entity,
            generated: &mut additional.generated,
            is_from_baker,
        };
        generator.set(Generated::OBJECT_ID, additional.id);
        set_tags(&mut generator, inherited, is_in_output);
        set_transform(&mut generator, inherited, &pose, needs);
    }
}

fn set_tags(generator: &mut Generator<'_>, inherited: Inherited, is_kept: bool) {
    generator.set(Generated::UNUSED, (!is_kept).then_some(Unused));
    generator.set(Generated::DISABLED, (inherited.inactive_levels > 0).then_some(Disabled));
    let further_reasons = inherited.inactive_levels.saturating_sub(1);
    generator
        .set(Generated::ALSO_DISABLED, (further_reasons > 0).then_some(AlsoDisabled(further_reasons.into())));
    generator.set(Generated::STATIC, inherited.is_static.then_some(Static));
    generator.set(Generated::PREFAB, inherited.is_template.then_some(Prefab));
    generator.set(Generated::SECTION, (inherited.section > 0).then_some(SceneSection(inherited.section)));
}

struct TransformNeeds<'s> {
    usage: TransformUsage,
    /// The entity's parent, and the entity's pose relative to that parent.
    parent: Option<(Entity, &'s Pose)>,
    rank: SiblingRank,
    always_has_matrix: bool,
}

fn set_transform(
    generator: &mut Generator<'_>,
    inherited: Inherited,
    pose: &WorldPose,
    needs: TransformNeeds<'_>,
) {
    let usage = needs.usage;
    let is_manual = usage.contains(TransformUsage::MANUAL);
    let parent = if is_manual { None } else { needs.parent };
    let moves_freely = usage.contains(TransformUsage::DYNAMIC) && !inherited.is_frozen();
    let local_pose = match parent {
        Some((_, pose)) => Some(WorldPose::new(None, pose)),
        None => moves_freely.then_some(*pose),
    };
    let (local, post_matrix) =
        local_pose.map(|pose| pose.split(usage.contains(TransformUsage::NON_UNIFORM_SCALE))).unzip();
    let wants_transform = !is_manual && usage != TransformUsage::NONE;
    let has_matrix = needs.always_has_matrix || parent.is_some() || wants_transform;

    generator.set(Generated::PARENT, parent.map(|(parent, _)| Parent(parent)));
    generator.set(Generated::RANK, parent.map(|_| needs.rank));
    generator.set(Generated::POST_MATRIX, post_matrix.flatten());
    generator.set_transforms(local, has_matrix.then_some(LocalToWorld(pose.matrix)));
}

/// The roots of the linked groups that contain the `touched` objects, including objects that have stopped being roots.
pub(super) fn touched_group_roots(
    objects: &Objects,
    touched: &[Object],
    hierarchy: &Hierarchy,
    entities: &ObjectEntities,
) -> BTreeSet<Object> {
    let has_group = |object| entities.generated(object).contains(Generated::GROUP);
    let mut roots = BTreeSet::new();
    for &object in touched {
        let inherited = hierarchy[object].inherited;
        if inherited.is_linked || inherited.is_template || has_group(object) {
            roots.extend(
                objects.lineage(object).filter(|&above| hierarchy[above].is_group_root || has_group(above)),
            );
        }
    }
    roots
}

/// The members of a linked group: `root` and its descendants, each followed by its additional entities. Entities that
/// are not in the output are skipped.
pub(super) fn group_members(
    objects: &Objects,
    root: Object,
    entities: &ObjectEntities,
    runs: &Runs,
    world: &World,
    filter: &OutputFilter,
) -> Buffer<Linked> {
    let members = objects.whole_subtree(root).flat_map(|object| {
        let additional = runs.additional(object).map(|additional| additional.entity);
        std::iter::once(entities.of(object)).chain(additional)
    });
    members.filter(|&member| filter.guid_of(world, member).is_some()).map(Linked).collect()
}

pub(super) fn set_group(
    root: Object,
    group: Option<Buffer<Linked>>,
    entities: &mut ObjectEntities,
    runs: &Runs,
    world: &mut World,
) {
    let entity = entities.of(root);
    let is_from_baker = &|ty| runs.adder_of(root, ty).is_some();
    Generator { world, entity, generated: entities.generated_mut(root), is_from_baker }
        .set(Generated::GROUP, group);
}

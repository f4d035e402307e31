//! The linked groups of templates, and of objects that ask for one.

use std::collections::BTreeSet;

use kiln_ecs_core::component::{Buffer, Linked};
use kiln_ecs_core::diff::OutputFilter;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Object, Objects};

use super::entities::ObjectEntities;
use super::generator::{Generated, Generator};
use super::placement::Placements;
use super::runs::Runs;

/// The roots of the groups that the `touched` objects are in, and those of them that have ceased to be roots.
pub(super) fn touched_roots(
    objects: &Objects,
    touched: &[Object],
    placements: &Placements,
    entities: &ObjectEntities,
) -> BTreeSet<Object> {
    let has_group = |object| entities.generated(object).contains(Generated::GROUP);
    let mut roots = BTreeSet::new();
    for &object in touched {
        let inherited = placements[object].inherited;
        if inherited.is_linked || inherited.is_template || has_group(object) {
            roots.extend(
                objects.lineage(object).filter(|&above| placements[above].is_group_root || has_group(above)),
            );
        }
    }
    roots
}

/// `root` and its descendants, each followed by its additional entities, without those that are not output.
pub(super) fn members(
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

pub(super) fn set(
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

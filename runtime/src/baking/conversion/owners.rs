//! Which entity each baked entity is a [`PartOf`].
//!
//! An entity that lies inside another object, and has no `Parent`, is a part of its nearest ancestor in the output. An
//! owner has to be loaded whenever its parts are, so it is in their section or else in section 0.
//!
//! Baking systems can hide entities and give them parents, so owners are worked out last, from the world as it is.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_core::component::{EntityGuid, Parent, PartOf};
use kiln_ecs_core::diff::OutputFilter;
use kiln_ecs_core::entity_scene::SceneSection;
use kiln_ecs_core::query::{IncludeDisabled, IncludePrefabs, OrderChanged};
use kiln_ecs_core::storage::Version;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Object, Objects};

use super::entities::ObjectEntities;
use super::generator::{Generated, Generator};
use super::runs::{Additional, Runs};

/// The entities that can own what lies inside an object.
#[derive(Clone, Copy, Default, PartialEq)]
struct Candidates {
    nearest: Option<(Entity, SceneSection)>,
    nearest_in_main_section: Option<Entity>,
}

impl Candidates {
    /// The candidates one level further down, inside `entity`.
    fn inside(self, entity: Entity, world: &World, filter: &OutputFilter) -> Self {
        if filter.guid_of(world, entity).is_none() {
            return self;
        }
        let section = section_of(world, entity);
        let in_main_section = (section == SceneSection::MAIN).then_some(entity);
        Self {
            nearest: Some((entity, section)),
            nearest_in_main_section: in_main_section.or(self.nearest_in_main_section),
        }
    }

    fn owner_of(self, entity: Entity, world: &World, filter: &OutputFilter) -> Option<PartOf> {
        let (nearest, section) = self.nearest?;
        let is_output = |entity| filter.guid_of(world, entity).is_some();
        if !is_output(entity) || world.get::<Parent>(entity).is_some_and(|parent| is_output(parent.0)) {
            return None;
        }
        let in_own_section = (section == section_of(world, entity)).then_some(nearest);
        in_own_section.or(self.nearest_in_main_section).map(PartOf)
    }
}

fn set_owner(mut generator: Generator<'_>, owner: Option<PartOf>) {
    generator.set(Generated::OWNER, owner);
    // In the output, a null owner would mean one that the game has despawned.
    if generator.world.get(generator.entity) == Some(&PartOf::NONE) {
        generator.world.remove::<PartOf>(generator.entity);
    }
}

fn section_of(world: &World, entity: Entity) -> SceneSection {
    world.get(entity).copied().unwrap_or_default()
}

#[derive(Default)]
pub(super) struct Owners {
    /// The possible owners of what lies inside each object. Kept only for objects with children or additional entities.
    inside: HashMap<Object, Candidates>,
    /// When the last update ended.
    updated_at: Option<Version>,
}

impl Owners {
    /// Gives owners to the entities of the `touched` objects, and to the entities below them whose owner changes as a
    /// result.
    pub(super) fn update(
        &mut self,
        objects: &Objects,
        mut touched: Vec<Object>,
        entities: &mut ObjectEntities,
        runs: &mut Runs,
        world: &mut World,
        filter: &OutputFilter,
    ) {
        let mut moved_additional = HashSet::default();
        if let Some(since) = self.updated_at {
            // An entity that a system has hidden, shown or given a parent is now in another table.
            let moved = world.read::<&EntityGuid, (OrderChanged, IncludePrefabs, IncludeDisabled)>();
            for &EntityGuid(guid) in &moved.changed_since(since) {
                let maker = runs.maker_of(guid);
                moved_additional.extend(maker.map(|_| guid));
                touched.extend(maker.or_else(|| objects.with_guid(guid)));
            }
        }
        // A stack, with the shallowest object on top.
        touched.retain(|&object| entities.is_baking(object));
        touched.stable_sort_by_key(|&object| std::cmp::Reverse((objects[object].depth, object)));
        touched.dedup();
        while let Some(object) = touched.pop() {
            let above = objects.parent(object).and_then(|parent| self.inside.get(&parent));
            let above = above.copied().unwrap_or_default();
            let entity = entities.of(object);
            let inside = above.inside(entity, world, filter);

            let owner = above.owner_of(entity, world, filter);
            let is_from_baker = &|ty| runs.adds_built_in(object, ty);
            set_owner(
                Generator { world, entity, generated: entities.generated_mut(object), is_from_baker },
                owner,
            );
            let is_settled = self.inside.get(&object) == Some(&inside);
            let is_due =
                |additional: &&mut Additional| !is_settled || moved_additional.contains(&additional.guid);
            for additional in runs.additional_mut(object).filter(is_due) {
                let owner = inside.owner_of(additional.entity, world, filter);
                let is_from_baker = &|ty| additional.added.contains(&ty);
                set_owner(
                    Generator {
                        world,
                        entity: additional.entity,
                        generated: &mut additional.generated,
                        is_from_baker,
                    },
                    owner,
                );
            }

            if objects.all_children(object).next().is_none() && runs.additional(object).next().is_none() {
                self.inside.remove(&object);
            } else if self.inside.insert(object, inside).is_some_and(|old| old != inside) {
                touched.extend(objects.all_children(object));
            }
        }
        self.updated_at = Some(world.checkpoint());
    }
}

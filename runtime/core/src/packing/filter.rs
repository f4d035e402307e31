//! Which entities and components leave a world.

use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;

use super::{CarriedOut, SceneId, describe};
use crate::component::{BakingRole, Buffer, Component, ComponentType, EntityGuid, Linked};
use crate::storage::{ArchetypeId, Table};
use crate::world::World;

/// What a differ or an entity scene sees of a world.
///
/// Entities without an [`EntityGuid`] are never seen, nor are baking, temporary and cleanup types. A reference
/// to an entity that is not seen becomes null.
#[derive(Clone, Debug, Default)]
pub struct OutputFilter {
    hiding_tags: Vec<ComponentType>,
    hidden_types: Vec<ComponentType>,
}

impl OutputFilter {
    /// Hides nothing more than is always hidden.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also hides every entity that has a `T`.
    #[must_use]
    pub fn hide_entities_with<T: Component>(mut self) -> Self {
        self.hiding_tags.push(ComponentType::of::<T>());
        self
    }

    /// Also hides the component `T`.
    #[must_use]
    pub fn hide_component<T: Component>(mut self) -> Self {
        self.hidden_types.extend(Some(ComponentType::of::<T>()).filter(|ty| !ty.is::<EntityGuid>()));
        self
    }

    /// The guids of the table's entities, or `None` if the filter hides them.
    pub(crate) fn guids_in<'a>(&self, table: &'a Table) -> Option<&'a [EntityGuid]> {
        table.slice().filter(|_| !self.hiding_tags.iter().any(|&tag| table.column_of(tag).is_some()))
    }

    /// The guid of `entity`, or `None` if the filter hides it.
    #[doc(hidden)]
    pub fn guid_of(&self, world: &World, entity: Entity) -> Option<Guid> {
        let (table, row) = world.store.row_of(entity)?;
        Some(self.guids_in(table)?[row].0)
    }

    pub(crate) fn shows_type(&self, ty: ComponentType) -> bool {
        ty.baking_role() == BakingRole::Output
            && !ty.is_bound_to_entity()
            && !ty.is::<SceneId>()
            && !ty.is::<CarriedOut>()
            && !self.hidden_types.contains(&ty)
    }

    /// The `types` that pass the filter, in order of name. Fails if one of them cannot be baked.
    pub(crate) fn output_types(&self, mut types: Vec<ComponentType>) -> Result<Vec<ComponentType>> {
        types.retain(|&ty| self.shows_type(ty));
        types.sort_unstable();
        for ty in &types {
            let (problem, help) = match ty.data() {
                Err(_) => ("is opaque", "remove `opaque` from it, or mark it `#[baking_type]`"),
                Ok(data) if data.has_entities && ty.is_shared() => {
                    ("is shared and holds an entity", "move the reference to a component that is not shared")
                }
                Ok(_) => continue,
            };
            let message = format!("`{ty}` {problem}, so it cannot be part of baked output");
            return Err(Error::new(ErrorKind::Scene, message).with_help(help));
        }
        Ok(types)
    }
}

/// A world as a filter sees it.
pub(crate) struct Output<'a> {
    world: &'a World,
    filter: &'a OutputFilter,
    types: HashMap<ArchetypeId, Arc<[ComponentType]>>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(world: &'a World, filter: &'a OutputFilter) -> Self {
        Self { world, filter, types: HashMap::default() }
    }

    /// The component types of `entity` that pass the filter, or why the entity cannot be output.
    pub(crate) fn types_of(&mut self, entity: Entity, table: &Table) -> Result<Arc<[ComponentType]>> {
        let world = self.world;
        let group = world
            .get::<Buffer<Linked>>(entity)
            .filter(|_| self.filter.shows_type(ComponentType::of::<Buffer<Linked>>()));
        let lacks_guid = |member: &&Linked| world.is_alive(member.0) && !world.has::<EntityGuid>(member.0);
        if let Some(member) = group.into_iter().flatten().find(lacks_guid) {
            let root = describe(world, entity);
            let member = describe(world, member.0);
            let error = Error::new(
                ErrorKind::Scene,
                format!("the linked group of {root} holds {member}, which has no guid"),
            );
            return Err(error.with_help("make the member with a baker, or take it out of the group"));
        }
        let types = self.types_in(table)?;
        let is_there =
            |ty: &ComponentType| !ty.can_be_vacant() || world.store.column_of_type(entity, *ty).is_some();
        Ok(if types.iter().all(is_there) { types } else { types.iter().copied().filter(is_there).collect() })
    }

    fn types_in(&mut self, table: &Table) -> Result<Arc<[ComponentType]>> {
        if let Some(types) = self.types.get(&table.archetype()) {
            return Ok(types.clone());
        }
        let types: Arc<[_]> = self
            .filter
            .output_types(
                self.world
                    .store
                    .archetype(table.archetype())
                    .all_types()
                    .iter()
                    .copied()
                    .filter(|ty| table.column_of(*ty).is_some() || !ty.is_transient())
                    .collect(),
            )?
            .into();
        self.types.insert(table.archetype(), types.clone());
        Ok(types)
    }
}

//! Linked groups: entities that are copied, despawned and switched off together.

use foldhash::{HashMap, HashSet};

use super::World;
use crate::component::{Buffer, Child, ComponentType, Linked};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::entity::Entity;
use crate::storage::{ColumnRows, ColumnValues, ComponentVec, dead_entity};

impl World {
    /// `root`, then the living members of its group, each once.
    pub(crate) fn group_of(&self, root: Entity) -> Vec<Entity> {
        let mut members = vec![root];
        if let Some(group) = self.get::<Buffer<Linked>>(root) {
            let mut seen = HashSet::from_iter([root]);
            members.extend(
                group
                    .iter()
                    .map(|link| link.0)
                    .filter(|&member| self.is_alive(member) && seen.insert(member)),
            );
        }
        members
    }

    pub(super) fn living_group_of(&self, root: Entity) -> Result<Vec<Entity>> {
        if self.is_alive(root) { Ok(self.group_of(root)) } else { Err(dead_entity(root)) }
    }

    /// Copies an entity with its linked group, and gives the copy of the entity.
    ///
    /// Copies have neither the [`Prefab`](crate::Prefab) tag nor cleanup components. References among the originals become
    /// references among the copies.
    ///
    /// # Errors
    /// If the entity was despawned, or a component is opaque and cannot be cloned. Nothing is made then.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let template = world.spawn((Prefab, Name::new("Rat")));
    /// let rat = world.instantiate(template)?;
    /// assert_eq!(world.read::<Entity, With<Name>>().single()?, rat);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn instantiate(&mut self, original: Entity) -> Result<Entity> {
        Ok(self.instantiate_batch(original, 1)?[0])
    }

    /// Makes `count` copies as [`instantiate`](Self::instantiate) does, column by column.
    ///
    /// # Errors
    /// As for `instantiate`, and if a world cannot hold so many entities.
    pub fn instantiate_batch(&mut self, original: Entity, count: usize) -> Result<Vec<Entity>> {
        self.catch_up_lent();
        let members = self.living_group_of(original)?;
        let total = members.len().saturating_mul(count);
        if total > u32::MAX as usize - self.len() {
            let message = format!("cannot make {count} copies: a world has room for {} entities", u32::MAX);
            return Err(Error::new(ErrorKind::InvalidOperation, message));
        }
        // Member by member: all copies of the first, then all copies of the second.
        let mut copies: Vec<_> = self.store.upcoming_entities().take(total).collect();
        let places: HashMap<_, _> = members.iter().copied().zip(0..).skip(1).collect();
        let copy_of = |entity: Entity, instance: usize| {
            let place = if entity == original { Some(0) } else { places.get(&entity).copied() };
            place.map_or(entity, |place: usize| copies[place * count + instance])
        };
        let staged = members.iter().map(|&member| self.copies_of(member, count, &copy_of));
        let staged = staged.collect::<Result<Vec<_>>>()?;
        self.batch(|world| {
            for (columns, copies) in staged.into_iter().zip(copies.chunks(count.max(1))) {
                let has_children = columns.iter().any(|column| column.ty().is::<Buffer<Child>>());
                world.spawn_rows(columns, count)?;
                if has_children {
                    copies.iter().for_each(|&parent| world.adopt_children(parent));
                }
            }
            Ok::<_, Error>(())
        })?;
        copies.truncate(count);
        Ok(copies)
    }

    fn copies_of(
        &self,
        entity: Entity,
        count: usize,
        copy_of: &impl Fn(Entity, usize) -> Entity,
    ) -> Result<Vec<ColumnRows>> {
        let (table, row) = self.store.row_of(entity).ok_or_else(|| dead_entity(entity))?;
        let copied = table
            .columns()
            .iter()
            .filter(|column| !column.ty().is_cleanup() && !column.ty().stays_with_template());
        let copy = copied.map(|column| {
            if let Some(value) = column.shared() {
                return Ok(ColumnRows::new(ColumnValues::Shared(value.clone())));
            }
            let mut values =
                ComponentVec::repeat(table.value(column.ty(), row).expect("it is a column here"), count)?;
            if column.ty().has_entities() {
                for instance in 0..count {
                    values.map_entities(instance..instance + 1, &mut |entity| copy_of(entity, instance));
                }
            }
            let disabled_words = if column.sides.disabled.get(row) { count.div_ceil(64) } else { 0 };
            let disabled = std::iter::repeat_n(u64::MAX, disabled_words).collect();
            Ok(ColumnRows::new(ColumnValues::Each(values)).with_disabled(disabled))
        });
        copy.chain(self.child_lists_of_copies(entity, count, copy_of).map(Ok)).collect()
    }

    /// Copies are born with those of the original's children that are copied too, in its order.
    fn child_lists_of_copies(
        &self,
        original: Entity,
        count: usize,
        copy_of: &impl Fn(Entity, usize) -> Entity,
    ) -> Option<ColumnRows> {
        let is_copied = |&child: &Entity| {
            count > 0 && copy_of(child, 0) != child && self.listed_parent(child) == Some(original)
        };
        let children: Vec<_> = self.listed_children(original).filter(is_copied).collect();
        if children.is_empty() {
            return None;
        }
        let mut lists = ComponentVec::new(ComponentType::of::<Buffer<Child>>());
        for instance in 0..count {
            lists.push(children.iter().map(|&child| Child(copy_of(child, instance))).collect::<Buffer<_>>());
        }
        Some(ColumnRows::new(ColumnValues::Each(lists)))
    }
}

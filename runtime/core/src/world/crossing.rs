//! Finding the links between parents and children that cross the border of some tables, without looking at them all.
//!
//! Tables that were streamed in together were *born linked* among themselves. Every later link, and every move of an
//! entity, stamps a chunk at one end at least. So if all of those tables are inside the border, only stamped chunks
//! need a look.

use foldhash::HashSet;
use kiln_ecs_base::entity::Entity;

use super::World;
use crate::component::{Buffer, Child, ComponentType, Parent};
use crate::storage::{CHUNK_ROWS, TableId, Version};

impl World {
    /// Those entities of the tables `inside` that have a listed parent or child outside them, by handle.
    pub(super) fn crossing_ends(&self, inside: &HashSet<TableId>) -> Vec<Entity> {
        let born = &self.reactions.child_lists.born_linked;
        let is_partly_outside =
            |(table, _): &(&TableId, _)| !inside.contains(table) && self.store.table(**table).len() > 0;
        let split_births: HashSet<_> =
            born.iter().filter(is_partly_outside).map(|(_, &birth)| birth).collect();
        let whole_birth = |table| born.get(&table).copied().filter(|birth| !split_births.contains(birth));
        let first_birth = inside.iter().filter_map(|&table| whole_birth(table)).min();
        let unchanged_until = |table: TableId| match inside.contains(&table) {
            true => Some(whole_birth(table).unwrap_or(Version::START)),
            false => first_birth.map(|first| born.get(&table).map_or(first, |&own| own.max(first))),
        };

        let is_inside = |entity| self.store.locate(entity).map(|location| inside.contains(&location.table));
        let mut ends = Vec::new();
        let mut check = |child: Entity| {
            let Some(parent) = self.listed_parent(child) else { return };
            match (is_inside(child), is_inside(parent)) {
                (Some(true), Some(false)) => ends.push(child),
                (Some(false), Some(true)) => ends.push(parent),
                _ => {}
            }
        };
        self.each_changed_holder(ComponentType::of::<Parent>(), unchanged_until, &mut check);
        self.each_changed_holder(ComponentType::of::<Buffer<Child>>(), unchanged_until, |parent| {
            self.listed_children(parent).for_each(&mut check)
        });
        ends.sort_unstable();
        ends.dedup();
        ends
    }

    /// Visits the entities in the chunks whose `ty` or order has changed since their table's version, if it has one.
    fn each_changed_holder(
        &self,
        ty: ComponentType,
        since: impl Fn(TableId) -> Option<Version>,
        mut visit: impl FnMut(Entity),
    ) {
        for table in self.store.tables_in_order_with(ty) {
            let Some(since) = since(table.id()) else { continue };
            let versions = &table.column_of(ty).expect("the table has it").sides.versions;
            for (chunk, entities) in table.entities().chunks(CHUNK_ROWS).enumerate() {
                if since == Version::START || versions.get(chunk).max(table.order.get(chunk)) > since {
                    entities.iter().copied().for_each(&mut visit);
                }
            }
        }
    }
}

//! Finding the tree links that lead into or out of a set of tables, without looking at every row.
//!
//! At first, tables that were streamed in together are linked only among themselves. Every later link, and every move
//! of an entity, stamps a chunk at one end at least. So if all of those tables are in the set, only stamped chunks need
//! checking.

use foldhash::HashSet;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use crate::component::{Buffer, Child, ComponentType, Parent, PartOf};
use crate::storage::{TableId, Version, rows_of};
use crate::world::World;

impl World {
    /// Each (child, parent) and (part, owner) pair of which exactly one is in the tables `inside`. Sorted.
    pub(crate) fn crossing_links(&self, inside: &HashSet<TableId>) -> Vec<(Entity, Entity)> {
        let births = &self.journal.streamed_together;
        let mut whole_births: HashSet<_> = inside.iter().filter_map(|table| births.get(table)).collect();
        for (table, birth) in births {
            if !inside.contains(table) && self.store.table(*table).len() > 0 {
                whole_births.remove(birth);
            }
        }
        let whole_birth = |table| births.get(&table).filter(|birth| whole_births.contains(birth)).copied();
        let first_birth = inside.iter().filter_map(|&table| whole_birth(table)).min();
        let unchanged_until = |table: TableId| match inside.contains(&table) {
            true => Some(whole_birth(table).unwrap_or(Version::START)),
            false => first_birth.map(|first| births.get(&table).map_or(first, |&own| own.max(first))),
        };

        let parents = self.parent_index();
        let owners = self.index_of(ComponentType::of::<PartOf>()).filter(|index| index.by_target.len() > 0);
        let is_inside = |entity| self.store.locate(entity).map(|location| inside.contains(&location.table));
        let mut links = Vec::new();
        let mut check = |below: Entity, above: Entity| {
            if is_inside(below).zip(is_inside(above)).is_some_and(|(below, above)| below != above) {
                links.push((below, above));
            }
        };
        let link_types = [
            ComponentType::of::<Parent>(),
            ComponentType::of::<PartOf>(),
            ComponentType::of::<Buffer<Child>>(),
        ];
        for (id, table) in self.store.all_tables() {
            let Some(since) = unchanged_until(id) else { continue };
            let columns = link_types.map(|ty| table.column_of(ty));
            // Unlike a parent, an owner has no component that marks it.
            if columns.iter().all(Option::is_none) && !(owners.is_some() && inside.contains(&id)) {
                continue;
            }
            let versions =
                || columns.iter().flatten().map(|column| &column.sides.versions).chain([&table.order]);
            let is_changed = |&chunk: &usize| {
                since == Version::START || versions().any(|versions| versions.get(chunk) > since)
            };
            for chunk in (0..table.chunk_count()).filter(is_changed) {
                for &entity in &table.entities()[rows_of(chunk, table.len())] {
                    for index in parents.iter().chain(&owners) {
                        index.target_of(entity).into_iter().for_each(|above| check(entity, above));
                        index.sources_of(entity).for_each(|below| check(below, entity));
                    }
                    self.linked_children(entity).for_each(|below| check(below, entity));
                }
            }
        }
        links.stable_sort();
        links.dedup();
        links
    }
}

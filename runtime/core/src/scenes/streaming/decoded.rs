//! Sections as columns of values, which no world has yet.
//!
//! Handles are given out only once the rows have been counted. Until then a reference is a placeholder, whose number is
//! the *ordinal* of a row, or past the rows the place of a key that is not among them.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::{Entity, PlaceholderKind};

use crate::component::{Buffer, Child, ComponentType, Parent, PartOf};
use crate::packing::Key;
use crate::storage::{ColumnRows, ColumnValues};
use crate::transform::ArrivingTable;
use crate::world::ArrivingLinks;

pub(super) fn placeholder(number: u32) -> Entity {
    PlaceholderKind::Patched.handle(number)
}

pub(super) fn ordinal_of(reference: Entity) -> Option<usize> {
    reference.is_placeholder().then_some(reference.index() as usize)
}

pub(super) struct DecodedTable {
    /// That of each row.
    pub(super) ordinals: Vec<u32>,
    pub(super) columns: Vec<ColumnRows>,
    /// The rows that have a parent, and are in no list.
    pub(super) strays: Vec<usize>,
}

#[derive(Default)]
pub(super) struct DecodedSections {
    pub(super) tables: Vec<DecodedTable>,
    pub(super) has_references: bool,
    /// What is referred to, and is not among the tables.
    pub(super) outside_keys: Vec<Key>,
    /// The same, to search for.
    pub(super) wanted_keys: HashSet<Key>,
    pub(super) links: ArrivingLinks,
    /// One for each table, if their matrices are right.
    pub(super) right_matrices: Option<Vec<ArrivingTable>>,
}

impl DecodedSections {
    pub(super) fn rows(&self) -> usize {
        self.tables.iter().map(|table| table.ordinals.len()).sum()
    }

    /// Points the references at `own`, the handles of all rows in their present order, and at those `outside`.
    pub(super) fn link(mut self, own: Vec<Entity>, outside: HashMap<Key, Entity>) -> Self {
        let mut handles = vec![Entity::NULL; own.len()];
        let ordinals = self.tables.iter().flat_map(|table| &table.ordinals);
        ordinals.zip(&own).for_each(|(&ordinal, &entity)| handles[ordinal as usize] = entity);
        handles.extend(self.outside_keys.iter().map(|key| outside.get(key).copied().unwrap_or(Entity::NULL)));

        let mut rest = &own[..];
        for (at, table) in self.tables.iter_mut().enumerate() {
            let entities = rest.split_off(..table.ordinals.len()).expect("each row has a handle");
            for (&part, owner) in
                entities.iter().zip(ColumnRows::find::<PartOf>(&table.columns).unwrap_or_default())
            {
                match ordinal_of(owner.0).filter(|&ordinal| ordinal < own.len()) {
                    Some(ordinal) => self.links.add_part(part, handles[ordinal]),
                    None => self.links.add_outward(part, ComponentType::of::<PartOf>()),
                }
            }
            for column in &mut table.columns {
                if let ColumnValues::Each(values) = &mut column.values {
                    values.map_entities(0..values.len(), &mut |entity| {
                        ordinal_of(entity).map_or(entity, |at| handles[at])
                    });
                }
            }
            self.links.add_children(
                entities,
                ColumnRows::find::<Buffer<Child>>(&table.columns).unwrap_or_default(),
            );
            table
                .strays
                .iter()
                .for_each(|&row| self.links.add_outward(entities[row], ComponentType::of::<Parent>()));
            if let Some(tables) = &mut self.right_matrices {
                tables[at] = ArrivingTable::new(entities, &table.columns, table.strays.iter().copied());
            }
        }
        self
    }
}

//! Sections as columns of values, which no world has yet.
//!
//! Handles are given out only once the rows have been counted. Until then a reference is a placeholder, whose number is
//! the *ordinal* of a row, or past the rows the place of a key that is not among them.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::{Entity, PlaceholderKind};

use crate::component::{Buffer, Child, ComponentType, Parent, PartOf};
use crate::entity_scene::{Memories, SceneId, SceneSection};
use crate::packing::Key;
use crate::scenes::remembering::required_by;
use crate::storage::{ColumnRows, ColumnValues, Version};
use crate::transform::ArrivingTable;
use crate::world::{ArrivingLinks, Return};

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
    pub(super) section: SceneSection,
    /// Whether its rows come from the section's memory, and not from the baseline.
    pub(super) is_remembered: bool,
}

/// An entity that is referred to, and is not among the tables.
pub(super) struct Outside {
    pub(super) key: Key,
    /// Its section, if it is baked.
    pub(super) section: Option<SceneSection>,
    /// Null until it is found, and if it has been despawned.
    pub(super) handle: Entity,
}

#[derive(Default)]
pub(super) struct DecodedSections {
    pub(super) tables: Vec<DecodedTable>,
    pub(super) has_references: bool,
    /// If there are references: the key of each row, and the number of each key.
    pub(super) keys: Vec<Key>,
    pub(super) numbers: HashMap<Key, u32>,
    pub(super) outside: Vec<Outside>,
    /// Once it is linked: the handle of each number.
    pub(super) handles: Vec<Entity>,
    /// The entities whose parent or owner the game has despawned.
    pub(super) orphans: Vec<Entity>,
    /// For each table, the entities of other sections that it refers to.
    pub(super) outward: Vec<Vec<Entity>>,
    pub(super) returns: Vec<Return>,
    pub(super) links: ArrivingLinks,
    /// One for each table, if their matrices are right.
    pub(super) right_matrices: Option<Vec<ArrivingTable>>,
}

impl DecodedSections {
    pub(super) fn rows(&self) -> usize {
        self.tables.iter().map(|table| table.ordinals.len()).sum()
    }

    /// Points the references at `own`, the handles of all rows in their present order, and at those outside.
    pub(super) fn link(mut self, own: Vec<Entity>) -> Self {
        let mut handles = vec![Entity::NULL; own.len()];
        let ordinals = self.tables.iter().flat_map(|table| &table.ordinals);
        ordinals.zip(&own).for_each(|(&ordinal, &entity)| handles[ordinal as usize] = entity);
        handles.extend(self.outside.iter().map(|outside| outside.handle));

        let mut sections = vec![None; handles.len()];
        for table in &self.tables {
            table.ordinals.iter().for_each(|&ordinal| sections[ordinal as usize] = Some(table.section));
        }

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
            let parents =
                ColumnRows::find::<Parent>(&table.columns).unwrap_or_default().iter().map(|parent| parent.0);
            let owners =
                ColumnRows::find::<PartOf>(&table.columns).unwrap_or_default().iter().map(|owner| owner.0);
            for (above, &entity) in parents.zip(entities).chain(owners.zip(entities)) {
                self.orphans.extend(ordinal_of(above).filter(|&at| handles[at].is_null()).map(|_| entity));
            }
            let mut outward = HashSet::default();
            for column in &mut table.columns {
                if let ColumnValues::Each(values) = &mut column.values {
                    values.map_entities(0..values.len(), &mut |entity| {
                        let Some(at) = ordinal_of(entity) else { return entity };
                        if sections[at] != Some(table.section) {
                            outward.insert(handles[at]);
                        }
                        handles[at]
                    });
                }
            }
            outward.remove(&Entity::NULL);
            self.outward.push(outward.into_iter().collect());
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
        Self { handles, ..self }
    }

    /// The entity that a linked row has become.
    pub(super) fn entity(&self, key: Key) -> Option<Entity> {
        self.numbers.get(&key).map(|&number| self.handles[number as usize]).filter(|entity| !entity.is_null())
    }

    /// Lists the linked rows that were in the world before their section was unloaded.
    pub(super) fn list_returns(mut self, scene: SceneId, memories: &Memories) -> Result<Self> {
        for (&section, memory) in memories.0.iter() {
            let notes = &memory.get()?.notes;
            let mut groups = Vec::new();
            for table in self.tables.iter().filter(|table| table.section == section) {
                let mut types: Vec<_> = table.columns.iter().map(ColumnRows::ty).collect();
                types.extend(
                    required_by(&types)
                        .into_iter()
                        .map(|required| required.0)
                        .filter(|ty| !ty.is_transient()),
                );
                types.push(ComponentType::of::<SceneId>());
                let mut entities = Vec::with_capacity(table.ordinals.len());
                for at in table.ordinals.iter().map(|&ordinal| ordinal as usize) {
                    entities.extend(
                        (table.is_remembered || notes.known.has(self.keys[at])).then(|| self.handles[at]),
                    );
                }
                entities.sort_unstable();
                groups.push((types, entities));
            }
            let (scene, section, was_seen) = (scene.0, section.0, notes.was_seen);
            self.returns.push(Return { scene, section, version: Version::START, was_seen, groups });
        }
        Ok(self)
    }
}

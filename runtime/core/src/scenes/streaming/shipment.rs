//! The background's part of a load: turning sections into columns of values.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::decoded::{DecodedSections, DecodedTable, Outside, placeholder};
use super::families::Families;
use crate::component::Registry;
use crate::entity_scene::{Baseline, Memories, OpenScene, SceneSection, Sections};
use crate::packing::{BakedRecord, BakedTables, Blobs, Key, PackedTable, Unpacker};
use crate::transform::{ArrivingTable, write_matrices};

/// Sections of baked output and their memories, with all that it takes to decode them.
#[derive(Clone)]
pub struct Shipment {
    pub(super) baseline: Baseline,
    pub(super) sections: Sections,
    pub(super) memories: Memories,
    registry: Registry,
}

/// Tables to decode, with the blobs that they refer to.
struct Batch<'a> {
    tables: &'a [PackedTable<'a>],
    blobs: &'a Blobs,
    /// If they come from a memory: its section, and the key of each row.
    remembered: Option<(SceneSection, &'a [Key])>,
}

impl Shipment {
    /// `sections` of `scene`.
    pub fn new(scene: &OpenScene, sections: Sections, registry: &Registry) -> Self {
        let memories = scene.memories.of(&sections);
        Self { baseline: scene.baseline.clone(), sections, memories, registry: registry.clone() }
    }

    /// Whether it is still what `scene` has for its sections.
    pub(super) fn is_of(&self, scene: &OpenScene) -> bool {
        let now = scene.memories.of(&self.sections);
        self.baseline.is(&scene.baseline)
            && now.0.len() == self.memories.0.len()
            && now.0.values().zip(self.memories.0.values()).all(|(now, own)| now.is(own))
    }

    /// Also works out the child lists, and if it is `with_matrices` those too.
    pub(super) fn decode(&self, with_matrices: bool) -> Result<DecodedSections> {
        let mut decoded = self.decode_values()?;
        // A parent that is null is no reference, but its child has to be seen to all the same.
        decoded.has_references |=
            decoded.tables.iter().flat_map(|table| &table.columns).any(|column| column.ty().is_relation());
        let mut places = HashMap::default();
        for memory in self.memories.0.values() {
            for (key, place) in &memory.get()?.notes.places {
                places.extend(decoded.numbers.get(key).map(|&ordinal| (ordinal, *place)));
            }
        }
        let families = Families::new(&decoded.tables, &places);
        let mut columns: Vec<_> = decoded.tables.iter_mut().map(|table| &mut table.columns).collect();
        let has_right_matrices = with_matrices && write_matrices(&mut columns, &families.nodes);
        decoded.tables = decoded.tables.into_iter().flat_map(|table| families.give_lists(table)).collect();
        decoded.right_matrices =
            has_right_matrices.then(|| decoded.tables.iter().map(|_| ArrivingTable::default()).collect());
        self.place_outside(&mut decoded)?;
        Ok(decoded)
    }

    fn decode_values(&self) -> Result<DecodedSections> {
        let mut decoded = DecodedSections::default();
        if self.memories.is_empty() {
            self.baseline.with_tables(&self.sections, &self.registry, &mut |tables, blobs| {
                decoded.add(&[Batch { tables, blobs, remembered: None }])
            })?;
            return Ok(decoded);
        }
        let mut replaced = HashSet::default();
        let mut remembered = Vec::new();
        for (&section, memory) in self.memories.0.iter() {
            let memory = memory.get()?;
            replaced
                .extend(memory.sources.iter().filter(|source| source.is_replaced).map(|source| source.key()));
            let mut blobs = Blobs::default();
            memory.entities.iter().for_each(|(_, record)| record.copy_blobs_to(&mut blobs));
            let mut keys = Vec::<Vec<Key>>::new();
            let mut rest = memory.entities.iter().map(|entity| entity.0);
            let records = memory.entities.iter().map(|entity| &entity.1).collect();
            let tables = BakedRecord::into_tables_with(records, &mut |table| {
                keys.resize(keys.len().max(table + 1), Vec::new());
                keys[table].extend(rest.next());
            });
            remembered.push((section, keys.concat(), BakedTables { tables, blobs }));
        }
        let mut baked = self.baseline.tables(&self.sections, &self.registry)?;
        baked.remove_rows(&replaced)?;
        let mut batches = vec![Batch { tables: &baked.tables, blobs: &baked.blobs, remembered: None }];
        for (section, keys, BakedTables { tables, blobs }) in &remembered {
            batches.push(Batch { tables, blobs, remembered: Some((*section, keys)) });
        }
        decoded.add(&batches)?;
        Ok(decoded)
    }

    /// Works out where each entity is that the sections refer to and do not hold.
    fn place_outside(&self, decoded: &mut DecodedSections) -> Result<()> {
        let mut outward = HashMap::<Key, Entity>::default();
        for memory in self.memories.0.values() {
            let strangers = memory.get()?.notes.strangers.iter().filter_map(|&bits| Entity::from_bits(bits));
            strangers.for_each(|stranger| _ = outward.entry(Key::of_handle(stranger)).or_insert(stranger));
            outward.extend(memory.outward.iter().copied());
        }
        let baked: Vec<_> = decoded
            .outside
            .iter()
            .map(|outside| outside.key)
            .filter(|key| !outward.contains_key(key))
            .collect();
        let sections = self.baseline.sections_of(&baked, &self.registry)?;
        for outside in &mut decoded.outside {
            outside.section = sections.get(&outside.key).copied();
            outside.handle = outward.get(&outside.key).copied().unwrap_or(Entity::NULL);
        }
        Ok(())
    }
}

impl DecodedSections {
    /// Decodes all the tables. A reference becomes a placeholder, whose number is that of its key.
    fn add(&mut self, batches: &[Batch]) -> Result<()> {
        let rows: usize = batches.iter().flat_map(|batch| batch.tables).map(|table| table.rows).sum();
        let number_rows = |numbers: &mut HashMap<Key, u32>, keys: &mut Vec<Key>| {
            for batch in batches {
                match batch.remembered {
                    Some((_, own)) => keys.extend_from_slice(own),
                    None => batch.tables.iter().for_each(|table| keys.extend(table.guids().map(Key::of))),
                }
            }
            numbers.extend(keys.iter().copied().zip(0..));
        };
        // Many scenes hold no references, and those are spared the map.
        self.has_references = batches.len() > 1;
        if self.has_references {
            number_rows(&mut self.numbers, &mut self.keys);
        }
        let mut ordinals = 0..;
        for batch in batches {
            let mut tokens = Unpacker::new(batch.blobs, |token| {
                if !std::mem::replace(&mut self.has_references, true) {
                    number_rows(&mut self.numbers, &mut self.keys);
                }
                let number = self.numbers.entry(Key(token)).or_insert_with(|| {
                    self.outside.push(Outside { key: Key(token), section: None, handle: Entity::NULL });
                    (rows + self.outside.len() - 1) as u32
                });
                Ok(placeholder(*number))
            });
            for table in batch.tables {
                self.tables.push(DecodedTable {
                    ordinals: ordinals.by_ref().take(table.rows).collect(),
                    columns: table.decode(&mut tokens)?,
                    strays: Vec::new(),
                    section: batch.remembered.map_or_else(|| table.section(), |(section, _)| section),
                    is_remembered: batch.remembered.is_some(),
                });
            }
        }
        Ok(())
    }
}

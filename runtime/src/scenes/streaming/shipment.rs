//! The background's part of a load: turning sections into columns of values.
//!
//! Handles are given out only once the rows have been counted. So the first decoding leaves every reference null,
//! and notes its key. If there were any, the columns that hold references are decoded again.

use foldhash::{HashMap, HashSet};

use crate::component::Registry;
use crate::diagnostic::Result;
use crate::entity::Entity;
use crate::entity_scene::{Baseline, Sections};
use crate::packing::{Key, PackedTable, Unpacker};
use crate::storage::ColumnRows;

/// Sections of baked output, with all that it takes to decode them.
#[derive(Clone)]
pub(crate) struct Shipment {
    pub(crate) baseline: Baseline,
    pub(crate) sections: Sections,
    pub(crate) registry: Registry,
}

pub(super) struct DecodedTable {
    pub(super) rows: usize,
    pub(super) columns: Vec<ColumnRows>,
}

#[derive(Default)]
pub(super) struct DecodedSections {
    pub(super) tables: Vec<DecodedTable>,
    pub(super) has_references: bool,
    /// What is referred to, and is not among the tables.
    pub(super) outside_keys: HashSet<Key>,
}

impl Shipment {
    pub(super) fn decode(&self) -> Result<DecodedSections> {
        self.baseline.with_tables(&self.sections, &self.registry, |packed, blobs| {
            let mut keys = HashSet::default();
            let mut tokens = Unpacker::new(blobs, |token| {
                keys.insert(Key(token));
                Ok(Entity::NULL)
            });
            let mut tables = Vec::new();
            for table in packed {
                tables.push(DecodedTable { rows: table.rows, columns: table.decode(&mut tokens)? });
            }
            drop(tokens);
            let has_references = !keys.is_empty();
            if has_references {
                for guid in packed.iter().flat_map(PackedTable::guids) {
                    keys.remove(&Key::of(guid));
                }
                keys.shrink_to_fit();
            }
            Ok(DecodedSections { tables, has_references, outside_keys: keys })
        })
    }

    /// Points the references at `own`, the handles of all rows in order, and at those `outside`.
    pub(super) fn link(
        &self,
        mut tables: Vec<DecodedTable>,
        own: Vec<Entity>,
        outside: HashMap<Key, Entity>,
    ) -> Result<Vec<DecodedTable>> {
        self.baseline.with_tables(&self.sections, &self.registry, |packed, blobs| {
            let mut handles = outside;
            handles.reserve(own.len());
            handles.extend(packed.iter().flat_map(PackedTable::guids).map(Key::of).zip(own));
            let mut tokens =
                Unpacker::new(blobs, |token| Ok(handles.get(&Key(token)).copied().unwrap_or(Entity::NULL)));
            for (table, packed) in tables.iter_mut().zip(packed) {
                let referring = packed.columns.iter().filter(|column| column.ty.has_entities());
                let referring = PackedTable { rows: packed.rows, columns: referring.cloned().collect() };
                table.columns.retain(|column| !column.ty().has_entities());
                table.columns.extend(referring.decode(&mut tokens)?);
            }
            Ok(tables)
        })
    }
}

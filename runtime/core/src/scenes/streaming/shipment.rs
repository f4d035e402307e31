//! The background's part of a load: turning sections into columns of values.

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;

use super::decoded::{DecodedSections, DecodedTable, placeholder};
use super::families::Families;
use crate::component::Registry;
use crate::entity_scene::{Baseline, Sections};
use crate::packing::{Key, PackedTable, Unpacker};
use crate::transform::{ArrivingTable, write_matrices};

/// Sections of baked output, with all that it takes to decode them.
#[derive(Clone)]
pub struct Shipment {
    pub baseline: Baseline,
    pub sections: Sections,
    pub registry: Registry,
}

impl Shipment {
    /// Also works out the child lists, and if it is `with_matrices` those too.
    pub(super) fn decode(&self, with_matrices: bool) -> Result<DecodedSections> {
        let mut decoded = self.decode_values()?;
        // A parent that is null is no reference, but its child has to be seen to all the same.
        decoded.has_references |=
            decoded.tables.iter().flat_map(|table| &table.columns).any(|column| column.ty().is_relation());
        let families = Families::new(&decoded.tables);
        let mut columns: Vec<_> = decoded.tables.iter_mut().map(|table| &mut table.columns).collect();
        let has_right_matrices = with_matrices && write_matrices(&mut columns, &families.nodes);
        decoded.tables = decoded.tables.into_iter().flat_map(|table| families.give_lists(table)).collect();
        decoded.right_matrices =
            has_right_matrices.then(|| decoded.tables.iter().map(|_| ArrivingTable::default()).collect());
        Ok(decoded)
    }

    fn decode_values(&self) -> Result<DecodedSections> {
        self.baseline.with_tables(&self.sections, &self.registry, |packed, blobs| {
            let rows: usize = packed.iter().map(|table| table.rows).sum();
            // Many scenes hold no references, and those are spared the map.
            let mut numbers: Option<HashMap<Key, u32>> = None;
            let mut outside_keys = Vec::new();
            let mut tokens = Unpacker::new(blobs, |token| {
                let own = || packed.iter().flat_map(PackedTable::guids).map(Key::of).zip(0..).collect();
                let number = numbers.get_or_insert_with(own).entry(Key(token)).or_insert_with(|| {
                    outside_keys.push(Key(token));
                    (rows + outside_keys.len() - 1) as u32
                });
                Ok(placeholder(*number))
            });
            let mut ordinals = 0..;
            let mut tables = Vec::new();
            for table in packed {
                let ordinals = ordinals.by_ref().take(table.rows).collect();
                tables.push(DecodedTable {
                    ordinals,
                    columns: table.decode(&mut tokens)?,
                    strays: Vec::new(),
                });
            }
            drop(tokens);
            let wanted_keys = outside_keys.iter().copied().collect();
            Ok(DecodedSections {
                tables,
                has_references: numbers.is_some(),
                outside_keys,
                wanted_keys,
                ..DecodedSections::default()
            })
        })
    }
}

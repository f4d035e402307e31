//! One baked entity as bytes, which mean the same in every world.

use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::data::dynamic::Token;
use kiln_ecs_base::data::{Data, Decoder, EncodeTokens, Encoder};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;

use super::{
    Blobs, NULL_TOKEN, PackedColumn, PackedTable, SceneSection, holds_blobs, recode, visit_references,
};
use crate::component::{
    Buffer, Component, ComponentType, DataComponent, EntityGuid, Linked, Name, Parent, PartOf,
};
use crate::storage::Table;
use crate::world::World;

/// A guid folded to the 64 bits that stand for an entity in encoded values. Files depend on the folding.
#[derive(kiln_ecs_macros::Data, Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub u64);

impl Key {
    /// The key of `guid`.
    #[inline]
    pub fn of(guid: Guid) -> Self {
        let bits = guid.to_bits();
        let folded = bits as u64 ^ ((bits >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Self(folded.min(NULL_TOKEN - 1))
    }
}

/// The output components of an entity.
#[derive(Clone)]
pub struct BakedRecord {
    /// Encoded, so that it serves as the cell of `EntityGuid` too.
    guid: [u8; 16],
    types: Arc<[ComponentType]>,
    /// For each type except `EntityGuid`: an enabled flag, then the value with its length.
    bytes: Arc<[u8]>,
    /// The blobs that its cells refer to, among others.
    blobs: Option<Arc<Blobs>>,
}

/// One component of a [`BakedRecord`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell<'a> {
    /// The component's type.
    pub ty: ComponentType,
    pub(crate) is_enabled: bool,
    /// The encoded value.
    pub value: &'a [u8],
}

impl Cell<'_> {
    /// The keys in the cell of a linked group.
    pub(crate) fn members(self) -> Vec<Key> {
        let tokens = Vec::<u64>::decode(&mut Decoder::plain(self.value)).unwrap_or_default();
        tokens.into_iter().map(Key).collect()
    }
}

/// Encodes records, reusing its buffers.
#[derive(Default)]
pub struct Recorder {
    record: Vec<u8>,
    value: Vec<u8>,
}

impl Recorder {
    pub(crate) fn record(
        &mut self,
        guid: Guid,
        types: Arc<[ComponentType]>,
        (table, row): (&Table, usize),
        tokens: &mut dyn EncodeTokens,
    ) -> BakedRecord {
        let mut record = std::mem::take(&mut self.record);
        record.clear();
        let mut out = Encoder::plain(&mut record);
        for &ty in types.iter().filter(|ty| !ty.is::<EntityGuid>()) {
            let cell = self.cell(ty, (table, row), tokens);
            cell.is_enabled.encode(&mut out);
            out.put_counted(cell.value);
        }
        self.record = record;
        self.finish(guid, types)
    }

    /// A record from a cell of each of `types`.
    pub(crate) fn assemble<'a>(
        &mut self,
        guid: Guid,
        types: Arc<[ComponentType]>,
        cells: impl Iterator<Item = Cell<'a>>,
    ) -> BakedRecord {
        self.record.clear();
        let mut out = Encoder::plain(&mut self.record);
        for cell in cells.filter(|cell| !cell.ty.is::<EntityGuid>()) {
            cell.is_enabled.encode(&mut out);
            out.put_counted(cell.value);
        }
        self.finish(guid, types)
    }

    fn finish(&self, guid: Guid, types: Arc<[ComponentType]>) -> BakedRecord {
        BakedRecord { guid: guid.to_bits().to_le_bytes(), types, bytes: self.record[..].into(), blobs: None }
    }

    pub(crate) fn cell(
        &mut self,
        ty: ComponentType,
        (table, row): (&Table, usize),
        tokens: &mut dyn EncodeTokens,
    ) -> Cell<'_> {
        let (value, column) = table.value(ty, row).zip(table.any_column_of(ty)).expect("it is a column here");
        self.value.clear();
        match value.downcast::<Buffer<Linked>>() {
            // A member that is not output leaves no hole in its group.
            Some(group) => {
                let members =
                    group.iter().map(|member| tokens.entity(member.0)).filter(|&token| token != NULL_TOKEN);
                members.collect::<Vec<_>>().encode(&mut Encoder::plain(&mut self.value));
            }
            None => value.encode(&mut Encoder::new(&mut self.value, tokens)),
        }
        Cell { ty, is_enabled: !column.sides.disabled.get(row), value: &self.value }
    }
}

impl BakedRecord {
    #[inline]
    pub(crate) fn guid(&self) -> Guid {
        Guid::from_bits(u128::from_le_bytes(self.guid))
    }

    /// The components, in order of type.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let mut bytes = Decoder::plain(&self.bytes);
        self.types.iter().map_while(move |&ty| {
            if ty.is::<EntityGuid>() {
                return Some(Cell { ty, is_enabled: true, value: &self.guid });
            }
            Some(Cell { ty, is_enabled: bool::decode(&mut bytes).ok()?, value: bytes.take_counted().ok()? })
        })
    }

    pub(crate) fn types(&self) -> impl Iterator<Item = ComponentType> {
        self.types.iter().copied()
    }

    pub(crate) fn prefetch(&self) {
        crate::simd::prefetch(&self.bytes, 0);
    }

    /// The component of type `ty`, if the entity has one.
    pub fn cell(&self, ty: ComponentType) -> Option<Cell<'_>> {
        self.cells().find(|cell| cell.ty == ty)
    }

    pub(crate) fn has<T: 'static>(&self) -> bool {
        self.types.iter().any(|ty| ty.is::<T>())
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.guid == other.guid
            && self.types == other.types
            && (Arc::ptr_eq(&self.bytes, &other.bytes) || self.bytes == other.bytes)
    }

    /// Decodes a component. `T` must hold no entities or blobs.
    pub fn get<T: DataComponent>(&self) -> Option<T> {
        let ty = ComponentType::of::<T>();
        let at = self.types.iter().position(|&own| own == ty)?;
        T::decode(&mut Decoder::plain(self.cells().nth(at)?.value)).ok()
    }

    pub(crate) fn section(&self) -> SceneSection {
        self.get().unwrap_or_default()
    }

    pub(crate) fn encoded<T: Component>(&self) -> Option<&[u8]> {
        self.cell(ComponentType::of::<T>()).map(|cell| cell.value)
    }

    /// The key in a component that is one reference.
    pub(crate) fn target<T: Component>(&self) -> Option<Key> {
        let token = u64::from_le_bytes(self.encoded::<T>()?.try_into().ok()?);
        (token != NULL_TOKEN).then_some(Key(token))
    }

    /// The key of its parent, or else of its owner.
    pub(crate) fn above(&self) -> Option<Key> {
        self.target::<Parent>().or(self.target::<PartOf>())
    }

    /// The keys that its values refer to.
    pub(crate) fn references(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        for cell in self.cells().filter(|cell| cell.ty.has_entities()) {
            visit_references(cell.ty, cell.value, 1, &mut |token| {
                if let Token::Entity(key) = token {
                    keys.push(Key(key));
                }
            });
        }
        keys
    }

    /// Holds on to `blobs`, if any of its types can refer to one.
    pub(crate) fn keep_blobs(&mut self, blobs: &Arc<Blobs>) {
        if self.types.iter().copied().any(holds_blobs) {
            self.blobs = Some(blobs.clone());
        }
    }

    pub(crate) fn copy_blobs_to(&self, blobs: &mut Blobs) {
        if self.blobs.is_some() {
            self.cells().for_each(|cell| self.copy_blobs_of(cell, blobs));
        }
    }

    /// Copies the blobs that one of its cells refers to.
    pub(crate) fn copy_blobs_of(&self, cell: Cell, blobs: &mut Blobs) {
        if let Some(own) = &self.blobs {
            blobs.copy_referenced(own, cell.ty, cell.value, 1);
        }
    }

    /// The same entity under another guid, with `map` applied to its references.
    pub(crate) fn renamed(&self, guid: Guid, map: &dyn Fn(Key) -> Key) -> Result<Self> {
        let mut values: Vec<_> = self.cells().map(|cell| cell.value.to_vec()).collect();
        let columns = self.types.iter().zip(&mut values).map(|(&ty, value)| (ty, value, 1));
        let blobs = recode(columns.collect(), &self.blobs.clone().unwrap_or_default(), map)?;
        let cells = self.cells().zip(&values).map(|(cell, value)| Cell { value, ..cell });
        let mut renamed = Recorder::default().assemble(guid, self.types.clone(), cells);
        renamed.keep_blobs(&Arc::new(blobs));
        Ok(renamed)
    }

    /// A record that has nothing but its guid and `cell`.
    pub(crate) fn of_cell(guid: Guid, cell: Option<Cell>, blobs: &Arc<Blobs>) -> Self {
        let mut types = vec![ComponentType::of::<EntityGuid>()];
        types.extend(cell.map(|cell| cell.ty));
        types.sort_unstable();
        let mut record = Recorder::default().assemble(guid, types.into(), cell.into_iter());
        record.keep_blobs(blobs);
        record
    }

    /// Sorts records into tables. Both tables and rows keep the order of first appearance.
    pub(crate) fn into_tables(records: Vec<&Self>) -> Vec<PackedTable<'static>> {
        Self::into_tables_with(records, &mut |_| {})
    }

    /// As [`into_tables`](Self::into_tables), and tells `placed` the table of each record in turn.
    pub(crate) fn into_tables_with(
        records: Vec<&Self>,
        placed: &mut dyn FnMut(usize),
    ) -> Vec<PackedTable<'static>> {
        let mut tables = Vec::new();
        let mut places = HashMap::default();
        for record in records {
            let mut shared = Vec::new();
            if record.types.iter().any(|ty| ty.is_shared()) {
                shared.extend(record.cells().filter(|cell| cell.ty.is_shared()).map(|cell| cell.value));
            }
            let at = *places.entry((&*record.types, shared)).or_insert_with(|| {
                tables.push(PackedTable {
                    rows: 0,
                    columns: record.types.iter().copied().map(PackedColumn::new).collect(),
                });
                tables.len() - 1
            });
            placed(at);
            let table = &mut tables[at];
            for (column, cell) in table.columns.iter_mut().zip(record.cells()) {
                if table.rows == 0 || !cell.ty.is_shared() {
                    column.values.to_mut().extend_from_slice(cell.value);
                }
                if !cell.is_enabled {
                    column.disabled.push(table.rows);
                }
            }
            table.rows += 1;
        }
        tables
    }
}

/// An entity as messages show it.
pub fn describe(world: &World, entity: Entity) -> String {
    world.get::<Name>(entity).map_or_else(|| format!("entity {entity}"), |name| format!("`{name}`"))
}

/// The error for two entities with the same guid.
pub fn duplicate_guid(world: &World, guid: Guid, entities: [Entity; 2]) -> Error {
    let [first, second] = entities.map(|entity| describe(world, entity));
    Error::new(ErrorKind::Scene, format!("{first} and {second} have the same guid, {guid}"))
        .with_help("an instance shares its original's guid: remove its `EntityGuid`, or give it another")
}

//! A set of component types, and the tables that have it.

use std::sync::Arc;

use foldhash::HashMap;

use super::TableId;
use crate::component::{Buffer, ComponentType, Linked, Remnant, TypeIndex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArchetypeId(pub(super) u32);

impl ArchetypeId {
    /// The archetype without components.
    pub(super) const EMPTY: Self = Self(0);

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The place of a type among the columns of an archetype's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ColumnIndex(pub(super) u16);

impl ColumnIndex {
    /// Past the end of any table's columns.
    pub(super) const NONE: Self = Self(u16::MAX);

    #[inline(always)]
    pub(crate) fn get(self) -> usize {
        usize::from(self.0)
    }
}

/// Columns by [`TypeIndex`].
#[derive(Clone)]
pub(super) struct ColumnLookup(Arc<[ColumnIndex]>);

impl ColumnLookup {
    fn new(types: &[ComponentType]) -> Self {
        assert!(types.len() < ColumnIndex::NONE.get(), "an entity can have at most 65,534 components");
        let mut columns =
            vec![ColumnIndex::NONE; types.iter().map(|ty| ty.index().get() + 1).max().unwrap_or(0)];
        for (column, ty) in types.iter().enumerate() {
            columns[ty.index().get()] = ColumnIndex(column as u16);
        }
        Self(columns.into())
    }

    #[inline(always)]
    pub(super) fn get(&self, ty: TypeIndex) -> ColumnIndex {
        self.0.get(ty.get()).copied().unwrap_or(ColumnIndex::NONE)
    }
}

pub(crate) struct Archetype {
    /// Sorted by name, so that nothing depends on which type a program happened to use first.
    types: Box<[ComponentType]>,
    pub(super) lookup: ColumnLookup,
    /// In order of iteration. Without shared types there is one for good; with them, those that are in use.
    pub(super) tables: Vec<TableId>,
    /// `tables`, listed under the hash of each of their shared values.
    pub(super) by_shared_value: HashMap<u64, Vec<TableId>>,
    /// Tables whose shared values fell out of use, ready for others.
    pub(super) spare_tables: Vec<TableId>,
    pub(crate) has_shared: bool,
    pub(crate) has_cleanup: bool,
    pub(crate) has_group: bool,
    pub(crate) is_remnant: bool,
}

impl Archetype {
    /// `types` are distinct components, sorted.
    pub(super) fn new(types: &[ComponentType]) -> Self {
        Self {
            types: types.into(),
            lookup: ColumnLookup::new(types),
            tables: Vec::new(),
            by_shared_value: HashMap::default(),
            spare_tables: Vec::new(),
            has_shared: types.iter().any(|ty| ty.is_shared()),
            has_cleanup: types.iter().any(|ty| ty.is_cleanup()),
            has_group: types.iter().any(|ty| ty.is::<Buffer<Linked>>()),
            is_remnant: types.iter().any(|ty| ty.is::<Remnant>()),
        }
    }

    #[inline]
    pub(crate) fn types(&self) -> &[ComponentType] {
        &self.types
    }

    pub(crate) fn column_of(&self, ty: ComponentType) -> Option<ColumnIndex> {
        Some(self.lookup.get(ty.index())).filter(|column| self.types.get(column.get()) == Some(&ty))
    }

    pub(crate) fn has(&self, ty: ComponentType) -> bool {
        self.column_of(ty).is_some()
    }

    #[inline]
    pub(crate) fn tables(&self) -> &[TableId] {
        &self.tables
    }

    /// The tables that hold a shared value with this hash, in order of iteration.
    pub(crate) fn tables_with_hash(&self, hash: u64) -> &[TableId] {
        self.by_shared_value.get(&hash).map_or(&[], Vec::as_slice)
    }
}

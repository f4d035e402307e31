//! A set of component types, and the tables that have it.

use super::table_lists::TableLists;
use super::{TableId, set_bits};
use crate::component::{Buffer, Child, ComponentType, Linked, Prefab, Remnant, Transient};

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

/// A set of archetypes, as one bit for each archetype of a store.
#[derive(Clone, Default)]
pub(crate) struct ArchetypeSet(Vec<u64>);

impl ArchetypeSet {
    pub(crate) fn insert(&mut self, id: ArchetypeId) {
        let word = id.index() / 64;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (id.index() % 64);
    }

    pub(crate) fn remove(&mut self, id: ArchetypeId) {
        if let Some(word) = self.0.get_mut(id.index() / 64) {
            *word &= !(1 << (id.index() % 64));
        }
    }

    pub(crate) fn contains(&self, id: ArchetypeId) -> bool {
        self.word(id.index() / 64) >> (id.index() % 64) & 1 != 0
    }

    fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    fn members(words: impl Iterator<Item = u64>) -> impl Iterator<Item = ArchetypeId> {
        let words = words.enumerate().filter(|(_, word)| *word != 0);
        words.flat_map(|(index, word)| set_bits(word).map(move |bit| ArchetypeId((index * 64 + bit) as u32)))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = ArchetypeId> {
        Self::members(self.0.iter().copied())
    }

    /// The archetypes that are in `self` and in `other`, but not in `except`.
    pub(crate) fn common_except(&self, other: &Self, except: &Self) -> impl Iterator<Item = ArchetypeId> {
        Self::members(
            self.0.iter().enumerate().map(|(index, word)| word & other.word(index) & !except.word(index)),
        )
    }

    /// How many archetypes are in `self` and not in `other`.
    pub(crate) fn count_outside(&self, other: &Self) -> usize {
        self.0.iter().enumerate().map(|(index, word)| (word & !other.word(index)).count_ones() as usize).sum()
    }
}

pub(crate) struct Archetype {
    /// Sorted by name, so that nothing depends on which type a program happened to use first.
    types: Box<[ComponentType]>,
    /// The types of its tables' [attached](super::tables::attached) columns, which come after the others.
    attached: Vec<ComponentType>,
    /// Both lists together, sorted by name.
    all_types: Vec<ComponentType>,
    /// One permanent table, or, with shared types, one table for each combination of shared values in use.
    pub(super) tables: TableLists,
    /// How many of the tables have rows.
    pub(super) occupied_tables: usize,
    pub(crate) has_shared: bool,
    pub(crate) has_cleanup: bool,
    pub(crate) has_group: bool,
    pub(crate) has_children: bool,
    pub(crate) has_relations: bool,
    pub(crate) has_carriers: bool,
    /// Whether one of its types requires a component that is missing here, or is sparse and so may be absent.
    pub(crate) lacks_required: bool,
    pub(crate) is_template: bool,
    pub(crate) is_remnant: bool,
    /// Whether its entities are [`Transient`].
    pub(crate) is_view: bool,
}

impl Archetype {
    /// `types` are distinct components, sorted.
    pub(super) fn new(types: &[ComponentType]) -> Self {
        assert!(types.len() < ColumnIndex::NONE.get(), "an entity can have at most 65,534 components");
        Self {
            types: types.into(),
            attached: Vec::new(),
            all_types: types.into(),
            is_view: types.iter().any(|ty| ty.is::<Transient>()),
            tables: TableLists::default(),
            occupied_tables: 0,
            has_shared: types.iter().any(|ty| ty.is_shared()),
            has_cleanup: types.iter().any(|ty| ty.is_cleanup()),
            has_group: types.iter().any(|ty| ty.is::<Buffer<Linked>>()),
            has_children: types.iter().any(|ty| ty.is::<Buffer<Child>>()),
            has_relations: types.iter().any(|ty| ty.is_relation()),
            has_carriers: types.iter().any(|ty| ty.carried().is_some()),
            lacks_required: (types.iter().flat_map(|ty| ty.required()))
                .any(|required| !types.contains(&required.ty()) || required.ty().is_sparse()),
            is_template: types.iter().any(|ty| ty.is::<Prefab>()),
            is_remnant: types.iter().any(|ty| ty.is::<Remnant>()),
        }
    }

    #[inline]
    pub(crate) fn types(&self) -> &[ComponentType] {
        &self.types
    }

    pub(crate) fn attached(&self) -> &[ComponentType] {
        &self.attached
    }

    /// The types that one of its entities may have, sorted by name.
    #[inline]
    pub(crate) fn all_types(&self) -> &[ComponentType] {
        &self.all_types
    }

    pub(super) fn attach(&mut self, ty: ComponentType) {
        assert!(
            self.all_types.len() + 1 < ColumnIndex::NONE.get(),
            "an entity can have at most 65,534 components"
        );
        self.attached.push(ty);
        self.all_types.insert(self.all_types.partition_point(|own| *own < ty), ty);
    }

    /// The column may be an attached one.
    pub(crate) fn column_of(&self, ty: ComponentType) -> Option<ColumnIndex> {
        self.types.iter().chain(&self.attached).position(|own| *own == ty).map(|at| ColumnIndex(at as u16))
    }

    /// Whether `ty` is one of the types that make the archetype.
    pub(crate) fn has(&self, ty: ComponentType) -> bool {
        self.types.contains(&ty)
    }

    /// The tables, in the order that queries visit them. Some may be empty.
    #[inline]
    pub(crate) fn tables(&self) -> &[TableId] {
        self.tables.all()
    }

    /// The tables that hold a shared value with this hash, in order of iteration. Some may be empty.
    pub(crate) fn tables_with_hash(&self, hash: u64) -> &[TableId] {
        self.tables.with_hash(hash)
    }
}

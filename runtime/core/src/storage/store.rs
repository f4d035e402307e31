//! All the entities and components of a world, and how to find their tables.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::vec::IntoIter;

use foldhash::HashMap;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::directory::Directory;
use super::memory::capacity::Memory;
use super::slots::Slots;
use super::structural::dormant::Dormant;
use super::structural::edge::Edges;
use super::structural::recipe::Recipes;
use super::view::ViewTables;
use super::{
    Archetype, ArchetypeId, ArchetypeSet, HandlePool, Handles, Location, RawTable, SlotState, Table, TableId,
    Version,
};
use crate::component::ComponentType;

/// A counter that changes when a store gains an archetype, a table or a column, or an archetype becomes occupied or empty.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Occupancy(pub(super) u64);

impl Occupancy {
    #[inline(always)]
    pub(crate) fn to_bits(self) -> u64 {
        self.0
    }
}

/// All entities and their components. Invariant: a living entity's slot points to the table row that lists it.
pub struct Store {
    pub(super) slots: Slots,
    /// Only ever added to.
    pub(super) tables: Vec<Table>,
    pub(super) directory: Directory,
    /// Only ever added to, so that queries can match each once.
    pub(super) archetypes: Vec<Archetype>,
    pub(super) by_types: HashMap<Box<[ComponentType]>, ArchetypeId>,
    pub(super) edges: Edges,
    pub(super) recipes: Recipes,
    /// The archetypes that have entities.
    pub(super) occupied: ArchetypeSet,
    pub(super) occupancy: Occupancy,
    pub(super) memory: Memory,
    pub(super) dormant: Dormant,
    /// How many times all entities were replaced, by a restore or a resume. Versions may go back then.
    pub(crate) replacements: u64,
    /// The version of the last replacement.
    pub(super) replaced_at: Version,
    /// The current version, which writes are stamped with.
    now: AtomicU64,
    /// The handles of the last batch, where they are spread over tables.
    pub(super) spawned: Vec<Entity>,
    /// How many attached columns the archetypes have gained.
    pub(super) attachments: usize,
    /// Whether the components of the view are attached. In a conversion world they are columns like any other.
    pub(super) attaches: bool,
    pub(super) view: ViewTables,
}

impl Store {
    pub(crate) fn new() -> Self {
        let mut store = Self {
            slots: Slots::default(),
            tables: Vec::new(),
            directory: Directory::default(),
            archetypes: Vec::new(),
            by_types: HashMap::default(),
            edges: Edges::default(),
            recipes: Recipes::default(),
            occupied: ArchetypeSet::default(),
            occupancy: Occupancy::default(),
            memory: Memory::default(),
            dormant: Dormant::default(),
            replaced_at: Version::START,
            replacements: 0,
            now: AtomicU64::new(Version::START.after(1).0),
            spawned: Vec::new(),
            attachments: 0,
            attaches: true,
            view: ViewTables::default(),
        };
        store.archetype_of(&[]).expect("no type is repeated");
        store
    }

    #[inline(always)]
    pub(crate) fn now(&self) -> Version {
        Version(self.now.load(Relaxed))
    }

    /// As [`Store::now`], in a form that the optimiser can keep in a register.
    #[inline(always)]
    pub(super) fn present(&mut self) -> Version {
        Version(*self.now.get_mut())
    }

    /// Advances the clock. All changes so far are at or before the result, and all later ones are after it.
    pub(crate) fn checkpoint(&self) -> Version {
        Version(self.now.fetch_add(1, Relaxed))
    }

    /// The version to count changes from, for a reader that last ran at `version` and is not restored with the world.
    #[inline]
    pub(crate) fn comparable(&self, version: Version) -> Version {
        if version < self.replaced_at { Version::START } else { version }
    }

    /// Notes that all entities are being replaced.
    pub(super) fn note_replaced(&mut self) {
        self.replacements += 1;
        self.replaced_at = self.now();
    }

    /// Moves the clock forward to `version`.
    #[inline(always)]
    pub(crate) fn advance_to(&mut self, version: Version) {
        let now = self.now.get_mut();
        *now = version.0.max(*now);
    }

    /// Makes the components of the view columns like any other, from now on.
    pub(crate) fn stop_attaching(&mut self) {
        self.attaches = false;
    }

    pub(crate) fn len(&self) -> usize {
        self.state_len() + if self.is_view_hidden() { 0 } else { self.slots.living_in_view() }
    }

    /// How many entities there are that are not `Transient`.
    pub(crate) fn state_len(&self) -> usize {
        self.slots.living() - self.dormant.count()
    }

    /// One more than the highest index that a living entity of the state can have.
    pub(crate) fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// The handles to come. Dormant entities are no part of the state, so their slots count as free.
    pub(crate) fn future_handles(&self) -> Handles {
        match self.dormant.count() {
            0 => self.slots.handles().into_owned(),
            _ => self.slots.handles_without(|table| self.table(table).len() == 0),
        }
    }

    /// Appends a digest of [`Store::future_handles`].
    pub(crate) fn digest_handles(&self, words: &mut Vec<u64>) {
        if self.dormant.count() == 0 {
            self.slots.handles().digest(words)
        } else {
            self.future_handles().digest(words)
        }
    }

    /// The slots, as a saved game stores them.
    pub(crate) fn slot_state(&self) -> SlotState {
        let mut living =
            self.tables.iter().filter(|table| !table.is_view()).flat_map(|table| table.entities()).copied();
        SlotState::new(&self.future_handles(), &mut living)
    }

    /// See [`Slots::lend_handles`].
    #[inline]
    pub(crate) fn lend_handles(&mut self) -> &std::sync::Arc<HandlePool> {
        self.slots.lend_handles()
    }

    /// Whether a command has yet to spawn the entity.
    pub(crate) fn is_reserved(&mut self, entity: Entity) -> bool {
        self.slots.is_reserved(entity)
    }

    /// Makes the reserved ones among `entities` the next handles to be given out, in order. Counts those of the state.
    #[inline]
    pub(crate) fn unreserve(&mut self, entities: impl DoubleEndedIterator<Item = Entity>) -> usize {
        entities.rev().filter(|&entity| self.slots.unreserve(entity) && !entity.is_transient()).count()
    }

    /// Uses up the next `count` handles, which were unreserved for a spawn that failed.
    pub(crate) fn waste_handles(&mut self, count: usize) {
        self.slots.waste(count);
    }

    /// The handles that the next entities will get.
    pub(crate) fn upcoming_entities(&self) -> impl Iterator<Item = Entity> {
        Handles::upcoming(self.slots.handles())
    }

    #[inline(always)]
    pub(crate) fn locate(&self, entity: Entity) -> Option<Location> {
        let location = self.slots.location_or_nowhere(entity)?;
        (location.row() < self.tables.get(location.table.index())?.len()).then_some(location)
    }

    /// The table and row of a living entity.
    #[inline(always)]
    pub fn row_of(&self, entity: Entity) -> Option<(&Table, usize)> {
        let location = self.locate(entity)?;
        // SAFETY: a living entity's table exists.
        Some((unsafe { table_unchecked(&self.tables, location.table) }, location.row()))
    }

    #[inline(always)]
    pub(crate) fn table(&self, id: TableId) -> &Table {
        &self.tables[id.index()]
    }

    #[inline(always)]
    pub(crate) fn tables_by_id(&self) -> TablesById<'_> {
        TablesById(&self.tables)
    }

    #[inline(always)]
    pub(crate) fn archetype(&self, id: ArchetypeId) -> &Archetype {
        &self.archetypes[id.index()]
    }

    #[inline]
    pub(crate) fn archetype_of_entity(&self, entity: Entity) -> Option<&Archetype> {
        Some(self.archetype(self.row_of(entity)?.0.archetype()))
    }

    /// Every table, empty ones too, in an order that depends on the world's history.
    pub fn all_tables(&self) -> impl Iterator<Item = (TableId, &Table)> {
        (0..).map(TableId).zip(&self.tables)
    }

    /// The types of each archetype that has entities.
    pub fn occupied_types(&self) -> impl Iterator<Item = ComponentType> {
        self.occupied.iter().flat_map(|id| self.archetype(id).all_types().iter().copied())
    }

    /// Those of [`Store::tables_in_order`] that have a column of `ty`.
    pub(crate) fn tables_in_order_with(&self, ty: ComponentType) -> IntoIter<&Table> {
        self.tables_picked(&|archetype| if archetype.has(ty) { archetype.tables() } else { &[] }).into_iter()
    }

    /// The tables that have rows, in the order that queries visit them. That depends only on what is stored, so
    /// putting the same tables into a new world in this order gives the same order again.
    pub fn tables_in_order(&self) -> impl Iterator<Item = (TableId, &Table)> {
        self.tables_picked(&Archetype::tables).into_iter().map(|table| (table.id(), table))
    }

    /// Those of [`Store::tables_in_order`] that hold the game's state.
    pub(crate) fn state_tables(&self) -> Vec<&Table> {
        self.tables_picked(&|archetype| if archetype.is_view { &[] } else { archetype.tables() })
    }

    /// The tables with rows among those that `pick` takes from each archetype, in the order that queries visit them.
    pub(crate) fn tables_picked(&self, pick: &dyn Fn(&Archetype) -> &[TableId]) -> Vec<&Table> {
        let mut picked = Vec::new();
        for archetype in self.occupied.iter().map(|id| self.archetype(id)) {
            let ids = pick(archetype);
            if !ids.is_empty() {
                picked.push((archetype.types(), ids));
            }
        }
        picked.stable_sort_by_key(|&(types, _)| types);
        let mut tables = Vec::new();
        for (_, ids) in picked {
            tables.extend(ids.iter().map(|&id| self.table(id)).filter(|table| table.len() > 0));
        }
        tables
    }
}

/// A store's tables, in a form that a loop can keep in a register.
#[derive(Clone, Copy)]
pub(crate) struct TablesById<'s>(&'s [Table]);

impl<'s> TablesById<'s> {
    /// # Safety
    /// `id` is of the same store.
    #[inline(always)]
    pub(crate) unsafe fn get_unchecked(self, id: TableId) -> &'s RawTable {
        // SAFETY: the caller's promise is passed on.
        unsafe { table_unchecked(self.0, id) }
    }
}

/// # Safety
/// `id` is of the store that has these tables.
#[inline(always)]
unsafe fn table_unchecked(tables: &[Table], id: TableId) -> &Table {
    // SAFETY: tables are never removed, and lie where their ids say.
    unsafe {
        let table = tables.get_unchecked(id.index());
        std::hint::assert_unchecked(table.id() == id);
        table
    }
}

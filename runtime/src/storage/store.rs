//! All the entities and components of a world, and how to find them.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;

use super::directory::{ColumnsOfType, Directory};
use super::edge::Edges;
use super::slots::Slots;
use super::{Archetype, ArchetypeId, Column, Location, SharedValue, SlotState, Table, TableId, Version};
use crate::component::{Component, ComponentType, EnableableComponent, MutableComponent, Storage, TypeIndex};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::entity::Entity;

/// Every living entity's location is a row of a table that lists that entity there.
pub struct Store {
    pub(super) slots: Slots,
    /// Only ever added to.
    pub(super) tables: Vec<Table>,
    directory: Directory,
    /// Only ever added to, so that queries can match each once.
    pub(super) archetypes: Vec<Archetype>,
    by_types: HashMap<Box<[ComponentType]>, ArchetypeId>,
    pub(super) edges: Edges,
    next_table_serial: u64,
    /// How often all entities were replaced, after which versions may have gone back.
    pub(crate) replacements: u64,
    /// What writes are stamped with.
    now: AtomicU64,
    /// The handles of the last batch, where they are spread over tables.
    pub(super) spawned: Vec<Entity>,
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
            next_table_serial: 0,
            replacements: 0,
            now: AtomicU64::new(Version::START.after(1).0),
            spawned: Vec::new(),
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

    /// A version that all changes so far are at or before, and all later ones after.
    pub(crate) fn checkpoint(&self) -> Version {
        Version(self.now.fetch_add(1, Relaxed))
    }

    /// Moves the clock forward to `version`.
    #[inline(always)]
    pub(crate) fn advance_to(&mut self, version: Version) {
        let now = self.now.get_mut();
        *now = version.0.max(*now);
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.living()
    }

    /// One more than the highest index that a handle has had.
    pub(crate) fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn slot_state(&self) -> SlotState {
        self.slots.state()
    }

    /// The handles that the next entities will get.
    pub(crate) fn upcoming_entities(&self) -> impl Iterator<Item = Entity> {
        self.slots.upcoming()
    }

    #[inline(always)]
    pub(crate) fn locate(&self, entity: Entity) -> Option<Location> {
        self.slots.locate(entity)
    }

    /// The table and row of a living entity.
    #[inline(always)]
    pub(crate) fn row_of(&self, entity: Entity) -> Option<(&Table, usize)> {
        let location = self.locate(entity)?;
        // SAFETY: a living entity's table exists.
        Some((unsafe { self.tables_by_id().get_unchecked(location.table) }, location.row()))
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

    #[inline(always)]
    pub(crate) fn archetype_count(&self) -> usize {
        self.archetypes.len()
    }

    /// The archetypes that came after the first `known`, oldest first.
    pub(crate) fn archetypes_after(&self, known: usize) -> impl Iterator<Item = (ArchetypeId, &Archetype)> {
        (known as u32..).map(ArchetypeId).zip(&self.archetypes[known..])
    }

    /// Every table, empty ones too, in an order that depends on the world's history.
    pub(crate) fn all_tables(&self) -> impl Iterator<Item = (TableId, &Table)> {
        (0..).map(TableId).zip(&self.tables)
    }

    /// The tables that have rows, in the order that queries visit them. That depends only on what is stored, so
    /// putting the same tables into a new world in this order gives the same order again.
    pub(crate) fn tables_in_order(&self) -> impl Iterator<Item = (TableId, &Table)> {
        let mut archetypes: Vec<_> = self.archetypes.iter().collect();
        archetypes.sort_unstable_by_key(|archetype| archetype.types());
        let ids = archetypes.into_iter().flat_map(Archetype::tables);
        ids.map(|&id| (id, self.table(id))).filter(|(_, table)| table.len() > 0)
    }

    #[inline(always)]
    pub(crate) fn columns_of<T: Component>(&self) -> ColumnsOfType {
        self.directory.of(TypeIndex::if_known::<T>())
    }

    #[inline(always)]
    fn cell<T: Component>(&self, entity: Entity) -> Option<(NonNull<Column>, usize)> {
        let location = self.slots.location_or_nowhere(entity)?;
        // SAFETY: the list was just taken. It does not reach as far as nowhere.
        Some((unsafe { self.columns_of::<T>().get(location.table) }?, location.row()))
    }

    #[inline(always)]
    pub(crate) fn column_of<T: Component>(&self, entity: Entity) -> Option<(&Column, usize)> {
        // SAFETY: the column is the store's, and is borrowed with it.
        self.cell::<T>(entity).map(|(column, row)| (unsafe { column.as_ref() }, row))
    }

    #[inline(always)]
    pub(crate) fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        let (column, row) = self.column_of::<T>(entity)?;
        // SAFETY: the column holds `T`s, and an entity's row or its table's shared value is initialised.
        Some(unsafe { &*column.start().cast::<T>().add(if T::Storage::IS_SHARED { 0 } else { row }) })
    }

    #[inline(always)]
    pub(crate) fn get_mut<T: MutableComponent>(&mut self, entity: Entity) -> Option<&mut T> {
        const { assert!(!T::Storage::IS_SHARED) };
        let (column, row) = self.written_cell::<T>(entity)?;
        // SAFETY: the column holds a `T` for each row, and the whole store is exclusively borrowed.
        Some(unsafe { &mut *column.start().cast::<T>().add(row) })
    }

    /// Says whether the entity has a `T`.
    #[inline(always)]
    pub(crate) fn set_enabled<T: EnableableComponent>(&mut self, entity: Entity, enabled: bool) -> bool {
        const { assert!(T::KEY.is_enableable) };
        // SAFETY: a column of an enableable type has a bit for each row.
        self.written_cell::<T>(entity)
            .map(|(column, row)| unsafe { column.disabled.set_unchecked(row, !enabled) })
            .is_some()
    }

    #[inline(always)]
    fn written_cell<T: Component>(&mut self, entity: Entity) -> Option<(&mut Column, usize)> {
        let (now, (mut column, row)) = (self.present(), self.cell::<T>(entity)?);
        // SAFETY: the column is the store's, which is exclusively borrowed, and a living entity's row exists.
        unsafe {
            let column = column.as_mut();
            column.versions.touch(row, now);
            Some((column, row))
        }
    }

    /// The archetype of `types`, which are sorted.
    pub(super) fn archetype_of(&mut self, types: &[ComponentType]) -> Result<ArchetypeId> {
        if let Some(&id) = self.by_types.get(types) {
            return Ok(id);
        }
        assert!(
            types.is_sorted() && !types.iter().any(|ty| ty.is_resource()),
            "tables hold sorted components"
        );
        if let Some(pair) = types.windows(2).find(|pair| pair[0] == pair[1]) {
            let message =
                format!("a bundle holds `{}` twice, but an entity has each component once", pair[0]);
            return Err(Error::new(ErrorKind::InvalidOperation, message).with_help("remove one of them"));
        }
        let id = ArchetypeId(self.archetypes.len() as u32);
        let mut archetype = Archetype::new(types);
        if !archetype.has_shared {
            archetype.tables.push(add_table(&mut self.tables, &mut self.directory, id, &archetype));
        }
        self.archetypes.push(archetype);
        self.by_types.insert(types.into(), id);
        Ok(id)
    }

    /// The table of archetype `id` for these shared values. Where `values` has none for a type, that of table
    /// `like` is taken.
    pub(super) fn table_for(
        &mut self,
        id: ArchetypeId,
        values: &[SharedValue],
        like: Option<TableId>,
    ) -> TableId {
        let archetype = self.archetype(id);
        if !archetype.has_shared {
            return archetype.tables[0];
        }
        let wanted = archetype.types().iter().filter(|ty| ty.is_shared()).map(|&ty| {
            let kept = || self.table(like?).column_of(ty)?.shared();
            values.iter().find(|value| value.ty() == ty).or_else(kept).expect("each shared type has a value")
        });
        let candidates = wanted.clone().map(|value| archetype.tables_with_hash(value.hash()));
        let has_all = |table: &&TableId| {
            self.table(**table).shared_values().zip(wanted.clone()).all(|(a, b)| a.same(b))
        };
        match candidates.min_by_key(|tables| tables.len()).and_then(|tables| tables.iter().find(has_all)) {
            Some(&table) => table,
            None => self.open_table(id, wanted.cloned().collect()),
        }
    }

    fn open_table(&mut self, archetype_id: ArchetypeId, values: Vec<SharedValue>) -> TableId {
        let archetype = &mut self.archetypes[archetype_id.index()];
        let id = archetype
            .spare_tables
            .pop()
            .unwrap_or_else(|| add_table(&mut self.tables, &mut self.directory, archetype_id, archetype));
        let table = &mut self.tables[id.index()];
        table.serial = self.next_table_serial;
        self.next_table_serial += 1;
        archetype.tables.push(id);
        for (column, value) in table.columns.iter_mut().filter(|column| column.ty().is_shared()).zip(values) {
            let listed = archetype.by_shared_value.entry(value.hash()).or_default();
            if listed.last() != Some(&id) {
                listed.push(id);
            }
            column.replace_shared(Some(value));
        }
        id
    }

    /// Lets go of an empty table's shared values, for the caller to drop when all else is done.
    #[inline(always)]
    #[must_use]
    pub(super) fn close_if_empty(&mut self, id: TableId) -> Option<Vec<SharedValue>> {
        let table = self.table(id);
        (table.len() == 0 && table.shared_values().next().is_some()).then(|| self.close_table(id))
    }

    #[cold]
    fn close_table(&mut self, id: TableId) -> Vec<SharedValue> {
        let shared = self.tables[id.index()].columns.iter_mut().filter(|column| column.ty().is_shared());
        let values: Vec<_> = shared.filter_map(|column| column.replace_shared(None)).collect();
        let (tables, table) = (&self.tables, &self.tables[id.index()]);
        let unlist = |list: &mut Vec<TableId>| {
            if let Ok(at) = list.binary_search_by_key(&table.serial, |other| tables[other.index()].serial) {
                list.remove(at);
            }
            list.is_empty()
        };
        let archetype = &mut self.archetypes[table.archetype().index()];
        unlist(&mut archetype.tables);
        archetype.spare_tables.push(id);
        for value in &values {
            if archetype.by_shared_value.get_mut(&value.hash()).is_some_and(unlist) {
                archetype.by_shared_value.remove(&value.hash());
            }
        }
        values
    }
}

/// A store's tables, in a form that a loop can keep in a register.
#[derive(Clone, Copy)]
pub(crate) struct TablesById<'s>(&'s [Table]);

impl<'s> TablesById<'s> {
    /// # Safety
    /// `id` is of the same store.
    #[inline(always)]
    pub(crate) unsafe fn get_unchecked(self, id: TableId) -> &'s Table {
        // SAFETY: tables are never removed, and lie where their ids say.
        unsafe {
            let table = self.0.get_unchecked(id.index());
            std::hint::assert_unchecked(table.id() == id);
            table
        }
    }
}

fn add_table(
    tables: &mut Vec<Table>,
    directory: &mut Directory,
    of: ArchetypeId,
    archetype: &Archetype,
) -> TableId {
    let id = TableId(tables.len() as u32);
    directory.enter(id, &tables.push_mut(Table::new(id, of, archetype)).columns);
    id
}

#[cold]
pub(crate) fn dead_entity(entity: Entity) -> Error {
    let (message, help) = if entity.is_null() {
        ("the entity is null".to_owned(), "check `entity.is_null()` first")
    } else if entity.is_placeholder() {
        (
            format!("{entity} is not an entity yet"),
            "use it only with the commands that made it, in the same run",
        )
    } else {
        (format!("entity {entity} does not exist"), "it was despawned, or belongs to another world")
    };
    Error::new(ErrorKind::DeadEntity, message).with_help(help)
}

#[cold]
pub(crate) fn missing_component(store: &Store, entity: Entity, ty: ComponentType) -> Error {
    match store.locate(entity) {
        Some(_) => Error::new(ErrorKind::MissingComponent, format!("entity {entity} has no `{ty}`")),
        None => dead_entity(entity),
    }
}

//! Finding or making the table for a set of types and shared values, and noting which tables have rows.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use crate::component::ComponentType;
use crate::storage::{Archetype, ArchetypeId, RawTable, SharedValue, Store, Table, TableId};

/// The shared values of a table that has just been closed. The caller drops them last, since that runs user code.
pub(in crate::storage) type Released = Vec<SharedValue>;

impl Store {
    /// The archetype of `types`, which are sorted.
    pub(in crate::storage) fn archetype_of(&mut self, types: &[ComponentType]) -> Result<ArchetypeId> {
        if let Some(&id) = self.by_types.get(types) {
            return Ok(id);
        }
        assert!(
            types.is_sorted() && !types.iter().any(|ty| ty.is_resource()),
            "tables hold sorted components"
        );
        assert!(!types.iter().any(|&ty| self.attaches(ty)), "an attached type is no part of an archetype");
        if let Some(pair) = types.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(repeated(pair[0]));
        }
        let id = ArchetypeId(self.archetypes.len() as u32);
        self.archetypes.push(Archetype::new(types));
        self.occupancy.0 += 1;
        if !self.archetype(id).has_shared {
            self.open_table(id, Vec::new());
        }
        self.by_types.insert(types.into(), id);
        Ok(id)
    }

    /// Finds or opens the table of archetype `id` for these shared values. Values that `values` lacks are taken from
    /// table `like`.
    pub(in crate::storage) fn table_for(
        &mut self,
        id: ArchetypeId,
        values: &[SharedValue],
        like: Option<TableId>,
    ) -> TableId {
        let archetype = self.archetype(id);
        if !archetype.has_shared {
            return archetype.tables()[0];
        }
        let wanted = archetype.types().iter().filter(|ty| ty.is_shared()).map(|&ty| {
            let kept = || self.table(like?).column_of(ty)?.shared();
            values.iter().find(|value| value.ty() == ty).or_else(kept).expect("each shared type has a value")
        });
        match self.find_table(id, wanted.clone()) {
            Some(table) => table,
            None => self.open_table(id, wanted.cloned().collect()),
        }
    }

    /// The open table of archetype `id` that has the shared values `wanted`, in the order of their types.
    pub(in crate::storage) fn find_table<'v>(
        &self,
        id: ArchetypeId,
        wanted: impl Iterator<Item = &'v SharedValue> + Clone,
    ) -> Option<TableId> {
        let candidates = wanted.clone().map(|value| self.archetype(id).tables_with_hash(value.hash()));
        let has_all = |table: &TableId| {
            let mut values = self.table(*table).shared_values();
            wanted.clone().all(|wanted| values.next().is_some_and(|value| value.same(wanted)))
        };
        candidates.min_by_key(|tables| tables.len())?.iter().copied().find(has_all)
    }

    fn open_table(&mut self, archetype_id: ArchetypeId, values: Vec<SharedValue>) -> TableId {
        let id = self.unlisted_table(archetype_id);
        self.list_table(id, values);
        id
    }

    /// An empty table that is in no list of its archetype.
    pub(in crate::storage) fn unlisted_table(&mut self, archetype_id: ArchetypeId) -> TableId {
        let archetype = &mut self.archetypes[archetype_id.index()];
        archetype.tables.take_spare().unwrap_or_else(|| {
            let id = TableId(self.tables.len() as u32);
            self.tables.push(Table(RawTable::new(id, archetype_id, archetype)));
            let table = self.tables.last_mut().expect("a table has just been pushed");
            self.directory.enter(id, &table.columns);
            table.attached.iter().for_each(|column| self.directory.enter(id, column));
            self.view.all.extend(table.is_view().then_some(id));
            self.occupancy.0 += 1;
            id
        })
    }

    /// Makes an unlisted table the one for these shared values.
    pub(in crate::storage) fn list_table(&mut self, id: TableId, values: Vec<SharedValue>) {
        let archetype = &mut self.archetypes[self.tables[id.index()].archetype().index()];
        archetype.tables.open(id, values.iter().map(SharedValue::hash));
        let columns = self.tables[id.index()].columns.iter_mut();
        for (column, value) in columns.filter(|column| column.ty().is_shared()).zip(values) {
            column.replace_shared(Some(value));
        }
        self.directory.note_starts(id, &self.tables[id.index()].columns);
    }

    /// Notes that a table has got its first row.
    #[inline(never)]
    pub(in crate::storage) fn note_occupied(&mut self, id: TableId) {
        let archetype_id = self.table(id).archetype();
        let archetype = &mut self.archetypes[archetype_id.index()];
        archetype.occupied_tables += 1;
        if archetype.occupied_tables == 1 {
            self.occupied.insert(archetype_id);
            self.occupancy.0 += 1;
        }
    }

    /// Notes that a table has lost its last row.
    pub(in crate::storage) fn note_vacated(&mut self, id: TableId) {
        let archetype_id = self.table(id).archetype();
        let archetype = &mut self.archetypes[archetype_id.index()];
        archetype.occupied_tables -= 1;
        if archetype.occupied_tables == 0 {
            self.occupied.remove(archetype_id);
            self.occupancy.0 += 1;
        }
    }

    /// Notes that a row has left a table. If the result is `Some`, the caller drops what the row left behind, and then
    /// calls [`Store::release_spare_memory`].
    #[inline(always)]
    #[must_use]
    pub(in crate::storage) fn note_departure(&mut self, id: TableId) -> Option<Released> {
        self.table(id).is_at_low_mark().then(|| self.note_low_table(id))
    }

    #[cold]
    fn note_low_table(&mut self, id: TableId) -> Released {
        self.memory.note_low(&mut self.tables[id.index()]);
        if self.table(id).len() == 0 {
            self.note_vacated(id);
        }
        self.close_if_empty(id)
    }

    /// Closes a table if it is empty, and returns its shared values.
    #[must_use]
    pub(in crate::storage) fn close_if_empty(&mut self, id: TableId) -> Released {
        let table = &mut self.tables[id.index()];
        let archetype = &mut self.archetypes[table.archetype().index()];
        if table.len() > 0 || !archetype.has_shared {
            return Released::new();
        }
        let shared = table.columns.iter_mut().filter(|column| column.ty().is_shared());
        let values: Released = shared.filter_map(|column| column.replace_shared(None)).collect();
        self.directory.note_starts(id, &table.columns);
        if !values.is_empty() {
            let is_closed = |table: TableId| self.tables[table.index()].shared_values().next().is_none();
            archetype.tables.close(values.iter().map(SharedValue::hash), is_closed);
        }
        values
    }
}

pub(super) fn repeated(ty: ComponentType) -> Error {
    let message = format!("a bundle holds `{ty}` twice, but an entity has each component once");
    Error::new(ErrorKind::InvalidOperation, message).with_help("remove one of them")
}

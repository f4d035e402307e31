//! A copy of a store, which shares with the copy before it the chunks that have not changed.
//!
//! A store remembers its *base*: the copy that it last equalled, and when. A chunk that has been neither stamped nor
//! reordered since then is still what the base has.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::slot_copy::SlotCopy;
use super::{
    CHUNK_ROWS, Column, ColumnRows, ColumnValues, ComponentVec, Rows, SharedValue, SideArrays, SlotState,
    Store, Table, TableId, Version, Versions, lasting_columns,
};
use crate::component::ComponentType;

/// One value for each chunk. A list in which nothing has changed is shared whole.
pub(super) type Chunks<T> = Arc<[Arc<T>]>;

pub(crate) struct StoreCopy {
    pub(super) slots: SlotCopy,
    /// In the order of queries.
    pub(super) tables: Vec<TableCopy>,
    places: HashMap<TableId, usize>,
}

/// A table without its transient columns.
pub(super) struct TableCopy {
    pub(super) id: TableId,
    pub(super) len: usize,
    pub(super) entities: Chunks<[Entity]>,
    pub(super) order: Versions,
    pub(super) columns: Vec<ColumnCopy>,
}

pub(super) struct ColumnCopy {
    pub(super) ty: ComponentType,
    pub(super) values: CopiedValues,
    pub(super) sides: SideArrays,
}

pub(super) enum CopiedValues {
    Each(Chunks<ComponentVec>),
    Shared(SharedValue),
}

/// It does not keep its copy alive.
#[derive(Default)]
pub(super) struct Base(Mutex<(Weak<StoreCopy>, Version)>);

impl Base {
    /// The copy, and the version up to which it has everything.
    pub(super) fn get(&self) -> Option<(Arc<StoreCopy>, Version)> {
        let base = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Some((base.0.upgrade()?, base.1))
    }

    fn set(&self, copy: &Arc<StoreCopy>, version: Version) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = (Arc::downgrade(copy), version);
    }
}

pub(super) fn rows_of(chunk: usize, len: usize) -> Range<usize> {
    chunk * CHUNK_ROWS..len.min((chunk + 1) * CHUNK_ROWS)
}

/// What has happened to one list of a table, its entities or a column, since the base.
#[derive(Clone, Copy)]
pub(super) struct History<'a> {
    pub(super) table: &'a Table,
    /// `None` for the entities.
    pub(super) column: Option<&'a Column>,
    pub(super) since: Version,
    /// The rows that the table had then.
    pub(super) old_len: usize,
}

impl History<'_> {
    fn versions(&self) -> impl Iterator<Item = &Versions> {
        self.column.map(|column| &column.sides.versions).into_iter().chain([&self.table.order])
    }

    /// An opaque value may change through a shared reference, which stamps nothing.
    fn is_trusted(&self) -> bool {
        self.column.is_none_or(|column| !column.ty().is_opaque())
    }

    pub(super) fn is_untouched(&self) -> bool {
        self.is_trusted()
            && self.old_len == self.table.len()
            && self.versions().all(|versions| versions.latest() <= self.since)
    }

    pub(super) fn is_chunk_untouched(&self, chunk: usize) -> bool {
        chunk < self.table.chunk_count()
            && rows_of(chunk, self.old_len) == rows_of(chunk, self.table.len())
            && self.is_trusted()
            && self.versions().all(|versions| versions.get(chunk) <= self.since)
    }

    /// Takes from `old` the chunks that are untouched, and has `copy` make the others from their rows.
    fn copy<T: ?Sized>(
        &self,
        old: Option<&Chunks<T>>,
        copy: impl Fn(Range<usize>) -> Result<Arc<T>>,
    ) -> Result<Chunks<T>> {
        if let Some(old) = old.filter(|_| self.is_untouched()) {
            return Ok(old.clone());
        }
        let chunks = (0..self.table.chunk_count()).map(|chunk| {
            let kept = old.and_then(|old| old.get(chunk)).filter(|_| self.is_chunk_untouched(chunk));
            kept.cloned().map_or_else(|| copy(rows_of(chunk, self.table.len())), Ok)
        });
        chunks.collect()
    }
}

impl Store {
    /// Leaves out transient components. Fails if another type cannot be cloned.
    pub(crate) fn copy(&self) -> Result<Arc<StoreCopy>> {
        let (base, since) = self.base.get().unzip();
        let since = since.unwrap_or_default();
        let copy_table =
            |(id, table)| TableCopy::new(table, base.as_ref().and_then(|base| base.table(id)), since);
        let tables: Vec<_> = self.tables_in_order().map(copy_table).collect::<Result<_>>()?;
        let slots = self.copy_slots(base.as_ref().map(|base| (&base.slots, since)));
        let places = tables.iter().map(|table| table.id).zip(0..).collect();
        let copy = Arc::new(StoreCopy { slots, tables, places });
        self.note_equal_to(&copy);
        Ok(copy)
    }

    /// Makes a copy of this very store its base.
    pub(super) fn note_equal_to(&self, copy: &Arc<StoreCopy>) {
        self.base.set(copy, self.checkpoint());
    }
}

impl StoreCopy {
    pub(super) fn table(&self, id: TableId) -> Option<&TableCopy> {
        Some(&self.tables[*self.places.get(&id)?])
    }

    pub(crate) fn len(&self) -> usize {
        self.tables.iter().map(|table| table.len).sum()
    }

    /// All that [`Store::replace_all`] takes. Unless it `keeps_versions`, the rows count as changed when they arrive.
    pub(crate) fn to_rows(&self, keeps_versions: bool) -> Result<(SlotState, Vec<Rows>)> {
        let tables = self.tables.iter().map(|table| {
            let mut rows = table.to_rows()?;
            if !keeps_versions {
                rows.forget_versions();
            }
            Ok(rows)
        });
        Ok((self.slots.to_state(), tables.collect::<Result<_>>()?))
    }
}

impl TableCopy {
    fn new(table: &Table, old: Option<&Self>, since: Version) -> Result<Self> {
        let old_len = old.map_or(0, |old| old.len);
        let columns = lasting_columns(table).enumerate().map(|(place, column)| {
            let ty = column.ty();
            let values = match column.shared() {
                Some(value) => CopiedValues::Shared(value.clone()),
                None => {
                    let all = table.values(ty).expect("it is a column here");
                    let old = old.and_then(|old| old.columns[place].chunks());
                    let history = History { table, column: Some(column), since, old_len };
                    CopiedValues::Each(history.copy(old, |rows| all.range(rows).to_vec().map(Arc::new))?)
                }
            };
            Ok(ColumnCopy { ty, values, sides: column.sides.clone_rows(table.len()) })
        });
        let history = History { table, column: None, since, old_len };
        Ok(Self {
            id: table.id(),
            len: table.len(),
            columns: columns.collect::<Result<_>>()?,
            entities: history.copy(old.map(|old| &old.entities), |rows| Ok(table.entities()[rows].into()))?,
            order: table.order.clone_rows(table.len()),
        })
    }

    fn to_rows(&self) -> Result<Rows> {
        let columns = self.columns.iter().map(|column| {
            let values = match &column.values {
                CopiedValues::Shared(value) => ColumnValues::Shared(value.clone()),
                CopiedValues::Each(chunks) => {
                    let mut values = ComponentVec::with_capacity(column.ty, self.len);
                    chunks.iter().try_for_each(|chunk| values.extend_cloned(chunk.as_slice()))?;
                    ColumnValues::Each(values)
                }
            };
            Ok(ColumnRows { values, sides: column.sides.clone_rows(self.len) })
        });
        Ok(Rows {
            columns: columns.collect::<Result<_>>()?,
            entities: self.entities.iter().map(|chunk| &chunk[..]).collect::<Vec<_>>().concat(),
            order: self.order.clone_rows(self.len),
        })
    }
}

impl ColumnCopy {
    pub(super) fn chunks(&self) -> Option<&Chunks<ComponentVec>> {
        if let CopiedValues::Each(chunks) = &self.values { Some(chunks) } else { None }
    }
}

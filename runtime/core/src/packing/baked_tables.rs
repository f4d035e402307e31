//! Baked entities as encoded columns, which is how files and saved games hold them.
//!
//! Rows are in order of guid, so two sets of tables are compared by walking down both at once. Only the rows that
//! differ become [`Records`].

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::sorting::StableSort;

use super::{
    BakedRecord, Blobs, Cell, Cells, Key, PackedColumn, PackedTable, Recorder, Records, holds_blobs, recode,
};
use crate::component::ComponentType;

/// Baked entities. Their references are keys, their values have this program's shapes, and each table has a guid
/// column.
#[derive(Clone, Default)]
pub struct BakedTables<'a> {
    pub(crate) tables: Vec<PackedTable<'a>>,
    pub(crate) blobs: Blobs,
}

impl<'a> BakedTables<'a> {
    /// Tables that another program may have written. A blob's token depends on the shape of its content, so
    /// equal blobs have equal tokens only once they are encoded again.
    pub(crate) fn from_stored(mut tables: Vec<PackedTable<'a>>, blobs: &Blobs) -> Result<Self> {
        let columns = tables.iter_mut().flat_map(|table| {
            let rows = table.rows;
            table.columns.iter_mut().filter(|column| holds_blobs(column.ty)).map(move |column| {
                let count = column.len(rows);
                (column.ty, column.values.to_mut(), count)
            })
        });
        let blobs = recode(columns.collect(), blobs, &|key| key)?;
        // A renamed type may have moved among its neighbours.
        tables.iter_mut().for_each(|table| table.columns.stable_sort_by_key(|column| column.ty));
        Ok(Self { tables, blobs })
    }

    pub(crate) fn from_records(mut records: Vec<&BakedRecord>) -> Self {
        records.stable_sort_by_key(|record| record.guid());
        let mut blobs = Blobs::default();
        records.iter().for_each(|record| record.copy_blobs_to(&mut blobs));
        Self { tables: BakedRecord::into_tables(records), blobs }
    }

    /// Borrows the tables that `is_chosen` accepts.
    pub(crate) fn view(&self, is_chosen: impl Fn(&PackedTable) -> bool) -> BakedTables<'_> {
        let tables = self.tables.iter().filter(|table| is_chosen(table)).map(|table| {
            let columns = table.columns.iter().map(|column| PackedColumn {
                ty: column.ty,
                values: (&*column.values).into(),
                disabled: column.disabled.clone(),
            });
            PackedTable { rows: table.rows, columns: columns.collect() }
        });
        BakedTables { tables: tables.collect(), blobs: self.blobs.clone() }
    }

    /// Adds a copy of `other`.
    pub(crate) fn append(&mut self, other: BakedTables<'_>) {
        for table in other.tables {
            for column in &table.columns {
                self.blobs.copy_referenced(&other.blobs, column.ty, &column.values, column.len(table.rows));
            }
            self.tables.push(table.into_owned());
        }
    }

    /// Takes out the rows whose keys are `unwanted`.
    pub(crate) fn remove_rows(&mut self, unwanted: &HashSet<Key>) -> Result<()> {
        for table in &mut self.tables {
            let is_kept: Vec<_> = table.guids().map(|guid| !unwanted.contains(&Key::of(guid))).collect();
            if !is_kept.contains(&false) {
                continue;
            }
            for column in table.columns.iter_mut().filter(|column| !column.ty.is_shared()) {
                let cells = Cells::new(column.ty, &column.values, table.rows)?;
                let mut kept = PackedColumn::new(column.ty);
                for (place, row) in (0..table.rows).filter(|&row| is_kept[row]).enumerate() {
                    kept.values.to_mut().extend_from_slice(cells.bytes(row..row + 1));
                    kept.disabled.extend(column.disabled.binary_search(&row).ok().map(|_| place));
                }
                *column = kept;
            }
            table.rows = is_kept.iter().filter(|&&is_kept| is_kept).count();
        }
        self.tables.retain(|table| table.rows > 0);
        Ok(())
    }

    /// A record of each row, in order. Rows need not have distinct guids, or any.
    pub(crate) fn rows(&self) -> Result<Vec<BakedRecord>> {
        let mut all = RowCollector::new(self)?;
        for (at, table) in self.tables.iter().enumerate() {
            (0..table.rows).for_each(|row| all.collect_row(at, row));
        }
        Ok(all.records)
    }

    pub(crate) fn to_records(&self) -> Result<Records> {
        let [_, records] = BakedTables::default().unequal_rows(self)?;
        Ok(records)
    }

    /// The records of the rows that differ: first the old ones, then the new ones.
    pub(crate) fn unequal_rows(&self, new: &BakedTables<'_>) -> Result<[Records; 2]> {
        let mut old = RowCollector::new(self)?;
        let mut new = RowCollector::new(new)?;
        let mut unpaired: HashMap<_, Vec<_>> = HashMap::default();
        for (at, table) in old.tables.iter().enumerate() {
            unpaired.entry(table.signature()).or_default().push(at);
        }
        for new_at in 0..new.tables.len() {
            match unpaired.get_mut(&new.tables[new_at].signature()).and_then(Vec::pop) {
                Some(old_at) => collect_unequal((&mut old, old_at), (&mut new, new_at)),
                None => new.collect_from(new_at, 0),
            }
        }
        unpaired.into_values().flatten().for_each(|at| old.collect_from(at, 0));
        Ok([old.finish(), new.finish()])
    }
}

/// Most rows are equal, so they are compared this many at a time, and singly only where that fails.
const BLOCK_ROWS: usize = 16;

/// Collects the rows that differ between two tables with the same signature.
fn collect_unequal((old, old_at): (&mut RowCollector, usize), (new, new_at): (&mut RowCollector, usize)) {
    let mut old_row = 0;
    let mut new_row = 0;
    let mut compared_singly_until = 0;
    loop {
        let old_table = &old.tables[old_at];
        let new_table = &new.tables[new_at];
        let Some((old_guid, new_guid)) = old_table.guids.get(old_row).zip(new_table.guids.get(new_row))
        else {
            old.collect_from(old_at, old_row);
            return new.collect_from(new_at, new_row);
        };
        if old_row >= compared_singly_until {
            if old_table.has_same_block(old_row, new_table, new_row) {
                old_row += BLOCK_ROWS;
                new_row += BLOCK_ROWS;
                continue;
            }
            compared_singly_until = old_row + BLOCK_ROWS;
        }
        let order = old_guid.cmp(new_guid);
        let is_equal = order.is_eq() && old_table.cells(old_row).eq(new_table.cells(new_row));
        if order != Ordering::Greater {
            if !is_equal {
                old.collect_row(old_at, old_row);
            }
            old_row += 1;
        }
        if order != Ordering::Less {
            if !is_equal {
                new.collect_row(new_at, new_row);
            }
            new_row += 1;
        }
    }
}

/// A table whose rows can be read one at a time.
struct SplitTable<'a> {
    guids: Vec<Guid>,
    types: Arc<[ComponentType]>,
    columns: Vec<(&'a PackedColumn<'a>, Cells<'a>)>,
}

impl<'a> SplitTable<'a> {
    fn new(table: &'a PackedTable<'a>) -> Result<Self> {
        let split = |column: &'a PackedColumn<'a>| {
            Ok((column, Cells::new(column.ty, &column.values, column.len(table.rows))?))
        };
        let columns = table.columns.iter().map(split).collect::<Result<_>>()?;
        Ok(Self { guids: table.guids().collect(), types: table.types().collect(), columns })
    }

    /// The types and the shared values.
    fn signature(&self) -> (Arc<[ComponentType]>, Vec<&'a [u8]>) {
        let shared = self.columns.iter().filter(|(column, _)| column.ty.is_shared());
        (self.types.clone(), shared.map(|(_, cells)| cells.bytes(0..1)).collect())
    }

    /// Whether the [`BLOCK_ROWS`] rows from `first` equal the rows of `other` from `other_first`. Both tables must
    /// have the same signature.
    fn has_same_block(&self, first: usize, other: &Self, other_first: usize) -> bool {
        fn disabled_from(column: &PackedColumn, first: usize) -> impl Iterator<Item = usize> {
            let rest = &column.disabled[column.disabled.partition_point(|&row| row < first)..];
            rest.iter().map(move |row| row - first).take_while(|&row| row < BLOCK_ROWS)
        }
        if first + BLOCK_ROWS > self.guids.len() || other_first + BLOCK_ROWS > other.guids.len() {
            return false;
        }
        self.columns.iter().zip(&other.columns).all(|((column, cells), (other_column, other_cells))| {
            let has_same_values = column.ty.is_shared()
                || cells.bytes(first..first + BLOCK_ROWS)
                    == other_cells.bytes(other_first..other_first + BLOCK_ROWS);
            has_same_values && disabled_from(column, first).eq(disabled_from(other_column, other_first))
        })
    }

    #[inline]
    fn cells(&self, row: usize) -> impl Iterator<Item = Cell<'a>> {
        self.columns.iter().map(move |(column, cells)| {
            let at = if column.ty.is_shared() { 0 } else { row };
            let is_enabled = column.disabled.binary_search(&row).is_err();
            Cell { ty: column.ty, is_enabled, value: cells.bytes(at..at + 1) }
        })
    }
}

/// Makes records of chosen rows.
struct RowCollector<'a> {
    tables: Vec<SplitTable<'a>>,
    blobs: Arc<Blobs>,
    recorder: Recorder,
    records: Vec<BakedRecord>,
}

impl<'a> RowCollector<'a> {
    fn new(baked: &'a BakedTables<'a>) -> Result<Self> {
        Ok(Self {
            tables: baked.tables.iter().map(SplitTable::new).collect::<Result<_>>()?,
            blobs: Arc::new(baked.blobs.clone()),
            recorder: Recorder::default(),
            records: Vec::new(),
        })
    }

    fn collect_row(&mut self, table: usize, row: usize) {
        let table = &self.tables[table];
        let mut record = self.recorder.assemble(
            table.guids.get(row).copied().unwrap_or_default(),
            table.types.clone(),
            table.cells(row),
        );
        record.keep_blobs(&self.blobs);
        self.records.push(record);
    }

    fn collect_from(&mut self, table: usize, first_row: usize) {
        (first_row..self.tables[table].guids.len()).for_each(|row| self.collect_row(table, row));
    }

    fn finish(self) -> Records {
        let mut records = Records::default();
        records.extend(self.records);
        records
    }
}

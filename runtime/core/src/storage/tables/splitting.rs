//! Distributing the rows of columns that are outside any table among new columns. It runs no user code.

use crate::storage::values::ValuePool;
use crate::storage::{Bits, ColumnRows, ColumnValues, ComponentVec, SharedValue};

/// A column whose rows are being moved to other columns.
pub(in crate::storage) enum SourceColumn {
    Each { values: ValuePool, disabled: Bits },
    Shared(SharedValue),
}

impl SourceColumn {
    pub(in crate::storage) fn new(column: ColumnRows) -> Self {
        match column.values {
            ColumnValues::Each(values) => {
                Self::Each { values: ValuePool::new(values), disabled: column.sides.disabled }
            }
            ColumnValues::Shared(value) => Self::Shared(value),
        }
    }
}

/// Builds one column from `picks`, each an index into `tables` and a row. Column `column` has one type in all tables.
pub(in crate::storage) fn gather(
    tables: &mut [Vec<SourceColumn>],
    column: usize,
    picks: &[(usize, usize)],
) -> ColumnRows {
    let mut gathered = match &tables[picks[0].0][column] {
        SourceColumn::Each { values, .. } => ComponentVec::new(values.ty()),
        SourceColumn::Shared(value) => return ColumnRows::new(ColumnValues::Shared(value.clone())),
    };
    let mut words = vec![0; picks.len().div_ceil(64)];
    for (at, &(table, row)) in picks.iter().enumerate() {
        if let SourceColumn::Each { values, disabled } = &mut tables[table][column] {
            values.move_to(row, &mut gathered);
            words[at / 64] |= u64::from(disabled.get(row)) << (at % 64);
        }
    }
    ColumnRows::new(ColumnValues::Each(gathered)).with_disabled(words.into_iter().collect())
}

/// Splits a table's columns into one table for each list of rows. No row may be in two lists.
pub(crate) fn split_rows(columns: Vec<ColumnRows>, parts: &[&[usize]]) -> Vec<Vec<ColumnRows>> {
    let column_count = columns.len();
    let mut only_table = [columns.into_iter().map(SourceColumn::new).collect()];
    let part = |rows: &&[usize]| {
        let picks: Vec<_> = rows.iter().map(|&row| (0, row)).collect();
        (0..column_count).map(|column| gather(&mut only_table, column, &picks)).collect()
    };
    parts.iter().map(part).collect()
}

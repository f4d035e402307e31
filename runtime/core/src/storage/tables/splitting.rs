//! Distributing the rows of columns that are outside any table among new columns. It runs no user code.

use crate::storage::values::ValuePool;
use crate::storage::{Bits, ColumnRows, ColumnValues, ComponentVec, SharedValue};

/// A column whose rows are being moved to other columns.
enum SourceColumn {
    Each { values: ValuePool, disabled: Bits },
    Shared(SharedValue),
}

impl SourceColumn {
    fn new(column: ColumnRows) -> Self {
        match column.values {
            ColumnValues::Each(values) => {
                Self::Each { values: ValuePool::new(values), disabled: column.sides.disabled }
            }
            ColumnValues::Shared(value) => Self::Shared(value),
        }
    }
}

/// Builds a column from these rows of `source`.
fn gather(source: &mut SourceColumn, rows: &[usize]) -> ColumnRows {
    let (values, disabled) = match source {
        SourceColumn::Each { values, disabled } => (values, disabled),
        SourceColumn::Shared(value) => return ColumnRows::new(ColumnValues::Shared(value.clone())),
    };
    let mut gathered = ComponentVec::new(values.ty());
    let mut words = vec![0; rows.len().div_ceil(64)];
    for (at, &row) in rows.iter().enumerate() {
        values.move_to(row, &mut gathered);
        words[at / 64] |= u64::from(disabled.get(row)) << (at % 64);
    }
    ColumnRows::new(ColumnValues::Each(gathered)).with_disabled(words.into_iter().collect())
}

/// Splits a table's columns into one table for each list of rows. No row may be in two lists.
pub(crate) fn split_rows(columns: Vec<ColumnRows>, parts: &[&[usize]]) -> Vec<Vec<ColumnRows>> {
    let mut sources: Vec<_> = columns.into_iter().map(SourceColumn::new).collect();
    parts.iter().map(|rows| sources.iter_mut().map(|source| gather(source, rows)).collect()).collect()
}

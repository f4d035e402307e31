//! One table: its columns, and the versions and bits beside them.

pub(super) mod attached;
pub(super) mod chunk;
pub(super) mod column;
pub(super) mod raw_table;
pub(super) mod row_log;
pub(super) mod rows;
pub(super) mod shared;
pub(super) mod side_arrays;
pub(super) mod splitting;
pub(super) mod table;

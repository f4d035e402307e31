//! Tables, columns and chunks. This module owns the raw memory, and everything that it offers outside is safe,
//! except the pointers that queries borrow.
//!
//! | Word | Meaning |
//! |---|---|
//! | archetype | a set of component types |
//! | table | the entities of one archetype and one set of shared values; an entity is a *row* |
//! | column | the values of one type in a table, with their side arrays: versions and enabled bits |
//! | attached | of a column: gained on demand for a component of the view, and no part of the archetype |
//! | chunk | 256 consecutive rows of a table, which share a version in each column |
//! | stamp | to record the present version on the chunks that are written |
//! | shadow | a copy of a column as it was, which readers and snapshots share |
//! | slot | the index of a handle, which says where its entity lies |
//! | edge | the way from one archetype to another, when components are added or removed |
//!
//! A row leaves by swap-remove: the table's last row takes its place.
//!
//! Two rules keep it sound whatever panics. User code that can fail (`Clone`, iterators, comparisons) runs
//! before anything is moved. Values that leave are dropped last, when every table is whole again.
#![allow(unsafe_code)]

mod archetype;
mod directory;
mod handles;
mod history;
mod lookup;
mod memory;
mod non_send;
mod ordered_set;
mod raw_store;
mod slots;
mod store;
mod structural;
mod table_lists;
mod tables;
mod values;
mod view;

pub(crate) use archetype::{Archetype, ArchetypeId, ArchetypeSet, ColumnIndex};
pub use directory::ColumnsOfType;
pub(crate) use directory::Listed;
pub(crate) use handles::{HandlePool, Handles};
pub(crate) use history::compare::ascending;
pub(crate) use history::copy::{ColumnCopy, StoreCopy, TableCopy};
pub(crate) use history::lineage::{Lineage, Strangers, Survival};
pub(crate) use history::rewind::Rewound;
pub(crate) use history::shadow::{ChunkHasher, LiveColumn, Shadow, Window};
pub use lookup::{dead_entity, missing_component};
pub(crate) use non_send::ThreadBound;
pub(crate) use ordered_set::OrderedSet;
pub use raw_store::RawStore;
pub(crate) use slots::{Location, SlotList, SlotState};
pub(crate) use store::{Occupancy, Store, TablesById};
pub(crate) use structural::bundle::Parts;
pub use structural::bundle::{Bundle, DataParts};
pub(crate) use structural::dormant::SleepingRows;
pub(crate) use structural::instances::Copies;
pub(crate) use structural::runs::Addition;
pub(crate) use tables::attached::Detached;
pub(crate) use tables::chunk::{Bits, CHUNK_WORDS, Versions, chunks_of, low_bits, rows_of, set_bits};
pub use tables::chunk::{CHUNK_ROWS, Version};
pub(crate) use tables::column::Column;
pub use tables::raw_table::RawTable;
pub(crate) use tables::raw_table::TableId;
pub(crate) use tables::rows::{ColumnRows, ColumnValues, Rows};
pub(crate) use tables::shared::{SharedDigest, SharedValue};
pub(crate) use tables::side_arrays::SideArrays;
pub(crate) use tables::splitting::split_rows;
pub use tables::table::Table;
pub use values::{ComponentRef, ComponentSlice, ComponentValue, ComponentVec};

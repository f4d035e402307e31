//! Tables, columns and chunks. This module owns the raw memory, and everything that it offers outside is safe,
//! except the pointers that queries borrow.
//!
//! | Word | Meaning |
//! |---|---|
//! | archetype | a set of component types |
//! | table | the entities of one archetype and one set of shared values; an entity is a *row* |
//! | column | the values of one type in a table, with their side arrays: versions and enabled bits |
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

mod allocation;
mod archetype;
mod bundle;
mod bytes;
mod chunk;
mod column;
mod compare;
mod copy;
mod dealing;
mod directory;
mod dormant;
mod edge;
mod handles;
mod instances;
mod lookup;
mod mapping;
mod memory;
mod moves;
mod non_send;
mod ordered_set;
mod raw_store;
mod raw_table;
mod recipe;
mod rewind;
mod row_log;
mod rows;
mod runs;
mod shadow;
mod shared;
mod side_arrays;
mod slots;
mod sparse;
mod spawn;
mod store;
mod table;
mod table_life;
mod table_lists;
mod transient;
mod values;
mod whole_tables;

pub(crate) use archetype::{Archetype, ArchetypeId, ArchetypeSet, ColumnIndex};
pub(crate) use bundle::Parts;
pub use bundle::{Bundle, DataParts};
pub(crate) use chunk::{Bits, CHUNK_WORDS, Versions, chunks_of, low_bits, rows_of, set_bits};
pub use chunk::{CHUNK_ROWS, Version};
pub(crate) use column::Column;
pub(crate) use copy::StoreCopy;
pub(crate) use dealing::deal;
pub use directory::ColumnsOfType;
pub(crate) use directory::Listed;
pub(crate) use handles::{HandlePool, Handles};
pub(crate) use instances::Copies;
pub use lookup::{dead_entity, missing_component};
pub(crate) use non_send::ThreadBound;
pub(crate) use ordered_set::OrderedSet;
pub use raw_store::RawStore;
pub use raw_table::RawTable;
pub(crate) use raw_table::TableId;
pub(crate) use rewind::Rewound;
pub(crate) use rows::{ColumnRows, ColumnValues, Rows};
pub(crate) use runs::Addition;
pub(crate) use shadow::{ChunkHasher, LiveColumn, Shadow, Window};
pub(crate) use shared::{SharedValue, shared_hash};
pub(crate) use side_arrays::SideArrays;
pub(crate) use slots::{Location, SlotList, SlotState};
pub(crate) use store::{Occupancy, Store, TablesById};
pub use table::Table;
pub(crate) use transient::{Transients, lasting_columns};
pub use values::{ComponentRef, ComponentSlice, ComponentValue, ComponentVec};

//! Tables, columns and chunks. This module owns the raw memory, and everything that it offers outside is safe,
//! except the pointers that queries borrow.
//!
//! Two rules keep it sound whatever panics. User code that can fail (`Clone`, iterators, comparisons) runs
//! before anything is moved. Values that leave are dropped last, when every table is whole again.
#![allow(unsafe_code)]

mod allocation;
mod archetype;
mod bundle;
mod chunk;
mod column;
mod directory;
mod edge;
mod moves;
mod non_send;
mod rows;
mod shared;
mod slots;
mod spawn;
mod store;
mod table;
mod values;
mod whole_tables;

pub(crate) use archetype::{Archetype, ArchetypeId, ColumnIndex};
pub use bundle::Bundle;
pub(crate) use bundle::Parts;
pub(crate) use chunk::{Bits, CHUNK_WORDS, Versions, chunks_of, low_bits};
pub use chunk::{CHUNK_ROWS, Version};
pub(crate) use column::Column;
pub use directory::ColumnsOfType;
pub(crate) use non_send::ThreadBound;
pub(crate) use rows::{ColumnRows, ColumnValues, Rows};
pub(crate) use shared::{SharedValue, shared_hash};
pub(crate) use slots::{Location, SlotState};
pub use store::Store;
pub(crate) use store::{TablesById, dead_entity, missing_component};
pub use table::Table;
pub(crate) use table::TableId;
pub use values::ComponentRef;
pub(crate) use values::{ComponentSlice, ComponentValue, ComponentVec};

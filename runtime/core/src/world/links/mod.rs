//! Relations: components that point at another entity, and the indexes that lead back.
//!
//! The entity that holds a relation is its *source*, and the one it points at is its *target*. Each relation has an
//! `index` of its links in both directions. `relinking` keeps that in step with the components, by the operations of
//! `lists`, and `related` answers questions from it.
//!
//! [`Parent`](crate::Parent) is a relation like any other, with two properties: its links never form a cycle, and each
//! target's sources are listed on the target itself, as `Buffer<Child>`.
//!
//! Links from `Transient` entities have indexes of their own, in `view`.

mod crossing;
mod index;
mod lists;
mod related;
mod relinking;
mod restoring;
mod slot_map;
mod unindexed;
mod view;

pub(super) use index::RelationIndex;
pub use index::Relations;
pub use related::Related;
pub(super) use relinking::{Cause, Orphan, Unsettled};
pub(crate) use slot_map::SlotMap;
pub(super) use view::ViewLinks;

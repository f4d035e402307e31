//! The difference between two states of a world.

use std::collections::BTreeMap;
use std::fmt;

use kiln_ecs_base::guid::Guid;

use crate::component::{ComponentType, Name};
use crate::packing::{Blobs, Key, PackedTable};

/// What changed between two states of a world, by guid and by field.
///
/// A [`Differ`](super::Differ) makes one and a [`Patcher`](super::Patcher) applies it. It holds no handles, so it
/// can go to another thread, or as [bytes](Self::to_bytes) to another process. `Display` lists the changes.
#[derive(Clone, Default)]
pub struct ChangeSet {
    pub(super) destroyed: Vec<Guid>,
    pub(super) created: Vec<PackedTable<'static>>,
    pub(super) edited: Vec<EntityEdit>,
    pub(super) blobs: Blobs,
    /// The names of the entities that are mentioned but not created here.
    pub(super) names: BTreeMap<Key, Name>,
}

/// The changes to one entity.
#[derive(Clone, Debug)]
pub(super) struct EntityEdit {
    pub(super) guid: Guid,
    pub(super) changes: Vec<(ComponentType, ComponentChange)>,
}

/// A change to one component. Values are encoded, with [`Key`]s for entities.
#[derive(Clone, Debug)]
pub(super) enum ComponentChange {
    Remove,
    Add {
        value: Vec<u8>,
        is_enabled: bool,
    },
    /// The old value says which fields to write.
    Set {
        before: Vec<u8>,
        after: Vec<u8>,
    },
    SetEnabled(bool),
    /// The members of a linked group. A group is never added or set as a value.
    Regroup {
        is_new: bool,
        joined: Vec<Key>,
        left: Vec<Key>,
    },
}

impl ChangeSet {
    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        self.destroyed.is_empty() && self.created.is_empty() && self.edited.is_empty()
    }

    /// The entities that are new.
    pub fn created(&self) -> impl Iterator<Item = Guid> {
        self.created.iter().flat_map(PackedTable::guids)
    }

    /// The entities that are gone, in order of guid.
    pub fn destroyed(&self) -> impl ExactSizeIterator<Item = Guid> {
        self.destroyed.iter().copied()
    }

    /// The entities whose components changed, in order of guid.
    pub fn edited(&self) -> impl ExactSizeIterator<Item = Guid> {
        self.edited.iter().map(|edit| edit.guid)
    }

    /// The components that were added to, removed from or changed on an entity that was edited.
    pub fn edited_components(&self, guid: Guid) -> Vec<ComponentType> {
        let edit = self.edited.binary_search_by_key(&guid, |edit| edit.guid).ok().map(|at| &self.edited[at]);
        let mut types: Vec<_> = edit.iter().flat_map(|edit| &edit.changes).map(|(ty, _)| *ty).collect();
        types.dedup();
        types
    }

    /// The number of entities created, destroyed or edited.
    pub fn len(&self) -> usize {
        self.created.iter().map(|table| table.rows).sum::<usize>() + self.destroyed.len() + self.edited.len()
    }
}

impl ComponentChange {
    /// The encoded values in it.
    pub(super) fn values(&self) -> impl Iterator<Item = &[u8]> {
        let values = match self {
            Self::Add { value, .. } => [Some(value), None],
            Self::Set { before, after } => [Some(before), Some(after)],
            _ => [None, None],
        };
        values.into_iter().flatten().map(Vec::as_slice)
    }
}

impl fmt::Debug for ChangeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChangeSet")
            .field("created", &(self.len() - self.destroyed.len() - self.edited.len()))
            .field("destroyed", &self.destroyed.len())
            .field("edited", &self.edited.len())
            .finish()
    }
}

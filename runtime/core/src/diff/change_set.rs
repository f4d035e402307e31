//! The difference between two states of a world, and how it is made from their records.

use std::fmt;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::data::dynamic::Token;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_macros::Data;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Moves;
use crate::component::{Buffer, ComponentType, Linked, Name, ObjectId, PartOf, Prefab};
use crate::packing::{BakedRecord, Blobs, Cell, Key, PackedTable, Records, visit_references};

/// What changed between two states of a world, by guid and by field.
///
/// A [`Differ`](super::Differ) makes one and a [`Patcher`](super::Patcher) applies it. It holds no handles, so it
/// can go to another thread, or as [bytes](Self::to_bytes) to another process. `Display` lists the changes.
///
/// An object that was renamed or moved is listed as destroyed and created. If the change set comes from a bake, a
/// patcher keeps its entity all the same.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// use kiln_ecs::diff::{ChangeSet, Differ, Patcher};
///
/// let mut editor = World::new();
/// editor.spawn((EntityGuid(kiln_ecs::guid::Guid::from_bits(1)), Name::new("Chest")));
/// let bytes = Differ::new().diff(&editor)?.to_bytes()?;
///
/// // Perhaps in another process:
/// let changes = ChangeSet::from_bytes(&bytes, &world)?;
/// Patcher::new().apply(&changes, &mut world)?;
/// assert!(world.find_by_name("Chest").is_some());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct ChangeSet {
    pub(super) destroyed: Vec<Guid>,
    pub(super) created: Vec<PackedTable<'static>>,
    pub(super) edited: Vec<EntityEdit>,
    pub(super) blobs: Blobs,
    /// The names of the entities that are mentioned but not created here.
    pub(super) names: HashMap<Key, Name>,
    /// The destroyed members of templates that go whole. Only catching up needs them, so they are not stored.
    pub(super) dropped_templates: Vec<Key>,
    /// The states that it leads from and to, if they are known.
    pub(super) states: Option<[StateDigest; 2]>,
    /// If objects have changed their guids: how, and the changes that are left then. A patcher applies these instead.
    pub(super) paired: Option<Box<(Moves, Self)>>,
}

/// Tells one state of a differ's output from another. It is the sum of a hash of each record.
#[derive(Data, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct StateDigest(u64);

impl StateDigest {
    pub(super) fn replace(&mut self, [old, new]: [Option<&BakedRecord>; 2]) {
        // A group can be reordered with no change to apply, so its members do not count.
        let hash = |record: &BakedRecord| {
            let cells = record.cells().filter(|cell| is_patched(cell) && !cell.ty.is::<Buffer<Linked>>());
            cells.fold(0, |hash: u64, cell| {
                xxh3_64_with_seed(cell.value, hash.wrapping_add(cell.is_enabled.into()))
            })
        };
        self.0 = self.0.wrapping_sub(old.map_or(0, hash)).wrapping_add(new.map_or(0, hash));
    }
}

/// The changes to one entity.
#[derive(Clone, Debug)]
pub(super) struct EntityEdit {
    pub(super) guid: Guid,
    pub(super) changes: Vec<(ComponentType, ComponentChange)>,
}

impl EntityEdit {
    /// Every part in a save from before scenes had owners gets such an edit, so reports pass over it.
    pub(super) fn only_gives_owner(&self) -> bool {
        matches!(self.changes[..], [(ty, ComponentChange::Add { .. })] if ty.is::<PartOf>())
    }
}

/// A change to one component. Values are encoded, with [`Key`]s for entities.
#[derive(Clone, Debug)]
pub(super) enum ComponentChange {
    Remove,
    Add {
        value: Vec<u8>,
        is_enabled: bool,
    },
    /// Only the fields that differ between the two values are written.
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

    pub(crate) fn only_gives_owners(&self) -> bool {
        self.destroyed.is_empty()
            && self.created.is_empty()
            && self.edited.iter().all(EntityEdit::only_gives_owner)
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

    /// The keys that the new values refer to.
    pub(crate) fn references(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        let mut add = |ty: ComponentType, values: &[u8], count| {
            if ty.has_entities() {
                visit_references(ty, values, count, &mut |token| {
                    if let Token::Entity(key) = token {
                        keys.push(Key(key));
                    }
                });
            }
        };
        for table in &self.created {
            table.columns.iter().for_each(|column| add(column.ty, &column.values, column.len(table.rows)));
        }
        for edit in &self.edited {
            for (ty, change) in &edit.changes {
                change.values().last().into_iter().for_each(|value| add(*ty, value, 1));
            }
        }
        keys
    }

    /// The number of entities created, destroyed or edited.
    pub fn len(&self) -> usize {
        self.created.iter().map(|table| table.rows).sum::<usize>() + self.destroyed.len() + self.edited.len()
    }
}

impl ComponentChange {
    /// The encoded values that the change carries.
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

impl ChangeSet {
    /// The changes from the first record of each pair to the second. `old` has the names for messages.
    pub(crate) fn of_pairs(
        old: &Records,
        pairs: &mut dyn Iterator<Item = [Option<&BakedRecord>; 2]>,
    ) -> Self {
        let mut comparison = Comparison { old, changes: Self::default(), ungrouped: HashSet::default() };
        let mut created = Vec::new();
        for pair in pairs {
            match pair {
                [Some(old), Some(new)] => comparison.edit(old, new),
                [Some(old), None] => comparison.destroy(old),
                [None, new] => created.extend(new),
            }
        }
        comparison.create(created);
        let Comparison { mut changes, ungrouped, .. } = comparison;
        changes.dropped_templates.retain(|member| !ungrouped.contains(member));
        changes.destroyed.stable_sort();
        changes.edited.stable_sort_by_key(|edit| edit.guid);
        changes
    }
}

/// A change set that is being built.
struct Comparison<'a> {
    old: &'a Records,
    changes: ChangeSet,
    /// The members that have left a group whose root lives on.
    ungrouped: HashSet<Key>,
}

impl Comparison<'_> {
    fn create(&mut self, mut records: Vec<&BakedRecord>) {
        records.stable_sort_by_key(|record| record.guid());
        records.iter().for_each(|record| record.copy_blobs_to(&mut self.changes.blobs));
        let mut tables = BakedRecord::into_tables(records);
        for table in &mut tables {
            table.columns.retain(|column| !column.ty.is::<ObjectId>());
            for column in &table.columns {
                self.name_targets(column.ty, &column.values, column.len(table.rows));
            }
        }
        self.changes.created = tables;
    }

    fn destroy(&mut self, old: &BakedRecord) {
        self.changes.destroyed.push(old.guid());
        self.changes.dropped_templates.extend(old.has::<Prefab>().then(|| Key::of(old.guid())));
        self.keep_name(Key::of(old.guid()));
    }

    fn edit(&mut self, old: &BakedRecord, new: &BakedRecord) {
        let removed = old.cells().filter(is_patched).filter(|cell| new.cell(cell.ty).is_none());
        let mut changes: Vec<_> = removed.map(|cell| (cell.ty, ComponentChange::Remove)).collect();
        for cell in new.cells().filter(is_patched) {
            for change in changes_to(old.cell(cell.ty), cell).into_iter().flatten() {
                if let ComponentChange::Regroup { joined, left, .. } = &change {
                    joined.iter().chain(left).for_each(|&key| self.keep_name(key));
                    self.ungrouped.extend(left);
                }
                if change.values().next().is_some() {
                    new.copy_blobs_of(cell, &mut self.changes.blobs);
                }
                change.values().for_each(|value| self.name_targets(cell.ty, value, 1));
                changes.push((cell.ty, change));
            }
        }
        if !changes.is_empty() {
            self.keep_name(Key::of(new.guid()));
            self.changes.edited.push(EntityEdit { guid: new.guid(), changes });
        }
    }

    /// Keeps the names of the entities that `count` values refer to.
    fn name_targets(&mut self, ty: ComponentType, values: &[u8], count: usize) {
        if ty.has_entities() && !self.old.is_empty() {
            visit_references(ty, values, count, &mut |token| {
                if let Token::Entity(key) = token {
                    self.keep_name(Key(key));
                }
            });
        }
    }

    fn keep_name(&mut self, key: Key) {
        self.changes.names.extend(self.old.get(key).and_then(BakedRecord::get).map(|name| (key, name)));
    }
}

fn is_patched(cell: &Cell) -> bool {
    !cell.ty.is::<ObjectId>()
}

fn changes_to(old: Option<Cell>, new: Cell) -> [Option<ComponentChange>; 2] {
    if new.ty.is::<Buffer<Linked>>() {
        let before = old.map(Cell::members).unwrap_or_default();
        let after = new.members();
        let joined = missing_from(&before, &after);
        let left = missing_from(&after, &before);
        let differs = old.is_none() || !joined.is_empty() || !left.is_empty();
        return [differs.then_some(ComponentChange::Regroup { is_new: old.is_none(), joined, left }), None];
    }
    match old {
        None => [Some(ComponentChange::Add { value: new.value.to_vec(), is_enabled: new.is_enabled }), None],
        Some(old) => [
            (old.value != new.value)
                .then(|| ComponentChange::Set { before: old.value.to_vec(), after: new.value.to_vec() }),
            (old.is_enabled != new.is_enabled).then_some(ComponentChange::SetEnabled(new.is_enabled)),
        ],
    }
}

/// The `members` that `group` lacks, without repeats.
fn missing_from(group: &[Key], members: &[Key]) -> Vec<Key> {
    let mut known: HashSet<_> = group.iter().collect();
    members.iter().filter(|member| known.insert(member)).copied().collect()
}

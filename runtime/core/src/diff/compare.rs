//! Turning old and new records into a change set.

use foldhash::HashSet;
use kiln_ecs_base::data::dynamic::Token;

use super::change_set::{ChangeSet, ComponentChange, EntityEdit};
use crate::component::{Buffer, ComponentType, Linked};
use crate::packing::{BakedRecord, Cell, Key, Records, visit_references};

impl ChangeSet {
    /// The changes from the first record of each pair to the second. `old` has the names for messages.
    pub(crate) fn of_pairs<'a>(
        old: &Records,
        pairs: impl Iterator<Item = [Option<&'a BakedRecord>; 2]>,
    ) -> Self {
        let mut comparison = Comparison { old, changes: Self::default() };
        let mut created = Vec::new();
        for pair in pairs {
            match pair {
                [Some(old), Some(new)] => comparison.edit(old, new),
                [Some(old), None] => comparison.destroy(old),
                [None, new] => created.extend(new),
            }
        }
        comparison.create(created);
        let mut changes = comparison.changes;
        changes.destroyed.sort_unstable();
        changes.edited.sort_unstable_by_key(|edit| edit.guid);
        changes
    }
}

struct Comparison<'a> {
    old: &'a Records,
    changes: ChangeSet,
}

impl Comparison<'_> {
    fn create(&mut self, mut records: Vec<&BakedRecord>) {
        records.sort_unstable_by_key(|record| record.guid());
        records.iter().for_each(|record| record.copy_blobs_to(&mut self.changes.blobs));
        let tables = BakedRecord::into_tables(records);
        for table in &tables {
            for column in &table.columns {
                self.name_targets(column.ty, &column.values, column.len(table.rows));
            }
        }
        self.changes.created = tables;
    }

    fn destroy(&mut self, old: &BakedRecord) {
        self.changes.destroyed.push(old.guid());
        self.keep_name(Key::of(old.guid()));
    }

    fn edit(&mut self, old: &BakedRecord, new: &BakedRecord) {
        let removed = old.cells().filter(|cell| new.cell(cell.ty).is_none());
        let mut changes: Vec<_> = removed.map(|cell| (cell.ty, ComponentChange::Remove)).collect();
        for cell in new.cells() {
            for change in changes_to(old.cell(cell.ty), cell).into_iter().flatten() {
                if let ComponentChange::Regroup { joined, left, .. } = &change {
                    joined.iter().chain(left).for_each(|&key| self.keep_name(key));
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

/// Each of `members` that `group` lacks, once.
fn missing_from(group: &[Key], members: &[Key]) -> Vec<Key> {
    let mut known: HashSet<_> = group.iter().collect();
    members.iter().filter(|member| known.insert(member)).copied().collect()
}

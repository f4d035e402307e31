//! Turning old and new records into a change set.

use foldhash::{HashMap, HashSet};

use super::change_set::{Change, ChangeSet, Edit};
use crate::component::{Buffer, ComponentType, Linked};
use crate::data::dynamic::{Token, Walk};
use crate::data::{Data, Decoder, Shape};
use crate::packing::{Blobs, Cell, Key, Record};

pub(super) struct Comparison<'a> {
    shadow: &'a HashMap<Key, Record>,
    /// Those of the new records, and perhaps more.
    blobs: &'a Blobs,
    changes: ChangeSet,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(shadow: &'a HashMap<Key, Record>, blobs: &'a Blobs) -> Self {
        Self { shadow, blobs, changes: ChangeSet::default() }
    }

    /// `fresh` is in order of guid.
    pub(super) fn run<'b>(mut self, fresh: impl Iterator<Item = &'b Record>, gone: &[Key]) -> ChangeSet {
        let mut created = Vec::new();
        for record in fresh {
            match self.shadow.get(&Key::of(record.guid)) {
                None => created.push(record),
                Some(old) if old.is_same(record) => {}
                Some(old) => self.edit(old, record),
            }
        }
        let tables = Record::into_tables(created);
        for table in &tables {
            table
                .columns
                .iter()
                .for_each(|column| self.mention(column.ty, &column.values, column.len(table.rows), true));
        }
        self.changes.created = tables;
        self.changes.destroyed = gone.iter().map(|key| self.shadow[key].guid).collect();
        self.changes.destroyed.sort_unstable();
        gone.iter().for_each(|&key| self.keep_name(key));
        self.changes
    }

    fn edit(&mut self, old: &Record, new: &Record) {
        let removed = old.cells().filter(|cell| new.cell(cell.ty).is_none());
        let mut changes: Vec<_> = removed.map(|cell| (cell.ty, Change::Remove)).collect();
        for cell in new.cells() {
            changes.extend(
                changes_to(old.cell(cell.ty), cell).into_iter().flatten().map(|change| (cell.ty, change)),
            );
        }
        for (ty, change) in &changes {
            match change {
                Change::Add { value, .. } => self.mention(*ty, value, 1, true),
                Change::Set { before, after } => {
                    self.mention(*ty, before, 1, false);
                    self.mention(*ty, after, 1, true);
                }
                Change::Regroup { joined, left, .. } => {
                    joined.iter().chain(left).for_each(|&key| self.keep_name(key))
                }
                Change::Remove | Change::SetEnabled(_) => {}
            }
        }
        if !changes.is_empty() {
            self.keep_name(Key::of(new.guid));
            self.changes.edited.push(Edit { guid: new.guid, changes });
        }
    }

    /// Keeps the names of the entities that `count` values refer to, and the blobs if the values will be decoded.
    fn mention(&mut self, ty: ComponentType, values: &[u8], count: usize, is_decoded: bool) {
        let data = ty.data().expect("opaque types were refused");
        let has_blobs = data.schema.shapes.iter().any(|shape| matches!(shape, Shape::Blob(_)));
        if !has_blobs && (!data.has_entities || self.shadow.is_empty()) {
            return;
        }
        let mut walk = Walk::new(&data.schema, values);
        let mut keep = |token| match token {
            Token::Entity(key) => self.keep_name(Key(key)),
            Token::Blob(token) if is_decoded => self.changes.blobs.copy_from(self.blobs, token),
            Token::Blob(_) => {}
        };
        // A value too deep to walk is too deep to decode, which the patch reports.
        let _ = (0..count).try_for_each(|_| walk.visit(data.shape, &mut keep));
    }

    fn keep_name(&mut self, key: Key) {
        self.changes.names.extend(self.shadow.get(&key).and_then(Record::name).map(|name| (key, name)));
    }
}

fn changes_to(old: Option<Cell>, new: Cell) -> [Option<Change>; 2] {
    if new.ty.is::<Buffer<Linked>>() {
        let members = |cell: Cell| Vec::<u64>::decode(&mut Decoder::plain(cell.value)).unwrap_or_default();
        let (before, after) = (old.map(members).unwrap_or_default(), members(new));
        let (joined, left) = (missing_from(&before, &after), missing_from(&after, &before));
        let differs = old.is_none() || !joined.is_empty() || !left.is_empty();
        return [differs.then_some(Change::Regroup { is_new: old.is_none(), joined, left }), None];
    }
    match old {
        None => [Some(Change::Add { value: new.value.to_vec(), is_enabled: new.is_enabled }), None],
        Some(old) => [
            (old.value != new.value)
                .then(|| Change::Set { before: old.value.to_vec(), after: new.value.to_vec() }),
            (old.is_enabled != new.is_enabled).then_some(Change::SetEnabled(new.is_enabled)),
        ],
    }
}

/// Each of `members` that `group` lacks, once.
fn missing_from(group: &[u64], members: &[u64]) -> Vec<Key> {
    let mut known: HashSet<_> = group.iter().collect();
    members.iter().filter(|member| known.insert(member)).map(|&member| Key(member)).collect()
}

//! Recognising a template whose prefab file has moved.
//!
//! A template's guids come from its file's path, so a move looks like one template destroyed and another created. If
//! both roots have the same [`TemplateId`], their members are paired by name instead, and the old entities take the
//! new guids.

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::sorting::StableSort;

use super::ChangeSet;
use crate::component::{Name, TemplateId};
use crate::packing::{BakedRecord, Key, Records};

/// An entity whose guid changes.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub(super) from: Guid,
    pub(super) to: Guid,
}

/// Finds the moved templates among the `changes` from `old` to `new`, and gives their records in `old` the new guids.
pub(crate) fn moved_templates(changes: &ChangeSet, old: &mut Records, new: &Records) -> Result<Vec<Move>> {
    let created = changes.created.iter().filter(|table| table.column::<TemplateId>().is_some());
    let arrived = roots_by_id(created.flat_map(|table| table.guids()), new);
    if arrived.is_empty() {
        return Ok(Vec::new());
    }
    let mut moves = Vec::new();
    for (id, left) in roots_by_id(changes.destroyed(), old) {
        // Where several files use one id, there is no telling which became which.
        if let ([from], Some([to])) = (&left[..], arrived.get(&id).map(Vec::as_slice)) {
            moves.push(Move { from: from.guid(), to: to.guid() });
            let targets = members_by_name(to, new);
            let pairs = members_by_name(from, old).into_iter();
            moves.extend(pairs.filter_map(|(name, from)| Some(Move { from, to: *targets.get(&name)? })));
        }
    }
    moves.retain(|moved| new.get(Key::of(moved.from)).is_none() && old.get(Key::of(moved.to)).is_none());
    moves.stable_sort_by_key(|moved| moved.from);
    moves.dedup_by_key(|moved| moved.from);

    let keys: HashMap<_, _> = moves.iter().map(|moved| (Key::of(moved.from), Key::of(moved.to))).collect();
    for moved in &moves {
        let record = old.get(Key::of(moved.from)).expect("it was found there");
        let renamed = record.renamed(moved.to, |key| keys.get(&key).copied().unwrap_or(key))?;
        old.remove(Key::of(moved.from));
        old.insert(renamed);
    }
    Ok(moves)
}

fn roots_by_id(guids: impl Iterator<Item = Guid>, records: &Records) -> HashMap<Guid, Vec<&BakedRecord>> {
    let mut roots: HashMap<_, Vec<_>> = HashMap::default();
    for record in guids.filter_map(|guid| records.get(Key::of(guid))) {
        if let Some(TemplateId(id)) = record.get() {
            roots.entry(id).or_default().push(record);
        }
    }
    roots
}

/// A template's members other than its root, by name and by position among members of the same name.
fn members_by_name(root: &BakedRecord, records: &Records) -> HashMap<(Option<Name>, usize), Guid> {
    let mut namesakes: HashMap<_, usize> = HashMap::default();
    let members = root.members().into_iter().filter_map(|key| records.get(key));
    let named = members.filter(|member| member.guid() != root.guid()).map(|member| {
        let name = member.get::<Name>();
        let seen = namesakes.entry(name.clone()).or_default();
        *seen += 1;
        ((name, *seen), member.guid())
    });
    named.collect()
}

//! The archetype graph: cached transitions from one archetype to another, when components are added or removed.

use std::any::TypeId;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::table_lifecycle::repeated;
use crate::component::{ComponentType, Transient};
use crate::storage::{ArchetypeId, ColumnIndex, Store, TableId};

/// Adding or removing a set of types. The id is that of a bundle's [`Parts`](crate::storage::Parts), or of one component.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::storage) enum Change {
    Add(TypeId),
    Remove(TypeId),
}

#[derive(Clone, Copy)]
pub(in crate::storage) struct EdgeId(usize);

pub(in crate::storage) struct Edge {
    pub(in crate::storage) to: ArchetypeId,
    /// The destination table, unless it depends on shared values.
    pub(in crate::storage) table: Option<TableId>,
    /// For each old column, its index in the new archetype, or [`ColumnIndex::NONE`] if it is removed.
    pub(in crate::storage) carried: Box<[ColumnIndex]>,
    /// For each added type, its new column and whether the old archetype had it too, which is never so if it is attached.
    pub(in crate::storage) added: Box<[(ColumnIndex, bool)]>,
    /// Whether a column that is left behind has values to drop.
    pub(in crate::storage) drops: bool,
    /// Whether it takes the last cleanup component from a remnant.
    pub(in crate::storage) ends_remnant: bool,
}

#[derive(Default)]
pub(in crate::storage) struct Edges {
    edges: Vec<Edge>,
    known: std::collections::HashMap<(ArchetypeId, Change), EdgeId, foldhash::fast::FixedState>,
    /// The last look-up, since loops usually make the same change to many entities.
    last: Option<((ArchetypeId, Change), EdgeId)>,
}

impl std::ops::Index<EdgeId> for Edges {
    type Output = Edge;

    #[inline(always)]
    fn index(&self, id: EdgeId) -> &Edge {
        // SAFETY: ids come only from these edges, which are never removed, and do not leave the store's methods.
        unsafe { self.edges.get_unchecked(id.0) }
    }
}

impl Store {
    /// The edge for `change`. `list` must list the same types whenever `change` is the same.
    #[inline(always)]
    pub(in crate::storage) fn edge(
        &mut self,
        from: ArchetypeId,
        change: Change,
        list: impl Fn(&mut Vec<ComponentType>),
    ) -> Result<EdgeId> {
        match self.edges.last {
            Some((key, edge)) if key == (from, change) => Ok(edge),
            _ => self.find_edge(from, change, &list),
        }
    }

    /// The edge that removes the types that `is_removed` picks. The same `key` must always come with the same function.
    pub(in crate::storage) fn edge_without(
        &mut self,
        from: ArchetypeId,
        key: TypeId,
        is_removed: fn(ComponentType) -> bool,
    ) -> EdgeId {
        let change = Change::Remove(key);
        self.edges.known.get(&(from, change)).copied().unwrap_or_else(|| {
            let removed: Vec<_> =
                self.archetype(from).types().iter().copied().filter(|&ty| is_removed(ty)).collect();
            self.new_edge(from, change, &removed).expect("removing repeats no type")
        })
    }

    #[inline(never)]
    fn find_edge(
        &mut self,
        from: ArchetypeId,
        change: Change,
        list: &dyn Fn(&mut Vec<ComponentType>),
    ) -> Result<EdgeId> {
        let edge = match self.edges.known.get(&(from, change)) {
            Some(&edge) => edge,
            None => {
                let mut types = Vec::new();
                list(&mut types);
                self.new_edge(from, change, &types)?
            }
        };
        self.edges.last = Some(((from, change), edge));
        Ok(edge)
    }

    #[cold]
    fn new_edge(&mut self, from: ArchetypeId, change: Change, named: &[ComponentType]) -> Result<EdgeId> {
        let old = self.archetype(from).types().to_vec();
        let mut types: Vec<_> = old.iter().copied().filter(|ty| !named.contains(ty)).collect();
        let added = if matches!(change, Change::Add(_)) { named } else { &[] };
        types.extend(added.iter().filter(|&&ty| !self.attaches(ty)));
        if self.archetype(from).is_view && !types.iter().any(|ty| ty.is::<Transient>()) {
            types.push(ComponentType::of::<Transient>());
        }
        types.sort_unstable();
        let to = self.archetype_of(&types)?;
        for (at, &ty) in added.iter().enumerate() {
            if added[..at].contains(&ty) {
                return Err(repeated(ty));
            }
            if self.attaches(ty) {
                self.attached_column(to, ty);
            }
        }
        let source = self.archetype(from);
        let target = self.archetype(to);
        if let Some(new) = added.iter().find(|&&ty| source.is_remnant && !source.has(ty)) {
            let message =
                format!("cannot add `{new}` to an entity that was despawned and only awaits its cleanup");
            return Err(Error::new(ErrorKind::DeadEntity, message));
        }
        let column = |ty| target.column_of(ty).unwrap_or(ColumnIndex::NONE);
        let edge = Edge {
            to,
            table: (!target.has_shared).then(|| target.tables()[0]),
            carried: old.iter().copied().map(column).collect(),
            added: added.iter().map(|&ty| (column(ty), source.has(ty))).collect(),
            ends_remnant: target.is_remnant && !target.has_cleanup,
            drops: old.iter().any(|&ty| !target.has(ty) && ty.basic_ops().drop.is_some()),
        };
        let id = EdgeId(self.edges.edges.len());
        self.edges.edges.push(edge);
        self.edges.known.insert((from, change), id);
        Ok(id)
    }
}

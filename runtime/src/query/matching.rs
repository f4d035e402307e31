//! Deciding what a query's clauses mean for one archetype.

use super::row_test::{BitTest, RowTest, Selected};
use super::term::{Access, Clause, Subject, Term};
use crate::component::{ComponentType, Disabled, Prefab};
use crate::storage::{Archetype, ArchetypeId, ColumnIndex};

/// An archetype that can hold matching entities, and what is left to test in its tables.
#[derive(Clone)]
pub(super) struct Matched {
    pub(super) archetype: ArchetypeId,
    pub(super) test: Option<RowTest>,
    /// The columns of the change filters.
    pub(super) watched: Box<[ColumnIndex]>,
}

/// A component that a query names.
#[derive(Clone, Copy)]
struct Named {
    ty: ComponentType,
    clause: Clause,
    access: Access,
    excludes: bool,
}

#[derive(Clone)]
pub(super) struct Clauses {
    named: Vec<Named>,
    respects_write_groups: bool,
    /// How many exact change filters it has.
    watchers: usize,
    pub(super) watches_order: bool,
    pub(super) has_change_filter: bool,
}

impl Clauses {
    pub(super) fn new(term: &Term) -> Self {
        let uses = term.uses();
        let named = uses.iter().filter_map(|used| {
            Some(Named {
                ty: used.component()?,
                clause: used.clause,
                access: used.access,
                excludes: used.excludes(),
            })
        });
        let watches_order = uses.iter().any(|used| matches!(used.subject, Subject::OrderChanged));
        Self {
            named: named.collect(),
            respects_write_groups: uses.iter().any(|used| matches!(used.subject, Subject::WriteGroups)),
            watchers: uses.iter().filter(|used| matches!(used.subject, Subject::Watcher(_))).count(),
            watches_order,
            has_change_filter: watches_order || uses.iter().any(|used| used.is_watched()),
        }
    }

    /// `None` if no entity of the archetype can match.
    pub(super) fn apply(&self, id: ArchetypeId, archetype: &Archetype) -> Option<Matched> {
        if !self.can_see(archetype) {
            return None;
        }
        let named = self.named.iter().map(|named| self.select(named.clause, named.ty, archetype));
        let not_overridden = self.write_group_exclusions(archetype).map(|ty| not_enabled(ty, archetype));
        let marked =
            (0..self.watchers).map(|watcher| Selected::Those(RowTest::Bit(BitTest::Marked(watcher))));
        let test = match Selected::by_all(named.chain(not_overridden).chain(marked)) {
            Selected::None => return None,
            Selected::All => None,
            Selected::Those(test) => Some(test),
        };
        let watched =
            self.named.iter().filter(|named| matches!(named.clause, Clause::Changed | Clause::Watched));
        let watched = watched.filter_map(|named| archetype.column_of(named.ty)).collect();
        Some(Matched { archetype: id, test, watched })
    }

    /// The rows that one clause lets pass.
    fn select(&self, clause: Clause, ty: ComponentType, archetype: &Archetype) -> Selected {
        let all_if = |holds| if holds { Selected::All } else { Selected::None };
        match clause {
            Clause::Optional | Clause::Watched => Selected::All,
            Clause::Present => all_if(archetype.has(ty)),
            Clause::Absent => all_if(!archetype.has(ty)),
            Clause::Fetched | Clause::Changed if self.takes_disabled(ty) => all_if(archetype.has(ty)),
            Clause::Fetched | Clause::Changed | Clause::With => enabled(ty, archetype),
            Clause::Without => not_enabled(ty, archetype),
            Clause::Disabled if archetype.has(ty) => not_enabled(ty, archetype),
            Clause::Disabled => Selected::None,
            Clause::Any(_) => {
                let group = self.named.iter().filter(|named| named.clause == clause);
                Selected::by_any(group.map(|named| enabled(named.ty, archetype)))
            }
        }
    }

    fn takes_disabled(&self, ty: ComponentType) -> bool {
        self.named
            .iter()
            .any(|named| named.ty == ty && matches!(named.clause, Clause::Present | Clause::Disabled))
    }

    /// Templates, disabled entities and remnants are hidden from queries that do not ask for them.
    fn can_see(&self, archetype: &Archetype) -> bool {
        let asks_for = |ty: &ComponentType| self.named.iter().any(|named| named.ty == *ty && !named.excludes);
        let types = || archetype.types().iter();
        types().filter(|ty| ty.is::<Prefab>() || ty.is::<Disabled>()).all(asks_for)
            && (!archetype.is_remnant || types().filter(|ty| ty.is_cleanup()).any(asks_for))
    }

    fn write_group_exclusions(&self, archetype: &Archetype) -> impl Iterator<Item = ComponentType> {
        let overrides_a_write = |ty: &ComponentType| {
            self.named.iter().any(|named| named.access == Access::Write && ty.is_in_write_group_of(named.ty))
        };
        let types = if self.respects_write_groups { archetype.types() } else { &[] };
        types.iter().copied().filter(overrides_a_write).filter(|&ty| !self.is_input(ty))
    }

    /// Whether the query names `ty`, or reads something that `ty` feeds through write groups.
    fn is_input(&self, ty: ComponentType) -> bool {
        let is_named = |ty| self.named.iter().any(|named| named.ty == ty);
        let is_written = |ty| self.named.iter().any(|named| named.ty == ty && named.access == Access::Write);
        let mut fed = vec![ty];
        let mut next = 0;
        while let Some(&ty) = fed.get(next) {
            for group in ty.write_groups() {
                if !is_written(group) && !fed.contains(&group) {
                    fed.push(group);
                }
            }
            next += 1;
        }
        fed.into_iter().any(is_named)
    }
}

/// The rows that have an enabled `ty`.
fn enabled(ty: ComponentType, archetype: &Archetype) -> Selected {
    match archetype.column_of(ty) {
        None => Selected::None,
        Some(column) if ty.is_enableable() => Selected::Those(RowTest::Bit(BitTest::Enabled(column))),
        Some(_) => Selected::All,
    }
}

/// The rows whose `ty` is missing or disabled.
fn not_enabled(ty: ComponentType, archetype: &Archetype) -> Selected {
    match archetype.column_of(ty) {
        None => Selected::All,
        Some(column) if ty.is_enableable() => Selected::Those(RowTest::Bit(BitTest::Disabled(column))),
        Some(_) => Selected::None,
    }
}

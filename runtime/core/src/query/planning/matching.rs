//! Deciding what a query's clauses mean for one archetype.

use super::row_test::{BitTest, RowTest, Selected};
use crate::component::{ComponentType, Disabled, Prefab};
use crate::query::access::term::{Formula, Term};
use crate::query::access::uses::{Access, Clause, Logic, Subject, Use};
use crate::storage::{Archetype, ArchetypeId, ColumnIndex};

/// An archetype that can hold matching entities, and what is left to test in its tables.
#[derive(Clone)]
pub(in crate::query) struct Matched {
    pub(in crate::query) archetype: ArchetypeId,
    pub(in crate::query) test: Option<RowTest>,
    /// For each chunk filter, the columns of which one must have changed. `None` stands for the table's order.
    pub(in crate::query) watched: Box<[Box<[Option<ColumnIndex>]>]>,
}

/// A component that a query names.
#[derive(Clone, Copy)]
struct Named {
    ty: ComponentType,
    clause: Clause,
    access: Access,
    logic: Logic,
    excludes: bool,
}

#[derive(Clone)]
pub(in crate::query) struct Clauses {
    named: Vec<Named>,
    pub(in crate::query) respects_write_groups: bool,
    formula: Formula,
    /// Whether a chunk filter is outside `Or` and `Not`, so that a scan can pass over whole chunks.
    pub(in crate::query) has_change_filter: bool,
    /// Whether a chunk filter is inside `Or` or `Not`. A chunk must then be tested whole before any of it is stamped.
    pub(in crate::query) tests_versions: bool,
    pub(in crate::query) tests_only_presence: bool,
}

impl Clauses {
    pub(in crate::query) fn new(term: &Term) -> Self {
        let uses = term.uses();
        let named = uses.iter().filter_map(|used| {
            Some(Named {
                ty: used.component()?,
                clause: used.clause,
                access: used.access,
                logic: used.logic,
                excludes: used.excludes(),
            })
        });
        let plain = || uses.iter().filter(|used| used.logic == Logic::Plain);
        let is_chunk_filter = |used: &Use| used.is_watched() || matches!(used.subject, Subject::OrderChanged);
        Self {
            tests_versions: uses.iter().any(|used| used.logic != Logic::Plain && is_chunk_filter(used)),
            named: named.collect(),
            respects_write_groups: uses.iter().any(|used| matches!(used.subject, Subject::WriteGroups)),
            formula: term.formula(&mut 0),
            tests_only_presence: term.tests_only_presence(),
            has_change_filter: plain().any(is_chunk_filter),
        }
    }

    /// `None` if no entity of the archetype can match.
    pub(in crate::query) fn apply(&self, id: ArchetypeId, archetype: &Archetype) -> Option<Matched> {
        if !self.can_see(archetype) {
            return None;
        }
        let not_overridden = self.write_group_exclusions(archetype).map(|ty| not_enabled(ty, archetype));
        let test = match Selected::by_all(not_overridden.chain([self.select(
            &self.formula,
            Logic::Plain,
            archetype,
        )])) {
            Selected::None => return None,
            Selected::All => None,
            Selected::Those(test) => Some(test),
        };
        let mut watched = Vec::new();
        add_chunk_filters(&self.formula, archetype, &mut watched);
        Some(Matched { archetype: id, test, watched: watched.into() })
    }

    /// Each component that the term names, in the term's order.
    pub(in crate::query) fn types(&self) -> impl Iterator<Item = ComponentType> {
        self.named.iter().map(|named| named.ty)
    }

    fn plain(&self) -> impl Iterator<Item = &Named> {
        self.named.iter().filter(|named| named.logic == Logic::Plain)
    }

    /// The rows that a formula lets pass. Plain chunk filters are left to the scan.
    fn select(&self, formula: &Formula, logic: Logic, archetype: &Archetype) -> Selected {
        let changed = |column| {
            if logic == Logic::Plain { Selected::All } else { Selected::Those(RowTest::Changed(column)) }
        };
        match formula {
            Formula::All(members) => {
                Selected::by_all(members.iter().map(|member| self.select(member, logic, archetype)))
            }
            Formula::Or(members) => {
                Selected::by_any(members.iter().map(|member| self.select(member, Logic::Inside, archetype)))
            }
            Formula::Not(inner) => self.select(inner, Logic::Inside, archetype).inverted(),
            Formula::Marked(watcher) => Selected::Those(RowTest::Bit(BitTest::Marked(*watcher))),
            Formula::OrderChanged => changed(None),
            Formula::Clause(Clause::Any, types) => {
                Selected::by_any(types.iter().map(|&ty| enabled(ty, archetype)))
            }
            Formula::Clause(clause, types) => {
                let each = types.iter().map(|&ty| self.select_by(*clause, ty, archetype));
                let columns = types.iter().map(|&ty| archetype.column_of(ty));
                let any_changed = (*clause == Clause::Changed && !types.is_empty())
                    .then(|| Selected::by_any(columns.map(changed)));
                Selected::by_all(each.chain(any_changed))
            }
        }
    }

    /// The rows that one clause on one type lets pass.
    fn select_by(&self, clause: Clause, ty: ComponentType, archetype: &Archetype) -> Selected {
        match clause {
            Clause::Optional | Clause::Watched => Selected::All,
            Clause::Absent | Clause::Without if ty.is_sparse() => not_enabled(ty, archetype),
            Clause::Disabled if ty.is_sparse() => Selected::None,
            _ if ty.is_sparse() => enabled(ty, archetype),
            Clause::Present => present(ty, archetype),
            Clause::Absent => absent(ty, archetype),
            Clause::Fetched | Clause::Changed if self.takes_disabled(ty) => present(ty, archetype),
            Clause::Fetched | Clause::Changed | Clause::With | Clause::Any => enabled(ty, archetype),
            Clause::Without => not_enabled(ty, archetype),
            Clause::Disabled => {
                Selected::by_all([present(ty, archetype), disabled(ty, archetype)].into_iter())
            }
        }
    }

    pub(in crate::query) fn takes_disabled(&self, ty: ComponentType) -> bool {
        self.plain().any(|named| named.ty == ty && matches!(named.clause, Clause::Present | Clause::Disabled))
    }

    /// Templates, disabled entities and remnants are hidden from queries that do not ask for them.
    pub(in crate::query) fn can_see(&self, archetype: &Archetype) -> bool {
        let asks_for = |ty: &ComponentType| self.named.iter().any(|named| named.ty == *ty && !named.excludes);
        let types = || archetype.types().iter();
        types().filter(|ty| ty.is::<Prefab>() || ty.is::<Disabled>()).all(asks_for)
            && (!archetype.is_remnant || types().filter(|ty| ty.is_cleanup()).any(asks_for))
    }

    fn write_group_exclusions(&self, archetype: &Archetype) -> impl Iterator<Item = ComponentType> {
        let overrides_a_write = |ty: &ComponentType| {
            self.named.iter().any(|named| named.access == Access::Write && ty.is_in_write_group_of(named.ty))
        };
        let types = if self.respects_write_groups { archetype.all_types() } else { &[] };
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

/// Adds the columns of each chunk filter that is outside `Or` and `Not`.
fn add_chunk_filters(
    formula: &Formula,
    archetype: &Archetype,
    filters: &mut Vec<Box<[Option<ColumnIndex>]>>,
) {
    match formula {
        Formula::All(members) => {
            members.iter().for_each(|member| add_chunk_filters(member, archetype, filters))
        }
        Formula::OrderChanged => filters.push([None].into()),
        Formula::Clause(clause @ (Clause::Changed | Clause::Watched), types) if !types.is_empty() => {
            let columns = types.iter().filter_map(|&ty| archetype.column_of(ty)).map(Some);
            filters.push(columns.chain((*clause == Clause::Watched).then_some(None)).collect());
        }
        _ => {}
    }
}

/// The column of `ty`, if it is an attached one.
fn attached_column(ty: ComponentType, archetype: &Archetype) -> Option<ColumnIndex> {
    archetype.column_of(ty).filter(|_| !archetype.has(ty))
}

/// The rows that have a `ty`, enabled or not. A sparse one counts as disabled where it is missing.
fn present(ty: ComponentType, archetype: &Archetype) -> Selected {
    match attached_column(ty, archetype) {
        Some(column) => Selected::Those(RowTest::Bit(BitTest::Held(column))),
        None if archetype.has(ty) => Selected::All,
        None => Selected::None,
    }
}

fn absent(ty: ComponentType, archetype: &Archetype) -> Selected {
    match attached_column(ty, archetype) {
        Some(column) => Selected::Those(RowTest::Bit(BitTest::Vacant(column))),
        None => present(ty, archetype).inverted(),
    }
}

fn disabled(ty: ComponentType, archetype: &Archetype) -> Selected {
    let column = archetype.column_of(ty).filter(|_| ty.has_row_bits());
    column.map_or(Selected::None, |column| Selected::Those(RowTest::Bit(BitTest::Disabled(column))))
}

/// The rows that have an enabled `ty`.
fn enabled(ty: ComponentType, archetype: &Archetype) -> Selected {
    let column = archetype.column_of(ty).filter(|_| ty.has_row_bits());
    let is_on =
        column.map_or(Selected::All, |column| Selected::Those(RowTest::Bit(BitTest::Enabled(column))));
    Selected::by_all([present(ty, archetype), is_on].into_iter())
}

/// The rows whose `ty` is missing or disabled.
fn not_enabled(ty: ComponentType, archetype: &Archetype) -> Selected {
    Selected::by_any([absent(ty, archetype), disabled(ty, archetype)].into_iter())
}

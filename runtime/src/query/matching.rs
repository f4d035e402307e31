//! Deciding what a query's clauses mean for one archetype.

use super::term::{Access, Clause, Subject, Term};
use crate::component::{ComponentType, Disabled, Prefab};
use crate::storage::{Archetype, ArchetypeId, ColumnIndex};

/// An archetype that can hold matching entities, and what is left to test in its tables.
#[derive(Clone)]
pub(super) struct Matched {
    pub(super) archetype: ArchetypeId,
    pub(super) tests: Box<[RowTest]>,
    /// The columns of the change filters.
    pub(super) watched: Box<[ColumnIndex]>,
}

#[derive(Clone)]
pub(super) enum RowTest {
    AnyEnabled(Box<[ColumnIndex]>),
    Disabled(ColumnIndex),
}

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
            watches_order,
            has_change_filter: watches_order || uses.iter().any(|used| used.is_watched()),
        }
    }

    pub(super) fn apply(&self, id: ArchetypeId, archetype: &Archetype) -> Option<Matched> {
        let (mut tests, mut watched) = (Vec::new(), Vec::new());
        let none = self.write_group_exclusions(archetype).map(|ty| (ty, Clause::Without));
        for (ty, clause) in self.named.iter().map(|named| (named.ty, named.clause)).chain(none) {
            match (clause, archetype.column_of(ty)) {
                (Clause::Optional, _)
                | (Clause::Without | Clause::Absent, None)
                | (Clause::Present, Some(_)) => {}
                (Clause::Watched, column) => watched.extend(column),
                (Clause::Any(_), _) => tests.extend(self.any_of(clause, archetype)?),
                (_, None) | (Clause::Absent, _) => return None,
                (Clause::Without | Clause::Disabled, Some(column)) => {
                    tests.push(ty.is_enableable().then_some(RowTest::Disabled(column))?);
                }
                (Clause::With | Clause::Fetched | Clause::Changed, Some(column)) => {
                    if ty.is_enableable() && (clause == Clause::With || !self.takes_disabled(ty)) {
                        tests.push(RowTest::AnyEnabled([column].into()));
                    }
                    watched.extend((clause == Clause::Changed).then_some(column));
                }
            }
        }
        self.can_see(archetype).then(|| Matched {
            archetype: id,
            tests: tests.into(),
            watched: watched.into(),
        })
    }

    /// `None` if no entity passes, and `Some(None)` if all do.
    fn any_of(&self, group: Clause, archetype: &Archetype) -> Option<Option<RowTest>> {
        let present = || self.named.iter().filter(|named| named.clause == group && archetype.has(named.ty));
        present().next()?;
        let columns = present().filter_map(|named| archetype.column_of(named.ty));
        Some(present().all(|named| named.ty.is_enableable()).then(|| RowTest::AnyEnabled(columns.collect())))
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
        let types = archetype.types().iter().copied().filter(|_| self.respects_write_groups);
        types.filter(overrides_a_write).filter(|&ty| !self.is_input(ty))
    }

    /// Whether the query names `ty`, or reads something that `ty` feeds through write groups.
    fn is_input(&self, ty: ComponentType) -> bool {
        let is_named = |ty| self.named.iter().any(|named| named.ty == ty);
        let is_written = |ty| self.named.iter().any(|named| named.ty == ty && named.access == Access::Write);
        let (mut fed, mut next) = (vec![ty], 0);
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

//! A query without its types: which rows of which tables match.

use std::ops::Range;

use kiln_ecs_base::entity::Entity;

use crate::component::SharedComponent;
use crate::query::planning::matching::Matched;
use crate::query::planning::plan::{Match, Plan};
use crate::query::planning::row_test::Tested;
use crate::query::tracking::watcher::Watcher;
use crate::storage::{
    CHUNK_ROWS, ColumnIndex, ComponentRef, RawTable, SharedDigest, TableId, Version, Versions, chunks_of,
};
use crate::world::SharedWorld;

#[derive(Clone, Copy)]
pub(crate) struct View<'w> {
    pub(in crate::query) world: SharedWorld<'w>,
    /// Up to date for `world`.
    pub(in crate::query) plan: &'w Plan,
    /// The version that chunk filters compare with.
    pub(in crate::query) since: Version,
    /// The version that writes are stamped with.
    pub(in crate::query) now: Version,
    pub(in crate::query) shared: Option<SharedFilter<'w>>,
    /// One watcher for each exact change filter, already up to date.
    pub(in crate::query) watchers: &'w [Watcher],
}

/// A shared value that tables must have. It links to the earlier `with_shared` filters of the same query.
#[derive(Clone, Copy)]
pub(in crate::query) struct SharedFilter<'w> {
    digest: SharedDigest,
    outer: Option<&'w SharedFilter<'w>>,
}

impl<'w> View<'w> {
    #[inline(always)]
    pub(crate) fn new(world: SharedWorld<'w>, plan: &'w mut Plan, since: Version, now: Version) -> Self {
        Self { world, plan: plan.refresh(world), since, now, shared: None, watchers: &[] }
    }

    #[inline(always)]
    pub(crate) fn with_watchers(self, watchers: &'w [Watcher]) -> Self {
        Self { watchers, ..self }
    }

    #[inline(always)]
    pub(in crate::query) fn tested<'t>(&self, table: &'t RawTable) -> Tested<'t>
    where
        'w: 't,
    {
        Tested { table, watchers: self.watchers, since: self.since }
    }

    pub(in crate::query) fn with_shared<'a>(&'a self, value: &'a impl SharedComponent) -> View<'a> {
        self.with_shared_value(ComponentRef::of(value))
    }

    pub(in crate::query) fn with_shared_value<'a>(&'a self, value: ComponentRef<'a>) -> View<'a> {
        View {
            shared: Some(SharedFilter { digest: SharedDigest::of(value), outer: self.shared.as_ref() }),
            ..*self
        }
    }

    /// The tables of an archetype that may have the wanted shared values.
    #[inline]
    pub(in crate::query) fn candidates(&self, matched: &Matched) -> &'w [TableId] {
        let archetype = self.world.store().archetype(matched.archetype);
        match &self.shared {
            Some(filter) => archetype.tables_with_hash(filter.digest.hash()),
            None => archetype.tables(),
        }
    }

    /// It makes no call, for the sake of [`Locator::locate`](super::locator::Locator::locate).
    #[inline(always)]
    pub(in crate::query) fn has_shared_values(&self, table: &RawTable) -> bool {
        let mut next = self.shared;
        'filters: while let Some(SharedFilter { digest, outer }) = next {
            for column in table.columns() {
                std::hint::cold_path();
                if column.shared().is_some_and(|value| value.digest() == digest) {
                    next = outer.copied();
                    continue 'filters;
                }
            }
            return false;
        }
        true
    }

    /// The first row of the first chunk of `rows` that passes the change filters.
    #[inline]
    pub(in crate::query) fn first_changed(
        &self,
        matched: &Matched,
        table: &RawTable,
        rows: Range<usize>,
    ) -> Option<usize> {
        let versions = |column: &Option<ColumnIndex>| {
            column.map_or(&table.order, |column| &table.column_at(column).sides.versions)
        };
        let all_pass = |has_changed: &dyn Fn(&Versions) -> bool| {
            matched.watched.iter().all(|filter| filter.iter().any(|column| has_changed(versions(column))))
        };
        let mut chunks = chunks_of(rows);
        let chunk = match &*matched.watched {
            [only] if only.len() == 1 => versions(&only[0]).first_changed(chunks, self.since),
            _ if !all_pass(&|versions| versions.latest() > self.since) => None,
            _ => chunks.find(|&chunk| all_pass(&|versions| versions.get(chunk) > self.since)),
        };
        Some(chunk? * CHUNK_ROWS)
    }

    /// Where an entity lies, if it matches.
    #[inline(always)]
    pub(crate) fn locate(&self, entity: Entity) -> Option<(&'w RawTable, usize)> {
        let (table, row) = self.world.store().row_of(entity)?;
        self.has_row(table, row).then_some((table, row))
    }

    #[inline(always)]
    pub(crate) fn has_row(&self, table: &RawTable, row: usize) -> bool {
        let found = self.plan.look_up(table.archetype());
        (matches!(found, Match::Always(_)) && self.shared.is_none()) || self.passes(found, table, row)
    }

    #[inline(never)]
    fn passes(&self, found: Match, table: &RawTable, row: usize) -> bool {
        let matched = match found {
            Match::Never => return false,
            Match::Always(_) => return self.has_shared_values(table),
            Match::Sometimes(id) => self.plan.matched(id),
        };
        let has_changed = || self.first_changed(matched, table, row..row + 1).is_some();
        self.has_shared_values(table)
            && matched.test.as_ref().is_none_or(|test| test.passes(self.tested(table), row))
            && (!self.plan.clauses.has_change_filter || has_changed())
    }
}

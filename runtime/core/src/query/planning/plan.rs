//! The archetypes that a query matches in one world.
//!
//! Each archetype is matched once, when it is first seen. Once it has entities it is *listed*, for loops to visit.
//! Archetypes that become empty stay listed until they are a large share of the list, since many fill again.

use kiln_ecs_base::sorting::StableSort;

use super::matching::{Clauses, Matched};
use crate::query::access::term::Term;
use crate::query::fetch::KeyList;
use crate::storage::{ArchetypeId, ArchetypeSet, ColumnsOfType, Occupancy, RawStore, RawTable, TableId};
use crate::world::{SharedWorld, WorldId};

/// This many empty archetypes may always stay listed.
const FEW_EMPTY: usize = 4;

/// Whether the entities of an archetype match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::query) enum Match {
    Never,
    Always(MatchedId),
    /// It depends on the row.
    Sometimes(MatchedId),
}

/// A [`Match`] in one byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::query) enum TableMatch {
    Never,
    Always,
    Sometimes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::query) struct MatchedId(u32);

#[derive(Clone)]
pub struct Plan {
    pub(in crate::query) clauses: Clauses,
    /// The world, and its occupancy when the plan last caught up.
    seen: Option<(WorldId, Occupancy)>,
    found: Found,
}

#[derive(Clone, Default)]
struct Found {
    /// How many attached columns the store had gained. Another changes what its archetype matches.
    attachments: usize,
    by_archetype: Vec<Match>,
    by_table: Vec<TableMatch>,
    /// The column key of each component that the term names. They are renewed whenever the store gains a table.
    keys: Vec<ColumnsOfType>,
    /// By [`MatchedId`].
    matched: Vec<Matched>,
    matched_set: ArchetypeSet,
    /// Sorted by their types, so that the order of a query does not depend on the world's history.
    listed: Vec<MatchedId>,
    listed_set: ArchetypeSet,
    /// The table of each listed archetype, if each has just one and all its rows match.
    whole_tables: Option<Vec<TableId>>,
}

impl Plan {
    pub(crate) fn new(term: &Term) -> Self {
        Self { clauses: Clauses::new(term), seen: None, found: Found::default() }
    }

    #[inline(always)]
    pub(in crate::query) fn is_for(&self, world: SharedWorld<'_>) -> bool {
        self.seen.is_some_and(|(id, _)| id == world.id())
    }

    #[inline(always)]
    pub(in crate::query) fn is_current(&self, world: SharedWorld<'_>) -> bool {
        self.seen == Some((world.id(), world.store().occupancy()))
    }

    /// Catches up with the world's archetypes, from the start if it is another world.
    #[inline(always)]
    pub(crate) fn refresh(&mut self, world: SharedWorld<'_>) -> &Self {
        if !self.is_current(world) {
            self.catch_up(world);
        }
        self
    }

    #[cold]
    fn catch_up(&mut self, world: SharedWorld<'_>) {
        let attachments = world.store().attachments();
        if !self.is_for(world) || self.found.attachments != attachments {
            self.found = Found { attachments, whole_tables: Some(Vec::new()), ..Found::default() };
        }
        // The world is set last, so that a panic leaves a plan that starts again.
        self.seen = None;
        self.found.match_new_archetypes(&self.clauses, world.store());
        self.found.match_new_tables(&self.clauses, world.store());
        self.found.unlist_empty(world.store());
        self.found.list_occupied(world.store());
        self.seen = Some((world.id(), world.store().occupancy()));
    }

    #[inline(always)]
    pub(in crate::query) fn look_up(&self, archetype: ArchetypeId) -> Match {
        self.found.by_archetype[archetype.index()]
    }

    #[inline(always)]
    pub(in crate::query) fn by_table(&self) -> &[TableMatch] {
        &self.found.by_table
    }

    #[inline(always)]
    pub(in crate::query) fn keys(&self) -> KeyList<'_> {
        KeyList(&self.found.keys)
    }

    #[inline(always)]
    pub(in crate::query) fn matched(&self, id: MatchedId) -> &Matched {
        self.found.get(id)
    }

    /// The archetypes to visit, in order. Some may be empty.
    #[inline(always)]
    pub(in crate::query) fn listed(&self) -> impl ExactSizeIterator<Item = &Matched> {
        self.found.listed.iter().map(|&id| self.matched(id))
    }

    #[inline(always)]
    pub(in crate::query) fn listed_at(&self, place: usize) -> &Matched {
        self.matched(self.found.listed[place])
    }

    /// The tables that have rows, in order.
    pub(in crate::query) fn tables<'w>(
        &self,
        store: RawStore<'w>,
    ) -> impl Iterator<Item = (&Matched, &'w RawTable)> {
        self.listed().flat_map(move |matched| {
            let tables = store.archetype(matched.archetype).tables().iter().map(move |&id| store.table(id));
            tables.filter(|table| table.len() > 0).map(move |table| (matched, table))
        })
    }

    /// All the tables to visit, if nothing is left to test in them.
    #[inline(always)]
    pub(in crate::query) fn whole_tables(&self) -> Option<&[TableId]> {
        self.found.whole_tables.as_deref()
    }

    /// How many entities have the components that the term asks for, whatever their enabled states and changes.
    pub(crate) fn candidates(&mut self, world: SharedWorld<'_>) -> usize {
        self.refresh(world).tables(world.store()).map(|(_, table)| table.len()).sum()
    }

    /// Whether any entity could match, whatever its enabled states and changes.
    pub(crate) fn has_candidates(&mut self, world: SharedWorld<'_>) -> bool {
        let store = world.store();
        self.refresh(world);
        if !self.clauses.tests_only_presence && !store.is_view_hidden() {
            return self.listed().any(|matched| store.occupied().contains(matched.archetype));
        }
        self.tables(store).any(|(matched, table)| {
            !self.clauses.tests_only_presence
                || matched.test.as_ref().is_none_or(|test| test.passes_any(table))
        })
    }
}

impl Found {
    #[inline(always)]
    fn get(&self, id: MatchedId) -> &Matched {
        &self.matched[id.0 as usize]
    }

    fn match_new_archetypes(&mut self, clauses: &Clauses, store: RawStore<'_>) {
        for (id, archetype) in store.archetypes_after(self.by_archetype.len()) {
            let Some(matched) = clauses.apply(id, archetype) else {
                self.by_archetype.push(Match::Never);
                continue;
            };
            let matched_id = MatchedId(self.matched.len() as u32);
            let is_whole = matched.test.is_none() && !clauses.has_change_filter;
            self.by_archetype.push(if is_whole {
                Match::Always(matched_id)
            } else {
                Match::Sometimes(matched_id)
            });
            self.matched.push(matched);
            self.matched_set.insert(id);
        }
    }

    fn match_new_tables(&mut self, clauses: &Clauses, store: RawStore<'_>) {
        let known = self.by_table.len();
        self.by_table.extend(store.tables_after(known).map(|table| {
            match self.by_archetype[table.archetype().index()] {
                Match::Never => TableMatch::Never,
                Match::Always(_) => TableMatch::Always,
                Match::Sometimes(_) => TableMatch::Sometimes,
            }
        }));
        if self.by_table.len() > known {
            self.keys.clear();
            self.keys.extend(clauses.types().map(|ty| store.columns_of_type(ty)));
        }
    }

    /// The archetype's table, if it has just one and all its rows match.
    fn whole_table(&self, id: MatchedId, store: RawStore<'_>) -> Option<TableId> {
        let archetype_id = self.get(id).archetype;
        let archetype = store.archetype(archetype_id);
        let is_whole = matches!(self.by_archetype[archetype_id.index()], Match::Always(_));
        (is_whole && !archetype.has_shared).then(|| archetype.tables()[0])
    }

    fn list_occupied(&mut self, store: RawStore<'_>) {
        let mut new: Vec<_> = self.matched_set.common_except(store.occupied(), &self.listed_set).collect();
        // In order, so that the first catch-up only appends.
        new.stable_sort_by_key(|&archetype| store.archetype(archetype).types());
        for archetype in new {
            let (Match::Always(id) | Match::Sometimes(id)) = self.by_archetype[archetype.index()] else {
                unreachable!("it is in the matched set")
            };
            let types = store.archetype(archetype).types();
            let place = self
                .listed
                .partition_point(|&other| store.archetype(self.get(other).archetype).types() < types);
            self.listed.insert(place, id);
            self.listed_set.insert(archetype);
            match (self.whole_table(id, store), &mut self.whole_tables) {
                (Some(table), Some(tables)) => tables.insert(place, table),
                _ => self.whole_tables = None,
            }
        }
    }

    fn unlist_empty(&mut self, store: RawStore<'_>) {
        if self.listed_set.count_outside(store.occupied()) <= FEW_EMPTY + self.listed.len() / 4 {
            return;
        }
        self.listed.retain(|id| {
            let archetype = self.matched[id.0 as usize].archetype;
            let is_occupied = store.occupied().contains(archetype);
            if !is_occupied {
                self.listed_set.remove(archetype);
            }
            is_occupied
        });
        self.whole_tables = self.listed.iter().map(|&id| self.whole_table(id, store)).collect();
    }
}

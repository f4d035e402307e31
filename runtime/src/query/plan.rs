//! The archetypes that a query matches in one world.

use super::matching::{Clauses, Matched};
use super::term::Term;
use crate::storage::{ArchetypeId, TableId};
use crate::world::{World, WorldId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    Never,
    Always,
    /// It depends on the row; the number is a place in [`Plan::matched`].
    Sometimes(u32),
}

#[derive(Clone)]
pub struct Plan {
    pub(super) clauses: Clauses,
    world: Option<WorldId>,
    /// Sorted by their types, so that the order of a query does not depend on the world's history.
    pub(super) matched: Vec<Matched>,
    /// One for each archetype that has been looked at.
    by_archetype: Vec<Match>,
    /// The tables of `matched`, if each archetype has just one and all its rows match.
    pub(super) whole_tables: Option<Vec<TableId>>,
}

impl Plan {
    pub(crate) fn new(term: &Term) -> Self {
        let clauses = Clauses::new(term);
        Self { clauses, world: None, matched: Vec::new(), by_archetype: Vec::new(), whole_tables: None }
    }

    #[inline(always)]
    pub(super) fn is_for(&self, world: &World) -> bool {
        self.world == Some(world.id())
    }

    #[inline(always)]
    pub(super) fn is_current(&self, world: &World) -> bool {
        self.is_for(world) && self.by_archetype.len() == world.store.archetype_count()
    }

    /// Catches up with the world's archetypes, from the start if it is another world.
    #[inline(always)]
    pub(crate) fn refresh(&mut self, world: &World) -> &Self {
        if !self.is_current(world) {
            self.catch_up(world);
        }
        self
    }

    #[cold]
    fn catch_up(&mut self, world: &World) {
        let store = &world.store;
        // The world is set last, so that a panic leaves a plan that starts again.
        let is_same_world = self.world.take() == Some(world.id());
        if !is_same_world {
            self.matched.clear();
            self.by_archetype.clear();
        }
        let known = self.matched.len();
        let new = store.archetypes_after(self.by_archetype.len());
        self.matched.extend(new.filter_map(|(id, archetype)| self.clauses.apply(id, archetype)));
        self.by_archetype.resize(store.archetype_count(), Match::Never);
        if !is_same_world || self.matched.len() > known {
            self.matched.sort_by_key(|matched| store.archetype(matched.archetype).types());
            let is_whole = |matched: &Matched| matched.tests.is_empty() && !self.clauses.has_change_filter;
            for (matched, place) in self.matched.iter().zip(0..) {
                self.by_archetype[matched.archetype.index()] =
                    if is_whole(matched) { Match::Always } else { Match::Sometimes(place) };
            }
            let only_table = |matched: &Matched| {
                let archetype = store.archetype(matched.archetype);
                (is_whole(matched) && !archetype.has_shared).then(|| archetype.tables()[0])
            };
            self.whole_tables = self.matched.iter().map(only_table).collect();
        }
        self.world = Some(world.id());
    }

    #[inline(always)]
    pub(super) fn look_up(&self, archetype: ArchetypeId) -> Match {
        self.by_archetype[archetype.index()]
    }

    /// Whether any entity could match, whatever its enabled states and changes.
    pub(crate) fn has_candidates(&mut self, world: &World) -> bool {
        let store = &world.store;
        let tables = |matched: &Matched| store.archetype(matched.archetype).tables();
        self.refresh(world).matched.iter().flat_map(tables).any(|&table| store.table(table).len() > 0)
    }
}

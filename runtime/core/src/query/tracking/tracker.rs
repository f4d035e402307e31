//! The net difference in one component, among the entities that match a query.
//!
//! A tracker keeps a [`Shadow`] of each matching table's entities and values. Where a row holds another entity than its
//! shadow, the old one has *departed* and the new one *arrived*. Most have only moved, so the two sets are then paired
//! by handle.
//!
//! The result does not depend on which shadow lies beside which table. In another world the shadows are only a guess at
//! where things are, and every chunk is compared.
#![allow(unsafe_code)]

use std::mem;

use foldhash::HashMap;
use kiln_ecs_base::data::{Data, Decoder};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::seen::{Seen, SeenTable, SeenValues};
use crate::component::{Component, ComponentType};
use crate::query::planning::matching::Matched;
use crate::query::planning::plan::Match;
use crate::query::planning::row_test::Tested;
use crate::query::{Plan, Term};
use crate::simd::SimdLevel;
use crate::storage::{
    CHUNK_ROWS, CHUNK_WORDS, ComponentRef, ComponentValue, RawStore, RawTable, Strangers, TableId, Version,
    Window, low_bits, set_bits,
};
use crate::world::SharedWorld;

/// Lists keep room for this many changes, however few there were last time.
const ALWAYS_KEPT: usize = 1024;

/// An entity that matches now, and is new or has another value.
pub(crate) struct Difference<V> {
    pub(crate) entity: Entity,
    pub(in crate::query) table: TableId,
    pub(in crate::query) row: u32,
    /// Whether it came to this row since the last look.
    has_arrived: bool,
    /// `None` if it did not match before, or if the tracker keeps no old values.
    pub(crate) before: Option<V>,
}

pub(crate) struct Tracker<V> {
    ty: ComponentType,
    /// Stands for every value, if only the presence of `ty` is tracked. Otherwise `V` is `ty`.
    constant: Option<V>,
    term: Term,
    plan: Plan,
    /// The shadows have every write up to this version.
    seen: Version,
    /// By table id.
    tables: Vec<SeenTable<V>>,
    /// The places in `tables` that have rows.
    in_use: Vec<usize>,
    /// The entities that have left, whoever has their handles now.
    estranged: Vec<(Entity, V)>,
    found: Found<V>,
}

struct Found<V> {
    keeps_old_values: bool,
    /// In the query's order.
    differences: Vec<Difference<V>>,
    departed: HashMap<Entity, V>,
    /// Those that match no longer, by handle, with their last values.
    left: Vec<(Entity, V)>,
    /// Working memory: the rows of one table whose entity has changed, with the old one or null.
    reoccupied: Vec<(u32, Entity)>,
}

/// One table, while a tracker compares it.
#[derive(Clone, Copy)]
struct Look<'w, V> {
    table: &'w RawTable,
    window: Window,
    simd: SimdLevel,
    values: LiveValues<'w, V>,
}

#[derive(Clone, Copy)]
enum LiveValues<'w, V> {
    Each(crate::storage::LiveColumn<'w>),
    /// One for all rows.
    Same(&'w V),
}

impl<V: Data> Tracker<V> {
    /// `term` reads `V`, and has no change filter.
    pub(crate) fn of_values(term: Term) -> Self
    where
        V: Component,
    {
        // An attached type has no stored fields, and its column has rows that cannot be read.
        let constant =
            V::KEY.is_attached.then(|| V::decode(&mut Decoder::plain(&[])).expect("it has no stored fields"));
        Self::new(ComponentType::of::<V>(), constant, term)
    }

    /// A tracker of which entities have a `T`, each of which counts as having the value `constant`.
    pub(in crate::query) fn of_presence<T: Component>(term: Term, constant: V) -> Self {
        Self::new(ComponentType::of::<T>(), Some(constant), term)
    }

    fn new(ty: ComponentType, constant: Option<V>, term: Term) -> Self {
        let found = Found {
            keeps_old_values: true,
            differences: Vec::new(),
            departed: HashMap::default(),
            left: Vec::new(),
            reoccupied: Vec::new(),
        };
        let plan = Plan::new(&term);
        Self {
            ty,
            constant,
            term,
            plan,
            seen: Version::START,
            tables: Vec::new(),
            in_use: Vec::new(),
            estranged: Vec::new(),
            found,
        }
    }

    pub(in crate::query) fn is_of_presence(&self) -> bool {
        self.constant.is_some()
    }

    /// Spares the clones that only [`Difference::before`] needs.
    pub(in crate::query) fn without_old_values(mut self) -> Self {
        self.found.keeps_old_values = false;
        self
    }

    pub(in crate::query) fn ty(&self) -> ComponentType {
        self.ty
    }

    pub(crate) fn term(&self) -> Term {
        self.term
    }

    pub(crate) fn differences(&self) -> &[Difference<V>] {
        &self.found.differences
    }

    pub(crate) fn left(&self) -> &[(Entity, V)] {
        &self.found.left
    }

    pub(crate) fn value_now(&self, difference: &Difference<V>) -> &V {
        self.tables[difference.table.index()].value(difference.row as usize)
    }

    /// Each difference with the value now. It finds each chunk only once.
    pub(in crate::query) fn with_values(&self) -> impl Iterator<Item = (&Difference<V>, &V)> {
        let is_same_chunk =
            |a: &Difference<V>, b: &Difference<V>| a.table == b.table && (a.row ^ b.row) < CHUNK_ROWS as u32;
        self.differences().chunk_by(is_same_chunk).flat_map(|run| {
            let values = self.tables[run[0].table.index()].chunk(run[0].row as usize / CHUNK_ROWS);
            // A shared value is there once.
            run.iter().map(move |difference| {
                (difference, &values[(difference.row as usize % CHUNK_ROWS).min(values.len() - 1)])
            })
        })
    }

    /// # Safety
    /// The table matches and has rows, and nothing writes the tracked column during `'w`.
    unsafe fn live_values<'w>(
        ty: ComponentType,
        constant: &'w Option<V>,
        table: &'w RawTable,
    ) -> LiveValues<'w, V> {
        if let Some(constant) = constant {
            return LiveValues::Same(constant);
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { table.live_column_unchecked(ty) }.map(LiveValues::Each).unwrap_or_else(|| {
            let shared = table.column_of(ty).and_then(|column| column.shared()?.as_ref().downcast());
            LiveValues::Same(shared.expect("a matching table has the type"))
        })
    }

    /// Finds the differences since the last call. Every write from now on is later than `until`.
    ///
    /// # Safety
    /// Nothing writes what its term reads meanwhile.
    pub(crate) unsafe fn catch_up(&mut self, world: SharedWorld<'_>, until: Version) {
        let store = world.store();
        // It is set again last, so that after a panic everything is compared.
        let last_seen = mem::take(&mut self.seen);
        let since = if self.plan.is_for(world) { store.comparable(last_seen) } else { Version::START };
        self.plan.refresh(world);
        self.found.clear();
        self.drop_unused_tables(store);
        for (matched, table) in self.plan.tables(store) {
            let index = table.id().index();
            if self.tables.len() <= index {
                self.tables.resize_with(index + 1, SeenTable::default);
            }
            if self.tables[index].is_empty() {
                self.in_use.push(index);
            }
            // SAFETY: the table matches, and the caller lends what the term reads.
            let values = unsafe { Self::live_values(self.ty, &self.constant, table) };
            let look = Look { table, window: Window { since, until }, simd: world.simd(), values };
            self.found.compare(&mut self.tables[index], matched, look);
        }
        self.found.pair_moves(&self.tables);
        if !self.estranged.is_empty() {
            self.found.left.extend(mem::take(&mut self.estranged));
            self.found.left.stable_sort_by_key(|(entity, _)| *entity);
        }
        self.seen = until;
    }

    /// Takes in the values that were written in place since it caught up, without reporting them.
    ///
    /// # Safety
    /// As for [`Tracker::catch_up`].
    pub(crate) unsafe fn absorb(&mut self, world: SharedWorld<'_>) {
        if !self.plan.is_current(world) {
            return;
        }
        let window = Window { since: self.seen, until: self.seen };
        for (_, table) in self.plan.tables(world.store()) {
            // SAFETY: the table matches, and the caller lends what the term reads.
            let live = unsafe { Self::live_values(self.ty, &self.constant, table) };
            if let (Some(SeenTable { values: SeenValues::Each(shadow), .. }), LiveValues::Each(live)) =
                (self.tables.get_mut(table.id().index()), live)
            {
                shadow.catch_up(
                    live,
                    window,
                    world.simd(),
                    differs::<V>,
                    &mut (|_, _: Option<&V>| {}) as &mut dyn FnMut(usize, Option<&V>),
                );
            }
        }
    }

    /// Forgets the differences that `is_hidden`, and that their entities were ever seen. So each is reported again when
    /// its entity next moves, or is enabled.
    pub(in crate::query) fn withhold(&mut self, mut is_hidden: impl FnMut(TableId, usize) -> bool) {
        self.found.differences.retain(|difference| {
            let is_hidden = is_hidden(difference.table, difference.row as usize);
            if is_hidden {
                self.tables[difference.table.index()].exclude(difference.row as usize);
            }
            !is_hidden
        });
    }

    /// Reports each of these entities that it has seen as having left, and as new if its handle lives by then.
    pub(in crate::query) fn estrange(&mut self, strangers: &Strangers) {
        for &index in &self.in_use {
            let table = &mut self.tables[index];
            let rows = table
                .rows()
                .enumerate()
                .filter(|(_, (entity, _))| !entity.is_null() && strangers.has(*entity));
            let rows: Vec<_> = rows.map(|(row, (entity, value))| (row, entity, value.clone())).collect();
            for (row, entity, value) in rows {
                table.exclude(row);
                self.estranged.push((entity, value));
            }
        }
        self.seen = Version::START;
    }

    /// Treats every entity as departed in the tables that are now empty, or no longer match.
    fn drop_unused_tables(&mut self, store: RawStore<'_>) {
        self.in_use.retain(|&index| {
            let matches =
                |table: &RawTable| table.len() > 0 && self.plan.look_up(table.archetype()) != Match::Never;
            if !store.table_at(index).is_some_and(matches) {
                let gone = mem::take(&mut self.tables[index]);
                gone.rows().for_each(|(entity, value)| self.found.depart(entity, value));
            }
            !self.tables[index].is_empty()
        });
    }

    /// What it has seen, for a snapshot or a save. It shares the shadows.
    pub(crate) fn memory(&self) -> ComponentValue {
        let used = self.in_use.iter().max().map_or(0, |last| last + 1);
        ComponentValue::resource(Seen::of(&self.tables[..used]))
    }

    /// Restores a memory. Returns false if that is of another type.
    pub(crate) fn recall(&mut self, memory: ComponentRef<'_>) -> bool {
        let Some(seen) = memory.downcast::<Seen<V>>() else { return false };
        let column_type = (self.constant.is_none() && !self.ty.is_shared()).then_some(self.ty);
        self.replace_tables(seen.to_tables(column_type));
        true
    }

    /// Starts again, as if it had never looked.
    pub(in crate::query) fn forget(&mut self) {
        self.replace_tables(Vec::new());
    }

    fn replace_tables(&mut self, tables: Vec<SeenTable<V>>) {
        self.found.clear();
        self.seen = Version::START;
        self.in_use = (0..tables.len()).filter(|&index| !tables[index].is_empty()).collect();
        self.tables = tables;
        self.estranged.clear();
    }
}

#[inline(always)]
fn differs<V: Data>(old: &V, new: &V) -> bool {
    !old.same(new)
}

/// Brings `seen`'s entities and excluded rows up to date, and lists each row whose entity has changed, with the old one.
fn find_reoccupied(
    (entities, excluded): (&mut crate::storage::Shadow, &mut super::seen::ExcludedRows),
    matched: &Matched,
    (table, window, simd): (&RawTable, Window, SimdLevel),
    rows: &mut Vec<(u32, Entity)>,
) {
    let differs = |old: &Entity, new: &Entity| old.to_bits() != new.to_bits();
    entities.catch_up(table.live_entities(), window, simd, differs, |row, old| {
        rows.push((row as u32, old.copied().filter(|_| !excluded.has(row)).unwrap_or(Entity::NULL)));
    });
    if matched.test.is_none() && excluded.is_empty() {
        return;
    }
    // Toggling stamps the toggled column, which may be any.
    let toggled =
        table.columns().iter().filter(|column| column.ty().has_row_bits()).chain(table.attached_columns());
    let versions = toggled.map(|column| &column.sides.versions).chain([&table.order]);
    let tests_all = window.since == Version::START;
    if !tests_all && versions.clone().all(|versions| versions.latest() <= window.since) {
        return;
    }
    let tested = Tested { table, watchers: &[], since: Version::START };
    let moved = rows.len();
    for chunk in 0..table.chunk_count() {
        if tests_all || versions.clone().any(|versions| versions.get(chunk) > window.since) {
            for index in chunk * CHUNK_WORDS..table.len().div_ceil(64).min((chunk + 1) * CHUNK_WORDS) {
                let existing = low_bits(table.len() - index * 64);
                let failing = matched.test.as_ref().map_or(0, |test| !test.word(tested, index)) & existing;
                let failed = excluded.replace_word(index, failing);
                for bit in set_bits((failing ^ failed) & existing) {
                    let row = index * 64 + bit;
                    rows.push((
                        row as u32,
                        if failed >> bit & 1 == 0 { table.entities()[row] } else { Entity::NULL },
                    ));
                }
            }
        }
    }
    excluded.truncate(table.len());
    if moved > 0 && rows.len() > moved {
        // Where a row is listed twice, the first entry knows who was there.
        rows.stable_sort_by_key(|&(row, _)| row);
        rows.dedup_by_key(|&mut (row, _)| row);
    }
}

impl<V: Data> Found<V> {
    fn clear(&mut self) {
        self.differences.shrink_to(ALWAYS_KEPT.max(4 * self.differences.len()));
        self.left.shrink_to(ALWAYS_KEPT.max(4 * self.left.len()));
        self.differences.clear();
        self.left.clear();
        self.departed.clear();
    }

    fn depart(&mut self, entity: Entity, value: &V) {
        if !entity.is_null() {
            self.departed.insert(entity, value.clone());
        }
    }

    /// Notes what differs between one table and what was seen of it, and brings that up to date.
    fn compare(&mut self, seen: &mut SeenTable<V>, matched: &Matched, look: Look<'_, V>) {
        let Look { table, window, simd, values } = look;
        let old_len = seen.entities.len();
        let mut reoccupied = mem::take(&mut self.reoccupied);
        find_reoccupied(
            (&mut seen.entities, &mut seen.excluded),
            matched,
            (table, window, simd),
            &mut reoccupied,
        );

        let mut note = |row: usize, old_entity: Option<Entity>, old: Option<&V>| {
            if let Some((entity, old)) = old_entity.zip(old) {
                self.depart(entity, old);
            }
            if let Some(&entity) = table.entities().get(row).filter(|_| !seen.excluded.has(row)) {
                let has_arrived = old_entity.is_some();
                let before = old.filter(|_| !has_arrived && self.keeps_old_values).cloned();
                self.differences.push(Difference {
                    entity,
                    table: table.id(),
                    row: row as u32,
                    has_arrived,
                    before,
                });
            }
        };
        let mut rest = reoccupied.iter().map(|&(row, entity)| (row as usize, entity)).peekable();
        match values {
            LiveValues::Each(live) => {
                let new: &[V] = live.values().downcast().expect("the tracker has the type of its column");
                // A reoccupied row that the shadow does not report had the value that it has now.
                let mut found = |row: usize, old: Option<&V>| {
                    while let Some((earlier, entity)) = rest.next_if(|&(earlier, _)| earlier < row) {
                        note(earlier, Some(entity), new.get(earlier));
                    }
                    note(row, rest.next_if(|&(same, _)| same == row).map(|(_, entity)| entity), old);
                };
                seen.values.shadow().catch_up(
                    live,
                    window,
                    simd,
                    differs::<V>,
                    &mut found as &mut dyn FnMut(usize, Option<&V>),
                );
                rest.for_each(|(row, entity)| note(row, Some(entity), new.get(row)));
            }
            LiveValues::Same(new) => {
                let old = if let SeenValues::Same(old) = &seen.values { Some(old) } else { None };
                if old.is_some_and(|old| old.same(new)) {
                    rest.for_each(|(row, entity)| note(row, Some(entity), old));
                } else {
                    for row in 0..old_len.max(table.len()) {
                        note(row, rest.next_if(|&(same, _)| same == row).map(|(_, entity)| entity), old);
                    }
                    seen.values = SeenValues::Same(new.clone());
                }
            }
        }
        reoccupied.clear();
        reoccupied.shrink_to(ALWAYS_KEPT);
        self.reoccupied = reoccupied;
    }

    /// Pairs departures with arrivals. Such an entity has only moved, and counts as changed only if its value differs.
    fn pair_moves(&mut self, tables: &[SeenTable<V>]) {
        if self.departed.is_empty() {
            return;
        }
        let departures = self.departed.len();
        self.differences.retain_mut(|difference| {
            if !difference.has_arrived {
                return true;
            }
            difference.before = self.departed.remove(&difference.entity);
            let now = tables[difference.table.index()].value(difference.row as usize);
            !difference.before.as_ref().is_some_and(|before| before.same(now))
        });
        self.left.extend(self.departed.drain());
        self.left.stable_sort_by_key(|(entity, _)| *entity);
        // Draining a map costs its capacity.
        self.departed.shrink_to(4 * departures.min(ALWAYS_KEPT));
    }
}

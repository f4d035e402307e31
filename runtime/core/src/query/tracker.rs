//! The net difference in one component, among the entities that match a query.
//!
//! A tracker keeps a *shadow* of each matching table: its entities and values, row for row. It compares only the
//! rows that look-ups wrote since it last looked, or else the chunks that were written or reordered. Where a row
//! holds another entity than its shadow, the old one has *departed* and the new one *arrived*. Most have only moved, so
//! the two sets are then paired by handle.
//!
//! The result does not depend on which shadow lies beside which table. After a restore, or in another world, the
//! shadows are only a guess at where things are, and every chunk is compared.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::{mem, slice};

use foldhash::HashMap;
use kiln_ecs_base::data::Data;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::{Data, Resource};

use super::compare::each_differing;
use super::matching::Matched;
use super::plan::{Match, Plan};
use super::row_test::Tested;
use super::term::Term;
use crate::component::{Component, ComponentType};
use crate::simd::{SimdLevel, prefetch_at};
use crate::storage::{
    CHUNK_ROWS, Column, ComponentRef, ComponentValue, RawStore, RawTable, TableId, Version, Versions,
    chunks_of,
};
use crate::world::SharedWorld;

/// Lists keep room for so many changes, however few there were last time.
const ALWAYS_KEPT: usize = 1024;

#[derive(Data, Clone)]
struct Shadow<V> {
    /// Null for a row that did not match.
    entities: Vec<Entity>,
    /// As many as there are entities.
    values: Vec<V>,
}

/// The shadows by table, as snapshots and saves hold them.
#[derive(Resource, Clone)]
struct Seen<V>(Vec<Shadow<V>>);

/// An entity that matches now, and is new or has another value.
pub(crate) struct Difference<V> {
    pub(crate) entity: Entity,
    pub(super) table: TableId,
    pub(super) row: u32,
    /// `None` if it did not match before.
    pub(crate) before: Option<V>,
}

pub(crate) struct Tracker<V> {
    /// `V` itself, or any type if `V` has no size.
    ty: ComponentType,
    term: Term,
    plan: Plan,
    seen: Version,
    shadows: Vec<Shadow<V>>,
    /// The shadows that have rows.
    in_use: Vec<usize>,
    found: Found<V>,
}

struct Found<V> {
    /// In the query's order.
    differences: Vec<Difference<V>>,
    departed: HashMap<Entity, V>,
    /// Those that match no longer, by handle, with their last values.
    left: Vec<(Entity, V)>,
    /// Working memory, which is empty between uses.
    spare_rows: Vec<u32>,
}

impl<V: Data> Tracker<V> {
    /// `term` reads `V`, and has no change filter.
    pub(crate) fn of_values(term: Term) -> Self
    where
        V: Component,
    {
        Self::new(ComponentType::of::<V>(), term)
    }

    /// A tracker of which entities have a `T`, for a `V` that is only a name.
    pub(crate) fn of_presence<T: Component>(term: Term) -> Self {
        const { assert!(size_of::<V>() == 0 && align_of::<V>() == 1) };
        Self::new(ComponentType::of::<T>(), term)
    }

    fn new(ty: ComponentType, term: Term) -> Self {
        let found = Found {
            differences: Vec::new(),
            departed: HashMap::default(),
            left: Vec::new(),
            spare_rows: Vec::new(),
        };
        Self {
            ty,
            term,
            plan: Plan::new(&term),
            seen: Version::START,
            shadows: Vec::new(),
            in_use: Vec::new(),
            found,
        }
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
        &self.shadows[difference.table.index()].values[difference.row as usize]
    }

    /// Finds the differences since the last call. The next one compares what is written after `seen`.
    ///
    /// # Safety
    /// Nothing writes what its term reads meanwhile.
    pub(crate) unsafe fn catch_up(&mut self, world: SharedWorld<'_>, seen: Version) {
        let store = world.store();
        // It is set again last, so that after a panic everything is compared.
        let last_seen = mem::take(&mut self.seen);
        let since = if self.plan.is_for(world) { store.comparable(last_seen) } else { Version::START };
        self.plan.refresh(world);
        self.found.clear();
        self.drop_unused_shadows(store);
        for (matched, table) in self.plan.tables(store) {
            let index = table.id().index();
            if self.shadows.len() <= index {
                self.shadows.resize_with(index + 1, Shadow::empty);
            }
            if self.shadows[index].entities.is_empty() {
                self.in_use.push(index);
            }
            // SAFETY: the table matches, and the caller lends what the term reads.
            let values = unsafe { Values::of(table, self.ty, world.simd()) };
            self.shadows[index].catch_up(matched, values, since, &mut self.found);
        }
        self.found.pair_moves(&self.shadows);
        self.seen = seen;
    }

    /// Takes in the values that were written in place since it caught up.
    ///
    /// # Safety
    /// As for [`Tracker::catch_up`].
    pub(crate) unsafe fn absorb(&mut self, world: SharedWorld<'_>) {
        if !self.plan.is_current(world) {
            return;
        }
        for (_, table) in self.plan.tables(world.store()) {
            let Some(shadow) = self.shadows.get_mut(table.id().index()) else { continue };
            // SAFETY: the table matches, and the caller lends what the term reads.
            let values = unsafe { Values::<V>::of(table, self.ty, world.simd()) };
            let len = table.len().min(shadow.values.len());
            for chunk in values.versions().changed(chunks_of(0..len).end, self.seen) {
                let rows = rows_of(chunk, len);
                let Some(new) = values.slice(rows.clone()) else { break };
                each_differing(
                    world.simd(),
                    (&mut shadow.values[rows.clone()], new),
                    differs,
                    |at, old, new| {
                        if shadow.entities[rows.start + at] == table.entities()[rows.start + at] {
                            old.clone_from(new);
                        }
                    },
                );
            }
        }
    }

    /// Lets all depart from the shadows whose tables are empty, or do not match.
    fn drop_unused_shadows(&mut self, store: RawStore<'_>) {
        self.in_use.retain(|&index| {
            let matches =
                |table: &RawTable| table.len() > 0 && self.plan.look_up(table.archetype()) != Match::Never;
            if !store.table_at(index).is_some_and(matches) {
                self.shadows[index].truncate(0, &mut self.found);
            }
            !self.shadows[index].entities.is_empty()
        });
    }

    pub(crate) fn memory(&self) -> ComponentValue {
        let used = self.in_use.iter().max().map_or(0, |last| last + 1);
        ComponentValue::resource(Seen(self.shadows[..used].to_vec()))
    }

    /// Goes back to a memory, and says whether that was of its type.
    pub(crate) fn recall(&mut self, memory: ComponentRef<'_>) -> bool {
        let Some(Seen::<V>(shadows)) = memory.downcast() else { return false };
        self.found.clear();
        self.seen = Version::START;
        self.shadows = shadows.clone();
        // A saved game can hold anything.
        for shadow in self.shadows.iter_mut().filter(|shadow| shadow.entities.len() != shadow.values.len()) {
            *shadow = Shadow::empty();
        }
        self.in_use = (0..shadows.len()).filter(|&index| !self.shadows[index].entities.is_empty()).collect();
        true
    }
}

#[inline(always)]
fn differs<V: Data>(old: &V, new: &V) -> bool {
    !old.same(new)
}

fn rows_of(chunk: usize, len: usize) -> Range<usize> {
    chunk * CHUNK_ROWS..len.min((chunk + 1) * CHUNK_ROWS)
}

/// The tracked column of one table.
struct Values<'w, V> {
    table: &'w RawTable,
    column: &'w Column,
    simd: SimdLevel,
    values: PhantomData<&'w [V]>,
}

impl<'w, V> Values<'w, V> {
    /// # Safety
    /// The table has rows. `V` is `ty` or has no size, and nothing writes that column during `'w`.
    unsafe fn of(table: &'w RawTable, ty: ComponentType, simd: SimdLevel) -> Self {
        Self {
            table,
            simd,
            column: table.column_of(ty).expect("a matching table has the type"),
            values: PhantomData,
        }
    }

    fn versions(&self) -> &'w Versions {
        &self.column.sides.versions
    }

    /// `None` if the rows share one value.
    fn slice(&self, rows: Range<usize>) -> Option<&'w [V]> {
        // SAFETY: a column that is not shared has a value for each row, and `of` was promised the rest.
        let all = || unsafe { slice::from_raw_parts(self.column.start().cast::<V>(), self.table.len()) };
        (!self.column.ty().is_shared()).then(|| &all()[rows])
    }

    fn get(&self, row: usize) -> &'w V {
        // SAFETY: a table that has rows has its shared values.
        self.slice(row..row + 1).map_or_else(|| unsafe { &*self.column.start().cast() }, |one| &one[0])
    }
}

impl<V: Data> Shadow<V> {
    fn empty() -> Self {
        Self { entities: Vec::new(), values: Vec::new() }
    }

    fn catch_up(&mut self, matched: &Matched, values: Values<'_, V>, since: Version, found: &mut Found<V>) {
        let table = values.table;
        // Toggling stamps the toggled column, which may be any.
        let toggled = if matched.test.is_some() { table.columns() } else { &[] };
        let toggled =
            toggled.iter().filter(|column| column.ty().has_row_bits()).map(|column| &column.sides.versions);
        let memberships = toggled.chain([&table.order]).filter(|versions| versions.latest() > since);
        let compares_all = since == Version::START;
        let is_reshuffled = compares_all || memberships.clone().next().is_some();
        if !is_reshuffled && values.versions().latest() <= since {
            return;
        }
        let has_same_entities = !is_reshuffled && self.entities.len() == table.len();
        if has_same_entities && let Some(rows) = values.versions().rows_changed(table.len(), since) {
            return self.compare_single_rows(&values, rows, found);
        }
        self.truncate(table.len(), found);
        for chunk in 0..table.chunk_count() {
            let rows = rows_of(chunk, table.len());
            let is_new = compares_all || rows.end > self.entities.len();
            if is_new || is_reshuffled && memberships.clone().any(|versions| versions.get(chunk) > since) {
                self.compare_rows(matched, &values, rows, found);
            } else if values.versions().get(chunk) > since {
                self.compare_values(matched, &values, rows, found);
            }
        }
    }

    /// For rows that hold the same entities as before, and come in any order.
    fn compare_single_rows(
        &mut self,
        values: &Values<'_, V>,
        rows: impl Iterator<Item = usize>,
        found: &mut Found<V>,
    ) {
        let mut differing = mem::take(&mut found.spare_rows);
        differing
            .extend(rows.filter(|&row| differs(&self.values[row], values.get(row))).map(|row| row as u32));
        differing.iter().for_each(|&row| prefetch_at(&self.entities[row as usize]));
        differing.sort_unstable();
        differing.dedup();
        for row in differing.drain(..).map(|row| row as usize) {
            let before = mem::replace(&mut self.values[row], values.get(row).clone());
            found.note(self.entities[row], values.table, row, Some(before));
        }
        found.spare_rows = differing;
    }

    /// For rows that hold the same entities as before.
    fn compare_values(
        &mut self,
        matched: &Matched,
        values: &Values<'_, V>,
        rows: Range<usize>,
        found: &mut Found<V>,
    ) {
        let Some(new) = values.slice(rows.clone()) else {
            return self.compare_rows(matched, values, rows, found);
        };
        each_differing(values.simd, (&mut self.values[rows.clone()], new), differs, |at, old, new| {
            let row = rows.start + at;
            let before = mem::replace(old, new.clone());
            found.note(self.entities[row], values.table, row, Some(before));
        });
    }

    fn compare_rows(
        &mut self,
        matched: &Matched,
        values: &Values<'_, V>,
        rows: Range<usize>,
        found: &mut Found<V>,
    ) {
        let table = values.table;
        for row in rows {
            let passes = matched
                .test
                .as_ref()
                .is_none_or(|test| test.passes(Tested { table, watchers: &[], since: Version::START }, row));
            let entity = if passes { table.entities()[row] } else { Entity::NULL };
            let value = values.get(row);
            if row == self.entities.len() {
                self.values.push(value.clone());
                self.entities.push(entity);
                found.note(entity, table, row, None);
            } else if self.entities[row] != entity {
                let old_value = mem::replace(&mut self.values[row], value.clone());
                found.depart(mem::replace(&mut self.entities[row], entity), old_value);
                found.note(entity, table, row, None);
            } else if !self.values[row].same(value) {
                found.note(entity, table, row, Some(mem::replace(&mut self.values[row], value.clone())));
            }
        }
    }

    fn truncate(&mut self, len: usize, found: &mut Found<V>) {
        if len >= self.entities.len() {
            return;
        }
        self.entities
            .drain(len..)
            .zip(self.values.drain(len..))
            .for_each(|(entity, value)| found.depart(entity, value));
        if len <= self.entities.capacity() / 4 {
            self.entities.shrink_to(len * 2);
            self.values.shrink_to(len * 2);
        }
    }
}

impl<V: Data> Found<V> {
    fn clear(&mut self) {
        self.differences.shrink_to(ALWAYS_KEPT.max(4 * self.differences.len()));
        self.left.shrink_to(ALWAYS_KEPT.max(4 * self.left.len()));
        self.differences.clear();
        self.left.clear();
    }

    #[inline]
    fn note(&mut self, entity: Entity, table: &RawTable, row: usize, before: Option<V>) {
        if !entity.is_null() {
            self.differences.push(Difference { entity, table: table.id(), row: row as u32, before });
        }
    }

    fn depart(&mut self, entity: Entity, value: V) {
        if !entity.is_null() {
            self.departed.insert(entity, value);
        }
    }

    /// An entity that departed and arrived has only moved, and is a difference only if its value is.
    fn pair_moves(&mut self, shadows: &[Shadow<V>]) {
        if self.departed.is_empty() {
            return;
        }
        let departures = self.departed.len();
        self.differences.retain_mut(|difference| {
            if difference.before.is_some() {
                return true;
            }
            difference.before = self.departed.remove(&difference.entity);
            let now = &shadows[difference.table.index()].values[difference.row as usize];
            !difference.before.as_ref().is_some_and(|before| before.same(now))
        });
        self.left.extend(self.departed.drain());
        self.left.sort_unstable_by_key(|(entity, _)| *entity);
        // Draining a map costs its capacity.
        self.departed.shrink_to(4 * departures);
    }
}

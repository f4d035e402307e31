//! Transient components, which are stored in tables like any other but are not part of the world's state.
//!
//! The state is the world with their columns taken out. Tables that then have the same types and shared values
//! count as one, which is what they become in a resumed game. A restore keeps them apart instead, and gives each
//! entity its present transient components back: if those are as they were, so is the order of the entities.

use foldhash::HashMap;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use crate::component::ComponentType;
use crate::storage::tables::splitting::{SourceColumn, gather, split_rows};
use crate::storage::{Column, ColumnRows, Rows, SharedValue, Store, Table, Versions};

/// What becomes of transient components when a world's entities are replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transients {
    /// Each component goes to the new entity that has the same handle as its old one.
    Kept,
    Dropped,
}

/// The columns that are not transient.
pub(crate) fn lasting_columns(table: &Table) -> impl Iterator<Item = &Column> {
    table.columns().iter().filter(|column| !column.ty().is_transient())
}

fn lasting_types(table: &Table) -> impl Iterator<Item = ComponentType> {
    lasting_columns(table).map(Column::ty)
}

impl Store {
    /// The tables in the order that their entities have once the transient columns are taken out.
    pub(crate) fn tables_in_order_of_state(&self) -> Vec<&Table> {
        let mut tables: Vec<_> = self.tables_in_order().map(|(_, table)| table).collect();
        if tables.iter().flat_map(|table| table.columns()).any(|column| column.ty().is_transient()) {
            tables.stable_sort_by(|left, right| lasting_types(left).cmp(lasting_types(right)));
            let mut first_places = HashMap::default();
            let mut places = HashMap::default();
            for (place, table) in tables.iter().enumerate() {
                let types: Vec<_> = lasting_types(table).collect();
                let shared: Vec<_> = table.shared_values().map(SharedValue::hash).collect();
                places.insert(table.id(), *first_places.entry((types, shared)).or_insert(place));
            }
            tables.stable_sort_by_key(|table| places[&table.id()]);
        }
        tables
    }
}

impl Table {
    /// Whether this table differs from `other` only in transient types.
    pub(crate) fn is_one_state_with(&self, other: &Self) -> bool {
        lasting_types(self).eq(lasting_types(other))
            && self.shared_values().zip(other.shared_values()).all(|(own, other)| own.same(other))
    }
}

/// The transient components of entities that are being replaced. Those that find no new entity are dropped with it.
#[derive(Default)]
pub(in crate::storage) struct Salvage {
    /// The transient columns of each table that had any.
    tables: Vec<Vec<SourceColumn>>,
    /// For each of `tables`, the index of the first one that has the same types.
    first_alike: Vec<usize>,
    first_with_types: HashMap<Vec<ComponentType>, usize>,
    /// The table and row of each entity.
    places: HashMap<Entity, (usize, usize)>,
}

impl Salvage {
    pub(in crate::storage) fn take_from(&mut self, rows: &mut Rows) {
        let columns: Vec<_> = rows.columns.extract_if(.., |column| column.ty().is_transient()).collect();
        if columns.is_empty() {
            return;
        }
        let table = self.tables.len();
        let types = columns.iter().map(ColumnRows::ty).collect();
        self.first_alike.push(*self.first_with_types.entry(types).or_insert(table));
        self.tables.push(columns.into_iter().map(SourceColumn::new).collect());
        self.places.extend(rows.entities.iter().enumerate().map(|(row, &entity)| (entity, (table, row))));
    }

    /// Gives the entities of `rows` their transient components back, splitting the rows by type. Runs no user code.
    pub(in crate::storage) fn give_to(&mut self, rows: Rows) -> Vec<Rows> {
        if self.tables.is_empty() {
            return vec![rows];
        }
        let mut parts = self.parted(rows);
        for part in &mut parts {
            let picks: Vec<_> =
                part.entities.iter().map_while(|entity| self.places.get(entity).copied()).collect();
            let column_count = picks.first().map_or(0, |&(table, _)| self.tables[table].len());
            part.columns.extend((0..column_count).map(|column| gather(&mut self.tables, column, &picks)));
            part.columns.stable_sort_by_key(ColumnRows::ty);
        }
        parts
    }

    /// Splits rows by the transient types that their entities have. Rows that are split count as changed.
    fn parted(&self, rows: Rows) -> Vec<Rows> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut group_of_types = HashMap::default();
        for (row, entity) in rows.entities.iter().enumerate() {
            let types = self.places.get(entity).map(|&(table, _)| self.first_alike[table]);
            let group = *group_of_types.entry(types).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(row);
        }
        if groups.len() == 1 {
            return vec![rows];
        }
        let parts = split_rows(rows.columns, &groups.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let part = |(group, columns): (&Vec<usize>, _)| Rows {
            entities: group.iter().map(|&row| rows.entities[row]).collect(),
            order: Versions::default(),
            columns,
        };
        groups.iter().zip(parts).map(part).collect()
    }
}

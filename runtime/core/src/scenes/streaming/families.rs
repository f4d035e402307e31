//! Working out the child lists of entities that are yet to arrive.
//!
//! Rows go by their *ordinal*, their place among the rows of all tables as they were decoded.

use foldhash::HashMap;
use kiln_ecs_base::sorting::StableSort;

use super::decoded::{DecodedTable, ordinal_of, placeholder};
use crate::component::{Buffer, Child, Component, Parent, SiblingRank};
use crate::storage::{ColumnRows, split_rows};
use crate::transform::LooseRow;

pub(super) struct Families {
    /// By ordinal.
    children: Vec<Vec<u32>>,
    /// Every row, each after its parent, with the parent's place here.
    pub(super) nodes: Vec<(LooseRow, Option<u32>)>,
    /// By ordinal: whether it has a `Parent` that is not among the rows, or that leads into a cycle.
    is_stray: Vec<bool>,
}

/// For each row, its `T`.
fn each_value<T: Component + Copy>(tables: &[DecodedTable]) -> impl Iterator<Item = Option<T>> {
    tables.iter().flat_map(|table| {
        let values = ColumnRows::find::<T>(&table.columns);
        (0..table.ordinals.len()).map(move |row| values.map(|values| values[row]))
    })
}

impl Families {
    /// Children go by their rank, and after those come the ones that have `places`.
    pub(super) fn new(tables: &[DecodedTable], places: &HashMap<u32, u32>) -> Self {
        let rows = (0..).zip(tables).flat_map(|(at, table)| {
            (0..table.ordinals.len() as u32).map(move |row| LooseRow { table: at, row })
        });
        let rows: Vec<_> = rows.collect();
        let mut children = vec![Vec::new(); rows.len()];
        let mut is_stray = vec![false; rows.len()];
        let mut order = Vec::with_capacity(rows.len());
        for (child, link) in (0..).zip(each_value::<Parent>(tables)) {
            is_stray[child as usize] = link.is_some();
            match link.and_then(|link| children.get_mut(ordinal_of(link.0)?)) {
                Some(siblings) => siblings.push(child),
                None => order.push((child, None)),
            }
        }
        let ranks: Vec<_> = each_value::<SiblingRank>(tables).collect();
        let mut is_reached = vec![false; rows.len()];
        let mut next = 0;
        while let Some(&(node, parent)) = order.get(next) {
            is_reached[node as usize] = true;
            is_stray[node as usize] &= parent.is_none();
            children[node as usize].stable_sort_by_key(|&child| (places.get(&child), ranks[child as usize]));
            order.extend(children[node as usize].iter().map(|&child| (child, Some(next as u32))));
            next += 1;
        }
        // What hangs in a cycle is left to the world, which knows how to break one.
        for node in (0..rows.len()).filter(|&node| !is_reached[node]) {
            children[node].clear();
            order.push((node as u32, None));
        }
        let nodes = order.into_iter().map(|(node, parent)| (rows[node as usize], parent)).collect();
        Self { children, nodes, is_stray }
    }

    /// Parts a table into the rows without children and those with, which get their lists.
    pub(super) fn give_lists(&self, table: DecodedTable) -> Vec<DecodedTable> {
        let DecodedTable { ordinals, columns, section, is_remembered, .. } = table;
        let (leaves, parents): (Vec<_>, Vec<_>) =
            (0..ordinals.len()).partition(|&row| self.children[ordinals[row] as usize].is_empty());
        let parts: Vec<_> = [&leaves[..], &parents[..]].into_iter().filter(|rows| !rows.is_empty()).collect();
        let pieces = if parts.len() > 1 { split_rows(columns, &parts) } else { vec![columns] };
        let finish = |(rows, mut columns): (&&[usize], Vec<ColumnRows>)| {
            let ordinals: Vec<_> = rows.iter().map(|&row| ordinals[row]).collect();
            let lists = ordinals.iter().map(|&ordinal| &self.children[ordinal as usize]);
            if lists.clone().next().is_some_and(|list| !list.is_empty()) {
                let list = |children: &Vec<u32>| {
                    children.iter().map(|&child| Child(placeholder(child))).collect::<Buffer<_>>()
                };
                columns.push(ColumnRows::of_each(lists.map(list)));
            }
            let strays = (0..rows.len()).filter(|&row| self.is_stray[ordinals[row] as usize]).collect();
            DecodedTable { ordinals, columns, strays, section, is_remembered }
        };
        parts.iter().zip(pieces).map(finish).collect()
    }
}

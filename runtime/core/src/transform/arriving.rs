//! Doing the transform system's work for entities that are being streamed in, before they arrive.

use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Resource;

use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::moved::SeenPoses;
use super::walk::local_matrix;
use crate::component::{Buffer, Child, ComponentType, Parent};
use crate::storage::{ColumnRows, TableId, Version};
use crate::world::{Woken, World};

/// A row of a table that is not in a world yet.
#[derive(Clone, Copy)]
pub(crate) struct LooseRow {
    pub(crate) table: u32,
    pub(crate) row: u32,
}

/// Writes the matrices that the transform system would. In `nodes` each row comes after its parent, and has the
/// parent's index. Returns false, and does nothing, if a write group may own some of the matrices.
pub(crate) fn write_matrices(tables: &mut [&mut Vec<ColumnRows>], nodes: &[(LooseRow, Option<u32>)]) -> bool {
    let matrix_type = ComponentType::of::<LocalToWorld>();
    let has_owner = |columns: &&mut Vec<ColumnRows>| {
        columns.iter().any(|column| column.ty().is_in_write_group_of(matrix_type))
    };
    if tables.iter().any(has_owner) {
        return false;
    }
    let poses = tables.iter().map(|columns| {
        (ColumnRows::find::<LocalTransform>(columns), ColumnRows::find::<PostTransformMatrix>(columns))
    });
    let poses: Vec<_> = poses.collect();
    if poses.iter().all(|(locals, _)| locals.is_none()) {
        return true;
    }
    let mut written: Vec<_> =
        tables.iter().map(|columns| ColumnRows::find::<LocalToWorld>(columns).map(<[_]>::to_vec)).collect();
    let mut inherited = Vec::with_capacity(nodes.len());
    for &(LooseRow { table, row }, parent) in nodes {
        let row = row as usize;
        let (locals, posts) = poses[table as usize];
        let own = local_matrix(locals.map(|all| &all[row]), posts.map(|all| &all[row]));
        let computed = parent.map_or(own, |parent| inherited[parent as usize] * own);
        inherited.push(match &mut written[table as usize] {
            Some(matrices) if locals.is_none() => matrices[row].0,
            Some(matrices) => {
                matrices[row].0 = computed;
                computed
            }
            None => computed,
        });
    }
    for (columns, matrices) in tables.iter_mut().zip(written) {
        if let Some((column, matrices)) =
            columns.iter_mut().find(|column| column.ty() == matrix_type).zip(matrices)
        {
            *column = ColumnRows::of_each(matrices.into_iter());
        }
    }
    true
}

/// What the transform system would remember of a table whose matrices are right.
#[derive(Default)]
pub(crate) struct ArrivingTable(Option<SeenPoses>);

impl ArrivingTable {
    /// The matrices of the rows in `strays` were written as if they had no parent.
    pub(crate) fn new(
        entities: &[Entity],
        columns: &[ColumnRows],
        strays: impl Iterator<Item = usize>,
    ) -> Self {
        let is_in_trees =
            columns.iter().any(|column| column.ty().is::<Parent>() || column.ty().is::<Buffer<Child>>());
        Self(is_in_trees.then(|| SeenPoses::of_loose(entities, columns, strays)))
    }
}

/// The tables that have arrived since the transform system last ran, each with the version up to which it is right.
#[derive(Resource, Default)]
#[resource(transient)]
pub(super) struct Arrived(pub(super) Vec<(TableId, Version, Option<SeenPoses>)>);

impl World {
    /// Tells the transform system that it can skip the `woken` tables, whose matrices are right.
    pub(crate) fn note_right_matrices(&mut self, woken: &Woken, tables: Vec<ArrivingTable>) {
        let Arrived(arrived) = self.resource_or_default();
        arrived.retain(|(table, ..)| !woken.tables.contains(&Some(*table)));
        arrived.extend(
            woken.tables.iter().zip(tables).filter_map(|(&id, table)| Some((id?, woken.version, table.0))),
        );
    }
}

//! Finding the entities of trees whose matrices may be out of date.
//!
//! Each table of such entities has [shadows](Shadow) of its entities, poses and parents as of the last run. They are no
//! part of the world's state, since matrices are rewritten only where they differ; so after a restore every entity is
//! simply taken to have moved.

use kiln_ecs_base::entity::Entity;

use super::{LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::component::{Component, ComponentType, Parent};
use crate::simd::SimdLevel;
use crate::storage::{
    ColumnRows, ComponentSlice, ComponentVec, Shadow, Table, TableId, Version, Window, rows_of,
};
use crate::world::World;

/// One table as the transform system last saw it.
#[derive(Default)]
pub(super) struct SeenPoses {
    /// The shadows have every write up to this version.
    seen: Version,
    entities: Shadow,
    locals: Shadow,
    posts: Shadow,
    parents: Shadow,
}

#[derive(Default)]
pub(super) struct SeenTables {
    by_table: Vec<SeenPoses>,
    /// The tables of the last run.
    in_use: Vec<TableId>,
    /// How often the world had been restored by then. The system's version goes back with the world, but shadows do not.
    replacements: u64,
}

impl SeenTables {
    /// Calls `moved` with each entity of `tables` that is new there, or has changed since the system's last run. Some
    /// may come twice.
    pub(super) fn find_moved(
        &mut self,
        world: &World,
        tables: Vec<TableId>,
        arrived: Vec<(TableId, Version, Option<SeenPoses>)>,
        mut moved: impl FnMut(Entity),
    ) {
        let last_run = world.changes_since;
        if last_run == Version::START || self.replacements != world.store.replacements {
            self.by_table.clear();
            self.replacements = world.store.replacements;
        } else {
            for id in self.in_use.iter().filter(|&&id| world.store.table(id).len() == 0) {
                discard(std::mem::take(&mut self.by_table[id.index()]), world);
            }
        }
        for (id, seen, poses) in arrived {
            if let Some(poses) = poses.filter(|_| world.store.table(id).len() > 0) {
                discard(std::mem::replace(self.of(id), SeenPoses { seen, ..poses }), world);
            }
        }
        let until = world.checkpoint();
        for &id in &tables {
            self.of(id).catch_up(world.store.table(id), [last_run, until], world.simd(), &mut moved);
        }
        self.in_use = tables;
    }

    fn of(&mut self, table: TableId) -> &mut SeenPoses {
        self.by_table.resize_with(self.by_table.len().max(table.index() + 1), SeenPoses::default);
        &mut self.by_table[table.index()]
    }
}

/// Freeing the chunks of a large table takes milliseconds.
fn discard(poses: SeenPoses, world: &World) {
    const MOST_ROWS_DROPPED_HERE: usize = 1 << 18;
    if poses.entities.len() > MOST_ROWS_DROPPED_HERE {
        world.workers().discard(poses);
    }
}

/// Compares all bits at once, where `Data::same` would stop at the first field that differs.
#[inline(always)]
pub(super) fn any_bit_differs<const N: usize>(left: [f32; N], right: [f32; N]) -> bool {
    left.iter().zip(right).fold(0, |any, (left, right)| any | (left.to_bits() ^ right.to_bits())) != 0
}

#[inline(always)]
fn poses_differ(left: &LocalTransform, right: &LocalTransform) -> bool {
    let halves =
        |pose: &LocalTransform| (pose.position.extend(pose.scale).to_array(), pose.rotation.to_array());
    any_bit_differs(halves(left).0, halves(right).0) | any_bit_differs(halves(left).1, halves(right).1)
}

impl SeenPoses {
    /// The shadows of a table that is yet to arrive. The rows in `strays` will count as moved.
    pub(super) fn of_loose(
        entities: &[Entity],
        columns: &[ColumnRows],
        strays: impl Iterator<Item = usize>,
    ) -> Self {
        fn shadow<T: Component + Copy>(values: impl Iterator<Item = T>) -> Shadow {
            let mut column = ComponentVec::new(ComponentType::of::<T>());
            values.for_each(|value| column.push(value));
            Shadow::of(column.as_slice()).expect("it is `Copy`")
        }
        fn values<T: Component + Copy>(columns: &[ColumnRows]) -> impl Iterator<Item = T> {
            ColumnRows::find(columns).unwrap_or_default().iter().copied()
        }
        let mut parents: Vec<_> = values(columns).collect();
        strays.for_each(|row| parents[row] = Parent(Entity::NULL));
        Self {
            seen: Version::START,
            entities: Shadow::of(ComponentSlice::of_entities(entities)).expect("they are `Copy`"),
            locals: shadow(values::<LocalTransform>(columns)),
            posts: shadow(values::<PostTransformMatrix>(columns)),
            parents: shadow(parents.into_iter()),
        }
    }

    fn catch_up(
        &mut self,
        table: &Table,
        [last_run, until]: [Version; 2],
        simd: SimdLevel,
        moved: &mut impl FnMut(Entity),
    ) {
        let window = Window { since: std::mem::replace(&mut self.seen, until), until };
        let mut row_moved =
            |row: usize| table.entities().get(row).into_iter().for_each(|&entity| moved(entity));
        let handles_differ = |left: &Entity, right: &Entity| left.to_bits() != right.to_bits();
        self.entities.catch_up(table.live_entities(), window, simd, handles_differ, |row, _| row_moved(row));
        if let Some(live) = table.live_column(ComponentType::of::<LocalTransform>()) {
            self.locals.catch_up(live, window, simd, poses_differ, |row, _| row_moved(row));
        }
        if let Some(live) = table.live_column(ComponentType::of::<PostTransformMatrix>()) {
            let differs = |left: &PostTransformMatrix, right: &PostTransformMatrix| {
                any_bit_differs(left.0.to_cols_array(), right.0.to_cols_array())
            };
            self.posts.catch_up(live, window, simd, differs, |row, _| row_moved(row));
        }
        if let Some(live) = table.live_column(ComponentType::of::<Parent>()) {
            let differs = |left: &Parent, right: &Parent| handles_differ(&left.0, &right.0);
            self.parents.catch_up(live, window, simd, differs, |row, _| row_moved(row));
        }
        // Something else has written matrices: the owner of a write group, or code whose writes must be overwritten.
        if let Some(matrices) = table.column::<LocalToWorld>() {
            for chunk in matrices.sides.versions.changed(table.chunk_count(), last_run.max(window.since)) {
                rows_of(chunk, table.len()).for_each(&mut row_moved);
            }
        }
    }
}

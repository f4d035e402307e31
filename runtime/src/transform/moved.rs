//! Finding the entities of trees whose matrices may be out of date.
//!
//! Each table of such entities has a *shadow*: its entities, poses and parents as of the last run, row for row. Only
//! chunks that were written since are compared with it. The shadows are no part of the world's state, since matrices
//! are rewritten only where they differ; so after a restore every entity is simply taken to have moved.

use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::component::{DataComponent, Parent};
use crate::data::Data;
use crate::entity::Entity;
use crate::query::each_differing;
use crate::storage::{CHUNK_ROWS, Table, TableId, Version, Versions};
use crate::world::World;

#[derive(Default)]
struct Shadow {
    entities: Vec<Entity>,
    locals: Vec<LocalTransform>,
    posts: Vec<PostTransformMatrix>,
    parents: Vec<Parent>,
}

#[derive(Default)]
pub(super) struct Shadows {
    by_table: Vec<Shadow>,
    /// The tables of the last run.
    in_use: Vec<TableId>,
}

impl Shadows {
    /// Calls `moved` with each entity of `tables` that is new there, or has changed since. Some may come twice.
    pub(super) fn find_moved(
        &mut self,
        world: &World,
        tables: Vec<TableId>,
        since: Version,
        mut moved: impl FnMut(Entity),
    ) {
        if since == Version::START {
            self.by_table.clear();
        } else {
            for id in self.in_use.iter().filter(|&&id| world.store.table(id).len() == 0) {
                self.by_table[id.index()] = Shadow::default();
            }
        }
        for &id in &tables {
            self.by_table.resize_with(self.by_table.len().max(id.index() + 1), Shadow::default);
            self.by_table[id.index()].catch_up(world.store.table(id), since, &mut moved);
        }
        self.in_use = tables;
    }
}

impl Shadow {
    fn catch_up(&mut self, table: &Table, since: Version, moved: &mut impl FnMut(Entity)) {
        let mut row_moved = |row: usize| moved(table.entities()[row]);
        compare(&mut self.entities, table.entities(), &table.order, since, &mut row_moved);
        compare_column(&mut self.locals, table, since, &mut row_moved);
        compare_column(&mut self.posts, table, since, &mut row_moved);
        compare_column(&mut self.parents, table, since, &mut row_moved);
        // Someone else has written matrices: the owner of a write group, or someone whose work is to be undone.
        if let Some(matrices) = table.column::<LocalToWorld>() {
            for chunk in matrices.sides.versions.changed(table.chunk_count(), since) {
                (chunk * CHUNK_ROWS..table.len().min((chunk + 1) * CHUNK_ROWS)).for_each(&mut row_moved);
            }
        }
    }
}

fn compare_column<T: DataComponent + Copy>(
    shadow: &mut Vec<T>,
    table: &Table,
    since: Version,
    differs: &mut impl FnMut(usize),
) {
    let (Some(values), Some(column)) = (table.slice::<T>(), table.column::<T>()) else { return };
    compare(shadow, values, &column.sides.versions, since, differs);
    // A row that comes from elsewhere brings its old version along.
    compare(shadow, values, &table.order, since, differs);
}

fn compare<T: Data + Copy>(
    shadow: &mut Vec<T>,
    values: &[T],
    versions: &Versions,
    since: Version,
    differs: &mut impl FnMut(usize),
) {
    shadow.truncate(values.len());
    let known = shadow.len();
    for chunk in versions.changed(known.div_ceil(CHUNK_ROWS), since) {
        let rows = chunk * CHUNK_ROWS..known.min((chunk + 1) * CHUNK_ROWS);
        each_differing(&mut shadow[rows.clone()], &values[rows.clone()], |at, old, new| {
            *old = *new;
            differs(rows.start + at);
        });
    }
    shadow.extend_from_slice(&values[known..]);
    (known..values.len()).for_each(differs);
    if shadow.len() < shadow.capacity() / 4 {
        shadow.shrink_to(2 * shadow.len());
    }
}

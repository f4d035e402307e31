//! Finding the entities of trees whose matrices may be out of date.
//!
//! Each table of such entities has a *shadow*: its entities, poses and parents as of the last run, row for row. Only
//! chunks that were written since are compared with it. The shadows are no part of the world's state, since matrices
//! are rewritten only where they differ; so after a restore every entity is simply taken to have moved.

use kiln_ecs_base::entity::Entity;

use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::component::{Component, Parent};
use crate::query::each_differing;
use crate::simd::SimdLevel;
use crate::storage::{CHUNK_ROWS, ColumnRows, Table, TableId, Version, Versions};
use crate::world::World;

#[derive(Default)]
pub(super) struct Shadow {
    /// Changes up to this version are in it, even if the system last ran before.
    right_until: Version,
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
    /// How often the world had been restored by then. The system's version goes back with the world, but shadows do not.
    replacements: u64,
}

impl Shadows {
    /// Calls `moved` with each entity of `tables` that is new there, or has changed since. Some may come twice.
    pub(super) fn find_moved(
        &mut self,
        world: &World,
        tables: Vec<TableId>,
        since: Version,
        arrived: Vec<(TableId, Version, Option<Shadow>)>,
        mut moved: impl FnMut(Entity),
    ) {
        if since == Version::START || self.replacements != world.store.replacements {
            self.by_table.clear();
            self.replacements = world.store.replacements;
        } else {
            for id in self.in_use.iter().filter(|&&id| world.store.table(id).len() == 0) {
                discard(std::mem::take(&mut self.by_table[id.index()]), world);
            }
        }
        for (id, right_until, shadow) in arrived {
            if let Some(shadow) = shadow.filter(|_| world.store.table(id).len() > 0) {
                self.by_table.resize_with(self.by_table.len().max(id.index() + 1), Shadow::default);
                discard(
                    std::mem::replace(&mut self.by_table[id.index()], Shadow { right_until, ..shadow }),
                    world,
                );
            }
        }
        for &id in &tables {
            self.by_table.resize_with(self.by_table.len().max(id.index() + 1), Shadow::default);
            let shadow = &mut self.by_table[id.index()];
            let how = Comparing { since: since.max(shadow.right_until), simd: world.simd() };
            shadow.catch_up(world.store.table(id), how, &mut moved);
        }
        self.in_use = tables;
    }
}

/// Giving the pages of a large shadow back takes milliseconds.
fn discard(shadow: Shadow, world: &World) {
    const MOST_ROWS_DROPPED_HERE: usize = 1 << 16;
    if shadow.entities.capacity() > MOST_ROWS_DROPPED_HERE {
        world.workers().discard(shadow);
    }
}

#[derive(Clone, Copy)]
struct Comparing {
    since: Version,
    simd: SimdLevel,
}

/// A comparison of all bits at once, where `Data::same` would stop at the first field that differs.
trait Shadowed: Copy {
    fn differs(&self, other: &Self) -> bool;
}

#[inline(always)]
pub(super) fn any_bit_differs<const N: usize>(left: [f32; N], right: [f32; N]) -> bool {
    left.iter().zip(right).fold(0, |any, (left, right)| any | (left.to_bits() ^ right.to_bits())) != 0
}

impl Shadowed for Entity {
    #[inline(always)]
    fn differs(&self, other: &Self) -> bool {
        self.to_bits() != other.to_bits()
    }
}

impl Shadowed for Parent {
    #[inline(always)]
    fn differs(&self, other: &Self) -> bool {
        self.0.differs(&other.0)
    }
}

impl Shadowed for LocalTransform {
    #[inline(always)]
    fn differs(&self, other: &Self) -> bool {
        let halves = |pose: &Self| (pose.position.extend(pose.scale).to_array(), pose.rotation.to_array());
        any_bit_differs(halves(self).0, halves(other).0) | any_bit_differs(halves(self).1, halves(other).1)
    }
}

impl Shadowed for PostTransformMatrix {
    #[inline(always)]
    fn differs(&self, other: &Self) -> bool {
        any_bit_differs(self.0.to_cols_array(), other.0.to_cols_array())
    }
}

impl Shadow {
    /// That of a table that is yet to arrive. The rows in `strays` will be found to have moved.
    pub(super) fn of_loose(
        entities: &[Entity],
        columns: &[ColumnRows],
        strays: impl Iterator<Item = usize>,
    ) -> Self {
        fn copied<T: Component + Copy>(columns: &[ColumnRows]) -> Vec<T> {
            ColumnRows::find(columns).unwrap_or_default().to_vec()
        }
        let mut parents = copied(columns);
        strays.for_each(|row| parents[row] = Parent(Entity::NULL));
        Self {
            right_until: Version::START,
            entities: entities.to_vec(),
            locals: copied(columns),
            posts: copied(columns),
            parents,
        }
    }

    fn catch_up(&mut self, table: &Table, how: Comparing, moved: &mut impl FnMut(Entity)) {
        let mut row_moved = |row: usize| moved(table.entities()[row]);
        compare(&mut self.entities, table.entities(), [&table.order; 2], how, &mut row_moved);
        compare_column(&mut self.locals, table, how, &mut row_moved);
        compare_column(&mut self.posts, table, how, &mut row_moved);
        compare_column(&mut self.parents, table, how, &mut row_moved);
        // Someone else has written matrices: the owner of a write group, or someone whose work is to be undone.
        if let Some(matrices) = table.column::<LocalToWorld>() {
            for chunk in matrices.sides.versions.changed(table.chunk_count(), how.since) {
                (chunk * CHUNK_ROWS..table.len().min((chunk + 1) * CHUNK_ROWS)).for_each(&mut row_moved);
            }
        }
    }
}

fn compare_column<T: Component + Shadowed>(
    shadow: &mut Vec<T>,
    table: &Table,
    how: Comparing,
    differs: &mut impl FnMut(usize),
) {
    let (Some(values), Some(column)) = (table.slice::<T>(), table.column::<T>()) else { return };
    // A row that comes from elsewhere brings its old version along, so the order counts too.
    compare(shadow, values, [&column.sides.versions, &table.order], how, differs);
}

/// Compares the chunks that have changed by either of `versions`.
fn compare<T: Shadowed>(
    shadow: &mut Vec<T>,
    values: &[T],
    [first, second]: [&Versions; 2],
    Comparing { since, simd }: Comparing,
    differs: &mut impl FnMut(usize),
) {
    shadow.truncate(values.len());
    let known = shadow.len();
    let has_same_entities = known == values.len() && second.latest() <= since;
    if has_same_entities && first.latest() <= since {
        return;
    }
    if has_same_entities && let Some(rows) = first.rows_changed(known, since) {
        for row in rows {
            if std::mem::replace(&mut shadow[row], values[row]).differs(&values[row]) {
                differs(row);
            }
        }
        return;
    }
    let chunks = known.div_ceil(CHUNK_ROWS);
    let by_second_alone = second.changed(chunks, since).filter(|&chunk| first.get(chunk) <= since);
    for chunk in first.changed(chunks, since).chain(by_second_alone) {
        let rows = chunk * CHUNK_ROWS..known.min((chunk + 1) * CHUNK_ROWS);
        each_differing(
            simd,
            (&mut shadow[rows.clone()], &values[rows.clone()]),
            T::differs,
            |at, old, new| {
                *old = *new;
                differs(rows.start + at);
            },
        );
    }
    shadow.extend_from_slice(&values[known..]);
    (known..values.len()).for_each(differs);
    if shadow.len() < shadow.capacity() / 4 {
        shadow.shrink_to(2 * shadow.len());
    }
}

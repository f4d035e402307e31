//! Updating world matrices.
//!
//! Entities that are in no tree are done in one loop. In trees, whatever has `moved` is marked with the path up to its
//! root, and only the marked paths and what hangs below a move are walked.

use foldhash::HashMap;
use kiln_ecs_macros::system;

use super::Everywhere;
use super::arriving::Arrived;
use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::interpolation::{begin_tick, end_tick, interpolate};
use super::marks::{Mark, Marks};
use super::moved::SeenTables;
use super::present::{KnownMatrices, place_entity};
use super::walk::{Walk, local_matrix};
use crate::component::{Buffer, Child, Parent, Transient};
use crate::query::{Absent, AnyOf, ClaimRecord, Watch, With, WriteGroups};
use crate::storage::{CHUNK_ROWS, TableId, Version};
use crate::system::{Scratch, System, TransformGroup, TransformHooks};
use crate::world::World;

type Placed = (&'static LocalTransform, Option<&'static PostTransformMatrix>, &'static mut LocalToWorld);
type Unattached = (
    Absent<(Parent, Buffer<Child>, Transient)>,
    Watch<(LocalTransform, PostTransformMatrix)>,
    WriteGroups,
    Everywhere,
);

#[derive(Default)]
pub(super) struct Memory {
    seen: SeenTables,
    marks: Marks,
    claims: ClaimRecord,
    roots: Vec<Child>,
}

#[system(
    update_in_group = TransformGroup,
    require_for_update = (AnyOf<(LocalTransform, Parent)>, Everywhere),
    on_stop = forget,
    internal = keep_matrices_right,
)]
pub(super) fn update_world_matrices(world: &mut World, mut memory: Scratch<Memory>) {
    type InTrees = (AnyOf<(Parent, Buffer<Child>)>, Absent<Transient>, Everywhere);

    let Arrived(mut arrived) = world.remove_resource().unwrap_or_default();
    arrived.retain(|&(_, version, _)| world.store.comparable(version) == version);
    if arrived.is_empty() {
        let mut unattached = world.query::<Placed, Unattached>();
        if !unattached.is_empty() {
            unattached.par_for_each(|(local, post, matrix)| matrix.0 = local_matrix(Some(local), post));
        }
    } else {
        update_unattached_beside(
            world,
            &arrived.iter().map(|&(table, version, _)| (table, version)).collect(),
        );
    }

    world.take_cache::<KnownMatrices>();
    let tables = world.tables_matching::<InTrees>();
    let Memory { seen, marks, claims, roots } = &mut *memory;
    if marks.begin(if tables.is_empty() { 0 } else { world.store.slot_count() }) {
        *claims = ClaimRecord::default();
    }
    roots.shrink_to(1024.max(4 * roots.len()));
    roots.clear();
    let parents = world.parent_index();
    seen.find_moved(world, tables, arrived, |entity| {
        let mut below = entity;
        let mut is_new = marks.raise(entity, Mark::Moved);
        while is_new {
            let Some(parent) = parents.and_then(|parents| parents.target_of(below)) else {
                roots.push(Child(below));
                break;
            };
            is_new = marks.raise(parent, Mark::AboveMoved);
            below = parent;
        }
    });
    if !roots.is_empty() {
        let workers = world.workers().clone();
        let simd = world.simd();
        Walk::new(world.claims::<LocalToWorld, (WriteGroups, Everywhere)>(claims), marks, simd)
            .run(roots, &workers);
    }
    super::view::place_transient_entities(world);
}

/// Updates the entities that are in no tree, when some tables have just been streamed in with their matrices right.
fn update_unattached_beside(world: &mut World, right_until: &HashMap<TableId, Version>) {
    let mut entities = Vec::new();
    for id in world.tables_matching::<(With<(LocalTransform, LocalToWorld)>, Unattached)>() {
        let table = world.store.table(id);
        let since =
            right_until.get(&id).map_or(world.changes_since, |&version| version.max(world.changes_since));
        let poses = [table.column::<LocalTransform>(), table.column::<PostTransformMatrix>()];
        let watched = poses.into_iter().flatten().map(|column| &column.sides.versions).chain([&table.order]);
        let chunks = table.entities().chunks(CHUNK_ROWS).enumerate();
        let changed =
            chunks.filter(|&(chunk, _)| watched.clone().any(|versions| versions.get(chunk) > since));
        entities.extend(changed.flat_map(|(_, entities)| entities));
    }
    let mut unattached = world.query::<Placed, Unattached>();
    for entity in entities {
        if let Some((local, post, matrix)) = unattached.get_mut(entity) {
            matrix.0 = local_matrix(Some(local), post);
        }
    }
}

fn forget(mut memory: Scratch<Memory>) {
    *memory = Memory::default();
}

fn keep_matrices_right(system: System) -> System {
    system.with_transform_hooks(TransformHooks {
        is_needed: |world| {
            !world.store.columns_of::<LocalTransform>().is_empty()
                || !world.store.columns_of::<Parent>().is_empty()
        },
        is_pose: |ty| ty.is::<LocalTransform>() || ty.is::<PostTransformMatrix>() || ty.is::<Parent>(),
        before_tick: begin_tick,
        after_tick: end_tick,
        interpolate,
        place_entity,
    })
}

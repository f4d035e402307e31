//! Updating world matrices.
//!
//! Entities that are in no tree are done in one loop. In trees, whatever has `moved` is marked with the path up to its
//! root, and only the marked paths and what hangs below a move are walked.

use kiln_ecs_macros::system;

use super::Everywhere;
use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::interpolation::{interpolate, note_poses};
use super::marks::{Mark, Marks};
use super::moved::Shadows;
use super::walk::{Walk, local_matrix};
use crate::component::{Buffer, Child, Parent};
use crate::query::{Absent, AnyOf, ClaimRecord, OrderChanged, Watch, WriteGroups};
use crate::system::{FrameWork, Scratch, System, TransformGroup};
use crate::world::World;

#[derive(Default)]
pub(super) struct Memory {
    shadows: Shadows,
    marks: Marks,
    claims: ClaimRecord,
    roots: Vec<Child>,
}

#[system(
    update_in_group = TransformGroup,
    require_for_update = (AnyOf<(LocalTransform, Parent)>, Everywhere),
    internal = with_interpolation,
)]
pub(super) fn update_world_matrices(world: &mut World, mut memory: Scratch<Memory>) {
    type Pose = (LocalTransform, PostTransformMatrix);
    type Unattached = (Absent<(Parent, Buffer<Child>)>, Watch<Pose>, OrderChanged, WriteGroups, Everywhere);
    type InTrees = (AnyOf<(Parent, Buffer<Child>)>, Everywhere);

    let mut unattached =
        world.query::<(&LocalTransform, Option<&PostTransformMatrix>, &mut LocalToWorld), Unattached>();
    if !unattached.is_empty() {
        unattached.par_for_each(|(local, post, matrix)| matrix.0 = local_matrix(Some(local), post));
    }

    let Memory { shadows, marks, claims, roots } = &mut *memory;
    marks.begin(world.store.slot_count());
    roots.clear();
    shadows.find_moved(world, world.tables_matching::<InTrees>(), world.changes_since, |entity| {
        let mut below = entity;
        let mut is_new = marks.raise(entity, Mark::Moved);
        while is_new {
            let Some(parent) = world.listed_parent(below) else {
                roots.push(Child(below));
                break;
            };
            is_new = marks.raise(parent, Mark::AboveMoved);
            below = parent;
        }
    });
    if !roots.is_empty() {
        let workers = world.workers().clone();
        let walk = Walk { claims: world.claims::<LocalToWorld, (WriteGroups, Everywhere)>(claims), marks };
        walk.run(roots, &workers);
    }
}

fn with_interpolation(system: System) -> System {
    system
        .follow_commands()
        .with_frame_work(FrameWork { before_tick: note_poses, before_presentation: interpolate })
}

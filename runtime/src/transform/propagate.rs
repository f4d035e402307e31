//! Updating world matrices.
//!
//! Entities that are in no tree are done in one loop. In trees, whatever has `moved` is marked with the path up to its
//! root, and only the marked paths and what hangs below a move are walked.

use glam::Mat4;
use kiln_ecs_macros::system;

use super::Everywhere;
use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::interpolation::{interpolate, note_poses};
use super::moved::Shadows;
use crate::component::{Buffer, Child, Parent};
use crate::data::Data;
use crate::entity::Entity;
use crate::query::{Absent, AnyOf, ClaimRecord, Claims, OrderChanged, Watch, WriteGroups};
use crate::system::{FrameWork, Scratch, System, TransformGroup};
use crate::workers::{LoopKey, Workers};
use crate::world::World;

/// The top of a tree is walked on one thread until it has so many branches.
const ENOUGH_TO_SHARE: usize = 64;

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
        walk.run(
            Branch { are_roots: true, matrix: Mat4::IDENTITY, has_moved: false, children: roots },
            &workers,
        );
    }
}

fn with_interpolation(system: System) -> System {
    system
        .follow_commands()
        .with_frame_work(FrameWork { before_tick: note_poses, before_presentation: interpolate })
}

#[inline(always)]
fn local_matrix(local: Option<&LocalTransform>, post: Option<&PostTransformMatrix>) -> Mat4 {
    let matrix = local.map_or(Mat4::IDENTITY, LocalTransform::to_matrix);
    post.map_or(matrix, |post| matrix * post.0)
}

#[derive(Clone, Copy)]
enum Mark {
    AboveMoved = 1,
    Moved = 2,
}

/// A mark for each slot. Numbers up to `unmarked` are left from earlier runs.
#[derive(Default)]
struct Marks {
    slots: Vec<u32>,
    unmarked: u32,
}

impl Marks {
    fn begin(&mut self, slots: usize) {
        if self.unmarked > u32::MAX / 2 {
            *self = Self::default();
        }
        self.unmarked += Mark::Moved as u32;
        self.slots.resize(slots, 0);
    }

    #[inline(always)]
    fn has(&self, entity: Entity, mark: Mark) -> bool {
        self.slots.get(entity.index() as usize).is_some_and(|&slot| slot >= self.unmarked + mark as u32)
    }

    /// Says whether the entity had no mark.
    #[inline(always)]
    fn raise(&mut self, entity: Entity, mark: Mark) -> bool {
        let Some(slot) = self.slots.get_mut(entity.index() as usize) else { return false };
        std::mem::replace(slot, (*slot).max(self.unmarked + mark as u32)) <= self.unmarked
    }
}

/// Some children of one entity, yet to be visited.
#[derive(Clone, Copy)]
struct Branch<'w> {
    matrix: Mat4,
    children: &'w [Child],
    are_roots: bool,
    has_moved: bool,
}

struct Walk<'w> {
    claims: Claims<'w, LocalToWorld>,
    marks: &'w Marks,
}

impl<'w> Walk<'w> {
    fn run(&self, roots: Branch<'w>, workers: &Workers) {
        let width =
            |branches: &[Branch<'_>]| branches.iter().map(|branch| branch.children.len()).sum::<usize>();
        let mut level = vec![roots];
        let mut next = Vec::new();
        while (1..ENOUGH_TO_SHARE).contains(&width(&level)) {
            level.drain(..).for_each(|branch| self.visit(&branch, &mut next));
            std::mem::swap(&mut level, &mut next);
        }
        let width = width(&level);
        let share = width.div_ceil(2 * ENOUGH_TO_SHARE).max(1);
        next.extend(level.iter().flat_map(|&whole| {
            whole.children.chunks(share).map(move |children| Branch { children, ..whole })
        }));
        workers.for_each_if_worthwhile(LoopKey::here::<Self>(), width, &mut next, &|_, top| {
            let mut waiting = Vec::new();
            self.visit(top, &mut waiting);
            while let Some(branch) = waiting.pop() {
                self.visit(&branch, &mut waiting);
            }
        });
    }

    /// Updates the children of `branch` that need it, and adds their own branches to `below`.
    fn visit(&self, branch: &Branch<'w>, below: &mut Vec<Branch<'w>>) {
        for &Child(entity) in branch.children {
            if !branch.has_moved && !self.marks.has(entity, Mark::AboveMoved) {
                continue;
            }
            let Some(mut node) = self.claims.claim(entity) else { continue };
            let has_moved = branch.has_moved || self.marks.has(entity, Mark::Moved);
            let local = node.get();
            let post = node.get();
            let computed = || {
                let own = local_matrix(local, post);
                if branch.are_roots { own } else { branch.matrix * own }
            };
            let matrix = match node.value().copied() {
                Some(old) if has_moved && local.is_some() && node.is_writable() => {
                    let new = LocalToWorld(computed());
                    if !new.same(&old) {
                        node.write(new);
                    }
                    new.0
                }
                Some(old) => old.0,
                None => computed(),
            };
            if let Some(children) = node.get::<Buffer<Child>>() {
                below.push(Branch { matrix, children, are_roots: false, has_moved });
            }
        }
    }
}

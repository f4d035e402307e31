//! Walking down trees, and writing the matrices of what has moved.
//!
//! The nodes lie all over memory, so they are visited a *block* at a time, in passes that each ask for what the next
//! one reads. Their cache misses then overlap.

use glam::Mat4;

use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::marks::{Mark, Marks};
use crate::component::{Buffer, Child};
use crate::data::Data;
use crate::entity::Entity;
use crate::query::{Claimed, Claims};
use crate::simd::prefetch_at;
use crate::workers::{LoopKey, Workers};

/// The top of a tree is walked on one thread until it has so many branches.
const ENOUGH_TO_SHARE: usize = 64;
const MOST_PARTS: usize = 128;
/// A thread takes at least so many branches, to have something to overlap.
const SMALLEST_PART: usize = 16;
const BLOCK: usize = 32;

#[inline(always)]
pub(super) fn local_matrix(local: Option<&LocalTransform>, post: Option<&PostTransformMatrix>) -> Mat4 {
    let matrix = local.map_or(Mat4::IDENTITY, LocalTransform::to_matrix);
    post.map_or(matrix, |post| matrix * post.0)
}

/// What children inherit.
#[derive(Clone, Copy)]
struct Above {
    matrix: Mat4,
    is_world: bool,
    has_moved: bool,
}

/// Some children of one entity, yet to be visited.
#[derive(Clone, Copy)]
struct Branch<'w> {
    above: Above,
    children: &'w [Child],
}

/// Working memory. Each node has its parent's place in `aboves`.
#[derive(Default)]
struct Block<'c, 'w> {
    aboves: Vec<Above>,
    nodes: Vec<(Entity, usize)>,
    claimed: Vec<(Claimed<'c, 'w, LocalToWorld>, Entity, usize)>,
}

pub(super) struct Walk<'w> {
    pub(super) claims: Claims<'w, LocalToWorld>,
    pub(super) marks: &'w Marks,
}

impl<'w> Walk<'w> {
    pub(super) fn run(&self, roots: &'w [Child], workers: &Workers) {
        let width =
            |branches: &[Branch<'_>]| branches.iter().map(|branch| branch.children.len()).sum::<usize>();
        let above = Above { matrix: Mat4::IDENTITY, is_world: true, has_moved: false };
        let mut level = vec![Branch { above, children: roots }];
        let mut next = Vec::new();
        let mut block = Block::default();
        while (1..ENOUGH_TO_SHARE).contains(&width(&level)) {
            while !level.is_empty() {
                self.gather(&mut level, &mut block);
                self.visit(&mut block, &mut next);
            }
            std::mem::swap(&mut level, &mut next);
        }
        let width = width(&level);
        let share = width.div_ceil(MOST_PARTS).max(SMALLEST_PART);
        workers.for_each_if_worthwhile(
            LoopKey::here::<Self>(),
            width,
            &mut parts(&level, share),
            &|_, waiting| {
                let mut block = Block::default();
                while !waiting.is_empty() {
                    self.gather(waiting, &mut block);
                    self.visit(&mut block, waiting);
                }
            },
        );
    }

    /// Takes about a block of the children that need a visit from the last branches.
    #[inline]
    fn gather(&self, waiting: &mut Vec<Branch<'w>>, block: &mut Block<'_, 'w>) {
        block.aboves.clear();
        while block.nodes.len() < BLOCK
            && let Some(Branch { above, children }) = waiting.pop()
        {
            let (now, later) = children.split_at(children.len().min(BLOCK));
            if !later.is_empty() {
                waiting.push(Branch { above, children: later });
            }
            for &Child(entity) in now {
                if above.has_moved || self.marks.has(entity, Mark::AboveMoved) {
                    self.claims.prefetch(entity);
                    block.nodes.push((entity, block.aboves.len()));
                }
            }
            block.aboves.push(above);
        }
    }

    /// Updates the nodes of a block, and adds their own branches to `below`.
    fn visit<'c>(&'c self, block: &mut Block<'c, 'w>, below: &mut Vec<Branch<'w>>) {
        for (entity, parent) in block.nodes.drain(..) {
            let Some(node) = self.claims.claim(entity) else { continue };
            node.prefetch::<LocalTransform>();
            node.prefetch::<LocalToWorld>();
            node.prefetch::<Buffer<Child>>();
            block.claimed.push((node, entity, parent));
        }
        for (mut node, entity, parent) in block.claimed.drain(..) {
            let above = &block.aboves[parent];
            let has_moved = above.has_moved || self.marks.has(entity, Mark::Moved);
            let matrix = update(&mut node, above, has_moved);
            if let Some(children) = node.get::<Buffer<Child>>() {
                prefetch_at(children.as_ptr());
                below.push(Branch { above: Above { matrix, is_world: false, has_moved }, children });
            }
        }
    }
}

/// Gives the matrix that the node's children inherit.
#[inline(always)]
fn update(node: &mut Claimed<'_, '_, LocalToWorld>, above: &Above, has_moved: bool) -> Mat4 {
    let local = node.get();
    let old = node.value().copied();
    let is_rewritten = has_moved && local.is_some() && node.is_writable();
    if let Some(old) = old.filter(|_| !is_rewritten) {
        return old.0;
    }
    let own = local_matrix(local, node.get());
    let new = LocalToWorld(if above.is_world { own } else { above.matrix * own });
    if old.is_some_and(|old| !new.same(&old)) {
        node.write(new);
    }
    new.0
}

/// Deals the branches out, about `share` children to a part.
fn parts<'w>(level: &[Branch<'w>], share: usize) -> Vec<Vec<Branch<'w>>> {
    let mut parts: Vec<Vec<_>> = Vec::new();
    let mut dealt = share;
    for whole in level {
        for children in whole.children.chunks(share) {
            if dealt >= share {
                parts.push(Vec::with_capacity(BLOCK));
                dealt = 0;
            }
            parts.last_mut().expect("one was just begun").push(Branch { children, ..*whole });
            dealt += children.len();
        }
    }
    parts
}

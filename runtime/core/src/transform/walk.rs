//! Walking down trees, and writing the matrices of what has moved.
//!
//! The nodes are scattered over memory, so they are visited a *block* at a time, in passes that each prefetch what the
//! next one reads. Their cache misses then overlap.

use glam::Mat4;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::workers::{LoopKey, Workers};

use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::marks::{Mark, Marks};
use super::moved::any_bit_differs;
use crate::component::{Buffer, Child};
use crate::query::{Claimed, Claims, Readable};
use crate::simd::{SimdLevel, prefetch_at};

/// The top of a tree is walked on one thread until it has this many branches.
const ENOUGH_TO_SHARE: usize = 64;
const MOST_PARTS: usize = 128;
/// A thread takes at least this many branches, so that it has cache misses to overlap.
const SMALLEST_PART: usize = 16;
const BLOCK: usize = 32;

#[inline(always)]
pub(super) fn local_matrix(local: Option<&LocalTransform>, post: Option<&PostTransformMatrix>) -> Mat4 {
    let matrix = local.map_or(Mat4::IDENTITY, LocalTransform::to_matrix);
    post.map_or(matrix, |post| matrix * post.0)
}

/// What children inherit from their parent.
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
    claims: Claims<'w, LocalToWorld>,
    locals: Readable<'w, LocalTransform>,
    posts: Readable<'w, PostTransformMatrix>,
    child_lists: Readable<'w, Buffer<Child>>,
    marks: &'w Marks,
    simd: SimdLevel,
}

impl<'w> Walk<'w> {
    pub(super) fn new(claims: Claims<'w, LocalToWorld>, marks: &'w Marks, simd: SimdLevel) -> Self {
        Self {
            locals: claims.readable(),
            posts: claims.readable(),
            child_lists: claims.readable(),
            claims,
            marks,
            simd,
        }
    }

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

    /// Fills a block with children that need a visit, taken from the last branches.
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
        let mut previous = Entity::NULL;
        for (entity, parent) in block.nodes.drain(..) {
            let Some(node) = self.claims.claim(entity) else { continue };
            // The processor prefetches neighbouring rows by itself.
            if !comes_next(previous, entity) {
                node.get(&self.locals).inspect(|&local| prefetch_at(local));
                node.value().inspect(|&matrix| prefetch_at(matrix));
                node.get(&self.child_lists).inspect(|&children| prefetch_at(children));
            }
            previous = entity;
            block.claimed.push((node, entity, parent));
        }
        self.simd.dispatch(
            #[inline(always)]
            || {
                for (node, entity, parent) in block.claimed.drain(..) {
                    self.descend(node, entity, &block.aboves[parent], below);
                }
            },
        );
    }

    /// Updates a node, and goes on down for as long as an only child comes next in memory, as in a rope.
    #[inline(always)]
    fn descend<'c>(
        &'c self,
        mut node: Claimed<'c, 'w, LocalToWorld>,
        mut entity: Entity,
        above: &Above,
        below: &mut Vec<Branch<'w>>,
    ) {
        let mut above = *above;
        loop {
            let has_moved = above.has_moved || self.marks.has(entity, Mark::Moved);
            let matrix = self.update(&mut node, &above, has_moved);
            let Some(children) = node.get(&self.child_lists) else { return };
            above = Above { matrix, is_world: false, has_moved };
            match children[..] {
                [Child(child)] if has_moved && comes_next(entity, child) => {
                    let Some(next) = self.claims.claim(child) else { return };
                    node = next;
                    entity = child;
                }
                _ => {
                    prefetch_at(children.as_ptr());
                    return below.push(Branch { above, children });
                }
            }
        }
    }

    /// Gives the matrix that the node's children inherit.
    #[inline(always)]
    fn update(&self, node: &mut Claimed<'_, 'w, LocalToWorld>, above: &Above, has_moved: bool) -> Mat4 {
        let local = node.get(&self.locals);
        let is_rewritten = has_moved && local.is_some() && node.is_writable();
        if let Some(old) = node.value().filter(|_| !is_rewritten) {
            return old.0;
        }
        let own = local_matrix(local, node.get(&self.posts));
        let new = if above.is_world { own } else { above.matrix * own };
        if node.value().is_some_and(|old| any_bit_differs(old.0.to_cols_array(), new.to_cols_array())) {
            node.write(LocalToWorld(new));
        }
        new
    }
}

#[inline(always)]
fn comes_next(first: Entity, second: Entity) -> bool {
    second.index() == first.index().wrapping_add(1)
}

/// Divides the branches into parts of about `share` children each.
fn parts<'w>(level: &[Branch<'w>], share: usize) -> Vec<Vec<Branch<'w>>> {
    let mut parts: Vec<Vec<_>> = Vec::new();
    let mut taken = share;
    for whole in level {
        for children in whole.children.chunks(share) {
            if taken >= share {
                parts.push(Vec::with_capacity(BLOCK));
                taken = 0;
            }
            parts.last_mut().expect("one was just begun").push(Branch { children, ..*whole });
            taken += children.len();
        }
    }
    parts
}

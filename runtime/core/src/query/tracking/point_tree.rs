//! A k-d tree of entities' positions, which follows them as they move.
//!
//! Each leaf owns a *cell* of space, and a point that stays in its cell is rewritten in place. Each node also has the
//! *bounds* of the points below it and their least handle, by which searches skip it. Points are ordered by a coordinate and
//! then by handle, so a crowd on one spot splits like any other.
//!
//! The shape of the tree depends on its history, but no answer does: the distance to a box is rounded exactly as that to a
//! point, so it is never greater than that of a point inside.

use glam::{Vec3, Vec3A, Vec4};
use kiln_ecs_base::entity::Entity;
use smallvec::SmallVec;

use crate::storage::set_bits;

const LEAF_ROOM: usize = 32;
/// A new leaf has room for some that wander in.
const NEW_LEAF_LEN: usize = 26;
const ROOT: u32 = 0;

pub(super) type Point = (Vec3, Entity);

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) min: Vec3A,
    pub(super) max: Vec3A,
}

impl Bounds {
    const NOTHING: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };
    const EVERYTHING: Self = Self { min: Vec3A::NEG_INFINITY, max: Vec3A::INFINITY };

    #[inline(always)]
    fn of(position: Vec3) -> Self {
        Self { min: position.into(), max: position.into() }
    }

    #[inline(always)]
    fn with(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline(always)]
    fn meets(self, other: Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    #[inline(always)]
    fn distance_squared(self, to: Vec3A) -> f32 {
        let gap = (self.min - to).max(to - self.max).max(Vec3A::ZERO);
        sum_of_squares(gap.x, gap.y, gap.z)
    }
}

/// glam's dot product adds in an order that depends on the platform.
#[inline(always)]
fn sum_of_squares(x: f32, y: f32, z: f32) -> f32 {
    x * x + y * y + z * z
}

#[derive(Clone, Copy)]
enum Below {
    Leaf(u32),
    /// The second child follows the first. It has the points from `split` on.
    Children {
        first: u32,
        axis: u8,
        split: f32,
    },
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Node {
    bounds: Bounds,
    /// The least index among their handles.
    least: u32,
    /// Decides between the children for a point that lies on the split.
    split_entity: Entity,
    below: Below,
    parent: u32,
}

struct Leaf {
    cell: Bounds,
    /// By axis. NaN past `len`, which no comparison passes.
    coordinates: [[f32; LEAF_ROOM]; 3],
    entities: [Entity; LEAF_ROOM],
    len: u32,
    node: u32,
}

impl Leaf {
    #[inline(always)]
    fn point(&self, at: usize) -> Point {
        let [x, y, z] = &self.coordinates;
        (Vec3::new(x[at], y[at], z[at]), self.entities[at])
    }

    fn points(&self) -> impl Iterator<Item = Point> {
        (0..self.len as usize).map(|at| self.point(at))
    }

    #[inline(always)]
    fn set_position(&mut self, at: usize, position: Vec3) {
        let [x, y, z] = &mut self.coordinates;
        (x[at], y[at], z[at]) = position.into();
    }

    #[inline(always)]
    fn lanes(&self, axis: usize, quarter: usize) -> Vec4 {
        Vec4::from_slice(&self.coordinates[axis][4 * quarter..])
    }

    /// The squared distance of each point, and a bit for each that is at `most` that.
    #[inline(always)]
    fn distances_squared(&self, to: Vec3A, most: f32) -> ([f32; LEAF_ROOM], u64) {
        let (mut distances, mut passed) = ([0.0; LEAF_ROOM], 0);
        for quarter in 0..LEAF_ROOM / 4 {
            let (x, y, z) =
                (self.lanes(0, quarter) - to.x, self.lanes(1, quarter) - to.y, self.lanes(2, quarter) - to.z);
            let squared = x * x + y * y + z * z;
            squared.write_to_slice(&mut distances[4 * quarter..]);
            passed |= u64::from(squared.cmple(Vec4::splat(most)).bitmask()) << (4 * quarter);
        }
        (distances, passed)
    }

    #[inline]
    fn bounds(&self) -> Bounds {
        let (mut min, mut max) = ([0.0; 3], [0.0; 3]);
        for axis in 0..3 {
            let (mut least, mut most) = (Vec4::INFINITY, Vec4::NEG_INFINITY);
            for quarter in 0..LEAF_ROOM / 4 {
                // A comparison with NaN is false, so the unused places drop out.
                let next = self.lanes(axis, quarter);
                (least, most) = (
                    Vec4::select(next.cmplt(least), next, least),
                    Vec4::select(next.cmpgt(most), next, most),
                );
            }
            (min[axis], max[axis]) = (least.min_element(), most.max_element());
        }
        Bounds { min: min.into(), max: max.into() }
    }
}

/// Where each entity lies: its leaf times [`LEAF_ROOM`], plus its place there. It goes by the entity's index.
#[derive(Default)]
struct Slots([Vec<u32>; 2]);

impl Slots {
    const NONE: u32 = u32::MAX;

    #[inline(always)]
    fn of(&mut self, entity: Entity) -> &mut u32 {
        // The indexes of `Transient` entities count down from the top.
        let (slots, at) = if entity.is_transient() {
            (&mut self.0[1], !entity.index())
        } else {
            (&mut self.0[0], entity.index())
        };
        if slots.len() <= at as usize {
            slots.resize(at as usize + 1, Self::NONE);
        }
        &mut slots[at as usize]
    }
}

#[derive(Default)]
pub(super) struct PointTree {
    /// A child comes after its parent. Those of a branch that was rebuilt stay, unused, until the whole tree is.
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    /// Empty leaves that belong to no node.
    spare_leaves: Vec<u32>,
    slots: Slots,
    len: usize,
    /// Points that have left their cells, or are new, since the tree was last [settled](Self::settle).
    homeless: Vec<Point>,
    /// How often a point has moved or gone since the bounds were last exact.
    slack: usize,
    /// Whether bounds are not being widened, because they are about to be worked out anew.
    will_refit: bool,
}

impl PointTree {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Announces so many calls of [`place`](Self::place) and [`remove`](Self::remove), which end with [`settle`](Self::settle).
    pub(super) fn expect(&mut self, changes: usize) {
        self.slack += changes;
        self.will_refit = self.slack > self.len / 4;
    }

    /// Adds or moves an entity. One whose position is not finite is left out.
    #[inline]
    pub(super) fn place(&mut self, entity: Entity, position: Vec3) {
        let slot = *self.slots.of(entity) as usize;
        let is_finite = position.is_finite();
        match self
            .leaves
            .get_mut(slot / LEAF_ROOM)
            .filter(|leaf| is_finite && leaf.cell.meets(Bounds::of(position)))
        {
            Some(leaf) => {
                leaf.set_position(slot % LEAF_ROOM, position);
                if !self.will_refit {
                    let node = leaf.node;
                    self.widen(node, position);
                }
            }
            None => {
                self.remove(entity);
                self.homeless.extend(is_finite.then_some((position, entity)));
            }
        }
    }

    pub(super) fn remove(&mut self, entity: Entity) {
        let slot = std::mem::replace(self.slots.of(entity), Slots::NONE);
        let Some(leaf) = self.leaves.get_mut(slot as usize / LEAF_ROOM) else { return };
        (leaf.len, self.len) = (leaf.len - 1, self.len - 1);
        let (at, last) = (slot as usize % LEAF_ROOM, leaf.len as usize);
        if at < last {
            let (position, moved) = leaf.point(last);
            leaf.set_position(at, position);
            leaf.entities[at] = moved;
            *self.slots.of(moved) = slot;
        }
        leaf.set_position(last, Vec3::NAN);
    }

    /// Makes the tree fit for searches again.
    pub(super) fn settle(&mut self) {
        let mut points = std::mem::take(&mut self.homeless);
        let mut needs_rebuild = !points.is_empty() && points.len() >= self.len;
        // Points that keep coming at one edge make a path ever longer.
        let deepest = 2 * self.leaves.len().max(1).ilog2() + 4;
        while let Some(point) = points.pop_if(|_| !needs_rebuild) {
            let (node, depth) = self.insert(point);
            if depth > deepest {
                needs_rebuild = points.len() > self.len / 8;
                if !needs_rebuild {
                    self.rebalance_above(node);
                }
            }
        }
        if needs_rebuild || self.leaves.len() > self.len / 4 + 1 || self.nodes.len() > 4 * self.leaves.len() {
            points.extend(self.leaves.iter().flat_map(Leaf::points));
            self.len = points.len();
            (self.nodes, self.leaves, self.slack) =
                (vec![Self::bare_node(ROOT)], Vec::with_capacity(self.len / NEW_LEAF_LEN + 1), 0);
            self.spare_leaves.clear();
            self.build(ROOT, Bounds::EVERYTHING, &mut points);
        } else if self.will_refit {
            self.refit();
        }
    }

    /// Rebuilds the smallest branch above `node` that is too deep for its number of leaves, as a scapegoat tree does.
    fn rebalance_above(&mut self, mut node: u32) {
        let (mut leaves, mut height) = (Vec::new(), 0);
        self.list_leaves(node, &mut leaves);
        while node != ROOT && height <= (leaves.len() as u64).pow(2).ilog2() {
            let parent = self.nodes[node as usize].parent;
            let Below::Children { first, .. } = self.nodes[parent as usize].below else {
                unreachable!("a parent has children")
            };
            self.list_leaves(if node == first { first + 1 } else { first }, &mut leaves);
            (node, height) = (parent, height + 1);
        }
        let (mut points, mut cell) = (Vec::new(), Bounds::NOTHING);
        for &number in &leaves {
            let leaf = &mut self.leaves[number as usize];
            points.extend(leaf.points());
            (cell, leaf.len) = (cell.with(leaf.cell), 0);
        }
        self.spare_leaves.append(&mut leaves);
        self.build(node, cell, &mut points);
    }

    fn list_leaves(&self, node: u32, leaves: &mut Vec<u32>) {
        match self.nodes[node as usize].below {
            Below::Leaf(number) => leaves.push(number),
            Below::Children { first, .. } => {
                (first..first + 2).for_each(|child| self.list_leaves(child, leaves))
            }
        }
    }

    fn bare_node(parent: u32) -> Node {
        Node {
            bounds: Bounds::NOTHING,
            least: u32::MAX,
            split_entity: Entity::NULL,
            below: Below::Leaf(0),
            parent,
        }
    }

    /// Makes `node` the root of a tree of `points`.
    fn build(&mut self, node: u32, cell: Bounds, points: &mut [Point]) {
        let bounds =
            points.iter().fold(Bounds::NOTHING, |bounds, &(position, _)| bounds.with(Bounds::of(position)));
        self.nodes[node as usize].bounds = bounds;
        if points.len() <= NEW_LEAF_LEN {
            return self.build_leaf(node, cell, points);
        }
        let axis = (bounds.max - bounds.min).max_position();
        let middle = if points.len() < 2 * NEW_LEAF_LEN {
            points.len() / 2
        } else {
            points.len().div_ceil(NEW_LEAF_LEN) / 2 * NEW_LEAF_LEN
        };
        points.select_nth_unstable_by(middle, |a, b| {
            a.0[axis].total_cmp(&b.0[axis]).then_with(|| a.1.cmp(&b.1))
        });
        let (split, split_entity, first) =
            (points[middle].0[axis], points[middle].1, self.nodes.len() as u32);
        self.nodes.extend([Self::bare_node(node); 2]);
        let (mut cells, (low, high)) = ([cell; 2], points.split_at_mut(middle));
        (cells[0].max[axis], cells[1].min[axis]) = (split, split);
        self.build(first, cells[0], low);
        self.build(first + 1, cells[1], high);
        let least = self.nodes[first as usize].least.min(self.nodes[first as usize + 1].least);
        let own = &mut self.nodes[node as usize];
        (own.below, own.split_entity, own.least) =
            (Below::Children { first, axis: axis as u8, split }, split_entity, least);
    }

    fn build_leaf(&mut self, node: u32, cell: Bounds, points: &[Point]) {
        let number = self.spare_leaves.pop().unwrap_or(self.leaves.len() as u32);
        let mut leaf = Leaf {
            cell,
            coordinates: [[f32::NAN; LEAF_ROOM]; 3],
            entities: [Entity::NULL; LEAF_ROOM],
            len: points.len() as u32,
            node,
        };
        for (at, &(position, entity)) in points.iter().enumerate() {
            leaf.set_position(at, position);
            leaf.entities[at] = entity;
            *self.slots.of(entity) = number * LEAF_ROOM as u32 + at as u32;
        }
        let own = &mut self.nodes[node as usize];
        (own.below, own.least) =
            (Below::Leaf(number), points.iter().map(|point| point.1.index()).min().unwrap_or(u32::MAX));
        match self.leaves.get_mut(number as usize) {
            Some(old) => *old = leaf,
            None => self.leaves.push(leaf),
        }
    }

    /// Returns the node of the leaf that the point came to, and its depth.
    fn insert(&mut self, point @ (position, entity): Point) -> (u32, u32) {
        let (mut node, mut depth) = (ROOT, 0);
        let number = loop {
            let own = &mut self.nodes[node as usize];
            (own.bounds, own.least) = (own.bounds.with(Bounds::of(position)), own.least.min(entity.index()));
            match own.below {
                Below::Leaf(number) => break number,
                Below::Children { first, axis, split } => {
                    let coordinate = position.to_array()[usize::from(axis)];
                    node = first
                        + u32::from(
                            (coordinate > split)
                                | (coordinate == split) & (entity.index() >= own.split_entity.index()),
                        );
                    depth += 1;
                }
            }
        };
        self.len += 1;
        let leaf = &mut self.leaves[number as usize];
        let at = leaf.len as usize;
        if at < LEAF_ROOM {
            leaf.set_position(at, position);
            (leaf.entities[at], leaf.len) = (entity, leaf.len + 1);
            *self.slots.of(entity) = number * LEAF_ROOM as u32 + at as u32;
        } else {
            let mut points: [Point; LEAF_ROOM + 1] =
                std::array::from_fn(|at| if at < LEAF_ROOM { leaf.point(at) } else { point });
            let cell = leaf.cell;
            self.spare_leaves.push(number);
            self.build(node, cell, &mut points);
        }
        (node, depth)
    }

    #[inline]
    fn widen(&mut self, mut node: u32, position: Vec3) {
        // The root is its own parent, and holds the point after one round.
        while !self.nodes[node as usize].bounds.meets(Bounds::of(position)) {
            let own = &mut self.nodes[node as usize];
            (own.bounds, node) = (own.bounds.with(Bounds::of(position)), own.parent);
        }
    }

    fn refit(&mut self) {
        self.slack = 0;
        for node in (0..self.nodes.len()).rev() {
            (self.nodes[node].bounds, self.nodes[node].least) = match self.nodes[node].below {
                Below::Leaf(number) => {
                    let leaf = &self.leaves[number as usize];
                    let least = leaf.entities[..leaf.len as usize].iter().map(|entity| entity.index()).min();
                    (leaf.bounds(), least.unwrap_or(u32::MAX))
                }
                Below::Children { first, .. } => {
                    let [low, high] = [first, first + 1].map(|child| &self.nodes[child as usize]);
                    (low.bounds.with(high.bounds), low.least.min(high.least))
                }
            };
        }
    }

    /// Offers `take` every point that comes before `limit`, by squared distance and then handle. It answers with the new limit.
    pub(super) fn search_nearest(
        &self,
        to: Vec3,
        mut limit: (f32, Entity),
        take: &mut dyn FnMut(f32, Point) -> Option<(f32, Entity)>,
    ) {
        if self.len > 0 && !to.is_nan() {
            self.nearest_below(&self.nodes[ROOT as usize], to.into(), &mut limit, take);
        }
    }

    fn nearest_below(
        &self,
        node: &Node,
        to: Vec3A,
        limit: &mut (f32, Entity),
        take: &mut dyn FnMut(f32, Point) -> Option<(f32, Entity)>,
    ) {
        match node.below {
            Below::Leaf(number) => {
                let leaf = &self.leaves[number as usize];
                let (distances, passed) = leaf.distances_squared(to, limit.0);
                for at in set_bits(passed) {
                    if comes_before(distances[at], leaf.entities[at].index(), *limit) {
                        *limit = take(distances[at], leaf.point(at)).unwrap_or(*limit);
                    }
                }
            }
            Below::Children { first, .. } => {
                let children = &self.nodes[first as usize..][..2];
                let distances =
                    [children[0].bounds.distance_squared(to), children[1].bounds.distance_squared(to)];
                // From far away all distances round to the same, and then the handle decides.
                let nearer = usize::from(
                    distances[1] < distances[0]
                        || distances[1] == distances[0] && children[1].least < children[0].least,
                );
                for at in [nearer, 1 - nearer] {
                    if comes_before(distances[at], children[at].least, *limit) {
                        self.nearest_below(&children[at], to, limit, take);
                    }
                }
            }
        }
    }

    /// Gives `take` each point within `area` and a squared distance of `to`, with that distance, in no fixed order.
    #[inline]
    pub(super) fn search_within(
        &self,
        area: Option<Bounds>,
        to: Vec3,
        most: f32,
        mut take: impl FnMut(f32, Point),
    ) {
        if self.len == 0 || to.is_nan() {
            return;
        }
        let coordinates = to.to_array();
        let (to, is_in_area) = (Vec3A::from(to), |bounds| area.is_none_or(|area| area.meets(bounds)));
        // Level by level, so that the cache misses of one level overlap.
        let mut queue = SmallVec::<[u32; 128]>::from_slice(&[ROOT]);
        let mut next = 0;
        while let Some(&node) = queue.get(next) {
            next += 1;
            match self.nodes[node as usize].below {
                Below::Leaf(number) => {
                    let leaf = &self.leaves[number as usize];
                    let (distances, passed) = leaf.distances_squared(to, most);
                    for at in set_bits(passed).filter(|&at| is_in_area(Bounds::of(leaf.point(at).0))) {
                        take(distances[at], leaf.point(at));
                    }
                }
                Below::Children { first, axis, split } => {
                    // Near the root most searches lie on one side of the split, which is quicker to test than the bounds.
                    let gap = coordinates[usize::from(axis)] - split;
                    if gap * gap > most {
                        queue.push(first + u32::from(gap > 0.0));
                        continue;
                    }
                    for child in [first, first + 1] {
                        let bounds = self.nodes[child as usize].bounds;
                        if bounds.distance_squared(to) <= most && is_in_area(bounds) {
                            queue.push(child);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn comes_before(distance_squared: f32, index: u32, limit: (f32, Entity)) -> bool {
    (distance_squared < limit.0) | (distance_squared == limit.0) & (index < limit.1.index())
}

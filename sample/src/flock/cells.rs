//! The occupied cells of a grid without bounds, and the sums of the boids in each.

use kiln_ecs::math::{Vec3, Vec4};
use kiln_ecs::simd::portable::i32x16;
use kiln_ecs::simd::portable::prelude::*;

use super::Holds;
use super::lanes::{LANES, Vec3s};

/// Boids whose cells are worked out with vectors before any is looked up.
const BATCH: usize = 256;

/// Odd multipliers from the three-dimensional golden ratio, under which neighbouring cells seldom collide.
const SPREAD: [i32; 3] = [0xD1B5_4A33_u32 as i32, 0xABC9_8389_u32 as i32, 0x8CB9_2BA7_u32 as i32];

/// The table stays this many times larger than its contents, so that a look-up seldom mispredicts.
const BUCKETS_PER_CELL: usize = 4;

const EMPTY: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Key {
    coordinates: [i32; 3],
    hash: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Cell {
    key: Key,
    /// The first boid's position. Offsets from it keep their precision where sums of positions would not.
    pub anchor: Vec4,
    /// The sum of the offsets, and in `w` the number of boids.
    pub offsets: Vec4,
    pub headings: Vec4,
}

/// An open-addressed table that lists its cells in the order in which they were met.
#[derive(Debug, Default)]
pub struct CellTable {
    buckets: Vec<u32>,
    cells: Vec<Cell>,
}

impl CellTable {
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub fn clear(&mut self) {
        // A small flock must not pay for the table that a large one grew.
        if self.cells.len() * 64 < self.buckets.len() {
            let mask = self.buckets.len() - 1;
            for cell in &self.cells {
                let mut bucket = first_bucket(cell.key, self.buckets.len());
                while std::mem::replace(&mut self.buckets[bucket], EMPTY) != EMPTY {
                    bucket = (bucket + 1) & mask;
                }
            }
        } else {
            self.buckets.fill(EMPTY);
        }
        self.cells.clear();
    }

    /// Adds boids to their cells, and notes each one's cell.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        cell_radius: f32,
        positions: &[impl Holds<Vec3>],
        headings: &[impl Holds<Vec3>],
        cell_of_boid: &mut [u32],
    ) {
        let batches = positions.chunks(BATCH).zip(headings.chunks(BATCH)).zip(cell_of_boid.chunks_mut(BATCH));
        let [mut xs, mut ys, mut zs, mut hashes] = [[0; BATCH]; 4];
        for ((positions, headings), cell_of_boid) in batches {
            for (vector, positions) in positions.chunks(LANES).enumerate() {
                let position = Vec3s::load(simd, positions);
                let x: i32x16<S> = (position.x / cell_radius).floor().to_int_precise();
                let y: i32x16<S> = (position.y / cell_radius).floor().to_int_precise();
                let z: i32x16<S> = (position.z / cell_radius).floor().to_int_precise();
                x.store_array(&mut xs.as_chunks_mut().0[vector]);
                y.store_array(&mut ys.as_chunks_mut().0[vector]);
                z.store_array(&mut zs.as_chunks_mut().0[vector]);
                let hash = x * SPREAD[0] + y * SPREAD[1] + z * SPREAD[2];
                hash.store_array(&mut hashes.as_chunks_mut().0[vector]);
            }
            self.reserve(positions.len());
            let boids = positions.iter().zip(headings).zip(cell_of_boid);
            for (boid, ((position, heading), index)) in (0..BATCH).zip(boids) {
                let key = Key { coordinates: [xs[boid], ys[boid], zs[boid]], hash: hashes[boid] as u32 };
                let position = position.value().extend(1.0);
                let cell;
                (*index, cell) = self.cell(key, position);
                cell.offsets += position - cell.anchor;
                cell.headings += heading.value().extend(0.0);
            }
        }
    }

    /// Adds the sums of `other`, and lists where each of its cells went.
    pub fn absorb(&mut self, other: &Self, destinations: &mut Vec<u32>) {
        self.reserve(other.cells.len());
        destinations.clear();
        destinations.extend(other.cells.iter().map(|theirs| {
            let (index, ours) = self.cell(theirs.key, theirs.anchor);
            ours.offsets += theirs.offsets + (theirs.anchor - ours.anchor) * theirs.offsets.w;
            ours.headings += theirs.headings;
            index
        }));
    }

    /// Finds a cell, or starts it at `anchor`. Room must have been reserved.
    #[inline(always)]
    fn cell(&mut self, key: Key, anchor: Vec4) -> (u32, &mut Cell) {
        let mut bucket = first_bucket(key, self.buckets.len());
        let index = loop {
            let index = self.buckets[bucket];
            match self.cells.get(index as usize) {
                Some(cell) if cell.key.coordinates == key.coordinates => break index,
                Some(_) => bucket = (bucket + 1) & (self.buckets.len() - 1),
                None => {
                    self.buckets[bucket] = self.cells.len() as u32;
                    let anchor = anchor.with_w(0.0);
                    self.cells.push(Cell { key, anchor, offsets: Vec4::ZERO, headings: Vec4::ZERO });
                    break self.buckets[bucket];
                }
            }
        };
        (index, &mut self.cells[index as usize])
    }

    #[inline(always)]
    fn reserve(&mut self, more: usize) {
        let buckets = (self.cells.len() + more) * BUCKETS_PER_CELL;
        if buckets > self.buckets.len() {
            self.grow(buckets.next_power_of_two());
        }
    }

    #[cold]
    fn grow(&mut self, buckets: usize) {
        self.buckets.clear();
        self.buckets.resize(buckets, EMPTY);
        for (index, cell) in self.cells.iter().enumerate() {
            let mut bucket = first_bucket(cell.key, buckets);
            while self.buckets[bucket] != EMPTY {
                bucket = (bucket + 1) & (buckets - 1);
            }
            self.buckets[bucket] = index as u32;
        }
    }
}

#[inline(always)]
fn first_bucket(key: Key, buckets: usize) -> usize {
    ((u64::from(key.hash) * buckets as u64) >> 32) as usize
}

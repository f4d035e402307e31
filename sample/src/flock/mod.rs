//! The boids rule over plain slices, which any ECS could supply.
//!
//! One step of one flock has three stages:
//!
//! 1. [`Grid::split`] gives the [`Part`]s. Each takes a consecutive share of the boids, in runs of any
//!    length, through [`Part::add`]. Parts can work in parallel.
//! 2. [`Grid::merge`] adds the parts' cells together, in order.
//! 3. Each part is given the same boids again, through [`Part::steer`].
//!
//! The result depends on how the boids were shared out, but not on threads or the instruction set.

mod cells;
mod lanes;
mod steer;

use kiln_ecs::prelude::{Authoring, Component, LocalToWorld, Mat4, Vec3};
use kiln_ecs::simd::{SimdLevel, portable};

use cells::CellTable;
use steer::{Guide, Run};

/// The longest step that is taken, in seconds. A slower frame slows the fish down.
pub const LONGEST_STEP: f32 = 0.05;

/// A `T`, or a component that wraps one, so that the kernel works on either kind of slice.
pub trait Holds<T> {
    /// The value.
    fn value(&self) -> &T;
    /// The value.
    fn value_mut(&mut self) -> &mut T;
}

impl<T> Holds<T> for T {
    #[inline(always)]
    fn value(&self) -> &T {
        self
    }

    #[inline(always)]
    fn value_mut(&mut self) -> &mut T {
        self
    }
}

/// How a fish swims. All fish with equal values make one flock, and flocks ignore each other.
#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq)]
#[authoring(default)]
#[component(shared, write_group = LocalToWorld)]
pub struct Boid {
    /// The side of the cubes within which fish see each other.
    pub cell_radius: f32,
    /// How strongly a fish turns away from the middle of its cell.
    pub separation_weight: f32,
    /// How strongly a fish turns the way its cell is heading.
    pub alignment_weight: f32,
    /// How strongly a fish turns towards the nearest target.
    pub target_weight: f32,
    /// How far fish keep from the nearest obstacle.
    pub obstacle_aversion_distance: f32,
    /// Distance swum in a second.
    pub move_speed: f32,
}

impl Default for Boid {
    fn default() -> Self {
        Self {
            cell_radius: 8.0,
            separation_weight: 1.0,
            alignment_weight: 1.0,
            target_weight: 2.0,
            obstacle_aversion_distance: 30.0,
            move_speed: 25.0,
        }
    }
}

/// Everything that one step of one flock depends on, apart from its boids.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The flock's settings.
    pub boid: Boid,
    /// The frame time, which is cut to [`LONGEST_STEP`].
    pub seconds: f32,
    /// The positions to swim towards.
    pub targets: &'a [Vec3],
    /// The positions to keep away from.
    pub obstacles: &'a [Vec3],
    /// The instruction set to use.
    pub simd: SimdLevel,
}

/// The working memory of a step. One grid serves any number of flocks, one after another.
#[derive(Debug, Default)]
pub struct Grid {
    parts: Vec<Part>,
    parts_in_use: usize,
    guides: Guides,
}

/// A consecutive share of a flock, and the cells that it occupies.
// Aligned so that parts on different threads share no cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct Part {
    cells: CellTable,
    cell_of_boid: Vec<u32>,
    guide_of_cell: Vec<u32>,
    steered: usize,
}

/// What the boids of each cell steer by.
#[derive(Debug, Default)]
pub struct Guides(Vec<Guide>);

impl Grid {
    /// Starts a step of a flock of `boids`.
    pub fn split(&mut self, boids: usize) -> &mut [Part] {
        // Every part meets most of the cells, and merging is serial, so parts grow in size as well as number.
        self.parts_in_use = 1 << (boids / 4096).isqrt().max(1).ilog2();
        if self.parts.len() < self.parts_in_use {
            self.parts.resize_with(self.parts_in_use, Part::default);
        }
        let parts = &mut self.parts[..self.parts_in_use];
        for part in &mut *parts {
            part.cell_of_boid.clear();
            part.steered = 0;
        }
        parts
    }

    /// Works out each cell's means, target and obstacle, once every boid has been added.
    pub fn merge(&mut self, step: &Step) -> (&Guides, &mut [Part]) {
        let parts = &mut self.parts[..self.parts_in_use];
        self.guides.0.clear();
        let mut occupied = parts.iter_mut().filter(|part| !part.cell_of_boid.is_empty());
        if let Some(first) = occupied.next() {
            first.guide_of_cell.clear();
            first.guide_of_cell.extend(0..first.cells.cells().len() as u32);
            for part in occupied {
                first.cells.absorb(&part.cells, &mut part.guide_of_cell);
            }
            let cells = first.cells.cells();
            let guides = &mut self.guides.0;
            portable::dispatch!(step.simd.portable(), simd => steer::guide_cells(simd, step, cells, guides));
        }
        (&self.guides, parts)
    }
}

impl Part {
    /// Counts a run of boids into their cells.
    pub fn add(&mut self, step: &Step, positions: &[impl Holds<Vec3>], headings: &[impl Holds<Vec3>]) {
        // Cleared here, not in `split`, so that the memory stays in the cache of the thread that uses it.
        if self.cell_of_boid.is_empty() {
            self.cells.clear();
        }
        let first = self.cell_of_boid.len();
        self.cell_of_boid.resize(first + positions.len(), 0);
        let cells = &mut self.cells;
        let cell_of_boid = &mut self.cell_of_boid[first..];
        portable::dispatch!(step.simd.portable(), simd => {
            cells.add(simd, step.boid.cell_radius, positions, headings, cell_of_boid);
        });
    }

    /// Turns and moves the next run of the boids that were added, and writes their matrices.
    ///
    /// # Panics
    ///
    /// If more boids are steered than were added.
    pub fn steer(
        &mut self,
        step: &Step,
        guides: &Guides,
        positions: &mut [impl Holds<Vec3>],
        headings: &mut [impl Holds<Vec3>],
        matrices: &mut [impl Holds<Mat4>],
    ) {
        let cell_of_boid = &self.cell_of_boid[self.steered..][..positions.len()];
        self.steered += positions.len();
        let guides = guides.0.as_slice();
        let guide_of_cell = self.guide_of_cell.as_slice();
        let guide = |cell: u32| &guides[guide_of_cell[cell as usize] as usize];
        portable::dispatch!(step.simd.portable(), simd => {
            steer::steer(simd, step, Run { cells: cell_of_boid, positions, headings, matrices }, guide);
        });
    }
}

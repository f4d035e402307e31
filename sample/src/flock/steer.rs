//! Steering: what each cell heads for, then how each boid turns.

use std::array;

use kiln_ecs::math::{Mat4, Vec3};
use kiln_ecs::simd::portable::f32x16;
use kiln_ecs::simd::portable::prelude::*;
use kiln_ecs::simd::prefetch;

use super::Holds;
use super::cells::Cell;
use super::lanes::{LANES, Vec3s, transpose};
use super::{LONGEST_STEP, Step};

/// What the boids of one cell steer by, in rows that load straight into vectors.
#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
pub struct Guide {
    centre: [f32; 4],
    mean_heading: [f32; 4],
    /// The obstacle if the last number is one, else the target.
    landmark: [f32; 4],
}

#[inline(always)]
pub fn guide_cells<S: Simd>(simd: S, step: &Step, cells: &[Cell], guides: &mut Vec<Guide>) {
    for cells in cells.chunks(LANES) {
        let cell: [&Cell; LANES] = array::from_fn(|lane| &cells[lane.min(cells.len() - 1)]);
        let (anchor, _) = Vec3s::from_rows(simd, array::from_fn(|lane| cell[lane].anchor.as_ref()));
        let (offsets, count) = Vec3s::from_rows(simd, array::from_fn(|lane| cell[lane].offsets.as_ref()));
        let (headings, _) = Vec3s::from_rows(simd, array::from_fn(|lane| cell[lane].headings.as_ref()));
        let share = f32x16::splat(simd, 1.0) / count;
        let centre = anchor + offsets * share;

        let (target, _) = nearest(simd, centre, step.targets);
        let (obstacle, distance_squared) = nearest(simd, centre, step.obstacles);
        let flees = distance_squared.sqrt().simd_lt(step.boid.obstacle_aversion_distance);
        let flag = flees.select(f32x16::splat(simd, 1.0), f32x16::splat(simd, 0.0));

        let landmarks = Vec3s::select(flees, obstacle, target).to_rows(flag);
        let centres = centre.to_rows(0.0);
        let mean_headings = (headings * share).to_rows(0.0);
        guides.extend((0..cells.len()).map(|lane| Guide {
            centre: centres[lane],
            mean_heading: mean_headings[lane],
            landmark: landmarks[lane],
        }));
    }
}

/// The first of the nearest `points` and its squared distance, which is infinite if there are none.
#[inline(always)]
fn nearest<S: Simd>(simd: S, from: Vec3s<S>, points: &[Vec3]) -> (Vec3s<S>, f32x16<S>) {
    let mut best = Vec3s::splat(simd, points.first().copied().unwrap_or_default());
    let mut least = f32x16::splat(simd, f32::INFINITY);
    for &point in points {
        let point = Vec3s::splat(simd, point);
        let distance_squared = (point - from).length_squared();
        let nearer = distance_squared.simd_lt(least);
        best = Vec3s::select(nearer, point, best);
        least = nearer.select(distance_squared, least);
    }
    (best, least)
}

/// A run of boids. The slices are equally long.
pub struct Run<'a, P, H, M> {
    pub cells: &'a [u32],
    pub positions: &'a mut [P],
    pub headings: &'a mut [H],
    pub matrices: &'a mut [M],
}

/// Vectors that go through each stage together. One long loop would wait on its chain of square roots
/// and divisions; several short ones let the processor overlap their iterations.
const VECTORS: usize = 4;

#[inline(always)]
pub fn steer<'a, S: Simd, M: Holds<Mat4>>(
    simd: S,
    step: &Step,
    run: Run<impl Holds<Vec3>, impl Holds<Vec3>, M>,
    guide_of: impl Fn(u32) -> &'a Guide,
) {
    const BATCH: usize = VECTORS * LANES;
    let seconds = step.seconds.min(LONGEST_STEP);
    let distance = step.boid.move_speed * seconds;
    let zero = Vec3s::splat(simd, Vec3::ZERO);
    let [mut position, mut heading, mut centre, mut mean_heading, mut landmark] = [[zero; VECTORS]; 5];
    let mut flag = [zero.x; VECTORS];
    let [mut wanted, mut side] = [[zero; VECTORS]; 2];

    let outputs = run.positions.chunks_mut(BATCH).zip(run.headings.chunks_mut(BATCH));
    let batches = run.cells.chunks(BATCH).zip(outputs).zip(run.matrices.chunks_mut(BATCH));
    for ((cells, (positions, headings)), matrices) in batches {
        let vectors = 0..cells.len().div_ceil(LANES).min(VECTORS);
        for (at, cells) in vectors.clone().zip(cells.chunks(LANES)) {
            let cells = cells.first_chunk().copied().unwrap_or_else(|| pad(cells));
            let mut guide = [guide_of(cells[0]); LANES];
            for lane in 1..LANES {
                guide[lane] = guide_of(cells[lane]);
            }
            (centre[at], _) = Vec3s::from_rows(simd, array::from_fn(|lane| &guide[lane].centre));
            (mean_heading[at], _) = Vec3s::from_rows(simd, array::from_fn(|lane| &guide[lane].mean_heading));
            (landmark[at], flag[at]) = Vec3s::from_rows(simd, array::from_fn(|lane| &guide[lane].landmark));
        }
        for (at, (positions, headings)) in
            vectors.clone().zip(positions.chunks(LANES).zip(headings.chunks(LANES)))
        {
            prefetch(positions, 2 * BATCH);
            prefetch(headings, 2 * BATCH);
            position[at] = Vec3s::load(simd, positions);
            heading[at] = Vec3s::load(simd, headings);
        }
        for (at, matrices) in vectors.clone().zip(matrices.chunks(LANES)) {
            prefetch(matrices, BATCH);
            let offsets =
                [mean_heading[at] - heading[at], position[at] - centre[at], landmark[at] - position[at]];
            wanted[at] = want(step, offsets, flag[at]);
        }
        for at in vectors.clone() {
            heading[at] = (heading[at] + (wanted[at] - heading[at]) * seconds).unit_or(heading[at]);
            position[at] = position[at] + heading[at] * distance;
            let level = Vec3s { x: heading[at].z, y: zero.y, z: -heading[at].x };
            side[at] = level.unit_or(Vec3s::splat(simd, Vec3::X));
        }
        let outputs =
            positions.chunks_mut(LANES).zip(headings.chunks_mut(LANES)).zip(matrices.chunks_mut(LANES));
        for (at, ((positions, headings), matrices)) in vectors.zip(outputs) {
            let position = position[at];
            let heading = heading[at];
            let side = side[at];
            position.store(positions);
            heading.store(headings);
            let columns = [side, heading.cross(side), heading, position];
            match matrices.first_chunk_mut::<LANES>() {
                Some(whole) => write_matrices(columns, whole),
                None => write_partial_matrices(columns, matrices),
            }
        }
    }
}

/// Where each boid wants to head.
#[inline(always)]
fn want<S: Simd>(step: &Step, offsets: [Vec3s<S>; 3], flag: f32x16<S>) -> Vec3s<S> {
    let simd = flag.simd;
    let boid = step.boid;
    let [to_mean_heading, from_centre, to_landmark] = offsets;
    let target_weight = if step.targets.is_empty() { 0.0 } else { boid.target_weight };
    // Fleeing and chasing both need the direction of the landmark, so they share one square root.
    let flees = flag.simd_gt(0.0);
    let reach =
        flees.select(f32x16::splat(simd, boid.obstacle_aversion_distance), target_weight.simd_into(simd));
    let pull = to_landmark.with_length(reach);
    let alignment = to_mean_heading.with_length(boid.alignment_weight);
    let separation = from_centre.with_length(boid.separation_weight);
    Vec3s::select(flees, to_landmark - pull, (alignment + separation + pull).with_length(1.0))
}

#[cold]
#[inline(never)]
fn pad(cells: &[u32]) -> [u32; LANES] {
    array::from_fn(|lane| cells[lane.min(cells.len() - 1)])
}

#[inline(always)]
fn write_matrices<S: Simd, M: Holds<Mat4>>([x, y, z, w]: [Vec3s<S>; 4], matrices: &mut [M]) {
    if S::f32s::LEN == LANES {
        // A register holds a whole matrix, so each is written with one store.
        let zero = f32x16::splat(x.x.simd, 0.0);
        let one = f32x16::splat(x.x.simd, 1.0);
        let numbers = [x.x, x.y, x.z, zero, y.x, y.y, y.z, zero, z.x, z.y, z.z, zero, w.x, w.y, w.z, one];
        for (matrix, numbers) in matrices.iter_mut().zip(&transpose(numbers)) {
            numbers.store_array(matrix.value_mut().as_mut());
        }
    } else {
        let [x, y, z, w] = [x.to_rows(0.0), y.to_rows(0.0), z.to_rows(0.0), w.to_rows(1.0)];
        for (lane, matrix) in matrices.iter_mut().enumerate() {
            *matrix.value_mut() = Mat4::from_cols_array_2d(&[x[lane], y[lane], z[lane], w[lane]]);
        }
    }
}

#[cold]
#[inline(never)]
fn write_partial_matrices<S: Simd, M: Holds<Mat4>>(columns: [Vec3s<S>; 4], matrices: &mut [M]) {
    write_matrices(columns, matrices);
}

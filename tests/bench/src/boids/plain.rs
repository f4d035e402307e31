//! The boids rule as a careful user of another library would write it: slices, a packed cell key, a fast hash map for
//! each thread, the nearest target found once for each cell, glam's vector types, and no allocation in a frame.

use foldhash::HashMap;
use glam::{Mat4, Vec3, Vec3A};
use sample::flock::Step;

use super::Columns;
use crate::THREADS;
use crate::components::{Matrix, Position, Velocity};

pub trait Threads {
    fn each<T: Send>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync);
}

#[derive(Clone, Copy)]
struct Sums {
    key: u64,
    count: f32,
    position: Vec3A,
    heading: Vec3A,
}

struct Guide {
    centre: Vec3A,
    heading: Vec3A,
    /// The obstacle if the cell flees, else the target.
    landmark: Vec3A,
    flees: bool,
}

#[derive(Default)]
struct Cells {
    by_key: HashMap<u64, u32>,
    sums: Vec<Sums>,
}

impl Cells {
    fn clear(&mut self) {
        self.by_key.clear();
        self.sums.clear();
    }

    #[inline(always)]
    fn add(&mut self, more: Sums) -> u32 {
        let cell = *self.by_key.entry(more.key).or_insert_with(|| {
            self.sums.push(Sums { key: more.key, count: 0.0, position: Vec3A::ZERO, heading: Vec3A::ZERO });
            self.sums.len() as u32 - 1
        });
        let sums = &mut self.sums[cell as usize];
        (sums.count, sums.position, sums.heading) =
            (sums.count + more.count, sums.position + more.position, sums.heading + more.heading);
        cell
    }
}

#[derive(Default)]
#[repr(align(128))]
struct Share {
    cells: Cells,
    cell_of_boid: Vec<u32>,
    guide_of_cell: Vec<u32>,
}

#[derive(Default)]
pub struct Grid {
    shares: [Share; THREADS],
    merged: Cells,
    guides: Vec<Guide>,
}

#[inline(always)]
fn unit(vector: Vec3A) -> Vec3A {
    let squared = vector.length_squared();
    if squared < 1e-12 { Vec3A::ZERO } else { vector * squared.sqrt().recip() }
}

fn nearest(points: &[Vec3], to: Vec3A) -> Vec3A {
    let points = points.iter().map(|&point| Vec3A::from(point));
    points.min_by(|a, b| a.distance_squared(to).total_cmp(&b.distance_squared(to))).unwrap_or(Vec3A::INFINITY)
}

impl Grid {
    pub fn step<T: Threads>(&mut self, step: &Step<'_>, Columns(positions, headings, matrices): Columns<'_>) {
        let (boid, len) = (step.boid, positions.len().div_ceil(THREADS));
        T::each(
            self.shares.iter_mut().zip(positions.chunks(len)).zip(headings.chunks(len)),
            |((share, positions), headings)| {
                share.cells.clear();
                share.cell_of_boid.clear();
                share.cell_of_boid.extend(positions.iter().zip(headings).map(|(position, heading)| {
                    let (position, heading) = (Vec3A::from(position.0), Vec3A::from(heading.0));
                    let [x, y, z] = (position / boid.cell_radius)
                        .floor()
                        .to_array()
                        .map(|at| at as i32 as u64 & 0x1f_ffff);
                    share.cells.add(Sums { key: x << 42 | y << 21 | z, count: 1.0, position, heading })
                }));
            },
        );
        self.merged.clear();
        for share in &mut self.shares {
            share.guide_of_cell.clear();
            share.guide_of_cell.extend(share.cells.sums.iter().map(|&sums| self.merged.add(sums)));
        }
        self.guides.clear();
        self.guides.extend(self.merged.sums.iter().map(|sums| {
            let (centre, heading) = (sums.position / sums.count, sums.heading / sums.count);
            let obstacle = nearest(step.obstacles, centre);
            let flees = obstacle.distance(centre) < boid.obstacle_aversion_distance;
            Guide {
                centre,
                heading,
                flees,
                landmark: if flees { obstacle } else { nearest(step.targets, centre) },
            }
        }));
        let columns = positions.chunks_mut(len).zip(headings.chunks_mut(len)).zip(matrices.chunks_mut(len));
        T::each(self.shares.iter().zip(columns), |(share, ((positions, headings), matrices))| {
            for (((position, heading), matrix), &cell) in
                positions.iter_mut().zip(headings).zip(matrices).zip(&share.cell_of_boid)
            {
                steer(
                    step,
                    &self.guides[share.guide_of_cell[cell as usize] as usize],
                    position,
                    heading,
                    matrix,
                );
            }
        });
    }
}

#[inline(always)]
fn steer(
    step: &Step<'_>,
    guide: &Guide,
    position: &mut Position,
    heading: &mut Velocity,
    matrix: &mut Matrix,
) {
    let (boid, at, facing) = (step.boid, Vec3A::from(position.0), Vec3A::from(heading.0));
    let want = if guide.flees {
        guide.landmark + unit(at - guide.landmark) * boid.obstacle_aversion_distance - at
    } else {
        let flocking = boid.alignment_weight * unit(guide.heading - facing)
            + boid.separation_weight * unit(at - guide.centre);
        unit(flocking + boid.target_weight * unit(guide.landmark - at))
    };
    let turned = unit(facing + step.seconds * (want - facing));
    let facing = if turned == Vec3A::ZERO { facing } else { turned };
    let at = at + facing * (boid.move_speed * step.seconds);
    let side = Vec3A::new(facing.z, 0.0, -facing.x).normalize_or(Vec3A::X);
    (position.0, heading.0) = (at.into(), facing.into());
    matrix.0 =
        Mat4::from_cols(side.extend(0.0), facing.cross(side).extend(0.0), facing.extend(0.0), at.extend(1.0));
}

//! Two flocks that chase two targets and flee an obstacle.

#[cfg(feature = "peers")]
pub mod plain;

use glam::Vec3;
use kiln_ecs::simd::SimdLevel;
use rayon::prelude::*;
use sample::flock::{Boid, Grid, Holds, Step};

use crate::components::{Matrix, Position, Velocity};

pub const SECONDS: f32 = 1.0 / 60.0;
/// The flocks are measured once they have spread out.
pub const FIRST_FRAME: u32 = 240;

pub fn flocks() -> [Boid; 2] {
    [Boid::default(), Boid { move_speed: 22.0, ..Boid::default() }]
}

pub struct Landmarks {
    pub targets: [Vec3; 2],
    pub obstacles: [Vec3; 1],
}

impl Landmarks {
    pub fn at(frame: u32) -> Self {
        let angle = frame as f32 * SECONDS * 0.3;
        let round =
            |angle: f32, radius: f32| Vec3::new(angle.cos(), 0.3 * (angle * 2.0).sin(), angle.sin()) * radius;
        Self {
            targets: [round(angle, 90.0), round(3.0 - angle, 70.0)],
            obstacles: [round(angle * 1.5 + 1.0, 50.0)],
        }
    }

    pub fn step(&self, boid: Boid) -> Step<'_> {
        Step {
            boid,
            seconds: SECONDS,
            targets: &self.targets,
            obstacles: &self.obstacles,
            simd: SimdLevel::detect(),
        }
    }
}

/// One flock's columns. A velocity here is a heading.
pub struct Columns<'a>(pub &'a mut [Position], pub &'a mut [Velocity], pub &'a mut [Matrix]);

#[derive(Clone)]
pub struct Flock(pub Vec<Position>, pub Vec<Velocity>, pub Vec<Matrix>);

impl Flock {
    pub fn columns(&mut self) -> Columns<'_> {
        Columns(&mut self.0, &mut self.1, &mut self.2)
    }

    pub fn boids(&self) -> impl Iterator<Item = (Position, Velocity, Matrix)> {
        self.0
            .iter()
            .zip(&self.1)
            .zip(&self.2)
            .map(|((&position, &heading), &matrix)| (position, heading, matrix))
    }
}

/// `count` boids in all, at [`FIRST_FRAME`].
pub fn start(count: usize) -> [Flock; 2] {
    static LAST: std::sync::Mutex<Option<[Flock; 2]>> = std::sync::Mutex::new(None);

    let mut last = LAST.lock().unwrap();
    last.take_if(|flocks| flocks[0].0.len() != count / 2);
    let (mut random, mut grid) = (fastrand::Rng::with_seed(3), Grid::default());
    let swim = |boid| {
        let mut direction = || (Vec3::from_array([(); 3].map(|()| random.f32())) - 0.5).normalize_or(Vec3::X);
        let headings: Vec<_> = (0..count / 2).map(|_| Velocity(direction())).collect();
        let positions = headings.iter().map(|heading| Position(heading.0 * 15.0)).collect();
        let mut flock = Flock(positions, headings, vec![Matrix::default(); count / 2]);
        (0..FIRST_FRAME)
            .for_each(|frame| hosted_kernel(&mut grid, &Landmarks::at(frame).step(boid), flock.columns()));
        flock
    };
    last.get_or_insert_with(|| flocks().map(swim)).clone()
}

pub fn digest(matrix: &glam::Mat4) -> f32 {
    matrix.w_axis.truncate().length()
        + 10.0 * (matrix.z_axis.x.abs() + matrix.x_axis.z.abs() + matrix.y_axis.y)
}

macro_rules! holds {
    ($($component:ty: $value:ty),*) => {$(
        impl Holds<$value> for $component {
            #[inline(always)]
            fn value(&self) -> &$value {
                &self.0
            }

            #[inline(always)]
            fn value_mut(&mut self) -> &mut $value {
                &mut self.0
            }
        }
    )*};
}

holds!(Position: Vec3, Velocity: Vec3, Matrix: glam::Mat4);

/// The sample's kernel on anyone's slices, with rayon.
pub fn hosted_kernel(grid: &mut Grid, step: &Step<'_>, Columns(positions, headings, matrices): Columns<'_>) {
    let parts = grid.split(positions.len());
    let share = positions.len().div_ceil(parts.len());
    (parts, positions.par_chunks(share), headings.par_chunks(share))
        .into_par_iter()
        .for_each(|(part, positions, headings)| part.add(step, positions, headings));
    let (guides, parts) = grid.merge(step);
    (parts, positions.par_chunks_mut(share), headings.par_chunks_mut(share), matrices.par_chunks_mut(share))
        .into_par_iter()
        .for_each(|(part, positions, headings, matrices)| {
            part.steer(step, guides, positions, headings, matrices)
        });
}

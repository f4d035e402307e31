//! Vectors across boids: sixteen `Vec3`s, held as one register of x, one of y and one of z.
//!
//! Everything is inlined, since only inlined code is compiled for the chosen instruction set.

use std::array;
use std::ops::{Add, Mul, Sub};

use kiln_ecs::math::Vec3;
use kiln_ecs::simd::portable::prelude::*;

use super::Holds;
use kiln_ecs::simd::portable::{f32x4, f32x16, mask32x16};

pub const LANES: usize = 16;

/// A vector whose squared length is below this has no direction.
const LEAST_LENGTH_SQUARED: f32 = 1e-12;

#[derive(Clone, Copy)]
pub struct Vec3s<S: Simd> {
    pub x: f32x16<S>,
    pub y: f32x16<S>,
    pub z: f32x16<S>,
}

impl<S: Simd> Vec3s<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: Vec3) -> Self {
        Self { x: value.x.simd_into(simd), y: value.y.simd_into(simd), z: value.z.simd_into(simd) }
    }

    /// Reads up to [`LANES`] values. Spare lanes are zero.
    #[inline(always)]
    pub fn load(simd: S, values: &[impl Holds<Vec3>]) -> Self {
        let mut axes = [[0.0; LANES]; 3];
        match values.first_chunk::<LANES>() {
            Some(whole) => spread(whole, &mut axes),
            None => axes = spread_partial(values),
        }
        Self { x: axes[0].simd_into(simd), y: axes[1].simd_into(simd), z: axes[2].simd_into(simd) }
    }

    /// Writes as many lanes as there are `values`.
    #[inline(always)]
    pub fn store(self, values: &mut [impl Holds<Vec3>]) {
        let axes = [self.x.to_array(), self.y.to_array(), self.z.to_array()];
        match values.first_chunk_mut::<LANES>() {
            Some(whole) => collect(&axes, whole),
            None => collect_partial(axes, values),
        }
    }

    /// Reads a row of four numbers for each lane: a vector, and one more.
    #[inline(always)]
    pub fn from_rows(simd: S, rows: [&[f32; 4]; LANES]) -> (Self, f32x16<S>) {
        let (xz_low, yw_low) = join(simd, &rows[0..4]).deinterleave(join(simd, &rows[4..8]));
        let (xz_high, yw_high) = join(simd, &rows[8..12]).deinterleave(join(simd, &rows[12..16]));
        let (x, z) = xz_low.deinterleave(xz_high);
        let (y, w) = yw_low.deinterleave(yw_high);
        (Self { x, y, z }, w)
    }

    /// A row of four numbers for each lane: the vector, then `w`.
    #[inline(always)]
    pub fn to_rows(self, w: impl SimdInto<f32x16<S>, S>) -> [[f32; 4]; LANES] {
        let (xz_low, xz_high) = self.x.interleave(self.z);
        let (yw_low, yw_high) = self.y.interleave(w);
        let (a, b) = xz_low.interleave(yw_low);
        let (c, d) = xz_high.interleave(yw_high);
        let fours = [a.to_array(), b.to_array(), c.to_array(), d.to_array()];
        array::from_fn(|lane| fours[lane / 4].as_chunks().0[lane % 4])
    }

    #[inline(always)]
    pub fn select(mask: mask32x16<S>, yes: Self, no: Self) -> Self {
        Self { x: mask.select(yes.x, no.x), y: mask.select(yes.y, no.y), z: mask.select(yes.z, no.z) }
    }

    #[inline(always)]
    pub fn length_squared(self) -> f32x16<S> {
        self.x * self.x + self.y * self.y + self.z * self.z
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }

    /// The same direction at `length`, or zero where there is no direction.
    #[inline(always)]
    pub fn with_length(self, length: impl SimdInto<f32x16<S>, S>) -> Self {
        let simd = self.x.simd;
        let squared = self.length_squared();
        let scale = length.simd_into(simd) / squared.sqrt();
        self * squared.simd_lt(LEAST_LENGTH_SQUARED).select(f32x16::splat(simd, 0.0), scale)
    }

    /// The same direction at length one, or `fallback` where there is no direction.
    #[inline(always)]
    pub fn unit_or(self, fallback: Self) -> Self {
        let squared = self.length_squared();
        let scale = f32x16::splat(self.x.simd, 1.0) / squared.sqrt();
        Self::select(squared.simd_lt(LEAST_LENGTH_SQUARED), fallback, self * scale)
    }
}

/// Swaps rows and columns, by four perfect shuffles.
#[inline(always)]
pub fn transpose<S: Simd>(rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    shuffle(shuffle(shuffle(shuffle(rows))))
}

#[inline(always)]
fn shuffle<S: Simd>(rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    let mut shuffled = rows;
    for row in 0..LANES / 2 {
        (shuffled[2 * row], shuffled[2 * row + 1]) = rows[row].interleave(rows[row + LANES / 2]);
    }
    shuffled
}

#[inline(always)]
fn join<S: Simd>(simd: S, rows: &[&[f32; 4]]) -> f32x16<S> {
    let low = f32x4::load_array_ref(simd, rows[0]).combine(f32x4::load_array_ref(simd, rows[1]));
    low.combine(f32x4::load_array_ref(simd, rows[2]).combine(f32x4::load_array_ref(simd, rows[3])))
}

#[inline(always)]
fn spread(values: &[impl Holds<Vec3>], [xs, ys, zs]: &mut [[f32; LANES]; 3]) {
    for (lane, value) in values.iter().enumerate() {
        (xs[lane], ys[lane], zs[lane]) = (*value.value()).into();
    }
}

#[inline(always)]
fn collect([xs, ys, zs]: &[[f32; LANES]; 3], values: &mut [impl Holds<Vec3>]) {
    for (lane, value) in values.iter_mut().enumerate() {
        *value.value_mut() = Vec3::new(xs[lane], ys[lane], zs[lane]);
    }
}

// The two partial forms stay out of line, so that whole vectors can stay in registers.
#[cold]
#[inline(never)]
fn spread_partial(values: &[impl Holds<Vec3>]) -> [[f32; LANES]; 3] {
    let mut axes = [[0.0; LANES]; 3];
    spread(values, &mut axes);
    axes
}

#[cold]
#[inline(never)]
fn collect_partial(axes: [[f32; LANES]; 3], values: &mut [impl Holds<Vec3>]) {
    collect(&axes, values);
}

impl<S: Simd> Add for Vec3s<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl<S: Simd> Sub for Vec3s<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

impl<S: Simd, T: SimdInto<f32x16<S>, S>> Mul<T> for Vec3s<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: T) -> Self {
        let scale = scale.simd_into(self.x.simd);
        Self { x: self.x * scale, y: self.y * scale, z: self.z * scale }
    }
}

//! The components and data that all contenders share.

use glam::{Mat4, Vec3};

macro_rules! components {
    ($($name:ident $(($field:ty))?),* $(,)?) => {$(
        #[derive(kiln_ecs::Component, Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "peers", derive(bevy_ecs::prelude::Component, shipyard::Component, flecs_ecs::macros::Component))]
        pub struct $name $((pub $field))?;
    )*};
}

pub(crate) use components;

components!(Matrix(Mat4), Position(Vec3), Rotation(Vec3), Velocity(Vec3), Count(u32), Tag);
components!(A(f32), B(f32), C(f32), D(f32), E(f32));

/// Expands `$each!(Name)` for 26 marker types.
macro_rules! for_each_marker {
    ($each:ident) => {
        $crate::components::for_each_marker!($each: M0 M1 M2 M3 M4 M5 M6 M7 M8 M9 M10 M11 M12 M13 M14 M15 M16 M17 M18 M19 M20 M21 M22 M23 M24 M25);
    };
    ($each:ident: $($marker:ident)*) => { $($each!($marker);)* };
}

pub(crate) use for_each_marker;

macro_rules! marker {
    ($name:ident) => {
        components!($name(f32));
    };
}

for_each_marker!(marker);

pub type Body = (Matrix, Position, Rotation, Velocity);

pub fn bodies(count: usize) -> impl ExactSizeIterator<Item = Body> + Clone {
    (0..count).map(|_| {
        (Matrix(Mat4::from_rotation_x(1.2)), Position(Vec3::X), Rotation(Vec3::X), Velocity(Vec3::ONE))
    })
}

pub fn sum(values: impl IntoIterator<Item = f32>) -> f64 {
    values.into_iter().map(f64::from).sum()
}

/// `count` of `items`, in an order that every contender gets.
pub fn shuffled<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let mut items = items.to_vec();
    fastrand::Rng::with_seed(1).shuffle(&mut items);
    items[..count].to_vec()
}

/// Whether each of 100,000 entities is enabled.
pub fn coin_flips(percent: u8) -> impl Iterator<Item = bool> {
    let mut random = fastrand::Rng::with_seed(2);
    (0..100_000).map(move |_| random.u8(..100) < percent)
}

/// The parent of each of 100,000 nodes: one tree in which each has 316 children, or 100 chains of 1,000.
pub fn parents(is_wide: bool) -> impl Iterator<Item = Option<usize>> {
    (0..100_000_usize).map(move |node| {
        if is_wide { node.checked_sub(1).map(|at| at / 316) } else { (node % 1000 != 0).then(|| node - 1) }
    })
}

#[inline]
pub fn invert_often(matrix: &mut Matrix, position: &mut Position) {
    for _ in 0..100 {
        matrix.0 = matrix.0.inverse();
    }
    position.0 = matrix.0.transform_vector3(position.0);
}

#[inline(always)]
fn pull(from: Vec3, to: Vec3, strength: f32) -> Vec3 {
    let offset = to - from;
    offset.normalize_or_zero() * (strength / (1.0 + offset.length_squared()))
}

#[inline(always)]
fn turn(velocity: Vec3, force: Vec3) -> Vec3 {
    (velocity + force + velocity.cross(force) * 0.1).normalize_or_zero()
}

/// Far longer than a compiler inlines by itself.
#[inline(always)]
pub fn orbit(position: &mut Position, velocity: &mut Velocity) {
    let at = position.0;
    velocity.0 = turn(
        velocity.0,
        pull(at, Vec3::X * 5.0, 1.0) + pull(at, Vec3::Y * 5.0, 2.0) + pull(at, Vec3::Z, 0.5),
    );
    velocity.0 = turn(
        velocity.0,
        pull(at, Vec3::NEG_X, 1.5) + pull(at, Vec3::NEG_Y * 3.0, 0.7) + pull(at, Vec3::ONE, 3.0),
    );
    velocity.0 = turn(velocity.0, pull(at, Vec3::NEG_Z, 0.2) + pull(at, Vec3::NEG_ONE, 0.3) - at * 0.01);
    position.0 += velocity.0 * 0.1;
}

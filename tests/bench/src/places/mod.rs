//! Searching by place. Each frame some entities drift, and then there are 2,000 searches.

pub mod kiln;
#[cfg(feature = "peers")]
pub mod trees;

use glam::Vec3;

pub const ENTITIES: usize = 100_000;
pub const SEARCHES: usize = 1000;
/// About eleven entities lie within it.
pub const RADIUS: f32 = 3.0;

fn points(seed: u64, count: usize) -> impl Iterator<Item = Vec3> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(move |_| Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5)
}

/// Each entity's position and its step.
pub fn drifters() -> impl Iterator<Item = (Vec3, Vec3)> {
    points(1, ENTITIES).zip(points(2, ENTITIES)).map(|(position, step)| (position * 100.0, step * 0.2))
}

pub fn seekers() -> Vec<Vec3> {
    points(3, SEARCHES).map(|point| point * 100.0).collect()
}

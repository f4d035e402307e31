//! What the example games do in every frame, written as plainly as the everyday rows.

#[cfg(feature = "peers")]
pub mod bevy;
#[cfg(feature = "peers")]
pub mod hecs;
pub mod kiln;

use glam::Vec3;

use crate::components::{Position, components};

components!(Tower, Nearest(f32), Age(u32));

pub const RANGE_SQUARED: f32 = 900.0;
/// A shot hits after so many frames.
pub const FLIGHT: u32 = 10;
pub const DAMAGE: f32 = 0.01;
pub const SQUAD: usize = 5;

pub fn towers(count: usize) -> impl Iterator<Item = (Tower, Position, Nearest)> {
    let place =
        move |ordinal: usize| Position(Vec3::new(200.0 * ordinal as f32 / count as f32 - 100.0, 0.0, 0.0));
    (0..count).map(move |ordinal| (Tower, place(ordinal), Nearest(0.0)))
}

//! Quaternion arithmetic with the same bits everywhere. glam's own sums the lanes in an order that depends on the platform.

use kiln_ecs::math::{Quat, Vec4};

fn dot(a: Quat, b: Quat) -> f32 {
    let products = Vec4::from(a) * Vec4::from(b);
    (products.x + products.z) + (products.y + products.w)
}

pub(crate) fn normalize(rotation: Quat) -> Quat {
    rotation / dot(rotation, rotation).sqrt()
}

/// Normalised linear interpolation, the shorter way round.
pub(crate) fn lerp(from: Quat, to: Quat, t: f32) -> Quat {
    let to = if dot(from, to) < 0.0 { -to } else { to };
    normalize(from * (1.0 - t) + to * t)
}

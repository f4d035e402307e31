//! Quaternion arithmetic that gives the same bits on every platform.
//!
//! glam sums in another order on SSE2, NEON and WebAssembly, so these work on one number at a time.

use glam::{Mat3, Quat, Vec3};

/// `a * b`.
pub fn compose(a: Quat, b: Quat) -> Quat {
    Quat::from_xyzw(
        a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
        a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
        a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
        a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
    )
}

pub(super) fn normalised(rotation: Quat) -> Quat {
    let [x, y, z, w] = rotation.to_array();
    let length = (x * x + y * y + z * z + w * w).sqrt();
    Quat::from_xyzw(x / length, y / length, z / length, w / length)
}

/// The rotation `fraction` of the shorter way from `from` to `to`.
pub(super) fn blended(from: Quat, to: Quat, fraction: f32) -> Quat {
    let from = from.to_array();
    let to = to.to_array();
    let sign = (0..4).map(|at| from[at] * to[at]).sum::<f32>().signum();
    normalised(Quat::from_array(std::array::from_fn(|at| from[at] + (sign * to[at] - from[at]) * fraction)))
}

/// `vector`, turned by `rotation`.
pub(super) fn turned(rotation: Quat, vector: Vec3) -> Vec3 {
    Mat3::from_quat(rotation) * vector
}

/// The direction of `vector`, however long or short it is; `None` if it has none.
fn unit(vector: Vec3) -> Option<Vec3> {
    // Squaring a very small or large number loses its digits, so the longest side is made one first.
    let scaled = vector / vector.abs().max_element();
    scaled.is_finite().then(|| scaled / scaled.length())
}

/// The rotation that faces along `direction`, with y as nearly up as can be.
pub(super) fn facing(direction: Vec3) -> Option<Quat> {
    let forward = unit(direction)?;
    let side = unit(Vec3::new(direction.z, 0.0, -direction.x)).unwrap_or(Vec3::X);
    Some(normalised(Quat::from_mat3(&Mat3::from_cols(side, forward.cross(side), forward))))
}

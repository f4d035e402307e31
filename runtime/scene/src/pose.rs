//! Where an object stands.

use glam::{Mat4, Quat, Vec3};

use super::value::Authoring;

/// An object's position, rotation and scale, relative to its parent.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// let pose = Pose { position: Vec3::X, ..Pose::IDENTITY };
/// assert_eq!(pose.to_matrix().transform_point3(Vec3::Y), Vec3::new(1.0, 1.0, 0.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// The translation.
    pub position: Vec3,
    /// The rotation, of unit length.
    pub rotation: Quat,
    /// The scale along each axis; negative mirrors.
    pub scale: Vec3,
}

impl Pose {
    /// The pose that changes nothing.
    pub const IDENTITY: Self = Self { position: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// Scales, then rotates, then translates.
    pub fn to_matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }

    /// Where `point` of the object's own space lies in its parent's. The sums have the same order on every platform.
    pub(crate) fn apply(&self, point: Vec3) -> Vec3 {
        let matrix = self.to_matrix();
        (matrix.x_axis * point.x + matrix.y_axis * point.y + matrix.z_axis * point.z + matrix.w_axis)
            .truncate()
    }

    pub(crate) fn same(&self, other: &Self) -> bool {
        self.position.same(&other.position)
            && self.rotation.same(&other.rotation)
            && self.scale.same(&other.scale)
    }
}

impl Default for Pose {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// A rotation as its file gave it, so that a scene is written back with the same angles.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rotation {
    /// About x, y and z, composed as `Ry * Rx * Rz`.
    Degrees(Vec3),
    Quaternion([f32; 4]),
}

impl Rotation {
    pub(crate) fn to_quat(self) -> Quat {
        match self {
            Self::Quaternion(lanes) => Quat::from_array(lanes),
            Self::Degrees(degrees) => {
                let half = |degrees: f32| libm::sincosf((degrees % 720.0).to_radians() / 2.0);
                let [(sx, cx), (sy, cy), (sz, cz)] = degrees.to_array().map(half);
                Quat::from_xyzw(
                    cy * sx * cz + sy * cx * sz,
                    sy * cx * cz - cy * sx * sz,
                    cy * cx * sz - sy * sx * cz,
                    cy * cx * cz + sy * sx * sz,
                )
            }
        }
    }

    pub(crate) fn to_degrees(self) -> Vec3 {
        let [x, y, z, w] = match self {
            Self::Degrees(degrees) => return degrees,
            Self::Quaternion(lanes) => lanes.map(f64::from),
        };
        // Half the sum and half the difference of the outer angles stay defined at the poles.
        let sum = libm::atan2(y + z, w - x);
        let difference = libm::atan2(y - z, w + x);
        let pitch = 2.0 * libm::atan2(libm::hypot(y - z, w + x), libm::hypot(y + z, w - x))
            - std::f64::consts::FRAC_PI_2;
        Vec3::from_array([pitch, sum + difference, sum - difference].map(|angle| angle.to_degrees() as f32))
    }
}

//! Poses through a hierarchy, and the components that hold them.

use std::hash::{Hash, Hasher};

use glam::{Mat3, Mat4, Quat, Vec3};
use kiln_ecs_base::data::Data;
use kiln_ecs_core::transform::{LocalTransform, PostTransformMatrix, compose};
use kiln_ecs_scene::{Object, Objects, Pose};

/// A scale counts as uniform if its axes differ by no more than this fraction.
const SCALE_TOLERANCE: f32 = 0.001;

/// A world matrix. The rotation and scale are also kept exactly; `scale` is `None` once the matrix has shear.
#[derive(Clone, Copy)]
pub(super) struct WorldPose {
    pub(super) matrix: Mat4,
    rotation: Quat,
    scale: Option<Vec3>,
}

impl Default for WorldPose {
    fn default() -> Self {
        Self { matrix: Mat4::IDENTITY, rotation: Quat::IDENTITY, scale: Some(Vec3::ONE) }
    }
}

impl Hash for WorldPose {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.matrix.to_cols_array().map(f32::to_bits).hash(hasher);
        self.rotation.to_array().map(f32::to_bits).hash(hasher);
        self.scale.map(|scale| scale.to_array().map(f32::to_bits)).hash(hasher);
    }
}

impl WorldPose {
    /// The pose of an object that stands at `local` under `parent`.
    pub(super) fn new(parent: Option<&Self>, local: &Pose) -> Self {
        let Some(parent) = parent else {
            return Self { matrix: local.to_matrix(), rotation: local.rotation, scale: Some(local.scale) };
        };
        let has_no_shear = |scale: &Vec3| *scale == Vec3::splat(scale.x) || local.rotation == Quat::IDENTITY;
        Self {
            matrix: parent.matrix * local.to_matrix(),
            rotation: compose(parent.rotation, local.rotation),
            scale: parent.scale.filter(has_no_shear).map(|scale| scale * local.scale),
        }
    }

    pub(super) fn of(objects: &Objects, object: Object) -> Self {
        Self::new(
            objects.parent(object).map(|parent| Self::of(objects, parent)).as_ref(),
            &objects[object].pose,
        )
    }

    pub(super) fn same(&self, other: &Self) -> bool {
        self.matrix.same(&other.matrix)
            && self.rotation.same(&other.rotation)
            && self.scale.same(&other.scale)
    }

    /// Splits the pose into a `LocalTransform`, and a matrix for any non-uniform scale or shear.
    pub(super) fn split(&self, wants_matrix: bool) -> (LocalTransform, Option<PostTransformMatrix>) {
        let position = self.matrix.w_axis.truncate();
        let rotation = self.rotation;
        let is_uniform = |scale: Vec3| {
            let least = scale.min_element();
            let most = scale.max_element();
            most - least <= SCALE_TOLERANCE * scale.abs().max_element() && (least < 0.0) == (most < 0.0)
        };
        let rest = match self.scale {
            Some(scale) if !wants_matrix && is_uniform(scale) => {
                return (LocalTransform { position, rotation, scale: scale.x }, None);
            }
            Some(scale) => Mat4::from_scale(scale),
            None => Mat4::from_mat3(Mat3::from_quat(rotation).transpose() * Mat3::from_mat4(self.matrix)),
        };
        (LocalTransform { position, rotation, scale: 1.0 }, Some(PostTransformMatrix(rest)))
    }
}
